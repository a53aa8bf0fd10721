//! The best path through a sentence's scores.
//!
//! This runs on the host, after the scores from a long sentence's windows have been joined.

use crate::backend::IMPOSSIBLE;
use crate::encode::TagSet;

/// What a path scores besides its emissions.
#[derive(Clone, Debug)]
pub struct PathScores {
    pub(super) start: Vec<f32>,
    pub(super) end: Vec<f32>,
    /// `[from, to]`
    pub(super) transitions: Vec<f32>,
}

impl PathScores {
    /// 0 for all that the tags' scheme allows.
    pub fn constraints(tags: &TagSet) -> Self {
        let score = |allowed: bool| if allowed { 0.0 } else { IMPOSSIBLE };
        let all = 0..tags.len();
        let pairs = all
            .clone()
            .flat_map(|from| all.clone().map(move |to| (from, to)));
        Self {
            start: all.clone().map(|tag| score(tags.may_start(tag))).collect(),
            end: all.clone().map(|tag| score(tags.may_end(tag))).collect(),
            transitions: pairs
                .map(|(from, to)| score(tags.may_follow(from, to)))
                .collect(),
        }
    }

    /// `learned`: `[from, to]`.
    pub fn with_transitions(mut self, learned: &[f32]) -> Self {
        for (score, learned) in self.transitions.iter_mut().zip(learned) {
            *score += learned;
        }
        self
    }

    /// `emissions`: `[positions, tags]` in row order, with at least one position.
    pub fn best_path(&self, emissions: &[f32]) -> Vec<usize> {
        let tags = self.start.len();
        // `best[t, j]` is the best score of a path that ends in j at t. Only the one path that
        // wins is traced back, so the forward pass keeps no pointers and vectorises.
        let mut best = emissions.to_vec();
        let mut arriving = self.start.clone();
        for scores in best.chunks_exact_mut(tags) {
            for (score, arriving) in scores.iter_mut().zip(&arriving) {
                *score += arriving;
            }
            // Keeping the leader at 0 keeps the precision along a long sentence.
            let leader = scores.iter().copied().fold(f32::MIN, f32::max);
            arriving.fill(f32::MIN);
            for (score, steps) in scores.iter_mut().zip(self.transitions.chunks_exact(tags)) {
                *score -= leader;
                for (arriving, step) in arriving.iter_mut().zip(steps) {
                    *arriving = if *score + step > *arriving {
                        *score + step
                    } else {
                        *arriving
                    };
                }
            }
        }
        let mut path: Vec<usize> = Vec::with_capacity(best.len() / tags);
        for scores in best.chunks_exact(tags).rev() {
            let onward = |tag: usize| match path.last() {
                Some(next) => self.transitions[tag * tags + next],
                None => self.end[tag],
            };
            path.push(Self::best_tag(
                (0..tags).map(|tag| scores[tag] + onward(tag)),
            ));
        }
        path.reverse();
        path
    }

    /// The first of the highest scores, as PyTorch's `argmax` gives.
    pub fn best_tag(scores: impl Iterator<Item = f32>) -> usize {
        let first_best =
            |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
        scores
            .enumerate()
            .reduce(first_best)
            .map_or(0, |(tag, _)| tag)
    }
}
