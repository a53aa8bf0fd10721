//! Examples packed end to end, with no padding between them.

use std::ops::Range;
use std::sync::Arc;

use super::context::shared;
use super::{Encoded, Example};
use crate::config::Unit;
use crate::corpus::Entity;
use crate::error::Result;

/// The scored rows of one sentence, or of the part of it that one example supervises.
#[derive(Clone, Debug)]
pub struct Chain {
    /// A range of [`Batch::scored`].
    pub rows: Range<usize>,
    /// Whether the sentence really starts and ends here, rather than in another window.
    pub opens: bool,
    pub closes: bool,
}

/// What a chain is trained towards. Places count positions from the start of its sentence.
#[derive(Clone, Debug)]
pub struct Gold {
    /// All the sentence's entities, including any outside the chain.
    pub entities: Vec<Entity>,
    /// The chain's part of the sentence.
    pub part: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// A subword for each row.
    pub ids: Vec<u32>,
    /// Each example's rows.
    pub segments: Vec<Range<usize>>,
    /// For each example, a number that is the same in any batch, to seed its dropout.
    pub keys: Vec<usize>,
    /// The rows that get scores.
    pub scored: Vec<usize>,
    /// Which word or subword of the corpus each of those is. Filler has no entry.
    pub positions: Vec<usize>,
    pub chains: Vec<Chain>,
    /// One for each chain when training, and otherwise empty.
    pub gold: Vec<Gold>,
    /// Where words are scored: each one's text, and its number of subwords.
    pub words: Vec<Arc<str>>,
    pub word_lengths: Vec<usize>,
    /// `[words, width]` in row order, after [`Self::with_features`].
    pub features: Vec<f32>,
}

impl Batch {
    pub fn new<'a>(
        encoded: &Encoded,
        examples: impl IntoIterator<Item = &'a Example>,
        unit: Unit,
    ) -> Self {
        let mut batch = Self::default();
        for example in examples {
            let (first_row, subwords) = (batch.ids.len(), encoded.subwords(&example.seen));
            let row_of = |subword: usize| first_row + 1 + subword - subwords.start;
            batch.ids.push(encoded.frame[0]);
            batch.ids.extend(&encoded.ids[subwords.clone()]);
            batch.ids.push(encoded.frame[1]);
            batch.segments.push(first_row..batch.ids.len());
            batch.keys.push(example.supervised.start);

            for sentence in encoded.sentences_in(&example.supervised) {
                let words = shared(sentence, &example.supervised);
                let positions = encoded.positions(&words, unit);
                batch.chains.push(Chain {
                    rows: batch.scored.len()..batch.scored.len() + positions.len(),
                    opens: words.start == sentence.start,
                    closes: words.end == sentence.end,
                });
                batch.gold.extend(encoded.gold(sentence, &words, unit));
                batch
                    .scored
                    .extend(positions.clone().map(|position| match unit {
                        Unit::Words => row_of(encoded.offsets[position]),
                        Unit::Subwords => row_of(position),
                    }));
                batch.positions.extend(positions);
                if unit == Unit::Words {
                    let edges = encoded.offsets[words.start..=words.end].windows(2);
                    batch
                        .word_lengths
                        .extend(edges.map(|word| word[1] - word[0]));
                    batch.words.extend_from_slice(&encoded.words[words]);
                }
            }
        }
        batch
    }

    /// Reads its words' features, if `encoded` has any.
    pub fn with_features(mut self, encoded: &Encoded) -> Result<Self> {
        if let Some(file) = &encoded.features {
            for chain in &self.chains {
                let first = self.positions[chain.rows.start];
                file.read(first..first + chain.rows.len(), &mut self.features)?;
            }
        }
        Ok(self)
    }

    /// Adds filler, which changes no result, until both sizes are ones that `round_up` gives.
    pub fn fill_to(&mut self, round_up: impl Fn(usize) -> usize) {
        let rows = round_up(self.ids.len());
        self.segments
            .extend((self.ids.len()..rows).map(|row| row..row + 1));
        self.keys.resize(self.segments.len(), 0);
        self.ids.resize(rows, self.ids[0]);
        self.scored.resize(round_up(self.scored.len()), 0);
    }
}

/// Cuts `items` into runs that weigh at most `budget`. A heavier item is a run of its own.
pub fn group<T>(items: &[T], budget: usize, weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let (mut groups, mut start, mut total) = (Vec::new(), 0, 0);
    for (at, item) in items.iter().enumerate() {
        let weight = weight(item);
        if at > start && total + weight > budget {
            groups.push(&items[start..at]);
            (start, total) = (at, 0);
        }
        total += weight;
    }
    groups.extend((start < items.len()).then(|| &items[start..]));
    groups
}
