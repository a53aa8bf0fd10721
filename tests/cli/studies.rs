//! `experiment run` and `experiment report`.

use std::fs;

use crate::{Desk, fixture};

const RUN: &str = "experiment run study.toml --device cpu";
const REPORT: &str = "experiment report study.toml --format json";

/// Twelve documents, each with a name that the others lack, and `Oslo`.
fn corpus() -> String {
    let document =
        |letter| format!("-DOCSTART- O\n\nQuorra{letter} B-PER\nvisited O\nOslo B-LOC\n\n");
    ('a'..='l').map(document).collect()
}

fn desk_with(study: &str) -> Desk {
    let desk = Desk::new();
    for split in ["train", "test"] {
        desk.write(&format!("corpus/{split}.conll"), corpus());
    }
    desk.write(
        "study.toml",
        format!("data = 'corpus'\n{}", study.replace("{}/", &fixture(""))),
    );
    desk
}

const BASELINES: &str = "[factors]\nrecipe = ['dictionary', 'feature-crf']";

#[test]
fn the_tiny_study_runs_to_a_verdict_and_is_not_run_twice() {
    let desk = Desk::new();
    let in_the_project = |line: &str| -> crate::Ran {
        let mut command = desk.command(&format!(
            "experiment {line} experiments/studies/tiny.toml --out"
        ));
        command
            .arg(desk.path("tiny"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .unwrap()
            .into()
    };
    let first = in_the_project("run --device cpu")
        .succeeded()
        .said("Run 12 of 12: document_crf/seed-63");
    assert!(
        first.stdout.contains("95% interval") && first.stdout.contains("model-labelled"),
        "{first:#?}"
    );
    let again = in_the_project("run --device cpu")
        .succeeded()
        .said("12 finished, 0 to run");
    assert_eq!(again.stdout, first.stdout);

    let report = desk.json("tiny/report.json");
    let mean = |cell: &str| {
        let f1 = |seed| {
            desk.json(&format!("tiny/records/{cell}/seed-{seed}.json"))["run"]["test"]["f1"]
                .as_f64()
                .unwrap()
        };
        [21, 42, 63].map(f1).iter().sum::<f64>() / 3.0
    };
    let expected = mean("document_crf") - mean("document_softmax") - mean("sentence_crf")
        + mean("sentence_softmax");
    let interaction = &report["effects"][2];
    assert!(
        (interaction["f1"]["value"].as_f64().unwrap() - expected).abs() < 1e-12,
        "{interaction}"
    );
    assert!(interaction["verdict"].is_string(), "{interaction}");
    for (format, extension) in [
        ("markdown", "md"),
        ("latex", "tex"),
        ("csv", "csv"),
        ("html", "html"),
    ] {
        let printed = in_the_project(&format!("report --format {format}"))
            .succeeded()
            .stdout;
        assert!(printed.contains("document, crf"), "{printed}");
        assert!(
            printed == fs::read_to_string(desk.path(format!("tiny/report.{extension}"))).unwrap(),
            "{format}"
        );
    }
    assert!(!desk.path("tiny/runs/document_crf/seed-21").exists());
}

#[test]
fn records_hold_no_text_and_are_all_that_another_machine_needs() {
    let desk = desk_with(&format!("keep_weights = true\n{BASELINES}"));
    desk.run(&format!("{RUN} --only dictionary")).succeeded();
    desk.run("evaluate --model study/runs/dictionary/seed-21 corpus/test.conll")
        .succeeded();

    let other = desk_with(BASELINES);
    for seed in [21, 42, 63] {
        let name = format!("study/records/dictionary/seed-{seed}.json");
        let record = fs::read_to_string(desk.path(&name)).unwrap();
        assert!(!record.contains("Quorra") && !record.contains("Oslo"));
        other.write(&name, record);
    }
    assert_eq!(
        other.run(REPORT).json()["unfinished"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    other.run(RUN).succeeded().said("3 finished, 3 to run");
    let with_data = other.run(REPORT).json();
    fs::remove_dir_all(other.path("corpus")).unwrap();
    let without = other.run(REPORT).json();
    assert_eq!(
        (&without["cells"], &without["runs_used"]),
        (&with_data["cells"], &6.into())
    );
    assert!(
        without["notes"]
            .to_string()
            .contains("could not be read here")
    );
}

#[test]
fn without_the_corpus_records_of_other_data_are_still_told_apart() {
    let desk = desk_with(BASELINES);
    desk.write("study/.gitignore", "*.bak");
    desk.run(RUN).succeeded();
    let read = |name: &str| fs::read_to_string(desk.path(name)).unwrap();
    let ignored = read("study/.gitignore");
    assert!(
        ignored.starts_with("*.bak\n") && ignored.matches("/report*.html").count() == 1,
        "{ignored}"
    );

    let report = read("study/report.md");
    let ran = desk
        .run("experiment report study.toml --data elsewhere")
        .said("no report was written");
    assert!(
        ran.code == Some(1) && ran.stdout.contains("its data was corpus/train.conll"),
        "{ran:#?}"
    );
    assert_eq!(read("study/report.md"), report);

    desk.write("corpus/train.conll", corpus().replace("Oslo", "Bern"));
    desk.run(&format!("{RUN} --only dictionary --replace"))
        .succeeded();
    fs::remove_dir_all(desk.path("corpus")).unwrap();
    desk.run(REPORT).failed(1, "different copies of the data");
}

#[test]
fn a_type_that_is_only_predicted_does_not_count_in_macro_f1() {
    let desk = desk_with("recipe = 'dictionary'\nseeds = [1]");
    desk.write(
        "corpus/train.conll",
        corpus().replace("visited O", "visited B-EVENT"),
    );
    desk.run(RUN).succeeded();
    let cell = &desk.run(REPORT).json()["cells"][0];
    assert_eq!(
        [&cell["macro_f1"]["mean"], &cell["types"]["EVENT"]["mean"]],
        [1.0, 0.0]
    );
}

#[test]
fn a_record_of_other_settings_or_data_is_never_used() {
    for (file, changed, cause) in [
        (
            "corpus/test.conll",
            corpus().replace("Oslo", "Bern"),
            "test",
        ),
        (
            "study.toml",
            "data = 'corpus'\nrecipe = 'feature-crf'\nsettings.train.l2 = 0.5".to_owned(),
            "train.l2",
        ),
    ] {
        let desk = desk_with("recipe = 'feature-crf'");
        desk.run(RUN).succeeded();
        desk.write(file, changed);
        desk.run(RUN)
            .failed(1, "3 runs made with other settings or data")
            .said(cause);
        assert_eq!(desk.run(REPORT).json()["runs_used"], 0);
        desk.run(&format!("{RUN} --replace"))
            .succeeded()
            .said("0 finished, 3 to run");
        assert_eq!(desk.run(REPORT).json()["runs_used"], 3);
        assert!(
            desk.path("study/replaced/base/seed-21/1/record.json")
                .exists()
        );
    }
}

#[test]
fn a_study_on_dev_does_not_score_test() {
    let study = "recipe = 'dictionary'\nseeds = [1]\nkeep_weights = true";
    let desk = desk_with(&format!("split = 'dev'\n{study}"));
    desk.write("corpus/dev.conll", corpus());
    let ran = desk.run(RUN).succeeded().said("dev F1");
    assert!(!ran.stderr.contains("test F1"), "{ran:#?}");
    assert!(desk.json("study/records/base/seed-1.json")["run"]["test"].is_null());
    assert!(
        !desk
            .path("study/runs/base/seed-1/test-predictions.conll")
            .exists()
    );

    desk.write("study.toml", format!("data = 'corpus'\n{study}"));
    desk.run(RUN).failed(1, "it has no test scores");
    desk.run(&format!("{RUN} --replace"))
        .succeeded()
        .said("test F1");
    // A record that has both scores suits either split.
    desk.write(
        "study.toml",
        format!("data = 'corpus'\nsplit = 'dev'\n{study}"),
    );
    desk.run(RUN).succeeded().said("1 finished, 0 to run");
}

#[test]
fn a_second_decoding_scores_the_same_weights_as_evaluate_does() {
    // It learns so little that its best tags are often no valid sequence.
    let study = "recipe = 'document'\nseeds = [1]\nkeep_weights = true\n[settings]\n\
        model.encoder = '{}/softmax'\ntrain.epochs = 1\n[factors]\nmodel.head = ['softmax', 'crf']";
    let desk = desk_with(study);
    desk.run(RUN).succeeded();
    let plain = fs::read_to_string(desk.path("study.toml")).unwrap();
    desk.write(
        "study.toml",
        format!("also_decode = 'constrained'\n{plain}"),
    );
    desk.run(RUN).failed(1, "made without also_decode");
    desk.run(&format!("{RUN} --replace"))
        .succeeded()
        .said("1 finished, 1 to run");

    let report = desk.run(REPORT).json();
    let f1 = |decode: &str| {
        let line = format!(
            "evaluate --device cpu --model study/runs/softmax/seed-1 corpus/test.conll --json --set model.decode={decode}"
        );
        desk.run(&line).json()["f1"].as_f64().unwrap()
    };
    let [argmax, constrained] = ["argmax", "constrained"].map(f1);
    assert_ne!(argmax, constrained);
    let (cells, effect) = (&report["cells"], &report["effects"][1]);
    assert_eq!(cells[2]["name"], "softmax (constrained)");
    assert_eq!(effect["name"], "argmax → constrained");
    for (reported, expected) in [
        (&cells[0]["f1"]["mean"], argmax),
        (&cells[2]["f1"]["mean"], constrained),
        (&effect["f1"]["value"], constrained - argmax),
    ] {
        assert!(
            (reported.as_f64().unwrap() - expected).abs() < 1e-12,
            "{report}"
        );
    }
}

#[test]
fn a_bad_last_cell_stops_the_study_before_its_first_run() {
    for (setting, cause) in [
        ("model.encoder = '{}/missing'", "missing"),
        (
            "model.encoder = '{}/crf'\nmodel.head = 'crf'\ntrain.label_smoothing = 0.1",
            "smoothing",
        ),
        ("recipe = 'feature-crf'\ndata.test = 'none'", "no test data"),
    ] {
        let desk = desk_with(&format!(
            "[[cells]]\nname = 'good'\nrecipe = 'dictionary'\n[[cells]]\nname = 'bad'\n{setting}"
        ));
        for line in [RUN, &format!("{RUN} --check")] {
            let ran = desk.run(line).said("cell `bad`").said(cause);
            assert!(
                ran.code != Some(0) && !desk.path("study").exists(),
                "{ran:#?}"
            );
        }
    }
}

#[test]
fn a_failed_run_is_reported_and_the_rest_are_made() {
    let desk = desk_with(BASELINES);
    desk.write(
        "study/runs/dictionary/seed-42",
        "a file where its folder belongs",
    );
    let ran = desk.run(RUN).said("1 run failed:\n  dictionary/seed-42");
    assert!(
        ran.code == Some(1) && ran.stdout.contains("1 run failed (dictionary/seed-42)"),
        "{ran:#?}"
    );
    fs::remove_file(desk.path("study/runs/dictionary/seed-42")).unwrap();
    desk.run(RUN).succeeded().said("5 finished, 1 to run");
}

#[test]
fn folds_test_every_document_once_and_never_train_on_it() {
    let desk = desk_with("folds = 3\nseeds = [1]\nrecipe = 'dictionary'");
    desk.run(RUN).succeeded();
    let gold = |fold| {
        desk.json(&format!("study/records/base/seed-1-fold-{fold}.json"))["run"]["test"]["gold"]
            .as_u64()
    };
    assert_eq!([1, 2, 3].map(gold), [Some(8); 3]);
    let types = &desk.run(REPORT).json()["cells"][0]["types"];
    assert_eq!([&types["LOC"]["mean"], &types["PER"]["mean"]], [1.0, 0.0]);
}

#[cfg(unix)]
#[test]
fn a_study_that_is_stopped_goes_on_to_the_same_weights() {
    use crate::interruption::{start, stop};
    let study = "seeds = [1]\n[settings]\nmodel.encoder = '{}/crf'\ntrain.batch_size = 1\ntrain.epochs = 20";
    let [broken, unbroken] = [desk_with(study), desk_with(study)];
    let said = stop(start(&broken, RUN, &["Epoch"]), "-TERM");
    assert!(said.contains("the same command goes on"), "{said}");
    broken.run(RUN).succeeded().said("Resuming");
    unbroken.run(RUN).succeeded();
    let [one, other] = [broken, unbroken]
        .map(|desk| desk.json("study/records/base/seed-1.json")["run"]["weights_sha256"].take());
    assert!(!one.is_null() && one == other);
}

#[test]
fn runs_made_side_by_side_give_the_same_report_and_a_missing_device_stops_them_first() {
    let (side_by_side, in_turn) = (desk_with(BASELINES), desk_with(BASELINES));
    let on =
        |devices: &str| side_by_side.run(&format!("experiment run study.toml --devices {devices}"));
    on("cpu,cuda:99").failed(1, "cuda");
    assert!(!side_by_side.path("study/records").exists());

    let ran = on("cpu,cpu")
        .succeeded()
        .said("[dictionary/seed-21] Finished");
    let alone = in_turn.run(&format!("{RUN} --threads 1")).succeeded();
    // The report says how long training took, which varies.
    let [one, other] = [&ran.stdout, &alone.stdout].map(|report| {
        let (before, rest) = report.split_once(" took ").unwrap();
        (before, rest.split_once(" on ").unwrap().1)
    });
    assert_eq!(one, other);
    on("cpu,cpu").succeeded().said("0 to run");
}

#[cfg(unix)]
#[test]
fn runs_made_side_by_side_each_save_a_checkpoint_when_the_study_is_stopped() {
    use crate::interruption::{start, stop};

    let desk = desk_with(
        "seeds = [1, 2, 3]\n[settings]\nmodel.encoder = '{}/softmax'\ntrain.epochs = 1000",
    );
    let line = "experiment run study.toml --devices cpu,cpu";
    let rest = stop(start(&desk, line, &["[base/seed-2] Epoch"]), "-TERM");
    assert!(
        rest.contains("the same command goes on from here"),
        "{rest}"
    );
    assert!(!rest.contains("Run 3 of 3"), "{rest}");
    let mut started = start(&desk, line, &["[base/seed-2] Resuming"]);
    started.0.kill().unwrap();
    started.0.wait().unwrap();
}
