//! From an export with character spans to entities in raw text.

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::{Desk, Ran, TRAIN};

/// Texts, and their entities in code points.
fn cases() -> Vec<(&'static str, Value)> {
    vec![
        ("Mira met Oslo", json!([[0, 4, "PER"], [9, 13, "LOC"]])),
        (
            "Jose\u{301} met Ana",
            json!([[0, 5, "PER"], [10, 13, "PER"]]),
        ),
        ("\u{1F642}\u{A0}Zoë left", json!([[2, 5, "PER"]])),
        (
            "Ask Mira\r\nOkafor or Li  Wei.",
            json!([[4, 16, "PER"], [20, 27, "PER"]]),
        ),
        (
            "Zbigniewicz joined Qwyxtronics.",
            json!([[0, 11, "PER"], [19, 30, "ORG"]]),
        ),
        ("a Lima-based firm", json!([[2, 6, "LOC"]])),
        ("Oslo", json!([[0, 4, "LOC"]])),
    ]
}

/// A desk with `export.jsonl`, and in `model` a tiny tagger that has learned it by heart.
fn desk() -> Desk {
    static MODEL: OnceLock<Vec<(String, Vec<u8>)>> = OnceLock::new();
    let desk = Desk::new();
    let lines = cases()
        .into_iter()
        .map(|(text, spans)| format!("{}\n", json!({"text": text, "label": spans})));
    desk.write("export.jsonl", lines.collect::<String>());
    let files = MODEL.get_or_init(|| {
        let recipe = "--set model.head=crf --set train.epochs=40 --set train.lr=0.02";
        desk.run(&format!("train --device cpu --data export.jsonl --set model.encoder={{}}/crf {recipe} --out model")).succeeded();
        let files = std::fs::read_dir(desk.path("model")).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap())).collect()
    });
    files
        .iter()
        .for_each(|(name, bytes)| desk.write(&format!("model/{name}"), bytes));
    desk
}

const PREDICT: &str = "predict --device cpu --model model";

fn lines(ran: Ran) -> Vec<Value> {
    ran.succeeded()
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn offsets_are_code_points_of_the_text_as_given() {
    let desk = desk();
    let results = lines(desk.run(&format!("{PREDICT} export.jsonl")));
    assert_eq!(results.len(), cases().len());
    for (result, (text, spans)) in results.iter().zip(cases()) {
        let entities = result["entities"].as_array().unwrap();
        let found = entities
            .iter()
            .map(|entity| json!([entity["start"], entity["end"], entity["label"]]));
        assert_eq!(
            (&result["text"], &found.collect::<Value>(), &result["label"]),
            (&json!(text), &spans, &spans)
        );
        for entity in entities {
            let [start, end] = ["start", "end"].map(|edge| entity[edge].as_u64().unwrap() as usize);
            assert_eq!(
                entity["text"],
                text.chars().take(end).skip(start).collect::<String>()
            );
            assert!(
                (0.5..=1.0).contains(&entity["score"].as_f64().unwrap()),
                "{entity}"
            );
        }
    }
    assert_eq!(
        desk.run("evaluate --device cpu --model model export.jsonl --json")
            .json()["f1"],
        1.0
    );
}

#[test]
fn empty_texts_keep_their_places() {
    let desk = desk();
    let output = desk
        .command(PREDICT)
        .args(["--text", "Oslo", "--text", "", "--text", "   "])
        .output();
    let results = lines(output.unwrap().into());
    assert_eq!(results[0]["entities"][0]["text"], "Oslo");
    assert_eq!(
        results[1..],
        [
            json!({"text": "", "entities": []}),
            json!({"text": "   ", "entities": []})
        ]
    );
}

#[test]
fn other_fields_pass_through_and_a_bad_line_is_named_after_the_good_ones() {
    let desk = desk();
    let good = r#"{"id": 123456789012345678901234567890, "text": ""}"#;
    let clashing = r#"{"text": "", "entities": [1.50], "input_entities": [2]}"#;
    desk.write("in", format!("{good}\n\n{clashing}\n{{\"body\": \"\"}}\n"));
    let ran = desk
        .run(&format!("{PREDICT} in"))
        .said("in:4: the object has no `text` field");
    let expected = [
        r#"{"id": 123456789012345678901234567890, "text": "","entities":[]}"#,
        r#"{"text":"","input_entities":[1.50],"input_input_entities":[2],"entities":[]}"#,
    ];
    let lines = Vec::from_iter(ran.stdout.lines());
    assert_eq!((ran.code, &lines[..2]), (Some(1), &expected[..]));
    assert!(lines[2].starts_with(r#"{"error":"in:4: "#) && lines[2].ends_with(r#""line":4}"#));
}

#[test]
fn a_file_is_one_document_in_each_format_and_cannot_command_the_terminal() {
    let desk = desk();
    desk.write("a.txt", "a Lima-based firm\n");
    let printed = |flags: &str| desk.run(&format!("{PREDICT} {flags}")).succeeded().stdout;
    assert!(printed("a.txt").starts_with(
        r#"{"file":"a.txt","text":"a Lima-based firm\n","entities":[{"start":2,"end":6,"#
    ));
    assert_eq!(
        printed("a.txt --format pretty"),
        "a [Lima](LOC)-based firm\n"
    );
    assert_eq!(
        printed("a.txt --format conll"),
        "-DOCSTART- O\n\na O\nLima B-LOC\n- O\nbased O\nfirm O\n\n"
    );
    desk.write("b.txt", b"\x1b[2J\nZo\xeb");
    assert!(!printed("b.txt --encoding latin1 --format pretty").contains('\x1b'));
    assert_eq!(
        lines(desk.run(&format!(
            "{PREDICT} b.txt --encoding latin1 --input-format lines"
        )))[1]["text"],
        "Zoë"
    );
    desk.run(&format!("{PREDICT} b.txt"))
        .failed(1, "--encoding");
    desk.run(&format!("{PREDICT} a.txt absent.txt"))
        .failed(1, "cannot read absent.txt");
}

#[test]
fn text_is_split_as_the_training_data_was() {
    let desk = Desk::new();
    for (name, words) in [
        ("whole", "Lima-based B-MISC\n"),
        ("cut", "Lima B-LOC\n- O\nbased O\n"),
    ] {
        desk.write(
            &format!("{name}.txt"),
            format!("a O\n{words}firm O\n\n").repeat(5),
        );
        desk.run(&format!(
            "{TRAIN} --set data.train={name}.txt --set train.epochs=1 --out {name}"
        ))
        .succeeded();
        let ran = desk.run(&format!(
            "predict --device cpu --model {name} --text Oslo-bound --format conll"
        ));
        assert_eq!(
            ran.succeeded().stdout.contains("Oslo-bound "),
            name == "whole"
        );
    }
}
