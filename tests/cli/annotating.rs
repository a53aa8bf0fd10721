//! The annotation loop: the tools' formats, `data suspects`, `data pick` and `compare`.

use serde_json::{Value, json};

use super::Desk;

const TEXT: &str = "🎉 Mira Okafor\r\nflew  to 👩‍👩‍👧 Oslo.";
const TOOLS: [&str; 3] = ["doccano", "label-studio", "prodigy"];

fn lines(text: &str) -> Vec<Value> {
    Vec::from_iter(text.lines().map(|line| serde_json::from_str(line).unwrap()))
}

fn desk_with_dictionary() -> Desk {
    let desk = Desk::new();
    desk.write(
        "names.conll",
        "Mira B-PER\nOkafor I-PER\nin O\nOslo B-LOC\n",
    );
    desk.run("train --config dictionary --data names.conll --out names")
        .succeeded();
    desk
}

fn desk_with_sample() -> Desk {
    let desk = Desk::new();
    for split in ["train", "dev", "test"] {
        let path = format!("sample/{split}.conll");
        let text = std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR")));
        desk.write(&path, text.unwrap());
    }
    desk
}

#[test]
fn spans_ids_and_scores_come_back_from_each_tools_format() {
    let desk = Desk::new();
    let records = [
        json!({"text": TEXT, "spans": [
            {"start": 2, "end": 13, "label": "PER", "text": "Mira Okafor", "score": 0.5},
            {"start": 7, "end": 13, "label": "NAME", "text": "Okafor", "score": 0.75},
            {"start": 30, "end": 34, "label": "LOC", "text": "Oslo", "score": 0.25},
        ], "id": "a-1", "meta": {"source": "é"}, "tags": ["travel"]}),
        json!({"text": " Nobody did. ", "spans": [], "id": 2}),
    ];
    desk.write("in.jsonl", format!("{}\n{}\n", records[0], records[1]));
    for format in ["jsonl"].into_iter().chain(TOOLS) {
        let written = desk.run(&format!("data convert in.jsonl --to {format}"));
        desk.write("tool.json", written.succeeded().stdout);
        let back = desk.run("data convert tool.json --to jsonl").succeeded();
        assert_eq!(lines(&back.stdout), records, "{format}");
    }
}

#[test]
fn pre_annotations_have_each_tools_own_offsets() {
    let desk = desk_with_dictionary();
    let record = json!({"id": 7, "text": TEXT, "label": "travel", "answer": "accept"});
    desk.write("in.jsonl", format!("{record}\n{{\"no\": 1}}\n"));
    let [doccano, studio, prodigy] = TOOLS.map(|tool| {
        let ran = desk.run(&format!("predict --model names in.jsonl --format {tool}"));
        assert_eq!(
            ran.code,
            Some(1),
            "the bad record is reported, and is no task"
        );
        serde_json::from_str::<Value>(&ran.said("in.jsonl:2").stdout).unwrap()
    });

    assert_eq!(doccano["label"], json!([[3, 14, "PER"], [34, 38, "LOC"]]));
    assert_eq!(
        (&doccano["id"], &doccano["input_label"]),
        (&json!(7), &json!("travel"))
    );

    let oslo = &studio[0]["predictions"][0]["result"][1];
    assert_eq!(
        oslo["value"],
        json!({"start": 30, "end": 34, "text": "Oslo", "labels": ["LOC"]})
    );
    assert!(oslo["score"].is_number() && studio[0]["data"]["id"] == 7);

    let tokens = prodigy["tokens"].as_array().unwrap();
    let spelt = |it: &Value| {
        format!(
            "{}{}",
            it["text"].as_str().unwrap(),
            if it["ws"] == true { " " } else { "" }
        )
    };
    assert_eq!(String::from_iter(tokens.iter().map(spelt)), TEXT);
    let mira = &prodigy["spans"][0];
    assert_eq!([&mira["token_start"], &mira["token_end"]], [1, 2]);
    assert!(prodigy.get("answer").is_none(), "nobody has checked it");

    desk.write("tasks.json", studio.to_string());
    desk.run("data convert tasks.json --to jsonl")
        .succeeded()
        .said("nobody has checked");
    assert!(
        desk.run("data convert tasks.json --to prodigy")
            .json()
            .get("answer")
            .is_none()
    );
    desk.run("train --config dictionary --data tasks.json")
        .failed(1, "has no annotation");
}

