//! The feature CRF's loss on a training set, and its gradient.
//!
//! A path scores the weights of its words' (feature, tag) pairs and of its transitions. The loss
//! is `log Z - score(gold)`, where `Z` sums `exp(score)` over all paths. Its derivative by a weight
//! is how often the model expects that weight to be used, less how often the gold path uses it.

use std::ops::Range;

use rayon::prelude::*;

/// The sentences are summed in this many parts whatever the number of threads, so that the
/// rounding, and with it the model, is always the same.
const SHARDS: usize = 16;

/// A sentence, in numbers.
pub struct Example {
    /// The features of each word.
    pub features: Vec<Vec<u32>>,
    /// The tag of each word.
    pub gold: Vec<usize>,
}

/// The weights are the transitions, `[from, to]`, and then each feature's. As in CRFsuite, a
/// feature has a weight only for the tags it was seen with, which spares most of them.
pub struct Likelihood {
    examples: Vec<Example>,
    tags: usize,
    /// `[features + 1]`: where each feature's weights start.
    starts: Vec<usize>,
    /// `[weights]`: the tag that each one leads to.
    tag_of: Vec<u32>,
}

impl Likelihood {
    /// Every example has at least one word, and numbers below `features` and `tags`.
    pub fn new(examples: Vec<Example>, features: usize, tags: usize) -> Self {
        let mut seen_with: Vec<Vec<u32>> = vec![Vec::new(); features];
        for example in &examples {
            for (features, &tag) in example.features.iter().zip(&example.gold) {
                for &feature in features {
                    let seen = &mut seen_with[feature as usize];
                    if let Err(place) = seen.binary_search(&(tag as u32)) {
                        seen.insert(place, tag as u32);
                    }
                }
            }
        }
        let mut tag_of: Vec<u32> = (0..tags).flat_map(|_| 0..tags as u32).collect();
        let mut starts = vec![tag_of.len()];
        for seen in seen_with {
            tag_of.extend(seen);
            starts.push(tag_of.len());
        }
        Self {
            examples,
            tags,
            starts,
            tag_of,
        }
    }

    pub fn weight_count(&self) -> usize {
        self.tag_of.len()
    }

    pub fn word_count(&self) -> usize {
        self.examples.iter().map(|example| example.gold.len()).sum()
    }

    /// A feature's tags, each with its weight.
    pub fn weights_of(&self, feature: u32, weights: &[f64]) -> impl Iterator<Item = (u32, f64)> {
        let places = self.places(feature);
        let tags = self.tag_of[places.clone()].iter().copied();
        tags.zip(weights[places].iter().copied())
    }

    /// The sum over the sentences. Its gradient replaces what `gradient` holds.
    pub fn loss(&self, weights: &[f64], gradient: &mut [f64]) -> f64 {
        let steps: Vec<f64> = weights[..self.tags * self.tags]
            .iter()
            .map(|it| it.exp())
            .collect();
        let of_shard = |examples: &[Example]| {
            let mut gradient = vec![0.0; weights.len()];
            let losses = examples
                .iter()
                .map(|it| self.add(it, weights, &steps, &mut gradient));
            (losses.sum::<f64>(), gradient)
        };
        let shard_size = self.examples.len().div_ceil(SHARDS).max(1);
        let shards: Vec<_> = self.examples.par_chunks(shard_size).map(of_shard).collect();
        gradient.fill(0.0);
        for (_, part) in &shards {
            for (sum, part) in gradient.iter_mut().zip(part) {
                *sum += part;
            }
        }
        shards.iter().map(|(loss, _)| loss).sum()
    }

    fn places(&self, feature: u32) -> Range<usize> {
        self.starts[feature as usize]..self.starts[feature as usize + 1]
    }

    /// Returns one sentence's loss, and adds its gradient. `steps`: `exp` of the transitions.
    fn add(&self, example: &Example, weights: &[f64], steps: &[f64], gradient: &mut [f64]) -> f64 {
        let (tags, gold) = (self.tags, &example.gold);
        let mut loss = 0.0;
        // `[words, tags]`: `exp` of the emissions, less each word's highest lest they overflow.
        let mut potentials = vec![0.0; gold.len() * tags];
        for (word, row) in potentials.chunks_exact_mut(tags).enumerate() {
            for &feature in &example.features[word] {
                for (tag, weight) in self.weights_of(feature, weights) {
                    row[tag as usize] += weight;
                }
            }
            let highest = row.iter().copied().fold(f64::MIN, f64::max);
            loss += highest - row[gold[word]];
            row.iter_mut().for_each(|it| *it = (*it - highest).exp());
        }
        for pair in gold.windows(2) {
            loss -= weights[pair[0] * tags + pair[1]];
            gradient[pair[0] * tags + pair[1]] -= 1.0;
        }

        let (log_z, mut marginals) = forward_backward(&potentials, steps, tags, gradient);
        for (word, excess) in marginals.chunks_exact_mut(tags).enumerate() {
            excess[gold[word]] -= 1.0;
            for &feature in &example.features[word] {
                let places = self.places(feature);
                for (sum, &tag) in gradient[places.clone()]
                    .iter_mut()
                    .zip(&self.tag_of[places])
                {
                    *sum += excess[tag as usize];
                }
            }
        }
        loss + log_z
    }
}

