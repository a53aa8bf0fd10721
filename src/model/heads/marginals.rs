//! How likely a stretch of tags is, given all of a sentence's scores.
//!
//! Like Viterbi, this runs on the host after a long sentence's windows have been joined. It works
//! with probabilities in f64, scaled at each position.

use std::ops::Range;

use super::PathScores;

/// The exponentials of [`PathScores`].
pub struct PathWeights {
    start: Vec<f64>,
    end: Vec<f64>,
    /// `[from, to]`
    transitions: Vec<f64>,
}

fn weights(scores: &[f32]) -> Vec<f64> {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    scores
        .iter()
        .map(|score| f64::from(score - highest).exp())
        .collect()
}

fn times(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter()
        .zip(right)
        .map(|(left, right)| left * right)
        .collect()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter()
        .zip(right)
        .map(|(left, right)| left * right)
        .sum()
}

fn scaled(mut weights: Vec<f64>, total: f64) -> Vec<f64> {
    weights
        .iter_mut()
        .for_each(|weight| *weight /= total.max(f64::MIN_POSITIVE));
    weights
}

fn normalized(weights: Vec<f64>) -> Vec<f64> {
    let total = weights.iter().sum();
    scaled(weights, total)
}

impl PathWeights {
    pub fn new(scores: &PathScores) -> Self {
        Self {
            start: weights(&scores.start),
            end: weights(&scores.end),
            transitions: weights(&scores.transitions),
        }
    }

    /// Every path is allowed and none is favoured, as under a softmax for each position.
    pub fn independent(tags: usize) -> Self {
        Self {
            start: vec![1.0; tags],
            end: vec![1.0; tags],
            transitions: vec![1.0; tags * tags],
        }
    }

    fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.transitions.chunks_exact(self.start.len())
    }

    fn step_forward(&self, before: &[f64]) -> Vec<f64> {
        let mut after = vec![0.0; before.len()];
        for (weight, row) in before.iter().zip(self.rows()) {
            after
                .iter_mut()
                .zip(row)
                .for_each(|(after, step)| *after += weight * step);
        }
        after
    }

    /// `emissions`: `[positions, tags]` in row order, with at least one position.
    pub fn marginals(&self, emissions: &[f32]) -> Marginals<'_> {
        let emitted: Vec<_> = emissions
            .chunks_exact(self.start.len())
            .map(weights)
            .collect();
        let (mut arriving, mut leaving) = (vec![self.start.clone()], vec![self.end.clone()]);
        for (earlier, later) in emitted.iter().zip(emitted[1..].iter().rev()) {
            let here = times(&arriving[arriving.len() - 1], earlier);
            arriving.push(self.step_forward(&normalized(here)));
            let onward = normalized(times(&leaving[leaving.len() - 1], later));
            leaving.push(self.rows().map(|row| dot(row, &onward)).collect());
        }
        leaving.reverse();
        Marginals {
            paths: self,
            emitted,
            arriving,
            leaving,
        }
    }
}

/// For each position, a weight for each tag.
pub struct Marginals<'a> {
    paths: &'a PathWeights,
    emitted: Vec<Vec<f64>>,
    /// Of all the ways to reach the tag, and of all the ways to go on from it.
    arriving: Vec<Vec<f64>>,
    leaving: Vec<Vec<f64>>,
}

impl Marginals<'_> {
    /// The probability that `fits(position, tag)` holds throughout `positions`.
    pub fn probability(&self, positions: Range<usize>, fits: impl Fn(usize, usize) -> bool) -> f32 {
        // The weight of all paths, and of those that fit so far.
        let mut both = [(); 2].map(|()| self.arriving[positions.start].clone());
        for position in positions.clone() {
            if position > positions.start {
                both = both.map(|weights| self.paths.step_forward(&weights));
            }
            both = both.map(|weights| times(&weights, &self.emitted[position]));
            for (tag, weight) in both[1].iter_mut().enumerate() {
                *weight *= f64::from(fits(position, tag));
            }
            let total = both[0].iter().sum();
            both = both.map(|weights| scaled(weights, total));
        }
        let [all, fitting] = both.map(|weights| dot(&weights, &self.leaving[positions.end - 1]));
        (fitting / all.max(f64::MIN_POSITIVE)) as f32
    }
}
