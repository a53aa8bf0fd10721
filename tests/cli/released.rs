//! What earlier releases saved still opens.

use std::fs;

use serde_json::Value;

use crate::{Desk, fixture};

#[test]
fn a_run_of_format_1_tags_and_resumes_as_it_would_have() {
    let (desk, saved) = (Desk::new(), fixture("../released/format-1"));
    for file in fs::read_dir(format!("{saved}/stopped")).unwrap() {
        let file = file.unwrap();
        let name = format!("run/{}", file.file_name().display());
        desk.write(&name, fs::read(file.path()).unwrap());
    }
    let unbroken = fs::read(format!("{saved}/unbroken.json")).unwrap();
    let unbroken: Value = serde_json::from_slice(&unbroken).unwrap();
    let epochs = |record: &Value| record["epochs"].as_array().unwrap().clone();

    let evaluate = "evaluate --device cpu --model run {}/corpus.conll --json";
    let scores = desk.run(evaluate).json();
    assert!(scores["f1"].as_f64().unwrap() > 0.1);
    assert!(epochs(&unbroken).iter().any(|it| it["dev"] == scores));

    desk.run(
        "train --device cpu --out run --resume --data {}/corpus.conll \
         --set data.dev={}/corpus.conll --set model.encoder={}/crf",
    )
    .succeeded();
    let resumed = desk.json("run/run.json");
    assert_eq!(resumed["steps"], unbroken["steps"]);
    // Another CPU rounds otherwise.
    for pair in epochs(&resumed).iter().zip(&epochs(&unbroken)) {
        let [resumed, unbroken] = [pair.0, pair.1].map(|it| it["loss"].as_f64().unwrap());
        assert!((resumed / unbroken - 1.0).abs() < 1e-3, "{pair:?}");
    }
}

#[test]
fn the_committed_records_of_a_study_give_its_report_without_the_corpus() {
    let study = "{}/../../../experiments/studies/pilot-2x2.toml";
    let report = format!("experiment report {study} --format markdown");
    let printed = Desk::new().run(&report).succeeded().stdout;
    let committed = include_str!("../../experiments/studies/pilot-2x2/report.md");
    // A last note says that the corpus was not at hand.
    assert!(printed.starts_with(committed.trim_end()), "{printed}");
}