#[test]
fn predict_reads_a_list_of_tasks_but_does_not_redact_one() {
    let desk = desk_with_dictionary();
    let tasks = json!([{"id": 1, "data": {"text": "To Oslo", "page": 3}}, {"text": "Oslo"}, 5]);
    desk.write("tasks.json", format!("{tasks:#}"));
    let found = lines(&desk.run("predict --model names tasks.json").stdout);
    assert_eq!(
        [
            &found[0]["entities"][0]["start"],
            &found[1]["entities"][0]["start"]
        ],
        [3, 0]
    );
    assert_eq!(
        (&found[0]["data"]["page"], &found[2]["line"]),
        (&json!(3), &json!(12))
    );

    let again = desk
        .run("predict --model names tasks.json --format label-studio")
        .stdout;
    let again: Value = serde_json::from_str(&again).unwrap();
    assert_eq!(
        again[0]["data"],
        json!({"text": "To Oslo", "page": 3, "id": 1})
    );
    desk.run("predict --model names tasks.json --format redacted")
        .failed(1, "not an object on each line");
}

#[test]
fn records_of_words_keep_their_fields() {
    let desk = Desk::new();
    desk.write(
        "in.jsonl",
        r#"{"id": "x", "words": ["To", "Oslo"], "ner_tags": ["O", "B-LOC"]}"#,
    );
    let converted = |format: &str| {
        desk.run(&format!("data convert in.jsonl --to {format}"))
            .json()
    };
    assert_eq!(
        converted("jsonl"),
        json!({"tokens": ["To", "Oslo"], "tags": ["O", "B-LOC"], "id": "x"})
    );
    let task = &converted("label-studio")[0];
    assert_eq!(task["data"], json!({"text": "To Oslo", "id": "x"}));
    assert_eq!(task["annotations"][0]["result"][0]["value"]["start"], 3);
}

#[test]
fn a_planted_mistake_is_the_first_suspect_with_a_model_and_with_folds() {
    let desk = Desk::new();
    let sentence =
        |at: usize, tag: &str| format!("On O\nday O\n{at} O\nAnn B-PER\nleft O\nOslo {tag}\n\n");
    let file = |wrong| {
        String::from_iter(
            (0..30).map(|at| sentence(at, if at == wrong { "B-PER" } else { "B-LOC" })),
        )
    };
    desk.write("clean.conll", file(30));
    desk.write("planted.conll", file(11));
    desk.run("train --config feature-crf --data clean.conll --out model")
        .succeeded();
    let neural = "--set model.encoder={}/softmax --set train.lr=0.02 --set train.epochs=6 --set train.batch_words=32 \
        --set model.head=span --device cpu";
    for judge in ["--model model", "--config feature-crf", neural] {
        let ran = desk.run(&format!("data suspects planted.conll --json {judge}"));
        let has_forecast = ran.stderr.contains("should take about");
        assert_eq!(has_forecast, judge != "--model model", "{ran:#?}");
        let first = &ran.json()[0];
        assert_eq!(
            (&first["line"], &first["text"]),
            (&json!(78), &json!("On day 11 Ann left Oslo"))
        );
        assert_eq!(
            first["gold"],
            json!([{"start": 19, "end": 23, "label": "PER", "text": "Oslo"}])
        );
    }
    desk.run("train --config dictionary --data clean.conll --out names")
        .succeeded();
    desk.write("person.conll", "Ann B-PER\n");
    desk.write("place.conll", "Oslo B-LOC\n");
    for name in ["person", "place"] {
        desk.run(&format!(
            "train --config dictionary --data {name}.conll --out {name}"
        ))
        .succeeded();
    }
    let with = |other| {
        desk.run(&format!(
            "data suspects planted.conll --json --model {other}"
        ))
    };
    assert_eq!(with("model --model names").json()[0]["line"], 78);
    assert_eq!(
        with("model --model person")
            .said("person has no type `LOC`")
            .json(),
        json!([])
    );
    with("place --model person").failed(1, "is known to all of the models");
    let phrases = desk
        .run("data suspects planted.conll --phrases")
        .succeeded()
        .stdout;
    assert!(
        phrases.contains("Oslo: 29 × LOC; 1 × PER (planted.conll:83)"),
        "{phrases}"
    );
    let record = |id, label| json!({"id": id, "text": "Oslo", "label": [[0, 4, label]]});
    desk.write(
        "export.json",
        json!([record(7, "LOC"), record(9, "PER")]).to_string(),
    );
    let found = desk
        .run("data suspects export.json --phrases --json")
        .json();
    assert_eq!(
        found[0]["usages"][1]["places"],
        json!(["export.json:1 id 9"])
    );
    assert!(!desk.path("model_weights").exists());
    desk.run("data suspects planted.conll --phrases --report planted.conll")
        .failed(2, "is the data");
}

