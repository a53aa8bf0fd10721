//! The CRF's forward-backward algorithm, a chain at a time, in the log domain.

use std::ops::Range;

use burn::backend::Flex;
use rayon::prelude::*;

use super::buffer::Dense;
use super::rows::add_in_order;
use super::simd::{exp, larger, largest, sum_of, vectorized};
use super::view::Rows;
use crate::backend::kernels::ForwardBackward;

const CHAINS_PER_TASK: usize = 4;

pub fn crf_forward_backward(
    emissions: &Dense,
    transitions: &Dense,
    chains: &[Range<usize>],
) -> ForwardBackward<Flex> {
    let [positions, tags] = emissions.dims();
    let shares = chains.par_chunks(CHAINS_PER_TASK).map(|chains| {
        let (mut log_partition, mut marginals) = (0.0, Vec::new());
        let mut counts = vec![0.0; tags * tags];
        for chain in chains {
            let emissions = &emissions.values()[chain.start * tags..chain.end * tags];
            let forward = vectorized(
                #[inline(always)]
                || Forward::run(emissions, transitions.rows()),
            );
            log_partition += forward.log_partition;
            marginals.extend(vectorized(
                #[inline(always)]
                || forward.marginals(transitions.rows(), &mut counts),
            ));
        }
        (log_partition, marginals, counts)
    });
    let shares: Vec<(f64, Vec<f32>, Vec<f32>)> = shares.collect();
    let (log_partitions, marginals, counts): (Vec<_>, Vec<_>, Vec<_>) =
        shares.into_iter().collect();
    ForwardBackward {
        log_partition: Dense::new(vec![log_partitions.iter().sum::<f64>() as f32], [1, 1]).into(),
        marginals: Dense::new(marginals.concat(), [positions, tags]).into(),
        transition_counts: Dense::new(add_in_order(counts, tags * tags), [tags, tags]).into(),
    }
}

struct Forward {
    /// log P(tag at t | positions up to t): `[positions, tags]`. Normalising at each position
    /// keeps a long chain as precise as a short one.
    filtered: Vec<f32>,
    /// log Σᵢ exp(filtered[t − 1, i] + transitions[i, j]): `[positions, tags]`.
    arriving: Vec<f32>,
    log_partition: f64,
}

impl Forward {
    #[inline(always)]
    fn run(emissions: &[f32], transitions: Rows) -> Self {
        let tags = transitions.stride;
        let mut filtered = emissions.to_vec();
        let mut arriving = vec![0.0; emissions.len()];
        let mut log_partition = 0.0;
        let mut best = vec![0.0; tags];
        let mut previous: &[f32] = &[];
        for (scores, sums) in filtered.chunks_mut(tags).zip(arriving.chunks_mut(tags)) {
            if !previous.is_empty() {
                best.fill(f32::MIN);
                for (from, score) in previous.iter().enumerate() {
                    for (best, step) in best.iter_mut().zip(transitions.row(from)) {
                        *best = larger(*best, score + step);
                    }
                }
                for (from, score) in previous.iter().enumerate() {
                    for ((sum, best), step) in sums.iter_mut().zip(&best).zip(transitions.row(from))
                    {
                        *sum += exp(score + step - best);
                    }
                }
                for ((sum, best), score) in sums.iter_mut().zip(&best).zip(scores.iter_mut()) {
                    *sum = sum.ln() + best;
                    *score += *sum;
                }
            }
            let highest = largest(scores);
            let total = sum_of(scores, |score| exp(score - highest)).ln() + highest;
            scores.iter_mut().for_each(|score| *score -= total);
            log_partition += f64::from(total);
            previous = scores;
        }
        Self {
            filtered,
            arriving,
            log_partition,
        }
    }

    /// Walks back from the end, sharing each tag's probability among the tags before it.
    #[inline(always)]
    fn marginals(self, transitions: Rows, counts: &mut [f32]) -> Vec<f32> {
        let tags = transitions.stride;
        let mut marginals = self.filtered;
        let mut positions = marginals.chunks_mut(tags).rev();
        let mut later = positions.next().expect("a chain is not empty");
        later.iter_mut().for_each(|score| *score = exp(*score));
        let mut pairs = vec![0.0; tags];
        for (scores, arriving) in positions.zip(self.arriving.chunks(tags).rev()) {
            for (from, score) in scores.iter_mut().enumerate() {
                let counts = &mut counts[from * tags..][..tags];
                let targets = transitions.row(from).iter().zip(arriving).zip(&*later);
                for ((pair, count), ((step, arriving), later)) in
                    pairs.iter_mut().zip(counts).zip(targets)
                {
                    *pair = later * exp(*score + step - arriving);
                    *count += *pair;
                }
                *score = sum_of(&pairs, |pair| pair);
            }
            later = scores;
        }
        marginals
    }
}
