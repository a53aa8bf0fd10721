//! `data check`, `data convert`, and the flags for reading a corpus.

use serde_json::{Value, json};

use crate::{Desk, TRAIN};

fn places(problems: &Value) -> Value {
    let problems = problems.as_array().unwrap().iter();
    problems
        .map(|problem| json!([problem["code"], problem["line"]]))
        .collect()
}

#[test]
fn data_check_counts_and_warns() {
    let desk = Desk::new();
    desk.write("d/train.txt", "-DOCSTART- O\n\nthe O\nZbigniewicz B-PER\n");
    desk.write("d/dev.txt", "-DOCSTART- O\n\naspirin B-DRUG\n");
    let report = desk
        .run("data check d/train.txt --json --encoder {}/crf")
        .json();
    assert_eq!(
        [&report["documents"], &report["sentences"], &report["words"]],
        [1, 1, 2]
    );
    assert_eq!(
        [&report["entities"], &report["warnings"]],
        [&json!({"PER": 1}), &json!([])]
    );
    assert_eq!(report["encoder"]["split_rate"], 0.5);
    assert_eq!(
        desk.run("data check d --json").json()["dev"]["warnings"][0]["line"],
        3
    );
    desk.run("data check d")
        .succeeded()
        .said("warning: d/dev.txt:3: the type `DRUG`");
}

#[test]
fn data_check_lists_every_fault_of_every_split_and_fails() {
    let desk = Desk::new();
    let sentences = "Ana B-PER\nleft O\nLima B-LOC\nLisbon\n\n".repeat(30);
    desk.write("d/train.txt", sentences);
    desk.write(
        "d/dev.jsonl",
        r#"{"text": "a Lima-based firm", "label": [[2, 99, "LOC"]]}"#,
    );
    let ran = desk.run("data check d").failed(1, "d/train.txt:4: ");
    ran.said("d/train.txt:149: ")
        .said("d/dev.jsonl:1: ")
        .said("hint: ");

    let ran = desk.run("data check d --json");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        (ran.code, places(&report["dev"]["errors"])),
        (Some(1), json!([["bad-span", 1]]))
    );
}

#[test]
fn bad_lines_can_be_skipped_and_are_all_listed() {
    let desk = Desk::new();
    desk.write("a", "Ana B-PER\nleft O\n\nRain O\nfell\n\n".repeat(6));
    desk.run("data check a").failed(1, "--skip-bad-lines");
    desk.run("data check a --skip-bad-lines")
        .succeeded()
        .said("a:5: ")
        .said("a:35: ");
    assert_eq!(
        desk.run("data check a --skip-bad-lines --json").json()["sentences"],
        6
    );
}

#[test]
fn data_check_sums_up_repeated_warnings_unless_asked_for_all() {
    let desk = Desk::new();
    let text: String = (0..30)
        .map(|it| format!("Ana B-PER\nsaw O\n{it} O\n\n"))
        .collect();
    desk.write("d/train.txt", &text);
    desk.write("d/test.txt", &text);
    desk.run("data check d")
        .succeeded()
        .said("`shared-sentence` in 27 more places");
    desk.run("data check d --all")
        .succeeded()
        .said("`Ana saw 29` is in another split");
}

#[test]
fn the_flags_that_a_refusal_names_settle_it() {
    let desk = Desk::new();
    desk.write(
        "a",
        r#"{"text": "Ana left Lima", "label": [[1, 3, "PER"], [10, 13, "LOC"]]} {"text": "Rain"}"#,
    );
    desk.run("data check a")
        .failed(1, "--span-ends one-based")
        .said("--unlabelled skip");
    let ran = desk.run("data convert a --to conll --span-ends one-based --unlabelled skip");
    assert!(
        ran.succeeded()
            .stdout
            .ends_with("Ana B-PER\nleft O\nLima B-LOC\n\n")
    );
}

#[test]
fn a_document_beyond_the_encoders_limit_is_named_by_check_and_by_train() {
    let desk = Desk::new();
    let long = |words: usize| {
        format!(
            "-DOCSTART- O\nOslo B-LOC\n-DOCSTART- O\n{}",
            "the O\nthe O\n\n".repeat(words / 2)
        )
    };
    let warnings =
        |flags: &str| places(&desk.run(&format!("data check {flags} --json")).json()["warnings"]);
    for words in [510, 512, 8194] {
        desk.write(&words.to_string(), long(words));
    }
    let (none, one) = (json!([]), json!([["long-document", 4]]));
    assert_eq!(
        [warnings("510 --encoder {}/crf"), warnings("512")],
        [none.clone(), none]
    );
    assert_eq!(
        [warnings("512 --encoder {}/crf"), warnings("8194")],
        [one.clone(), one]
    );
    let train = format!("{TRAIN} --set data.train=512 --set train.epochs=1");
    desk.run(&train)
        .succeeded()
        .said("512:4: the document has 514 subwords");
}

#[test]
fn a_folder_of_documents_is_one_corpus() {
    let desk = Desk::new();
    desk.write("d/monday.txt", "Oslo B-LOC\n\nwon O\n");
    desk.write("d/tuesday.txt", "Ana B-PER\n");
    let report = desk.run("data check d --json").json();
    assert_eq!([&report["documents"], &report["sentences"]], [2, 3]);
}