#[test]
fn pick_passes_over_repeats_and_what_is_labelled() {
    let desk = desk_with_sample();
    desk.run("train --config feature-crf --data sample/dev.conll --out model")
        .succeeded();
    desk.write(
        "pool.txt",
        "Kivu won.\nKivu won.\n\nTarn lost.\nSela drew.\nLago won.\n",
    );
    desk.write("done.conll", "Tarn B-PER\nlost O\n. O\n");
    desk.write("sent.json", r#"[{"data": {"text": "Lago won."}}]"#);
    let ran = desk.run("data pick pool.txt --input-format lines --model model --count 9 --exclude done.conll --exclude sent.json");
    let mut texts = lines(&ran.succeeded().said("Passed over 3 texts").stdout);
    texts.sort_by_key(|it| it["text"].to_string());
    assert_eq!(
        Vec::from_iter(texts.iter().map(|it| &it["text"])),
        ["Kivu won.", "Sela drew."]
    );
}

#[test]
fn compare_gives_the_same_for_models_and_for_their_predictions() {
    let desk = desk_with_sample();
    let marked = std::fs::read_to_string(desk.path("sample/train.conll")).unwrap();
    desk.write("unmarked.conll", marked.replace("-DOCSTART- O\n\n", ""));
    desk.write(
        "one.conll",
        format!("-DOCSTART- O\n\n{}", marked.replace("-DOCSTART- O\n\n", "")),
    );
    for model in ["dictionary", "feature-crf"] {
        desk.run(&format!(
            "train --config {model} --data sample/dev.conll --out {model}"
        ))
        .succeeded();
    }
    for gold in ["sample/train.conll", "unmarked.conll", "one.conll"] {
        let scores = desk
            .run(&format!(
                "evaluate --model dictionary {gold} --json --predictions a.conll"
            ))
            .json();
        let of_models = desk
            .run(&format!("compare {gold} dictionary feature-crf --json"))
            .json();
        let with_file = desk
            .run(&format!("compare {gold} a.conll feature-crf --json"))
            .json();
        assert_eq!((&of_models, &of_models["a"]), (&with_file, &scores));
        assert_eq!(desk.run("score a.conll --json").json(), scores);

        let number = |pointer: &str| of_models.pointer(pointer).unwrap().as_f64().unwrap();
        assert_eq!(number("/difference"), number("/b/f1") - number("/a/f1"));
        assert!(0.0 < number("/interval/0") && number("/interval/0") < number("/difference"));
        assert!(
            number("/a/interval/0") < number("/a/f1") && number("/a/f1") < number("/a/interval/1")
        );
    }
    desk.run("compare sample/test.conll dictionary a.conll")
        .failed(1, "the same words");
}

#[cfg(unix)]
#[test]
fn the_guides_commands_run_and_give_a_higher_score() {
    let desk = desk_with_sample();
    let blocks = include_str!("../../docs/annotating.md")
        .split("```sh\n")
        .skip(1);
    let script = String::from_iter(blocks.map(|block| block.split("```").next().unwrap()));
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_burn-ner"));
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-ec", &script]).current_dir(desk.path("."));
    let ran = super::Ran::from(
        shell
            .env("PATH", binary.parent().unwrap())
            .output()
            .unwrap(),
    );
    assert!(ran.succeeded().stdout.contains("cannot tell A and B apart"));
    let compare = "compare sample/test.conll model_weights/first model_weights/second --json";
    assert!(desk.run(compare).json()["difference"].as_f64().unwrap() > 0.0);
    assert_eq!(desk.json("tasks.json").as_array().unwrap().len(), 100);
    assert!(desk.path("suspects.html").exists() && desk.path("compare.html").exists());
}
