//! Models that transformers trained, and the kinds other than fine-tuning.

use serde_json::{Value, json};

use crate::{Desk, TRAIN, fixture};

/// Copies the tiny BERT classifier into `model`, with other names for its nine rows.
fn copy_classifier(desk: &Desk, labels: &str, change: impl FnOnce(&mut Value)) {
    for file in ["config.json", "vocab.txt", "tokenizer_config.json"] {
        desk.write(
            &format!("model/{file}"),
            std::fs::read(fixture(&format!("bert/{file}"))).unwrap(),
        );
    }
    desk.write(
        "model/pytorch_model.bin",
        std::fs::read(fixture("bert-old/pytorch_model.bin")).unwrap(),
    );
    let mut config = desk.json("model/config.json");
    config["id2label"] = labels
        .split(' ')
        .enumerate()
        .map(|(row, name)| (row.to_string(), json!(name)))
        .collect();
    change(&mut config);
    desk.write("model/config.json", config.to_string());
}

const REORDERED: &str = "B-PER I-PER O I-LOC B-LOC B-ORG I-ORG B-MISC I-MISC";

#[test]
fn a_classifier_of_transformers_evaluates_and_predicts_in_any_scheme() {
    let desk = Desk::new();
    copy_classifier(&desk, "U-A L-A B-A I-A O U-B L-B B-B I-B", |_| {});
    desk.run("evaluate --model model {}/corpus.conll --predictions tags")
        .succeeded()
        .said("a sentence at a time");
    let tags = std::fs::read_to_string(desk.path("tags")).unwrap();
    let prefixes: std::collections::BTreeSet<char> = tags
        .lines()
        .filter_map(|line| line.rsplit(' ').next()?.chars().next())
        .collect();
    assert_eq!(String::from_iter(prefixes), "BIO");
    desk.write(
        "text",
        "Mira Okafor flew to Oslo on Monday, and the council met her there.",
    );
    let found = desk.run("predict --model model text").succeeded().json();
    let score = found["entities"][0]["score"].as_f64().unwrap();
    assert!(score > 0.0 && score < 1.0, "{found}");
}

#[test]
fn training_goes_on_from_a_classifier_with_the_same_tags_or_others() {
    let desk = Desk::new();
    copy_classifier(&desk, REORDERED, |_| {});
    let start = "train --set model.encoder=model --set context.mode=sentence --set train.lr=1e-9 --set train.epochs=1";
    desk.run(&format!(
        "{start} --set model.decode=argmax --data {{}}/corpus.conll --out same"
    ))
    .succeeded();
    let [before, after] = ["model", "same"].map(|model| {
        desk.run(&format!(
            "evaluate --json --model {model} {{}}/corpus.conll"
        ))
        .succeeded()
        .json()
    });
    assert_eq!(after, before);

    desk.write("drugs", "Take O\naspirin B-DRUG\n");
    desk.run(&format!("{start} --data drugs --out other"))
        .succeeded();
    assert_eq!(
        desk.json("other/config.json")["id2label"],
        json!({"0": "O", "1": "B-DRUG", "2": "I-DRUG"})
    );
}

#[test]
fn what_is_not_a_tagger_is_refused_with_its_cause() {
    let desk = Desk::new();
    for (key, value, cause) in [
        (
            "architectures",
            json!(["BertForMaskedLM"]),
            "is an encoder, not a trained tagger",
        ),
        (
            "id2label",
            json!({"0": "LABEL_0", "1": "LABEL_1"}),
            "not entity tags: LABEL_0, LABEL_1",
        ),
        (
            "model_type",
            json!("deberta-v2"),
            "the supported types are modernbert, bert, roberta, xlm-roberta, distilbert",
        ),
        (
            "position_embedding_type",
            json!("relative_key"),
            "only absolute positions",
        ),
        (
            "num_hidden_layers",
            json!(3),
            "which config.json has no place for",
        ),
    ] {
        copy_classifier(&desk, REORDERED, |config| config[key] = value);
        desk.run("predict --model model --text Oslo")
            .failed(1, cause);
    }
}

#[test]
fn the_kinds_with_no_encoder_train_and_tag_with_no_network() {
    let desk = Desk::new();
    desk.write(
        "data",
        "Mira B-PER\nOkafor I-PER\nleft O\nOslo B-LOC\n\n".repeat(30),
    );
    desk.write("text", "Mira Okafor left Oslo");
    for kind in ["dictionary", "feature-crf", "bilstm-crf"] {
        desk.run(&format!(
            "train --set model.kind={kind} --data data --out {kind}"
        ))
        .succeeded();
        let found = desk
            .run(&format!("predict --model {kind} text"))
            .succeeded()
            .json();
        let entities = found["entities"].as_array().unwrap().iter();
        let spans: Vec<Value> = entities
            .map(|entity| json!([entity["text"], entity["label"]]))
            .collect();
        assert_eq!(
            json!(spans),
            json!([["Mira Okafor", "PER"], ["Oslo", "LOC"]]),
            "{kind}"
        );
        desk.run(&format!(
            "predict --model {kind} text --set context.mode=window"
        ))
        .failed(2, "has no encoder");
    }
    let mut manifest = desk.json("dictionary/burn-ner.json");
    manifest["labels"] = json!(["O"]);
    desk.write("dictionary/burn-ner.json", manifest.to_string());
    desk.run("predict --model dictionary text")
        .failed(1, "does not fit the labels");
}