#[test]
fn reading_flags_reach_every_command_and_are_kept_for_resuming() {
    let desk = Desk::new();
    let record = r#"{"tokens": ["Ana", "left", "Lima"], "ner_tags": [2, 0, 1]}"#;
    desk.write("ints.json", format!("{record}\n").repeat(4));
    desk.run("data check ints.json").failed(1, "--labels");
    let run = |line: &str| desk.run(&format!("{line} --labels O,B-LOC,B-PER"));
    assert_eq!(
        run("data check ints.json --json").json()["entities"],
        json!({"LOC": 4, "PER": 4})
    );
    assert!(
        run("data convert ints.json --to conll")
            .succeeded()
            .stdout
            .starts_with("Ana B-PER\n")
    );
    assert_eq!(run("score ints.json ints.json --json").json()["correct"], 8);
    run(&format!(
        "{TRAIN} --set data.train=ints.json --set data.dev_share=0.25 --out run"
    ))
    .succeeded();
    assert_eq!(
        run("evaluate --device cpu --model run ints.json --json").json()["gold"],
        8
    );

    let record = desk.json("run/run.json");
    assert_eq!(
        [
            &record["data"]["train"]["sentences"],
            &record["dev"]["gold"]
        ],
        [3, 2]
    );
    desk.run("train --device cpu --out run --resume")
        .succeeded()
        .said("already finished");
}

#[test]
fn converting_there_and_back_keeps_documents_and_entities() {
    let desk = Desk::new();
    desk.write(
        "there",
        desk.run("data convert {}/corpus.conll --to jsonl")
            .succeeded()
            .stdout,
    );
    let back = desk.run("data convert there --to conll").succeeded().stdout;
    assert_eq!(
        back.trim(),
        std::fs::read_to_string(crate::fixture("corpus.conll"))
            .unwrap()
            .trim()
    );
}

#[test]
fn each_file_of_score_has_its_own_column() {
    let desk = Desk::new();
    desk.write("gold", "Mira B-PER\nleft O\n");
    desk.write("both", "Mira B-PER O\nleft O O\n");
    desk.run("score gold both --tag-column 2")
        .failed(1, "--predicted-column");
    assert_eq!(
        desk.run("score gold both --predicted-column 3 --json")
            .json()["f1"],
        0.0
    );

    desk.write("gold", r#"{"text": "🙂 Ana", "spans": [[3, 6, "PER"]]}"#);
    let found = r#"{"start": 2, "end": 5, "label": "PER", "text": "Ana", "score": 0.9}"#;
    desk.write(
        "ours",
        format!(r#"{{"text": "🙂 Ana", "entities": [{found}]}}"#),
    );
    assert_eq!(
        desk.run("score gold ours --offsets utf16 --json").json()["f1"],
        1.0
    );
}

#[test]
fn a_bad_line_hides_neither_an_unseen_type_nor_an_unused_file() {
    let desk = Desk::new();
    desk.write("d/train.txt", "Ana B-PER\nleft O\nLima\n");
    desk.write("d/dev.txt", "aspirin B-DRUG\n");
    desk.write("d/extra.txt", "Oslo B-LOC\n");
    let ran = desk.run("data check d").failed(1, "d/train.txt:3: ");
    ran.said("the type `DRUG`")
        .said("d/extra.txt: is not named like a split");
}

#[cfg(target_os = "linux")]
#[test]
fn an_endless_file_is_refused_under_a_memory_cap() {
    let capped = r#"ulimit -d 600000; yes 'a O' | "$0" data check /dev/stdin"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", capped, env!("CARGO_BIN_EXE_burn-ner")]);
    crate::Ran::from(shell.output().unwrap()).failed(1, "limit of 256 MiB");
}

#[test]
fn nested_entities_are_counted_converted_and_scored() {
    let desk = Desk::new();
    let spans = r#"[[0, 11, "ORG"], [0, 4, "LOC"], [5, 15, "MISC"]]"#;
    desk.write(
        "a",
        format!(r#"{{"text": "Lima United won", "label": {spans}}}"#),
    );
    assert_eq!(
        desk.run("data check a --json").json()["overlaps"],
        json!({"nested": 1, "depth": 2, "crossing": 2})
    );
    let columns = desk.run("data convert a --to conll").succeeded().stdout;
    assert!(columns.ends_with("Lima B-ORG B-LOC\nUnited I-ORG B-MISC\nwon O I-MISC\n\n"));
    desk.write("b", columns);
    assert_eq!(desk.run("score b b --json").json()["correct"], 3);

    desk.run("train --set model.kind=dictionary --data b --out run")
        .succeeded();
    // The second time, it knows the file for its own and replaces it.
    for _ in 0..2 {
        let scores = desk
            .run("evaluate --model run a --predictions p --json")
            .json();
        assert_eq!(scores["gold"], 3);
        assert_eq!(desk.run("score p --json").json(), scores);
    }
}

#[test]
fn a_setting_is_named_as_the_command_takes_it() {
    let desk = Desk::new();
    desk.write("data.encoding", b"Le\xf3n B-LOC\n");
    for command in ["data check", "train --data"] {
        desk.run(&format!("{command} data.encoding"))
            .failed(1, "error: data.encoding:1: ")
            .said("with `--encoding`,");
    }
    desk.write(
        "s.toml",
        "data = \"data.encoding\"\n[[cells]]\nname = \"a\"\n",
    );
    desk.run("experiment run s.toml --check")
        .failed(1, "with `data.encoding`,");

    desk.write("d/train.txt", "Ana B-PER\n");
    desk.run("data check d").succeeded().said("use `--run-on`");
    desk.write("d/train.conll", "Ana B-PER\n");
    desk.run("train --data d")
        .failed(1, "`--set data.train=FILE`");
}
