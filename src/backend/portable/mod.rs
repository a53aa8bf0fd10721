//! Every fused operation in plain Burn. [`Kernels`](super::Kernels) gives the shapes.

mod attention;
mod chain;
mod lstm;

pub use attention::{Tiles, attend, attend_backward};
pub use chain::crf_forward_backward;
pub use lstm::{lstm, lstm_backward};

use std::f32::consts::{FRAC_1_SQRT_2, TAU};
use std::ops::Range;

use burn::tensor::activation::log_softmax;
use burn::tensor::backend::Backend;
use burn::tensor::{IndexingUpdateOp, Int, Tensor};

use super::{Kernels, Matrix, Moments, StepSizes, Update, Updated, matrix};

/// Any `change` is on the left because it is not shared, so the sum can overwrite it.
pub fn plus<B: Backend>(change: Option<Matrix<B>>, values: Matrix<B>) -> Matrix<B> {
    match change {
        Some(change) => change + values,
        None => values,
    }
}

/// Rows with mean 0 and variance 1, and the deviations `[rows, 1]` that they were divided by.
fn standardize<B: Backend>(input: Matrix<B>, epsilon: f32) -> (Matrix<B>, Matrix<B>) {
    let centred = input.clone() - input.mean_dim(1);
    let deviation = (centred.clone().square().mean_dim(1) + epsilon).sqrt();
    (centred / deviation.clone(), deviation)
}

pub fn layer_norm<B: Backend>(input: Matrix<B>, gain: Matrix<B>, epsilon: f32) -> Matrix<B> {
    standardize(input, epsilon).0 * gain
}

pub fn layer_norm_backward<B: Backend>(
    input: Matrix<B>,
    gain: Matrix<B>,
    epsilon: f32,
    grad: Matrix<B>,
) -> [Matrix<B>; 2] {
    let (standard, deviation) = standardize(input, epsilon);
    let gain_grad = (grad.clone() * standard.clone()).sum_dim(0);
    let grad = grad * gain;
    let along = (grad.clone() * standard.clone()).mean_dim(1);
    let input_grad = (grad.clone() - grad.mean_dim(1) - standard * along) / deviation;
    [input_grad, gain_grad]
}

fn normal_cdf<B: Backend>(input: Matrix<B>) -> Matrix<B> {
    ((input * FRAC_1_SQRT_2).erf() + 1.0) * 0.5
}

pub fn gelu<B: Backend>(input: Matrix<B>) -> Matrix<B> {
    input.clone() * normal_cdf(input)
}

// Burn's own GELU differentiates the tanh approximation, which PyTorch's does not.
pub fn gelu_backward<B: Backend>(input: Matrix<B>, grad: Matrix<B>) -> Matrix<B> {
    let density = (input.clone().square() * -0.5).exp() / TAU.sqrt();
    grad * (normal_cdf(input.clone()) + input * density)
}

/// Splits a dimension into `N` equal parts.
fn split<B: Backend, const D: usize, const N: usize>(
    tensor: Tensor<B, D>,
    dim: usize,
) -> [Tensor<B, D>; N] {
    let size = tensor.dims()[dim] / N;
    std::array::from_fn(|part| tensor.clone().narrow(dim, part * size, size))
}

pub fn geglu<B: Backend>(input: Matrix<B>) -> Matrix<B> {
    let [value, gate] = split(input, 1);
    gelu(value) * gate
}

pub fn geglu_backward<B: Backend>(input: Matrix<B>, grad: Matrix<B>) -> Matrix<B> {
    let [value, gate] = split(input, 1);
    let value_grad = gelu_backward(value.clone(), grad.clone() * gate);
    Tensor::cat(vec![value_grad, grad * gelu(value)], 1)
}

/// Angles are rounded to f32 as in transformers, because the weights were trained with those.
pub fn rope_cos_sin<B: Backend>(
    segments: &[Range<usize>],
    rates: &[f32],
    device: &B::Device,
) -> Matrix<B> {
    let longest = segments.iter().map(Range::len).max().unwrap_or(0);
    let (width, mut table) = (2 * rates.len(), Vec::new());
    for position in 0..longest {
        let angles = rates.iter().map(|rate| position as f32 * rate);
        table.extend(angles.clone().map(f32::cos).chain(angles.map(f32::sin)));
    }
    let rows = segments.iter().map(|rows| &table[..rows.len() * width]);
    matrix(Vec::from_iter(rows).concat(), width, device)
}

pub fn apply_rope<B: Backend>(qkv: Matrix<B>, cos_sin: Matrix<B>, direction: f32) -> Matrix<B> {
    let [rows, head_width] = cos_sin.dims();
    let width = qkv.dims()[1] / 3;
    let [cos, sin] = split(cos_sin.reshape([rows, 1, head_width]), 2);
    let sin = sin * direction;
    let heads = qkv.clone().narrow(1, 0, 2 * width);
    let [low, high] = split(heads.reshape([rows, 2 * width / head_width, head_width]), 2);
    let halves = vec![
        low.clone() * cos.clone() - high.clone() * sin.clone(),
        high * cos + low * sin,
    ];
    let rotated = Tensor::cat(halves, 2).reshape([rows, 2 * width]);
    Tensor::cat(vec![rotated, qkv.narrow(1, 2 * width, width)], 1)
}

pub fn scatter_rows<B: Backend>(
    grad: Matrix<B>,
    picked: Tensor<B, 1, Int>,
    rows: usize,
) -> Matrix<B> {
    let table = Tensor::zeros([rows, grad.dims()[1]], &grad.device());
    table.select_assign(0, picked, grad, IndexingUpdateOp::Add)
}

pub fn cross_entropy<B: Backend>(
    scores: Matrix<B>,
    gold: &[usize],
    smoothing: f32,
) -> [Matrix<B>; 2] {
    let [rows, tags] = scores.dims();
    // Padding rows keep a target of all zeros.
    let mut targets = vec![0.0; rows * tags];
    for (target, &gold) in targets.chunks_exact_mut(tags).zip(gold) {
        target.fill(smoothing / tags as f32);
        target[gold] += 1.0 - smoothing;
    }
    let targets = matrix(targets, tags, &scores.device());
    let logs = log_softmax(scores, 1);
    let loss = -(logs.clone() * targets.clone()).sum();
    let grad = logs.exp() * targets.clone().sum_dim(1) - targets;
    [loss.unsqueeze(), grad]
}

pub fn update<B: Kernels>(update: Update<B>, grad_scale: Tensor<B, 1>) -> Updated<B> {
    let Update { weights, step, .. } = update;
    let grad = update.grad.whole(weights.dims()[0]) * grad_scale;
    let Some(moments) = update.moments else {
        return (weights * step.shrink - grad * step.step_size, None);
    };
    let first = moments.first * StepSizes::BETA_1 + grad.clone() * (1.0 - StepSizes::BETA_1);
    let second = moments.second * StepSizes::BETA_2 + grad.square() * (1.0 - StepSizes::BETA_2);
    let spread = second.clone().sqrt() * step.second_correction + StepSizes::EPSILON;
    let weights = weights * step.shrink - first.clone() / spread * step.step_size;
    (weights, Some(Moments { first, second }))
}
