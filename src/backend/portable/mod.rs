//! Every fused operation in plain Burn. [`Kernels`](super::Kernels) gives the shapes.

mod attention;
mod chain;
mod lstm;

pub use attention::{Tiles, attend, attend_backward};
pub use chain::sum_paths;
pub use lstm::{recur, recur_backward};

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use burn::tensor::backend::Backend;
use burn::tensor::{FloatDType, IndexingUpdateOp, Int, Tensor};

use super::{AdamStep, Matmul, Matrix, Moments};
use crate::config::Precision;

/// Only products run in bf16. Weights, sums and everything between products stay in f32.
pub fn product<B: Matmul, const D: usize>(
    left: Tensor<B, D>,
    right: Tensor<B, D>,
    precision: Precision,
) -> Tensor<B, D> {
    match precision {
        // int8 is only for weights that were packed.
        Precision::F32 | Precision::Int8 => B::matmul(left, right),
        Precision::Bf16 => {
            let [left, right] = [left, right].map(|factor| factor.cast(FloatDType::BF16));
            B::matmul(left, right).cast(FloatDType::F32)
        }
    }
}

/// The sum of every value, however many there are: `[1]`.
///
/// Autotune may give a whole sum to one GPU thread, and Mesa's software renderer ends a loop after
/// 65,535 turns. So this sums rows that are shorter than that, and then their sums.
pub fn long_sum<B: Backend, const D: usize>(values: Tensor<B, D>) -> Tensor<B, 1> {
    const ROW: usize = 1 << 14;
    let count = values.shape().num_elements();
    let (rows, rest) = (count / ROW, count % ROW);
    if rows == 0 {
        return values.sum();
    }
    let values = values.reshape([count]);
    let whole_rows = values.clone().narrow(0, 0, rows * ROW);
    let sum = whole_rows.reshape([rows, ROW]).sum_dim(1).sum();
    match rest {
        0 => sum,
        _ => sum + values.narrow(0, rows * ROW, rest).sum(),
    }
}

/// Rows with mean 0 and variance 1, and the deviations `[rows, 1]` that they were divided by.
fn standardize<B: Backend>(input: Matrix<B>, epsilon: f32) -> (Matrix<B>, Matrix<B>) {
    let centred = input.clone() - input.mean_dim(1);
    let deviation = (centred.clone().square().mean_dim(1) + epsilon).sqrt();
    (centred / deviation.clone(), deviation)
}

pub fn normalize<B: Backend>(input: Matrix<B>, gain: Matrix<B>, epsilon: f32) -> Matrix<B> {
    standardize(input, epsilon).0 * gain
}

pub fn normalize_backward<B: Backend>(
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

pub fn rotate<B: Backend>(qkv: Matrix<B>, turns: Matrix<B>, direction: f32) -> Matrix<B> {
    let [rows, head_width] = turns.dims();
    let width = qkv.dims()[1] / 3;
    let [cos, sin] = split(turns.reshape([rows, 1, head_width]), 2);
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

pub fn adamw<B: Backend>(
    weights: Tensor<B, 1>,
    grad: Tensor<B, 1>,
    grad_scale: Tensor<B, 1>,
    moments: Moments<B>,
    step: AdamStep,
) -> (Tensor<B, 1>, Moments<B>) {
    let grad = grad * grad_scale;
    let first = moments.first * AdamStep::BETA_1 + grad.clone() * (1.0 - AdamStep::BETA_1);
    let second = moments.second * AdamStep::BETA_2 + grad.square() * (1.0 - AdamStep::BETA_2);
    let spread = second.clone().sqrt() * step.second_correction + AdamStep::EPSILON;
    let weights = weights * step.shrink - first.clone() / spread * step.step_size;
    (weights, Moments { first, second })
}
