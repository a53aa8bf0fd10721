//! Which precision each command takes, and what it says and records of it.

use burn_ner::{Corpus, Precision, Rule, Runtime, Tagger};
use serde_json::json;

use crate::{Desk, TRAIN, fixture};

const PREDICT: &str = "predict --device cpu --model run --text Oslo";
const EVALUATE: &str = "evaluate --device cpu --model run {}/corpus.conll --json";

/// With a tiny model in `run` that has learned its data by heart.
fn trained(flags: &str) -> Desk {
    let desk = Desk::new();
    // Twice over, so that the check has enough entities.
    let corpus = std::fs::read(fixture("corpus.conll")).unwrap();
    desk.write("twice.conll", corpus.repeat(2));
    let recipe = "--config sentence --set data.train=twice.conll --set train.epochs=12 \
                  --set train.batch_words=64 --set train.lr=0.01";
    desk.run(&format!("{TRAIN} --out run {recipe} {flags}"))
        .succeeded()
        .said("int8 changes the tags of");
    desk
}

/// Without such instructions, `auto` never takes int8.
fn has_int8_instructions(desk: &Desk) -> bool {
    let ran = desk.run(&format!("{PREDICT} --precision int8")).succeeded();
    !ran.said("Precision: int8").stderr.contains("plain loop")
}

#[test]
fn tagging_takes_int8_only_for_a_model_that_kept_its_tags_and_scoring_stays_f32() {
    let desk = trained("--set data.dev={}/corpus.conll");
    let (record, mut manifest) = (desk.json("run/run.json"), desk.json("run/burn-ner.json"));
    assert_eq!(record["config"]["train"]["precision"], "auto");
    assert_eq!(
        record["precision"],
        json!({"training": ["f32"], "scores": "f32"})
    );
    assert_eq!(record["int8"], manifest["int8"]);
    assert_eq!(manifest["int8"]["keeps_tags"], true, "{manifest}");

    if has_int8_instructions(&desk) {
        desk.run(PREDICT).succeeded().said("Precision: int8");
        let auto = format!("{EVALUATE} --precision auto");
        desk.run(&auto).succeeded().said("Precision: int8");
    }
    let scores = desk.run(EVALUATE).said("Precision: f32").json();
    assert_eq!(scores, record["dev"]);
    let bf16 = format!("{PREDICT} --precision bf16");
    desk.run(&bf16).succeeded().said("Precision: bf16");

    for verdict in [json!(false), json!(null)] {
        match verdict.is_null() {
            true => manifest["int8"] = verdict,
            false => manifest["int8"]["keeps_tags"] = verdict,
        }
        desk.write("run/burn-ner.json", manifest.to_string());
        desk.run(PREDICT).succeeded().said("Precision: f32");
    }
}

#[test]
fn a_few_entities_are_not_enough_to_trust_int8() {
    let desk = Desk::new();
    desk.write("few.conll", "Oslo B-LOC\nwon O\n\nMira B-PER\nleft O\n");
    let recipe = "--set data.train=few.conll --set train.epochs=30 --set train.lr=0.02";
    desk.run(&format!("{TRAIN} --out run {recipe}"))
        .succeeded()
        .said("0 of 4 words, which hold too few entities");
    desk.run(PREDICT).succeeded().said("Precision: f32");
}

#[test]
fn the_library_evaluates_in_f32_unless_asked_even_once_the_folder_is_gone() {
    let desk = trained("--set train.precision=bf16");
    assert_eq!(
        desk.json("run/run.json")["precision"]["training"],
        json!(["bf16"])
    );
    // The untrained model is unsure of its tags, so that int8 changes some. It is given the
    // trained one's verdict.
    let unsure = std::fs::read(fixture("crf/model.safetensors")).unwrap();
    desk.write("run/model.safetensors", unsure);
    let mut manifest = desk.json("run/burn-ner.json");
    manifest["int8"]["keeps_tags"] = true.into();
    desk.write("run/burn-ner.json", manifest.to_string());

    let expected = match has_int8_instructions(&desk) {
        true => Precision::Int8,
        false => Precision::F32,
    };
    let cpu = || Runtime::new().device(burn_ner::DeviceChoice::Cpu);
    let taggers = [
        cpu(),
        cpu().precision(Precision::F32),
        cpu().precision(Precision::Int8),
    ]
    .map(|runtime| Tagger::load_with(desk.path("run"), &runtime).unwrap());
    assert_eq!(taggers[0].precision(), expected);
    std::fs::remove_dir_all(desk.path("run")).unwrap();
    let corpus = Corpus::read(fixture("corpus.conll")).unwrap();
    let [auto, f32, int8] = taggers.map(|it| it.evaluate(&corpus, Rule::Conlleval).unwrap());
    assert_eq!(auto, f32);
    assert_ne!(int8, f32);
}

#[test]
fn a_model_with_no_encoder_says_that_it_stays_in_f32() {
    let desk = Desk::new();
    let train = "train --config dictionary --data {}/corpus.conll --out run";
    desk.run(&format!("{train} --set train.precision=f32"))
        .succeeded();
    desk.run(&format!("{PREDICT} --precision int8"))
        .succeeded()
        .said("this model has none")
        .said("Precision: f32");
}