/// A path weighs the product of its `potentials`, `[words, tags]`, and `steps`, `[from, to]`.
/// Returns `log Z` and each tag's probability at each word, `[words, tags]`. Adds how often each
/// step is expected to the start of `step_counts`.
pub fn forward_backward(
    potentials: &[f64],
    steps: &[f64],
    tags: usize,
    step_counts: &mut [f64],
) -> (f64, Vec<f64>) {
    // Each row is scaled to sum to 1, which avoids underflow without a logarithm for each step.
    let mut forward = potentials.to_vec();
    let mut scales = Vec::with_capacity(potentials.len() / tags);
    let mut arriving = vec![1.0; tags];
    for row in forward.chunks_exact_mut(tags) {
        row.iter_mut()
            .zip(&arriving)
            .for_each(|(it, arriving)| *it *= arriving);
        let scale: f64 = row.iter().sum();
        scales.push(scale);
        arriving.fill(0.0);
        for (share, steps) in row.iter_mut().zip(steps.chunks_exact(tags)) {
            *share /= scale;
            for (arriving, step) in arriving.iter_mut().zip(steps) {
                *arriving += *share * step;
            }
        }
    }

    // The last row is already the marginals. The others become so, from the end.
    let mut backward = vec![1.0; tags];
    let mut onward = vec![0.0; tags];
    for word in (1..scales.len()).rev() {
        for (tag, onward) in onward.iter_mut().enumerate() {
            *onward = potentials[word * tags + tag] * backward[tag] / scales[word];
        }
        for (from, share) in forward[(word - 1) * tags..][..tags].iter_mut().enumerate() {
            let row = from * tags..(from + 1) * tags;
            let counts = step_counts[row.clone()].iter_mut();
            let mut rest = 0.0;
            for ((count, step), onward) in counts.zip(&steps[row]).zip(&onward) {
                rest += step * onward;
                *count += *share * step * onward;
            }
            backward[from] = rest;
            *share *= rest;
        }
    }
    (scales.iter().map(|scale| scale.ln()).sum(), forward)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TAGS: usize = 3;

    fn problem() -> (Likelihood, Vec<f64>) {
        let example = |gold: &[usize]| Example {
            features: (0..gold.len() as u32)
                .map(|word| vec![0, 1 + word % 3])
                .collect(),
            gold: gold.to_vec(),
        };
        let examples = vec![example(&[2]), example(&[0, 1]), example(&[1, 2, 2, 0, 1])];
        let likelihood = Likelihood::new(examples, 4, TAGS);
        let weights = (0..likelihood.weight_count()).map(|it| 2.0 * (1.7 * it as f64).sin());
        (likelihood, weights.collect())
    }

    fn loss_by_enumeration(likelihood: &Likelihood, weights: &[f64]) -> f64 {
        let loss = |example: &Example| {
            let score = |path: &[usize]| {
                let mut score: f64 = path
                    .windows(2)
                    .map(|it| weights[it[0] * TAGS + it[1]])
                    .sum();
                for (features, &tag) in example.features.iter().zip(path) {
                    let all = features
                        .iter()
                        .flat_map(|&it| likelihood.weights_of(it, weights));
                    score += all
                        .filter(|it| it.0 == tag as u32)
                        .map(|it| it.1)
                        .sum::<f64>();
                }
                score
            };
            let words = example.gold.len() as u32;
            let path = |code: usize| (0..words).map(|it| code / TAGS.pow(it) % TAGS).collect();
            let paths = (0..TAGS.pow(words)).map(path);
            let z: f64 = paths.map(|path: Vec<usize>| score(&path).exp()).sum();
            z.ln() - score(&example.gold)
        };
        likelihood.examples.iter().map(loss).sum()
    }

    #[test]
    fn the_loss_and_its_gradient_are_those_of_enumerating_every_path() {
        let (likelihood, weights) = problem();
        let mut gradient = vec![f64::NAN; weights.len()];
        let loss = likelihood.loss(&weights, &mut gradient);
        assert!((loss - loss_by_enumeration(&likelihood, &weights)).abs() < 1e-10);
        for (place, slope) in gradient.iter().enumerate() {
            let moved = |by: f64| {
                let mut weights = weights.clone();
                weights[place] += by;
                loss_by_enumeration(&likelihood, &weights)
            };
            assert!(
                (slope - (moved(1e-5) - moved(-1e-5)) / 2e-5).abs() < 1e-7,
                "{place}"
            );
        }
    }

    #[test]
    fn a_long_sentence_with_large_scores_does_not_overflow() {
        let words = 5000;
        let example = Example {
            features: vec![vec![0]; words],
            gold: (0..words).map(|word| word % TAGS).collect(),
        };
        let likelihood = Likelihood::new(vec![example], 1, TAGS);
        // Every path scores the same.
        let weights = [&[5.0; TAGS * TAGS][..], &[1000.0; TAGS]].concat();
        let loss = likelihood.loss(&weights, &mut vec![0.0; weights.len()]);
        assert!((loss - words as f64 * (TAGS as f64).ln()).abs() < 1e-6);
    }
}
