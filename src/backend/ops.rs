//! The differentiable operations. [`Kernels`] gives each one's shapes.

use std::ops::Range;

use burn::tensor::{Int, Tensor};

use super::timeline::Timeline;
use super::{Fused, Kernels, Matrix, Reach};
use crate::config::Precision;

/// `input`: `[rows, in]`, `weight`: `[out, in]` as PyTorch stores it. Returns `[rows, out]`.
pub fn linear<B: Fused>(input: Matrix<B>, weight: Matrix<B>, precision: Precision) -> Matrix<B> {
    B::fuse([input, weight], |[input, weight]| {
        let output = B::Plain::product(input.clone(), weight.clone().transpose(), precision);
        (output, move |grad: Matrix<B::Plain>| {
            let weight_grad = B::Plain::product(grad.clone().transpose(), input, precision);
            [B::Plain::product(grad, weight, precision), weight_grad]
        })
    })
}

/// [`linear`] of an input that needs no gradient, which saves a third of the work.
pub fn linear_of_constant<B: Fused>(
    input: Matrix<B::Plain>,
    weight: Matrix<B>,
    precision: Precision,
) -> Matrix<B> {
    B::fuse([weight], |[weight]| {
        let output = B::Plain::product(input.clone(), weight.transpose(), precision);
        (output, move |grad: Matrix<B::Plain>| {
            [B::Plain::product(grad.transpose(), input, precision)]
        })
    })
}

pub fn layer_norm<B: Fused>(input: Matrix<B>, gain: Tensor<B, 1>, epsilon: f32) -> Matrix<B> {
    B::fuse([input, gain.unsqueeze()], |[input, gain]| {
        let output = B::Plain::normalize(input.clone(), gain.clone(), epsilon);
        (output, move |grad| {
            B::Plain::normalize_backward(input, gain, epsilon, grad)
        })
    })
}

pub fn gelu<B: Fused>(input: Matrix<B>) -> Matrix<B> {
    B::fuse([input], |[input]| {
        let output = B::Plain::gelu_exact(input.clone());
        (output, |grad| [B::Plain::gelu_exact_backward(input, grad)])
    })
}

pub fn geglu<B: Fused>(input: Matrix<B>) -> Matrix<B> {
    B::fuse([input], |[input]| {
        let output = B::Plain::geglu(input.clone());
        (output, |grad| [B::Plain::geglu_backward(input, grad)])
    })
}

pub fn rope<B: Fused>(qkv: Matrix<B>, turns: Matrix<B::Plain>) -> Matrix<B> {
    B::fuse([qkv], |[qkv]| {
        let output = B::Plain::rotate(qkv, turns.clone(), 1.0);
        (output, |grad| [B::Plain::rotate(grad, turns, -1.0)])
    })
}

pub fn attention<B: Fused>(
    qkv: Matrix<B>,
    reach: Reach<B::Plain>,
    precision: Precision,
) -> Matrix<B> {
    B::fuse([qkv], |[qkv]| {
        let attended = B::Plain::attend(qkv.clone(), &reach, precision);
        (attended.output.clone(), move |grad| {
            let grad = B::Plain::attend_backward(qkv, &reach, precision, attended, grad);
            [grad]
        })
    })
}

/// Rows `picked` of `table`, which may repeat.
pub fn pick_rows<B: Fused>(table: Matrix<B>, picked: Tensor<B::Plain, 1, Int>) -> Matrix<B> {
    B::fuse([table], |[table]| {
        let [rows, _] = table.dims();
        (table.select(0, picked.clone()), move |grad| {
            [B::Plain::scatter_rows(grad, picked, rows)]
        })
    })
}

/// Adds each row to row `into` of `count` rows of zeros.
pub fn sum_rows<B: Fused>(
    rows: Matrix<B>,
    into: Tensor<B::Plain, 1, Int>,
    count: usize,
) -> Matrix<B> {
    B::fuse([rows], |[rows]| {
        (
            B::Plain::scatter_rows(rows, into.clone(), count),
            |grad: Matrix<B::Plain>| [grad.select(0, into)],
        )
    })
}

/// Both directions of an LSTM over `sequences`, which are not empty and cover the rows in order.
/// Nothing is padded, so the backward direction starts at each sequence's own end.
///
/// For each direction, `inputs`: `[rows, 4 × width]`, `weights`: `[4 × width, width]`. Returns
/// `[rows, 2 × width]`.
pub fn bilstm<B: Fused>(
    inputs: [Matrix<B>; 2],
    weights: [Matrix<B>; 2],
    sequences: &[Range<usize>],
) -> Matrix<B> {
    let ([forward, backward], [forward_weight, backward_weight]) = (inputs, weights);
    let timeline = Timeline::<B::Plain>::new(sequences, &forward.device());
    let all = [forward, backward, forward_weight, backward_weight];
    B::fuse(all, |[forward, backward, weights @ ..]| {
        let inputs = timeline.in_time_order([forward, backward]);
        let recurred = B::Plain::recur(inputs, weights.clone(), &timeline.steps);
        let outputs = recurred.each_ref().map(|one| one.output.clone());
        let output = Tensor::cat(timeline.in_row_order(outputs.clone()).into(), 1);
        (output, move |grad: Matrix<B::Plain>| {
            let width = grad.dims()[1] / 2;
            let grads = timeline
                .in_time_order([0, width].map(|start| grad.clone().narrow(1, start, width)));
            let grads = B::Plain::recur_backward(recurred, weights, &timeline.steps, grads);
            let [forward_weight, backward_weight] = [0, 1].map(|at| {
                let before = timeline.one_step_before(outputs[at].clone());
                B::Plain::product(grads[at].clone().transpose(), before, Precision::F32)
            });
            let [forward, backward] = timeline.in_row_order(grads);
            [forward, backward, forward_weight, backward_weight]
        })
    })
}

/// The forward algorithm: log Σ exp(path score) for each chain, summed. Returns `[1, 1]`.
pub fn log_partition<B: Fused>(
    emissions: Matrix<B>,
    transitions: Matrix<B>,
    chains: &[Range<usize>],
) -> Matrix<B> {
    B::fuse([emissions, transitions], |[emissions, transitions]| {
        let sums = B::Plain::sum_paths(emissions, transitions, chains);
        let gradients = [sums.marginals, sums.transition_counts];
        (sums.log_partition, move |grad: Matrix<B::Plain>| {
            gradients.map(|gradient| gradient * grad.clone())
        })
    })
}
