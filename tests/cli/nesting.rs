//! Nested entities, from a labelled file to each kind of output.

use serde_json::{Value, json};

use crate::Desk;

const TRAIN: &str = "train --device cpu --set model.encoder={}/softmax --set train.lr=5e-3 \
    --set data.train=nested.jsonl --set data.dev=nested.jsonl --set train.batch_words=40";
const TEXT: &str = "the Bank of Lima met Oslo";

/// In each text one entity lies inside another, and two have the same word.
fn desk() -> Desk {
    let desk = Desk::new();
    let spans = json!([
        [4, 16, "ORG"],
        [12, 16, "LOC"],
        [21, 25, "LOC"],
        [21, 25, "TEAM"]
    ]);
    let records = ["", " again", " today", " at home"].map(|end| {
        format!(
            "{}\n",
            json!({"text": format!("{TEXT}{end}"), "label": spans})
        )
    });
    desk.write("nested.jsonl", records.concat().repeat(5));
    desk
}

#[test]
fn nested_entities_are_learned_by_default_and_reach_every_output() {
    let desk = desk();
    desk.run(&format!("{TRAIN} --set train.epochs=15 --out run"))
        .succeeded()
        .said("Head: span, because 40 of the 80 training entities lie inside another.");
    let record = desk.json("run/run.json");
    assert_eq!(record["config"]["model"]["head"], "span");
    assert_eq!(
        (&record["dev"]["f1"], &record["dev"]["gold"]),
        (&json!(1.0), &json!(80))
    );
    let evaluate = "evaluate --model run nested.jsonl --json --strict --predictions out.conll --report out.html";
    assert_eq!(desk.run(evaluate).json()["types"], record["dev"]["types"]);
    assert_eq!(desk.run("score out.conll --json").json(), record["dev"]);

    desk.write("text.txt", format!("{TEXT}\n"));
    let predict = |format: &str| {
        let ran = desk.run(&format!("predict --model run text.txt --format {format}"));
        ran.succeeded().stdout
    };
    let document: Value = serde_json::from_str(&predict("jsonl")).unwrap();
    let entities = document["entities"].as_array().unwrap().iter();
    let places = entities.map(|it| json!([it["start"], it["end"], it["text"]]));
    let expected = json!([
        [4, 16, "Bank of Lima"],
        [12, 16, "Lima"],
        [21, 25, "Oslo"],
        [21, 25, "Oslo"]
    ]);
    assert_eq!(places.collect::<Value>(), expected);
    let either = |text: &str| {
        [
            text.replace('1', "LOC").replace('2', "TEAM"),
            text.replace('1', "TEAM").replace('2', "LOC"),
        ]
    };
    assert!(
        either("the [Bank of [Lima](LOC)](ORG) met [[Oslo](1)](2)\n").contains(&predict("pretty"))
    );
    let columns = predict("conll");
    let rows = "the O O\nBank B-ORG O\nof I-ORG O\nLima I-ORG B-LOC\nmet O O\nOslo B-1 B-2\n\n";
    assert!(
        either(rows).iter().any(|rows| columns.ends_with(rows)),
        "{columns}"
    );
    desk.write("columns.conll", columns);
    desk.run("score columns.conll")
        .failed(1, "has only predicted tags");
    assert_eq!(
        desk.run("evaluate --model run columns.conll --json").json()["correct"],
        4
    );

    desk.write("long.txt", ["Lima"; 5000].join(" "));
    desk.run("predict --model run long.txt").succeeded();

    let manifest = desk.json("run/burn-ner.json");
    for (key, value) in [
        ("crf_over", json!("subwords")),
        ("labels", json!(["A", "B\n", "C"])),
        ("spans", Value::Null),
    ] {
        let mut damaged = manifest.clone();
        damaged[key] = value;
        desk.write("run/burn-ner.json", damaged.to_string());
        desk.run("predict --model run text.txt")
            .failed(1, "burn-ner.json is damaged");
    }
}

#[test]
fn a_model_says_which_entities_are_out_of_its_reach() {
    let desk = desk();
    let train = |changes: &str, out: &str| {
        desk.run(&format!(
            "{TRAIN} --set train.epochs=1 --set {changes} --out {out}"
        ))
        .succeeded()
    };
    let overlap = "nested.jsonl: 40 of its 80 entities overlap another";
    train("model.head=crf", "crf").said(overlap);
    desk.run("evaluate --model crf nested.jsonl")
        .succeeded()
        .said(overlap);
    train("model.max_span_words=2", "short").said("20 of its 80 entities are longer than 2 words");
    train("context.max_subwords=8", "cut")
        .said("training entities cross from one of the encoder's windows");
    train("model.tags=bioes", "bioes").said("`model.tags` has no effect");

    let spans = json!([
        [0, 16, "ORG"],
        [4, 16, "ORG"],
        [12, 16, "LOC"],
        [12, 25, "LOC"]
    ]);
    desk.write(
        "harder.jsonl",
        json!({"text": TEXT, "label": spans}).to_string(),
    );
    desk.run("evaluate --model short harder.jsonl")
        .succeeded()
        .said("1 of its 4 entities overlap another without being inside it")
        .said("1 of its 4 entities nest in a way that");
}

#[test]
fn a_study_knows_which_head_auto_stood_for() {
    let desk = desk();
    let study = |heads: &str| {
        let encoder = crate::fixture("softmax");
        desk.write("s.toml", format!(
            "seeds = [1]\nsplit = 'dev'\n[settings]\ndata.train = 'nested.jsonl'\ndata.dev = 'nested.jsonl'\n\
             model.encoder = '{encoder}'\ntrain.epochs = 1\n{heads}\n"
        ));
        desk.run("experiment run s.toml --device cpu")
    };
    study("").succeeded().said("Head: span");
    assert!(
        !study("model.head = 'span'")
            .succeeded()
            .stderr
            .contains("Training for")
    );
    assert!(!study("").succeeded().stderr.contains("Training for"));
    study("[factors]\ntrain.label_smoothing = [0.0, 0.1]").said("would train the same model");
    study("model.head = 'softmax'").said("model.head was \"span\", and is now \"softmax\"");
}
