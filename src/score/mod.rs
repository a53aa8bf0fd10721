//! Entity-level precision, recall and F1. An entity is correct when its first word, last word
//! and type all match a gold entity; in raw text, its first and last character and its type.

mod files;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, Entity, Scheme, Span, Tag, entities_from_tags};

pub use files::{score_columns, score_files};

/// What becomes of predicted tags that break their scheme, such as `I-ORG` after `O` in IOB2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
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

/// Scores IOB2 tags, as a head emitted them, against a corpus. For raw text, pass the corpus
/// that [`Corpus::for_evaluation`] gives. Every gold span counts, whether or not words fit it.
///
/// # Panics
///
/// Unless `predicted` has a list for each sentence, and a tag for each word.
pub fn score_corpus(gold: &Corpus, predicted: &[Vec<Tag>], rule: Rule) -> Scores {
    let mut scorer = Scorer::new(rule, Scheme::Iob2);
    for (document, predicted) in gold.documents_with(predicted) {
        let Some(raw) = document.raw_text() else {
            for (sentence, tags) in document.sentences.iter().zip(predicted) {
                scorer.add(sentence.entities(), tags);
            }
            continue;
        };
        let mut spans = Vec::new();
        for (words, tags) in raw.words().iter().zip(predicted) {
            spans.extend(scorer.entities(tags).into_iter().map(|entity| Span {
                bytes: words[entity.start].start..words[entity.end - 1].end,
                label: entity.label,
            }));
        }
        scorer.add_spans(raw.spans(), &spans);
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

    /// The entities that the rule finds in predicted tags.
    fn entities(&self, tags: &[Tag]) -> Vec<Entity> {
        let mut entities = entities_from_tags(tags);
        if self.rule == Rule::Strict {
            entities.retain(|entity| self.scheme.is_well_formed(entity, tags));
        }
        entities
    }

    /// Counts one sentence.
    fn add(&mut self, gold: &[Entity], predicted: &[Tag]) {
        self.count(gold, &self.entities(predicted), |entity| &entity.label);
    }

    /// Counts one raw text.
    fn add_spans(&mut self, gold: &[Span], predicted: &[Span]) {
        self.count(gold, predicted, |span| &span.label);
    }

    fn count<T: Eq + Hash>(&mut self, gold: &[T], predicted: &[T], label: fn(&T) -> &String) {
        for entity in gold {
            self.types.entry(label(entity).clone()).or_default().gold += 1;
        }
        let gold: HashSet<&T> = gold.iter().collect();
        for entity in predicted {
            let tally = self.types.entry(label(entity).clone()).or_default();
            tally.predicted += 1;
            tally.correct += usize::from(gold.contains(entity));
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
