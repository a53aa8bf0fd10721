//! Real corpora, which cannot be committed. `BURN_NER_DATA` names their folder.

use std::process::Command;

use serde_json::{Value, json};

fn run(line: &str) -> Value {
    let folder = std::env::var("BURN_NER_DATA").expect("BURN_NER_DATA names the corpora's folder");
    let mut command = Command::new(env!("CARGO_BIN_EXE_burn-ner"));
    let output = command
        .current_dir(folder)
        .args(line.split(' '))
        .arg("--json")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

fn percent(share: &Value, decimals: usize) -> String {
    format!("{:.decimals$}", 100.0 * share.as_f64().unwrap())
}

#[test]
#[ignore = "needs the corpora, and downloads a tokenizer"]
fn conll_2003_has_its_canonical_counts_and_split_rates() {
    let report = run("data check conll2003 --encoder answerdotai/ModernBERT-base");
    for (split, sizes, [per, org, loc, misc]) in [
        ("train", [946, 14_041, 203_621], [6600, 6321, 7140, 3438]),
        ("dev", [216, 3250, 51_362], [1842, 1341, 1837, 922]),
        ("test", [231, 3453, 46_435], [1617, 1661, 1668, 702]),
    ] {
        let report = &report[split];
        assert_eq!(
            [&report["documents"], &report["sentences"], &report["words"]],
            sizes
        );
        assert_eq!(
            report["entities"],
            json!({"PER": per, "ORG": org, "LOC": loc, "MISC": misc})
        );
        assert_eq!(report["canonical"], format!("CoNLL-2003 English {split}"));
    }
    let rates = ["split_rate", "split_rate_without_leading_space"];
    assert_eq!(
        rates.map(|rate| percent(&report["train"]["encoder"][rate], 1)),
        ["17.5", "30.9"]
    );
}

#[test]
#[ignore = "needs the corpora"]
fn the_sample_of_conlleval_gets_its_official_score() {
    let scores = run("score conlleval/output.txt");
    assert_eq!(
        [&scores["gold"], &scores["predicted"], &scores["correct"]],
        [459, 539, 371]
    );
    assert_eq!(percent(&scores["f1"], 2), "74.35");
}
