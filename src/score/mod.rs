//! Entity-level precision, recall and F1. An entity is correct when its first word, last word
//! and type all match a gold entity.

mod files;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, Entity, Scheme, Tag, entities_from_tags};

pub use files::score_files;

/// What becomes of predicted tags that break their scheme, such as `I-ORG` after `O` in IOB2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    /// They still make an entity, as in the CoNLL shared tasks.
    Conlleval,
    /// They make none, as in seqeval's strict mode.
    Strict,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Conlleval => "conlleval",
            Self::Strict => "strict",
        })
    }
}

/// Counts of entities, and their ratios. A ratio of nothing to nothing is 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// `correct / predicted`, from 0 to 1.
    pub precision: f64,
    /// `correct / gold`, from 0 to 1.
    pub recall: f64,
    /// The harmonic mean of precision and recall, from 0 to 1.
    pub f1: f64,
    /// Entities in the gold data.
    pub gold: usize,
    /// Entities predicted.
    pub predicted: usize,
    /// Predicted entities that are also gold.
    pub correct: usize,
}

/// How well predicted entities match the gold ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// All types together: the micro average.
    #[serde(flatten)]
    pub overall: Counts,
    /// Each type that is gold or predicted at least once.
    pub types: BTreeMap<String, Counts>,
    /// The plain mean of F1 over `types`.
    pub macro_f1: f64,
    /// The rule that made these figures.
    pub rule: Rule,
}

/// Scores IOB2 tags, as a head emitted them, against a corpus.
///
/// # Panics
///
/// Unless `predicted` has a list for each sentence, and a tag for each word.
pub fn score_corpus(gold: &Corpus, predicted: &[Vec<Tag>], rule: Rule) -> Scores {
    assert_eq!(
        predicted.len(),
        gold.sentences().count(),
        "one list of tags a sentence"
    );
    let mut scorer = Scorer::new(rule, Scheme::Iob2);
    for (sentence, tags) in gold.sentences().zip(predicted) {
        assert_eq!(tags.len(), sentence.words().len(), "one tag a word");
        scorer.add(sentence.entities(), tags);
    }
    scorer.finish()
}

struct Scorer {
    rule: Rule,
    /// The scheme that the strict rule holds predicted tags to.
    scheme: Scheme,
    types: BTreeMap<String, Tally>,
}

impl Scorer {
    fn new(rule: Rule, scheme: Scheme) -> Self {
        Self {
            rule,
            scheme,
            types: BTreeMap::new(),
        }
    }

    /// Counts one sentence. `gold` is sorted and disjoint.
    fn add(&mut self, gold: &[Entity], predicted: &[Tag]) {
        for entity in gold {
            self.types.entry(entity.label.clone()).or_default().gold += 1;
        }
        for entity in entities_from_tags(predicted) {
            if self.rule == Rule::Strict && !self.scheme.is_well_formed(&entity, predicted) {
                continue;
            }
            let same_start = gold.binary_search_by_key(&entity.start, |gold| gold.start);
            let is_correct = same_start.is_ok_and(|index| gold[index] == entity);
            let tally = self.types.entry(entity.label).or_default();
            tally.predicted += 1;
            tally.correct += usize::from(is_correct);
        }
    }

    fn finish(self) -> Scores {
        let mut total = Tally::default();
        let mut f1_sum = 0.0;
        let mut types = BTreeMap::new();
        for (label, tally) in self.types {
            total.gold += tally.gold;
            total.predicted += tally.predicted;
            total.correct += tally.correct;
            let counts = tally.counts();
            f1_sum += counts.f1;
            types.insert(label, counts);
        }
        Scores {
            overall: total.counts(),
            macro_f1: ratio(f1_sum, types.len()),
            types,
            rule: self.rule,
        }
    }
}

#[derive(Default)]
struct Tally {
    gold: usize,
    predicted: usize,
    correct: usize,
}

impl Tally {
    fn counts(&self) -> Counts {
        let correct = self.correct as f64;
        Counts {
            precision: ratio(correct, self.predicted),
            recall: ratio(correct, self.gold),
            f1: ratio(2.0 * correct, self.gold + self.predicted),
            gold: self.gold,
            predicted: self.predicted,
            correct: self.correct,
        }
    }
}

fn ratio(part: f64, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part / whole as f64 }
}
