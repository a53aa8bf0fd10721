//! Real corpora, which cannot be committed. `BURN_NER_DATA` names their folder.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};

fn folder() -> PathBuf {
    let folder = std::env::var_os("BURN_NER_DATA");
    folder
        .expect("BURN_NER_DATA names the corpora's folder")
        .into()
}

fn output(line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_burn-ner"));
    command
        .current_dir(folder())
        .args(line.split(' '))
        .output()
        .unwrap()
}

fn printed(line: &str) -> Vec<u8> {
    let Output {
        status,
        stdout,
        stderr,
    } = output(line);
    assert!(
        status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&stderr)
    );
    stdout
}

fn run(line: &str) -> Value {
    serde_json::from_slice(&printed(&format!("{line} --json"))).unwrap()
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

#[test]
#[ignore = "needs the corpora"]
fn every_corpus_has_its_published_counts() {
    let integers = "as_saved/conll2003_test_int_tags.json --labels O,B-ORG,B-MISC,B-PER,I-PER,B-LOC,I-ORG,I-MISC,I-LOC";
    // Documents, sentences, words and entities; 0 where the file does not settle the count.
    for (file, expected) in [
        ("conllpp/conllpp_test.txt", [231, 3453, 46_435, 5702]),
        ("conll2003_de/train.txt", [553, 12_153, 206_931, 11_851]),
        ("conll2002/ned.train", [287, 15_806, 202_644, 13_344]),
        ("conll2002/esp.train", [0, 8323, 264_715, 18_798]),
        ("wnut17/wnut17train.conll", [0, 3394, 62_730, 1975]),
        ("ewt_nested/train.conll", [0, 12_543, 204_609, 10_707]),
        ("ewt_nested/train.conll --tag-column 2", [0, 0, 0, 9437]),
        ("ewt_nested/dev.conll", [0, 0, 0, 1554]),
        ("ewt_nested/test.conll", [0, 0, 0, 1714]),
        ("sec_filings/FIN5.txt", [5, 1164, 41_010, 1168]),
        ("sec_filings/FIN3.txt", [3, 303, 13_246, 318]),
        (
            "as_saved/esp_latin1.testb --encoding latin1",
            [0, 1517, 51_533, 3559],
        ),
        ("as_saved/en_pud-ud-test.iob2", [397, 1000, 21_176, 1075]),
        (
            "as_saved/conll2003_test_labels.jsonl",
            [0, 3453, 46_435, 5648],
        ),
        (integers, [0, 3453, 46_427, 5648]),
        ("as_saved/kaggle_gmb.csv", [0, 8301, 181_296, 19_341]),
        ("as_saved/fashion_brands_eval.jsonl", [500, 0, 0, 238]),
        ("as_saved/doccano_bsner.jsonl", [454, 0, 0, 444]),
        ("as_saved/spacy_demo.json", [2, 0, 0, 3]),
        ("pii/synth_dataset_v2.json", [1500, 0, 0, 0]),
    ] {
        let report = run(&format!("data check {file}"));
        let count = |count: &Value| count.as_u64().unwrap();
        let entities = report["entities"]
            .as_object()
            .unwrap()
            .values()
            .map(count)
            .sum();
        let [documents, sentences, words] =
            ["documents", "sentences", "words"].map(|key| count(&report[key]));
        for (found, expected) in [documents, sentences, words, entities]
            .into_iter()
            .zip(expected)
        {
            assert!(
                expected == 0 || found == expected,
                "{file}: {found}, not {expected}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpora"]
fn a_damaged_or_ambiguous_file_is_refused_with_its_cause() {
    for (file, causes) in [
        ("ned_damaged.testa", ["column", "--encoding"]),
        ("esp_latin1.testb", ["not UTF-8", "--encoding"]),
        ("conll2003_test_int_tags.json", ["numbers", "--labels"]),
    ] {
        let Output { status, stderr, .. } = output(&format!("data check as_saved/{file}"));
        let said = String::from_utf8(stderr).unwrap();
        assert!(
            status.code() == Some(1) && causes.iter().all(|cause| said.contains(cause)),
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs the corpora"]
fn a_file_saved_another_way_is_the_same_corpus() {
    let converted = |file: &str| printed(&format!("data convert {file} --to jsonl"));
    assert!(
        converted("as_saved/esp_latin1.testb --encoding latin1")
            == converted("conll2002/esp.testb")
    );
    let scratch = tempfile::NamedTempFile::new().unwrap();
    for (file, separators) in [
        ("conll2003/eng.testb", Some([" ", "\t"])),
        ("conll2002/ned.testa", Some([" ", "  "])),
        ("wnut17/emerging.dev.conll", Some(["\t", " "])),
        ("as_saved/en_pud-ud-test.iob2", Some(["\t", " "])),
        ("as_saved/fashion_brands_eval.jsonl", None),
    ] {
        let text = std::fs::read_to_string(folder().join(file)).unwrap();
        let utf_16 = [0xfeff].into_iter().chain(text.encode_utf16());
        let mut forms: Vec<(&str, Vec<u8>)> = vec![
            ("UTF-16", utf_16.flat_map(u16::to_le_bytes).collect()),
            (
                "a mark and CRLF",
                format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
            ),
            (
                "empty rows",
                format!("\n\n{}\n\n", text.replace("\n\n", "\n\n\n")).into(),
            ),
        ];
        if let Some([own, other]) = separators {
            let lower = |text: String, tag: &str| {
                text.replace(
                    &format!("{own}{tag}"),
                    &format!("{own}{}{}", tag[..1].to_lowercase(), &tag[1..]),
                )
            };
            forms.extend([
                ("another separator", text.replace(own, other).into()),
                ("a title", format!("Exported on Monday\n\n{text}").into()),
                (
                    "lower case",
                    ["B-PER", "I-ORG", "B-location", "O\n"]
                        .into_iter()
                        .fold(text.clone(), lower)
                        .into(),
                ),
            ]);
        }
        let expected = converted(file);
        for (form, bytes) in forms {
            std::fs::write(&scratch, bytes).unwrap();
            assert!(
                converted(scratch.path().to_str().unwrap()) == expected,
                "{file}: {form}"
            );
        }
    }
}
