//! Ranking sentences by how likely it is that a label in them is wrong.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::Serialize;

use crate::corpus::{Corpus, Entity, Place, Sentence, joined};
use crate::tagger::Judgement;

/// Beside the model's log odds, how much it speaks for the file's label, and for the model's, that
/// both give it to the same phrase elsewhere.
const WEIGHTS_OF_AGREEMENT: [f64; 2] = [2.0, 1.0];
/// A probability of 0 would have infinite odds.
const LEAST_PROBABILITY: f64 = 1e-12;
/// The model does not prefer its own choice to the labels unless its log odds are above this.
const LEAST_MARGIN: f64 = 1e-3;

/// How often both the file and the model give a type to a phrase, in any letter case.
type Agreements<'a> = HashMap<(String, &'a str), usize>;

fn key<'a>(sentence: &Sentence, entity: &'a Entity) -> (String, &'a str) {
    let text = joined(&sentence.words()[entity.words()]);
    (text.to_lowercase(), &entity.label)
}

#[derive(Debug, Serialize)]
pub struct Suspect<'a> {
    #[serde(flatten)]
    pub place: Place<'a>,
    pub text: String,
    /// The file's entities that the model does not find, and the other way round.
    pub gold: Vec<Marked>,
    pub predicted: Vec<Marked>,
    /// From 0 to 1. It ranks, but is no calibrated probability.
    pub score: f64,
}

#[derive(Debug, Serialize)]
pub struct Marked {
    /// In code points of the sentence's text.
    pub start: usize,
    pub end: usize,
    pub label: String,
    pub text: String,
    #[serde(skip)]
    pub bytes: Range<usize>,
}

/// Entities that only one side has, and that overlap each other.
struct Dispute<'a> {
    words: Range<usize>,
    /// The gold ones, and the predicted ones.
    sides: [Vec<&'a Entity>; 2],
}

/// Each sentence's disputes in the order of its text, with the log odds that the labels are wrong.
type Objections<'a> = Vec<Vec<(Dispute<'a>, f64)>>;

/// The `count` likeliest. Each of `models` has a judgement of each sentence. Only the `types` that
/// they all know can be judged.
pub fn suspects<'a>(
    corpus: &'a Corpus,
    models: &[Vec<Judgement>],
    types: &[&str],
    count: usize,
) -> Vec<Suspect<'a>> {
    let objections = models.iter().map(|it| objections(corpus, it, types));
    let objections = objections.reduce(shared).unwrap_or_default();
    let places = corpus.documents.iter();
    let places = places.flat_map(|it| (0..it.sentences.len()).map(move |at| (it, at)));
    let sentences = places.zip(corpus.placed_sentences()).zip(objections);
    let mut ranked = Vec::from_iter(sentences.filter_map(
        |(((document, at), (place, _)), objections)| {
            let (disputes, odds): (Vec<Dispute>, Vec<f64>) = objections.into_iter().unzip();
            let odds = odds.into_iter().reduce(f64::max)?;
            Some((odds, place, document, at, disputes))
        },
    ));
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    ranked.truncate(count);
    let suspects = ranked
        .into_iter()
        .map(|(odds, place, document, at, disputes)| {
            let (text, words) = document.sentence_text(at);
            let marked = |entity: &&Entity| {
                let bytes = words[entity.start].start..words[entity.end - 1].end;
                let [start, end] = [bytes.start, bytes.end].map(|it| text[..it].chars().count());
                Marked {
                    start,
                    end,
                    label: entity.label.clone(),
                    text: text[bytes.clone()].to_owned(),
                    bytes,
                }
            };
            let [gold, predicted] = [0, 1].map(|side| {
                let entities = disputes.iter().flat_map(|it| &it.sides[side]);
                entities.map(marked).collect()
            });
            Suspect {
                place,
                gold,
                predicted,
                text,
                score: 1.0 / (1.0 + (-odds).exp()),
            }
        });
    suspects.collect()
}

