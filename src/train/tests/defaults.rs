//! What a run chooses for itself, and what it writes as it goes.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use super::runs::{cpu, data, load, repeatable, run_with, stop_after};
use crate::config::{Config, Layer};
use crate::corpus::Corpus;
use crate::monitor::Monitor;
use crate::testing::{Tiny, corpus, fixture, fixture_corpus};
use crate::train::{Data, RunFolder, budget};

/// A tiny encoder with today's defaults.
fn tiny(changes: &[&str]) -> Tiny {
    let encoder = format!("model.encoder={}", fixture("softmax").display());
    let layers =
        [&[&*encoder, "data.train=unread"], changes].map(|it| Layer::assignments(it).unwrap());
    Tiny {
        config: Config::default().layered(&layers).unwrap(),
        ..Tiny::new("softmax", &[])
    }
}

/// Each of its documents is one sentence of ten words.
fn corpus_of(words: usize) -> Corpus {
    corpus(&vec!["Ana/B-PER a a a a a a a a a"; words / 10].join(" || "))
}

fn choose(tiny: &Tiny, train: usize, dev: usize) -> Config {
    let data = Data::new(&tiny.config, corpus_of(train), Some(corpus_of(dev)), None).unwrap();
    budget::choose(&tiny.config, &data, &tiny.spec).unwrap()
}

#[test]
fn more_data_gets_fewer_epochs_and_larger_steps() {
    let tiny = tiny(&[]);
    let [small, middling, large] =
        [4000, 20_000, 200_000].map(|words| choose(&tiny, words, 100).train);
    assert!(small.epochs > middling.epochs && middling.epochs > large.epochs);
    assert_eq!(large.epochs, Some(3));
    assert!(small.batch_words < large.batch_words && small.lr >= large.lr);
    assert!(small.mention_replacement > large.mention_replacement);
}

#[test]
fn a_larger_encoder_gets_a_lower_rate_and_what_is_set_is_kept() {
    let rates = [(384, 6), (768, 12), (1024, 24)].map(|shape| {
        let mut tiny = tiny(&[]);
        tiny.change_encoder(|encoder| (encoder.info.width, encoder.info.layers) = shape);
        choose(&tiny, 4000, 100).train.lr()
    });
    assert!(rates[0] > rates[1] && rates[1] > rates[2], "{rates:?}");

    let set = tiny(&[
        "train.epochs=2",
        "train.lr=0.5",
        "train.batch_size=3",
        "train.mention_replacement=0.1",
        "train.threshold=0.2",
        "train.dev_every=1",
    ]);
    assert_eq!(choose(&set, 1000, 9000), set.config);
}

#[test]
fn only_tags_that_are_learned_at_length_from_little_data_get_a_threshold() {
    let threshold = |changes: &[&str], words| choose(&tiny(changes), words, 100).train.threshold;
    assert!(threshold(&[], 4000) > Some(0.0));
    assert_eq!(threshold(&["train.epochs=30"], 4000), threshold(&[], 4000));
    assert_eq!(threshold(&[], 200_000), Some(0.0));
    for change in [
        "train.epochs=3",
        "train.lr=2e-5",
        "train.label_smoothing=0.1",
        "model.head=span",
        "train.extend=true",
    ] {
        assert_eq!(threshold(&[change], 4000), Some(0.0), "{change}");
    }
}

#[test]
fn a_large_dev_set_is_scored_less_often_unless_every_score_is_needed() {
    let scored = |changes: &[&str]| {
        let train = choose(&tiny(changes), 1000, 2500).train;
        Vec::from_iter((1..=train.epochs()).filter(|&epoch| train.scores_dev_after(epoch)))
    };
    assert_eq!(scored(&["train.epochs=8"]), [5, 8]);
    assert_eq!(scored(&["train.epochs=6"]), [3, 6]);
    assert_eq!(scored(&["train.epochs=2"]), [2]);
    assert_eq!(scored(&["train.epochs=3", "train.patience=1"]), [1, 2, 3]);
}

/// Without what the clock decides.
fn metrics(folder: &Path) -> Vec<Value> {
    let text = fs::read_to_string(folder.join("metrics.jsonl")).unwrap();
    let parse = |line: &str| {
        let mut line: Value = line.parse().unwrap();
        assert!(line["time"].take().is_f64() && line["words_per_second"].take().is_f64());
        line
    };
    text.lines().map(parse).collect()
}

