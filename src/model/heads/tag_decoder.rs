//! From each position's scores for each tag to entities with a confidence.

use std::cell::LazyCell;

use rayon::prelude::*;

use super::marginals::PathWeights;
use super::{Decoder, PathScores};
use crate::backend::IMPOSSIBLE;
use crate::corpus::{Prediction, Tag};
use crate::encode::TagSet;

/// One sentence's scores.
struct Lattice {
    /// `[positions, tags]` in row order.
    scores: Vec<f32>,
    /// The position that decides each word's tag.
    firsts: Vec<usize>,
}

impl Lattice {
    /// `edges` are the rows of `scores` at which the sentence's words begin, and where the last ends.
    fn new(scores: &[f32], edges: &[usize], tags: &TagSet) -> Self {
        let (first, count) = (edges[0], tags.len());
        let mut scores = scores[first * count..edges[edges.len() - 1] * count].to_vec();
        // An entity that began inside a word would leave the words' tags ill-formed.
        for row in edges.windows(2).flat_map(|word| word[0] + 1..word[1]) {
            for tag in (0..count).filter(|&tag| matches!(tags.tag(tag), Tag::Begin(_))) {
                scores[(row - first) * count + tag] = IMPOSSIBLE;
            }
        }
        let firsts = edges.windows(2).map(|word| word[0] - first).collect();
        Self { scores, firsts }
    }
}

pub struct TagDecoder<'a> {
    tags: &'a TagSet,
    /// With none, each position takes its own best tag.
    paths: Option<PathScores>,
    weights: PathWeights,
}

impl Decoder for TagDecoder<'_> {
    fn decode(&self, scores: &[f32], sentences: &[Vec<usize>]) -> Vec<Vec<Prediction>> {
        let decode = |edges: &Vec<usize>| self.entities(&Lattice::new(scores, edges, self.tags));
        sentences.par_iter().map(decode).collect()
    }
}

impl<'a> TagDecoder<'a> {
    /// Each position takes its own best tag.
    pub fn argmax(tags: &'a TagSet) -> Self {
        Self {
            tags,
            paths: None,
            weights: PathWeights::independent(tags.len()),
        }
    }

    /// A sentence takes its best path.
    pub fn viterbi(tags: &'a TagSet, paths: PathScores) -> Self {
        Self {
            tags,
            weights: PathWeights::new(&paths),
            paths: Some(paths),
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
    fn entities(&self, lattice: &Lattice) -> Vec<Prediction> {
        let (tags, firsts) = (self.own_tags(lattice), &lattice.firsts);
        let marginals = LazyCell::new(|| self.weights.marginals(&lattice.scores));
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
        let scores = Vec::from_iter(words.as_flattened().iter().copied().map(f32::ln));
        let found = TagDecoder::argmax(&tags)
            .decode(&scores, &[Vec::from_iter(0..=4)])
            .concat();
        let confidences: Vec<f32> = found.iter().map(|it| it.score).collect();
        crate::backend::testing::assert_close(
            "confidence",
            &confidences,
            &[0.7 * 0.8 * 0.75, 0.5],
            1e-6,
        );
    }
}
