use std::collections::HashSet;

use super::folds::{deal, divide};
use super::*;
use crate::corpus::{Document, Entity, Prediction, Sentence, Tag};
use crate::model::Doubt;
use crate::tagger::{Judgement, TaggedSentence};
use crate::testing::corpus;

fn predicted(entity: Entity, score: f32) -> Prediction {
    Prediction {
        entity,
        score,
        is_well_formed: true,
    }
}

/// The sentences of `gold`, likeliest mistake first, if the model finds `found` with these `doubts`.
fn ranked(gold: &str, found: &str, doubts: &[&[f32]]) -> Vec<String> {
    ranked_by_all(gold, &[(found, doubts)])
}

fn ranked_by_all(gold: &str, models: &[(&str, &[&[f32]])]) -> Vec<String> {
    let gold = corpus(gold);
    let judge = |((gold, found), doubts): ((&Sentence, &Sentence), &&[f32])| {
        let tags = gold.tags().into_iter().zip(found.tags());
        let doubt = |((gold, found), &of_choice): ((Tag, Tag), &f32)| Doubt {
            of_choice,
            gold_probability: if gold == found {
                1.0 - of_choice
            } else {
                of_choice
            },
        };
        let entities = found.entities().iter();
        Judgement {
            entities: entities.map(|it| predicted(it.clone(), 1.0)).collect(),
            doubts: tags.zip(*doubts).map(doubt).collect(),
        }
    };
    let judgements = Vec::from_iter(models.iter().map(|&(found, doubts)| {
        let found = corpus(found);
        let sentences = gold.sentences().zip(found.sentences());
        Vec::from_iter(sentences.zip(doubts).map(judge))
    }));
    let suspects = suspects(&gold, &judgements, &["LOC", "PER", "ORG"], 10);
    suspects.into_iter().map(|it| it.text).collect()
}

#[test]
fn the_model_must_be_sure_of_every_disputed_word_and_of_no_other() {
    let order = ranked(
        "Ann/B-PER Lee | in Oslo | Bo/B-PER | Rome/B-LOC",
        "Ann/B-PER Lee/I-PER | in Oslo/B-LOC | Bo/B-PER | Rome",
        &[&[0.45, 0.02], &[0.4, 0.01], &[0.0], &[0.1]],
    );
    assert_eq!(order, ["in Oslo", "Rome", "Ann Lee"]);
}

#[test]
fn a_label_that_the_model_accepts_elsewhere_comes_later() {
    let order = ranked(
        "Oslo/B-PER | Lima/B-PER | OSLO/B-PER | Rome/B-LOC",
        "Oslo/B-LOC | Lima/B-LOC | OSLO/B-PER | Rome/B-LOC",
        &[&[0.01][..]; 4],
    );
    assert_eq!(order, ["Lima", "Oslo"]);
}

#[test]
fn a_correction_that_the_file_makes_elsewhere_comes_sooner() {
    let order = ranked(
        "Lima/B-PER | Oslo/B-PER | OSLO/B-LOC",
        "Lima/B-LOC | Oslo/B-LOC | OSLO/B-LOC",
        &[&[0.01][..]; 3],
    );
    assert_eq!(order, ["Oslo", "Lima"]);
}

#[test]
fn several_models_must_make_the_same_correction_and_the_least_sure_ranks_it() {
    let gold = "Oslo | Lima | Rome | Kyiv | Ann/B-PER | Acme/B-ORG | Bonn/B-LOC";
    let rest = "Ann/B-PER | Acme/B-ORG | Bonn/B-LOC";
    let one = format!("Oslo/B-LOC | Lima/B-LOC | Rome/B-LOC | Kyiv/B-LOC | {rest}");
    let other = format!("Oslo/B-LOC | Lima/B-LOC | Rome/B-ORG | Kyiv | {rest}");
    let (mut first, mut second) = ([&[0.01][..]; 7], [&[0.1][..]; 7]);
    (first[0], second[0]) = (&[0.000_01], &[0.3]);
    let mut models = [(&*one, &first[..]), (&*other, &second[..])];
    assert_eq!(ranked_by_all(gold, &models), ["Lima", "Oslo"]);
    models.reverse();
    assert_eq!(ranked_by_all(gold, &models), ["Lima", "Oslo"]);
}

#[test]
fn a_type_that_only_one_side_has_is_no_mistake() {
    let order = ranked(
        "aspirin/B-DRUG | Acme | Ann | Bo/B-PER",
        "aspirin | Acme/B-ORG | Ann/B-PER | Bo/B-PER",
        &[&[0.01][..]; 4],
    );
    assert_eq!(order, ["Ann"]);
}

#[test]
fn a_phrase_is_unlabelled_only_outside_every_entity() {
    let corpus = corpus(
        "New/B-LOC York/I-LOC | New/B-LOC York/I-LOC | New York | New/B-ORG York/I-ORG Times/I-ORG \
         | Jo/B-PER | Jo/B-LOC | Ann/B-PER | Ann/B-PER",
    );
    let phrases = inconsistent_phrases(&corpus);
    let counts = |it: &Phrase| Vec::from_iter(it.usages.iter().map(ToString::to_string)).join(", ");
    assert_eq!(
        Vec::from_iter(
            phrases
                .iter()
                .map(|it| format!("{}: {}", it.text, counts(it)))
        ),
        ["New York: 2 × LOC, 1 × no entity", "Jo: 1 × LOC, 1 × PER"]
    );
}

#[test]
fn every_sentence_is_judged_once_by_a_model_that_saw_no_copy_of_it() {
    let document = |number: usize| format!("Thank you | only {number} | shared {}", number / 2);
    let documents = Vec::from_iter((0..12).map(document));
    for text in [documents.join(" || "), documents.join(" | ")] {
        let (corpus, mut judged_in_all) = (corpus(&text), 0);
        let pieces = deal(&corpus, 3);
        for fold in 0..3 {
            let [trained, judged] = divide(&pieces, fold).map(|documents: Vec<Document>| {
                let sentences = documents.iter().flat_map(|it| &it.sentences);
                Vec::from_iter(sentences.map(|it| it.spelt().0))
            });
            let [seen, unseen] = [&trained, &judged].map(HashSet::<&String>::from_iter);
            assert!(
                seen.is_disjoint(&unseen) && trained.len() >= 8,
                "{trained:?}"
            );
            judged_in_all += judged.len();
        }
        assert_eq!(judged_in_all, 36);
    }
}

#[test]
fn the_most_doubt_for_each_word_is_picked_first_and_then_something_else() {
    // Each text's first word is a span with that score.
    let texts = [
        ("Ann left", 0.99),
        ("Kivu won", 0.5),
        ("KIVU lost", 0.5),
        ("Tarn won", 0.7),
        ("Sela won after a long wait", 0.5),
    ];
    let candidates = texts.map(|(text, score)| {
        let (start, end, label) = (0, 1, "PER".to_owned());
        let sentence = TaggedSentence {
            text: 0,
            words: corpus(text).documents[0].sentences[0].spelt().1,
            entities: vec![predicted(Entity { start, end, label }, score)],
        };
        let mut candidate = Candidate::default();
        candidate.add(text, &sentence);
        candidate
    });
    assert_eq!(pick(&candidates, 3), [1, 3, 4]);
    assert_eq!(pick(&candidates, 9).len(), 5);
}
