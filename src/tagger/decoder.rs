//! From one sentence's scores to its tags, and to entities with a confidence.

use std::ops::Range;

use crate::backend::IMPOSSIBLE;
use crate::corpus::{Prediction, Tag};
use crate::encode::TagSet;
use crate::model::{PathScores, PathWeights};

/// One sentence's scores.
pub struct Lattice {
    /// `[positions, tags]` in row order.
    scores: Vec<f32>,
    /// The position that decides each word's tag.
    firsts: Vec<usize>,
}

impl Lattice {
    /// `words` gives each word's positions.
    pub fn new(
        mut scores: Vec<f32>,
        words: impl Iterator<Item = Range<usize>>,
        tags: &TagSet,
    ) -> Self {
        let mut firsts = Vec::new();
        for positions in words {
            firsts.push(positions.start);
            // An entity that began inside a word would leave the words' tags ill-formed.
            for position in positions.skip(1) {
                for tag in (0..tags.len()).filter(|&tag| matches!(tags.tag(tag), Tag::Begin(_))) {
                    scores[position * tags.len() + tag] = IMPOSSIBLE;
                }
            }
        }
        Self { scores, firsts }
    }
}

pub struct Decoder<'a> {
    tags: &'a TagSet,
    /// With none, each position takes its own best tag.
    paths: Option<PathScores>,
    weights: PathWeights,
}

impl<'a> Decoder<'a> {
    pub fn new(tags: &'a TagSet, paths: Option<PathScores>) -> Self {
        let independent = || PathWeights::independent(tags.len());
        Self {
            tags,
            weights: paths.as_ref().map_or_else(independent, PathWeights::new),
            paths,
        }
    }

    fn own_tags(&self, lattice: &Lattice) -> Vec<Tag> {
        let best_alone = |scores: &[f32]| PathScores::best_tag(scores.iter().copied());
        let path = match &self.paths {
            Some(paths) => paths.best_path(&lattice.scores),
            None => lattice
                .scores
                .chunks_exact(self.tags.len())
                .map(best_alone)
                .collect(),
        };
        lattice
            .firsts
            .iter()
            .map(|&first| self.tags.tag(path[first]).clone())
            .collect()
    }

    /// Each with the probability that its words have these tags and the next word does not
    /// continue it.
    pub fn entities(&self, lattice: &Lattice) -> Vec<Prediction> {
        let (tags, firsts) = (self.own_tags(lattice), &lattice.firsts);
        let marginals = std::cell::LazyCell::new(|| self.weights.marginals(&lattice.scores));
        let with_confidence = |mut prediction: Prediction| {
            let entity = &prediction.entity;
            let fits = |position: usize, tag: usize| match (
                firsts.binary_search(&position),
                self.tags.tag(tag),
            ) {
                (Ok(word), tag) if word < entity.end => *tag == tags[word],
                (Ok(_), Tag::Inside(label) | Tag::End(label)) => {
                    *label != entity.label
                        || matches!(tags[entity.end - 1], Tag::End(_) | Tag::Single(_))
                }
                _ => true,
            };
            let last = firsts[entity.end.min(firsts.len() - 1)];
            prediction.score = marginals.probability(firsts[entity.start]..last + 1, fits);
            prediction
        };
        Prediction::from_tags(&self.tags.to_iob2(tags.clone()))
            .into_iter()
            .map(with_confidence)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_softmax_confidence_counts_each_word_and_the_one_after() {
        let tags = TagSet::of_types(["PER".to_owned()]);
        // O, B-PER and I-PER.
        let words = [
            [0.2, 0.7, 0.1],
            [0.1, 0.1, 0.8],
            [0.6, 0.15, 0.25],
            [0.3, 0.5, 0.2],
        ];
        let scores = words.as_flattened().iter().copied().map(f32::ln).collect();
        let lattice = Lattice::new(scores, (0..4).map(|word| word..word + 1), &tags);
        let found = Decoder::new(&tags, None).entities(&lattice);
        let confidences: Vec<f32> = found.iter().map(|it| it.score).collect();
        crate::backend::testing::assert_close(
            "confidence",
            &confidences,
            &[0.7 * 0.8 * 0.75, 0.5],
            1e-6,
        );
    }
}