#[test]
fn a_modernbert_of_transformers_gets_the_spaces_that_its_tokenizer_gives() {
    let desk = Desk::new();
    desk.run(&format!(
        "{TRAIN} --config sentence --set model.leading_space=false --set train.epochs=1 --out model"
    ))
    .succeeded();
    let tags = |flags: &str| {
        desk.run(&format!(
            "evaluate --model model {{}}/corpus.conll --predictions tags{flags}"
        ))
        .succeeded();
        std::fs::read_to_string(desk.path("tags")).unwrap()
    };
    let trained = tags("");
    std::fs::remove_file(desk.path("model/burn-ner.json")).unwrap();
    assert!(tags("") == trained);
    assert!(tags(" --set model.leading_space=true") != trained);
}

#[test]
fn a_setting_that_is_lost_or_idle_is_warned_of() {
    let desk = Desk::new();
    desk.run(&format!(
        "{TRAIN} --set model.pooling=last --set context.window=8 --set train.epochs=1 --out first"
    ))
    .succeeded()
    .said("`context.window` has no effect");
    desk.run(&format!(
        "{TRAIN} --set model.encoder=first --set train.epochs=1"
    ))
    .succeeded()
    .said("goes on from its classifier")
    .said("trained with model.pooling = \"last\"");
}

#[test]
fn weights_that_a_wrapper_of_pytorchs_renamed_are_the_same_model() {
    let desk = Desk::new();
    copy_classifier(&desk, REORDERED, |_| {});
    let scores = || {
        desk.run("evaluate --json --model model {}/corpus.conll")
            .json()
    };
    let bytes = std::fs::read(fixture("bert/model.safetensors")).unwrap();
    desk.write("model/model.safetensors", &bytes);
    let plain = scores();
    let tensors = safetensors::SafeTensors::deserialize(&bytes)
        .unwrap()
        .tensors();
    let renamed = tensors
        .into_iter()
        .map(|(name, tensor)| (format!("module._orig_mod.{name}"), tensor));
    desk.write(
        "model/model.safetensors",
        safetensors::serialize(renamed, None).unwrap(),
    );
    assert_eq!(scores(), plain);
}

#[test]
fn a_trained_softmax_head_can_be_decoded_either_way_and_a_crf_cannot() {
    let desk = Desk::new();
    let train = |change: &str, out: &str| {
        let barely = "--set train.epochs=1 --set train.lr=1e-9";
        desk.run(&format!("{TRAIN} {barely} --set {change} --out {out}"))
            .succeeded();
    };
    let tags = |flags: &str| {
        desk.run(&format!(
            "evaluate {{}}/corpus.conll --predictions tags --model {flags}"
        ))
        .succeeded();
        std::fs::read_to_string(desk.path("tags")).unwrap()
    };
    train("model.decode=argmax", "argmax");
    train("model.decode=constrained", "constrained");
    assert!(tags("argmax") != tags("constrained"));
    assert!(tags("argmax --set model.decode=constrained") == tags("constrained"));
    assert!(tags("constrained --set model.decode=argmax") == tags("argmax"));

    train("model.head=crf", "crf");
    desk.run("evaluate --model crf {}/corpus.conll --set model.decode=argmax")
        .failed(2, "is for a softmax head");
}

#[test]
fn constrained_decoding_is_refused_where_it_would_hide_a_type() {
    let desk = Desk::new();
    let evaluate = "evaluate --model model {}/corpus.conll --set model.decode=constrained";
    copy_classifier(&desk, REORDERED, |_| {});
    desk.run(&format!("{evaluate} --set context.window=8"))
        .succeeded()
        .said("`context.window` has no effect");
    copy_classifier(&desk, "O PER LOC ORG MISC DATE TIME LAW ART", |_| {});
    desk.run(evaluate).failed(2, "needs a `B-` tag");
}

#[test]
fn a_model_is_calibrated_on_dev_and_evaluate_shows_how_well() {
    let desk = Desk::new();
    let train = "--set data.dev={}/corpus.conll --set train.epochs=2 --set train.lr=3e-3 --out run";
    desk.run(&format!("{TRAIN} {train}")).succeeded();
    let evaluate = || {
        desk.run("evaluate --model run {}/corpus.conll --json --details")
            .json()
    };
    let calibrated = evaluate();
    assert!(calibrated["overlap"]["f1"].as_f64() >= calibrated["f1"].as_f64());
    assert_eq!(calibrated["thresholds"][0]["gold"], calibrated["gold"]);

    let mut manifest = desk.json("run/burn-ner.json");
    manifest
        .as_object_mut()
        .unwrap()
        .remove("calibration")
        .unwrap();
    desk.write("run/burn-ner.json", manifest.to_string());
    let raw = evaluate();
    assert_eq!(raw["types"], calibrated["types"]);
    let [raw, calibrated] = [raw, calibrated].map(|it| it["calibration_error"].as_f64().unwrap());
    assert!(calibrated < raw, "{calibrated} against {raw}");
}
