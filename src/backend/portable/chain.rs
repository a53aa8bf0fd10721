//! The CRF's forward-backward algorithm as a parallel scan, in plain Burn.
//!
//! Position t is the matrix `transitions[i, j] + emissions[t, j]`. Forward scores are prefix
//! products of those matrices in the (log-sum-exp, +) semiring, and a doubling scan finds all of
//! them, for every chain, in log₂(longest chain) rounds.

use std::ops::Range;

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use crate::backend::kernels::ForwardBackward;
use crate::backend::{IMPOSSIBLE, Matmul, Matrix, indices, matrix};

/// With more tags than this, `[positions, tags, tags, tags]` is too large to spell out.
const MOST_TAGS_SPELLED_OUT: usize = 24;

fn log_sum_exp<B: Backend, const D: usize>(scores: Tensor<B, D>, dim: usize) -> Tensor<B, D> {
    let highest = scores.clone().detach().max_dim(dim);
    (scores - highest.clone()).exp().sum_dim(dim).log() + highest
}

/// The semiring's product of two `[positions, tags, tags]`.
fn compose<B: Matmul>(earlier: Tensor<B, 3>, later: Tensor<B, 3>) -> Tensor<B, 3> {
    let shape = earlier.dims();
    let composed = if shape[2] <= MOST_TAGS_SPELLED_OUT {
        let paths = earlier.unsqueeze_dim::<4>(3) + later.unsqueeze_dim::<4>(1);
        log_sum_exp(paths, 2).reshape(shape)
    } else {
        // An ordinary product of exponentials. It drops a term that is under e⁻⁸⁰ of the best in
        // its row times the best in its column, which takes scores far beyond a trained model's.
        let row_best = earlier.clone().detach().max_dim(2);
        let column_best = later.clone().detach().max_dim(1);
        let sums = (earlier - row_best.clone()).exp();
        let sums = B::matmul(sums, (later - column_best.clone()).exp());
        let vanished = sums.clone().lower_elem(f32::MIN_POSITIVE);
        let logs = sums.clamp_min(f32::MIN_POSITIVE).log();
        logs.mask_fill(vanished, IMPOSSIBLE) + row_best + column_best
    };
    composed.clamp_min(IMPOSSIBLE)
}

/// The log-sum of all paths from a chain's start that end in each tag, that tag's emission
/// included: `[positions, tags]`. `depths` gives each position's distance from its chain's start.
fn forward_scores<B: Matmul>(
    emissions: Matrix<B>,
    transitions: Matrix<B>,
    depths: &[usize],
) -> Matrix<B> {
    let ([positions, tags], device) = (emissions.dims(), emissions.device());
    let at_least = |depth: usize| {
        let flags = depths.iter().map(|&own| f32::from(own >= depth)).collect();
        matrix::<B>(flags, 1, &device).unsqueeze_dim::<3>(2)
    };
    let mut spans = transitions.unsqueeze::<3>() * at_least(1) + emissions.unsqueeze_dim(1);
    let deepest = depths.iter().copied().max().unwrap_or(0);
    let mut stride = 1;
    while stride <= deepest {
        let earlier = (0..positions).map(|position| position.saturating_sub(stride));
        let earlier = spans.clone().select(0, indices(earlier, &device));
        let grows = at_least(stride);
        spans = compose(earlier, spans.clone()) * grows.clone() + spans * (1.0 - grows);
        stride *= 2;
    }
    // Every span now begins at a chain's start, where all rows are alike.
    spans.narrow(1, 0, 1).reshape([positions, tags])
}

pub fn crf_forward_backward<B: Matmul>(
    emissions: Matrix<B>,
    transitions: Matrix<B>,
    chains: &[Range<usize>],
) -> ForwardBackward<B> {
    let ([positions, tags], device) = (emissions.dims(), emissions.device());
    // Scores near 0 keep their precision along a long chain.
    let offsets = emissions.clone().detach().max_dim(1);
    let emissions = emissions - offsets.clone();
    let depths: Vec<usize> = chains.iter().flat_map(|chain| 0..chain.len()).collect();
    let reversed_depths = chains.iter().rev().flat_map(|chain| 0..chain.len());
    let reversed_depths: Vec<usize> = reversed_depths.collect();

    let forward = forward_scores(emissions.clone(), transitions.clone(), &depths);
    let reversed = emissions.flip([0]);
    let backward = forward_scores(reversed, transitions.clone().transpose(), &reversed_depths);

    // The joint score of tags (i, j) at positions (t − 1, t). At a chain's start it has no i.
    let flags = |flags: Vec<f32>| matrix::<B>(flags, 1, &device);
    let continues = flags(depths.iter().map(|&depth| f32::from(depth > 0)).collect());
    let continues = continues.unsqueeze_dim::<3>(2);
    let previous = indices((0..positions).map(|at| at.saturating_sub(1)), &device);
    let arriving = forward.clone().select(0, previous).unsqueeze_dim(2) + transitions.unsqueeze();
    let pairs = arriving * continues.clone() + backward.flip([0]).unsqueeze_dim(1);
    let total = log_sum_exp(pairs.clone().reshape([positions, tags * tags]), 1);
    let pairs = (pairs - total.unsqueeze_dim(2)).exp();

    let ends = reversed_depths.iter().rev();
    let ends = flags(ends.map(|&depth| f32::from(depth == 0)).collect());
    ForwardBackward {
        log_partition: (log_sum_exp(forward, 1) * ends + offsets).sum_dim(0),
        marginals: pairs.clone().sum_dim(1).reshape([positions, tags]),
        transition_counts: (pairs * continues).sum_dim(0).reshape([tags, tags]),
    }
}
