//! `train --extend`, and `--data` given several times.

use serde_json::json;

use crate::Desk;

const DRUGS: &str = "Ana O\ntook O\naspirin B-DRUG\n\nibuprofen B-DRUG\nhelps O\n";

#[test]
fn a_foreign_tagger_keeps_its_types_when_extended_and_loses_them_as_an_encoder() {
    let desk = Desk::new();
    desk.write("drugs.conll", DRUGS);
    let train = "train --device cpu --data drugs.conll --set train.epochs=1";
    desk.run(&format!("{train} --extend {{}}/bert --out more"))
        .succeeded()
        .said("classifier for LOC, MISC, ORG, PER, and adds DRUG.")
        .said("does not annotate LOC, MISC, ORG, PER");
    let manifest = desk.json("more/burn-ner.json");
    assert_eq!(manifest["labels"].as_array().unwrap().len(), 11);
    assert_eq!(manifest["context"]["mode"], "sentence");
    desk.run("train --device cpu --out more --resume")
        .succeeded()
        .said("already finished");

    desk.run(&format!("{train} --set model.encoder={{}}/bert --out only"))
        .succeeded()
        .said("types LOC, MISC, ORG, PER, so they are dropped; to keep them, use `--extend`");
    let labels = &desk.json("only/burn-ner.json")["labels"];
    assert_eq!(*labels, json!(["O", "B-DRUG", "I-DRUG"]));
}

#[test]
fn an_extension_swaps_no_mentions_and_changes_case_only_as_its_model_was_trained_to() {
    let desk = Desk::new();
    desk.write("drugs.conll", DRUGS);
    let shares = |out: &str, flags: &str| {
        let train = "train --device cpu --data drugs.conll --set train.epochs=1";
        desk.run(&format!("{train} --out {out} {flags}"))
            .succeeded();
        let train = &desk.json(&format!("{out}/run.json"))["config"]["train"];
        json!([train["case_augmentation"], train["mention_replacement"]])
    };
    assert_eq!(shares("foreign", "--extend {}/bert"), json!([0.0, 0.0]));
    let asked = "--extend foreign --set train.case_augmentation=0.2";
    assert_eq!(shares("asked", asked), json!([0.2, 0.0]));
    assert_eq!(shares("kept", "--extend asked"), json!([0.2, 0.0]));
}

#[test]
fn text_without_spaces_has_stand_ins_in_both_of_its_forms() {
    let desk = Desk::new();
    desk.write("drugs.conll", "田中 O\n頭痛薬 B-DRUG\n");
    desk.run("train --device cpu --data drugs.conll --config sample --extend {}/bert")
        .succeeded()
        .said("trained on twice")
        .said("in 2 of the 2 documents");
}

#[test]
fn what_cannot_be_extended_is_refused() {
    let desk = Desk::new();
    desk.write("drugs.conll", DRUGS);
    desk.run("train --config dictionary --data drugs.conll --out words")
        .succeeded();
    desk.run("train --extend words --data drugs.conll")
        .failed(1, "words is not a fine-tuned encoder");
    desk.run("train --extend {}/bert")
        .failed(2, "no data to extend the model with");
}

#[test]
fn several_corpora_are_trained_on_together_and_a_type_that_one_lacks_is_named() {
    let desk = Desk::new();
    desk.write("drugs/train.conll", DRUGS);
    desk.write("drugs/test.conll", "take O\naspirin B-DRUG\n");
    desk.write("people, too.conll", "Mira B-PER\nleft O\n");
    let mut command = desk.command("train --config dictionary --out run --data drugs --data");
    let ran = crate::Ran::from(command.arg("people, too.conll").output().unwrap());
    ran.succeeded()
        .said("people, too.conll has no DRUG entities");
    let record = desk.json("run/run.json");
    let files = json!(["drugs/train.conll", "people, too.conll"]);
    assert_eq!(record["config"]["data"]["train"], files);
    assert_eq!(record["data"]["train"]["words"], 7);
    assert_eq!(record["test"]["f1"], 1.0);
    desk.run("train --out run --resume").succeeded();
}