#[test]
fn an_augmented_run_that_is_stopped_ends_as_an_unbroken_one_with_the_same_metrics() {
    let changes = [
        "train.epochs=5",
        "train.dev_every=2",
        "train.mention_replacement=0.5",
    ];
    let (tiny, silent) = (tiny(&changes), Monitor::silent());
    let [whole, broken] = [(); 2].map(|()| tempdir().unwrap());
    let unbroken = run_with(&tiny, data(), whole.path(), &cpu(1), &silent).unwrap();
    let is_scored = unbroken.epochs.iter().map(|epoch| epoch.dev.is_some());
    assert_eq!(Vec::from_iter(is_scored), [false, false, true, false, true]);
    assert_eq!(unbroken.kept_epoch % 2, 1);

    let stop = stop_after(unbroken.steps / 2);
    run_with(&tiny, data(), broken.path(), &cpu(1), &stop).unwrap_err();
    // What a killed run leaves: lines after its checkpoint, the last of them cut short.
    let lines = fs::read_to_string(whole.path().join("metrics.jsonl")).unwrap();
    fs::write(broken.path().join("metrics.jsonl"), lines + "{\"time\":").unwrap();
    // The saved settings hold what was chosen, and the record must still say that it was chosen.
    let resumed = Tiny {
        config: RunFolder::saved_config(broken.path()).unwrap().unwrap(),
        ..tiny
    };
    let resumed = run_with(&resumed, data(), broken.path(), &cpu(1), &silent).unwrap();
    assert_eq!(repeatable(&resumed), repeatable(&unbroken));
    assert_eq!(
        json!(resumed)["chosen"],
        json!(["train.batch_words", "train.lr", "train.threshold"])
    );

    let lines = metrics(whole.path());
    assert_eq!(metrics(broken.path()), lines);
    assert_eq!(lines.len(), unbroken.steps + 5);
    let (last, epoch) = (&lines[lines.len() - 1], &unbroken.epochs[4]);
    assert_eq!(last["dev"]["f1"], epoch.dev.as_ref().unwrap().overall.f1);
    assert_eq!(last["loss"], epoch.loss);
    let peak = lines
        .iter()
        .filter_map(|line| line["lr"].as_f64())
        .reduce(f64::max);
    assert_eq!(peak, unbroken.identity().config.train.lr);
}

fn respelt(case: fn(&str) -> String) -> Corpus {
    let mut corpus = fixture_corpus();
    for document in &mut corpus.documents {
        for sentence in &mut document.sentences {
            *sentence = sentence.respelt(case);
        }
    }
    corpus
}

#[test]
fn a_model_that_knows_lower_case_and_few_capitals_tags_both_alike() {
    let [lower, upper] = [str::to_lowercase, str::to_uppercase].map(respelt);
    let tags_alike = |train: Corpus, share: &str| {
        let tiny = tiny(&[
            "train.epochs=1",
            &format!("train.case_augmentation={share}"),
        ]);
        let data = Data::new(&tiny.config, train, None, None).unwrap();
        let (folder, silent) = (tempdir().unwrap(), Monitor::silent());
        run_with(&tiny, data, folder.path(), &cpu(1), &silent).unwrap();
        let tagger = load(folder.path());
        let [lower, upper] = [&lower, &upper].map(|it| tagger.tag(&it.documents[..1], &silent));
        lower.unwrap() == upper.unwrap()
    };
    assert!(tags_alike(fixture_corpus(), "0.3"));
    assert!(!tags_alike(fixture_corpus(), "0"));
    assert!(!tags_alike(upper.clone(), "0.3"));
}

#[test]
fn case_augmentation_teaches_a_model_to_read_other_cases() {
    let shouted = respelt(str::to_uppercase);
    let [without, with] = ["0", "0.6"].map(|share| {
        let share = format!("train.case_augmentation={share}");
        let tiny = tiny(&[
            &share,
            "train.epochs=40",
            "train.lr=5e-3",
            "train.batch_words=40",
        ]);
        let data = Data::new(&tiny.config, fixture_corpus(), None, Some(shouted.clone())).unwrap();
        let record = run_with(
            &tiny,
            data,
            tempdir().unwrap().path(),
            &cpu(1),
            &Monitor::silent(),
        );
        record.unwrap().test.unwrap().overall.f1
    });
    assert!(with > without + 0.2, "{without} {with}");
}
