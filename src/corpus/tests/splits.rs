use std::fs;

use crate::corpus::Splits;

/// The names found for train, dev and test (empty for none), or the error with `DIR` for the folder.
fn find(names: &[&str]) -> Result<[String; 3], String> {
    let dir = tempfile::tempdir().unwrap();
    for name in names {
        fs::write(dir.path().join(name), "").unwrap();
    }
    match Splits::find(dir.path()) {
        Ok(Splits { train, dev, test }) => Ok([train, dev, test].map(|path| {
            let path = path.unwrap_or_default();
            path.file_name().unwrap_or_default().display().to_string()
        })),
        Err(error) => {
            assert!(error.hint().unwrap().contains("data.train"));
            Err(error
                .to_string()
                .replace(dir.path().to_str().unwrap(), "DIR"))
        }
    }
}

#[test]
fn finds_the_usual_names_among_other_files() {
    let others = [
        "train.py",
        "train.log",
        "._train.txt",
        "test_predictions.txt",
        "train_dev.txt",
        "latest.txt",
    ];
    for names in [
        ["eng.train", "eng.testa", "eng.testb"],
        ["train.txt", "valid.txt", "test.txt"],
        ["Train.TSV", "validation.tsv", "conllpp_test.txt"],
        [
            "wnut17train.conll",
            "emerging.dev.conll",
            "emerging.test.annotated",
        ],
        ["train", "dev", "test"],
        ["trainset.txt", "eval.conll", "testData.conll"],
        ["train.jsonl.gz", "dev.json", "test.CSV"],
    ] {
        assert_eq!(find(&[&names[..], &others].concat()).unwrap(), names);
    }
}

#[test]
fn a_split_may_be_absent() {
    assert_eq!(find(&["test.txt"]).unwrap(), ["", "", "test.txt"]);
}

#[test]
fn two_candidates_are_an_error() {
    assert_eq!(
        find(&["ned.train", "esp.train"]).unwrap_err(),
        "DIR: more than one file could be the train split: esp.train, ned.train"
    );
}

#[test]
fn no_split_is_an_error() {
    assert_eq!(
        find(&["news.pdf", "train.py"]).unwrap_err(),
        "DIR: no file has a name like train.txt, dev.txt or test.txt; it holds news.pdf, train.py"
    );
}

#[test]
fn a_document_named_like_a_split_is_not_taken_for_one() {
    let names: Vec<String> = (0..2).map(|number| format!("{number}.txt")).collect();
    let names = names.iter().map(String::as_str).chain(["train_crash.txt"]);
    let error = find(&names.collect::<Vec<_>>()).unwrap_err();
    assert!(error.starts_with("DIR: could hold splits (train_crash.txt) or"));
}