fn objections<'a>(
    corpus: &'a Corpus,
    judgements: &'a [Judgement],
    types: &[&str],
) -> Objections<'a> {
    let (annotated, mut agreements) = (corpus.entity_counts(), Agreements::new());
    for (sentence, judgement) in corpus.sentences().zip(judgements) {
        let found = HashSet::<&Entity>::from_iter(judgement.entities.iter().map(|it| &it.entity));
        for entity in sentence.entities().iter().filter(|it| found.contains(it)) {
            *agreements.entry(key(sentence, entity)).or_default() += 1;
        }
    }
    let of_sentence = |(sentence, judgement)| {
        let mut disputes = disputes(sentence, judgement);
        disputes.retain(|dispute| {
            let [gold, predicted] = &dispute.sides;
            // A type that only one side has says nothing about the labels. Nor does an entity that
            // the head cannot express, such as an inner one, and that leaves it no margin.
            gold.iter().all(|it| types.contains(&it.label.as_str()))
                && predicted.iter().all(|it| annotated.contains_key(&it.label))
                && dispute.margin(judgement) > LEAST_MARGIN
        });
        let with_odds = |dispute: Dispute<'a>| {
            let odds = dispute.log_odds(sentence, judgement, &agreements);
            (dispute, odds)
        };
        disputes.into_iter().map(with_odds).collect()
    };
    let sentences = corpus.sentences().zip(judgements);
    sentences.map(of_sentence).collect()
}

/// The corrections that both make, each at the lower of its odds. Models trained apart are seldom
/// sure of the same wrong answer, and on dev the least of their odds ranked better than the mean.
fn shared<'a>(mut one: Objections<'a>, other: Objections<'a>) -> Objections<'a> {
    for (own, others) in one.iter_mut().zip(&other) {
        own.retain_mut(|(dispute, odds)| {
            let at = others.binary_search_by_key(&dispute.words.start, |it| it.0.words.start);
            at.is_ok_and(|at| {
                *odds = odds.min(others[at].1);
                others[at].0.sides == dispute.sides
            })
        });
    }
    one
}

fn disputes<'a>(sentence: &'a Sentence, judgement: &'a Judgement) -> Vec<Dispute<'a>> {
    let predicted = Vec::from_iter(judgement.entities.iter().map(|it| &it.entity));
    let sides = [Vec::from_iter(sentence.entities()), predicted];
    let mut unmatched = Vec::new();
    for (side, own) in sides.iter().enumerate() {
        let other = HashSet::<&&Entity>::from_iter(&sides[1 - side]);
        let own = own.iter().filter(|it| !other.contains(it));
        unmatched.extend(own.map(|&entity| (side, entity)));
    }
    unmatched.sort_by_key(|(_, entity)| entity.order());
    let mut disputes: Vec<Dispute> = Vec::new();
    for (side, entity) in unmatched {
        let open = disputes.pop_if(|last| entity.start < last.words.end);
        let mut dispute = open.unwrap_or(Dispute {
            words: entity.words(),
            sides: Default::default(),
        });
        dispute.words.end = dispute.words.end.max(entity.end);
        dispute.sides[side].push(entity);
        disputes.push(dispute);
    }
    disputes
}

fn log_ratio(one: f64, other: f64) -> f64 {
    (one.max(LEAST_PROBABILITY) / other.max(LEAST_PROBABILITY)).ln()
}

impl Dispute<'_> {
    /// The log odds of the model's choice against the labels, at the word where they are highest.
    fn margin(&self, judgement: &Judgement) -> f64 {
        let margins = judgement.doubts[self.words.clone()]
            .iter()
            .map(|it| log_ratio(1.0 - f64::from(it.of_choice), it.gold_probability.into()));
        margins.fold(f64::NEG_INFINITY, f64::max)
    }

    /// That the labels are wrong. The model should both reject them and be sure of what to put in
    /// their place, at every word. A label that both use elsewhere is probably right here too.
    fn log_odds(&self, sentence: &Sentence, judgement: &Judgement, agreements: &Agreements) -> f64 {
        let doubts = judgement.doubts[self.words.clone()].iter();
        let doubt = f64::from(doubts.map(|it| it.of_choice).fold(0.0, f32::max));
        let [for_file, for_model] = [0, 1].map(|side| {
            let entities = self.sides[side].iter();
            let agreed = entities.filter_map(|it| agreements.get(&key(sentence, it)).copied());
            WEIGHTS_OF_AGREEMENT[side] * (agreed.max().unwrap_or(0) as f64).ln_1p()
        });
        (self.margin(judgement) + log_ratio(1.0 - doubt, doubt)) / 2.0 + for_model - for_file
    }
}
