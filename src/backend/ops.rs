//! The differentiable operations. [`Kernels`] gives each one's shapes.

use std::ops::Range;

use burn::tensor::{Int, Tensor};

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
