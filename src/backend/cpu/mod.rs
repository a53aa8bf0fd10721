//! Threaded SIMD kernels for the flex backend.
//!
//! The instruction set is chosen at run time. Work is divided so that every sum is added in the
//! same order whatever the number of threads, which keeps runs repeatable.

mod activation;
mod adamw;
mod attention;
mod buffer;
mod chain;
mod gemm;
mod lstm;
mod matmul;
mod memory;
mod norm;
mod rows;
mod simd;
mod transpose;
mod view;

pub use gemm::{Activation, Kernel, PackedLinear, bf16_is_faster, faulty_kernels};
pub use memory::keep_freed_memory;

use std::ops::Range;

use burn::backend::Flex;
use burn::tensor::{DType, Int, Tensor};

use super::kernels::{Attended, ForwardBackward, LstmStates};
use super::{AttentionMask, Gradient, Kernels, Matrix, Moments, Update, Updated, portable};
use crate::config::Precision;
use buffer::Dense;
use gemm::Float;

/// Attention has no int8 kernel, so with int8 weights it runs in whichever of f32 and bf16 is
/// faster.
fn attention_float(qkv: &Matrix<Flex>, mask: &AttentionMask<Flex>, precision: Precision) -> Float {
    // A narrower head would be padded with zeros to this width in bf16.
    let is_wide = qkv.dims()[1] / 3 / mask.heads >= 32;
    Float::of(precision).unwrap_or_else(|| match is_wide && bf16_is_faster() {
        true => Float::Bf16,
        false => Float::F32,
    })
}

impl Kernels for Flex {
    const PACKS_WEIGHTS: bool = true;

    fn mixed_matmul(
        left: Matrix<Self>,
        right: Matrix<Self>,
        precision: Precision,
        _: DType,
    ) -> Matrix<Self> {
        // int8 is only for weights that were packed.
        matmul::multiply(left, right, Float::of(precision).unwrap_or(Float::F32))
    }

    fn layer_norm(
        input: Matrix<Self>,
        change: Option<Matrix<Self>>,
        gain: Matrix<Self>,
        epsilon: f32,
        _: DType,
    ) -> [Matrix<Self>; 2] {
        let sum = Dense::from(portable::plus(change, input));
        let normed = norm::forward(&sum, &gain.into(), epsilon);
        [sum, normed].map(Dense::into)
    }

    fn layer_norm_backward(
        sum: Matrix<Self>,
        gain: Matrix<Self>,
        epsilon: f32,
        grad: Matrix<Self>,
        bypass: Option<Matrix<Self>>,
    ) -> [Matrix<Self>; 2] {
        let [sum_grad, gain_grad] =
            norm::backward(&sum.into(), &gain.into(), epsilon, grad.into()).map(Matrix::from);
        [bypass.into_iter().fold(sum_grad, Tensor::add), gain_grad]
    }

    fn gelu_exact(input: Matrix<Self>) -> Matrix<Self> {
        activation::gelu(&input.into()).into()
    }

    fn gelu_exact_backward(input: Matrix<Self>, grad: Matrix<Self>) -> Matrix<Self> {
        activation::gelu_backward(&input.into(), grad.into()).into()
    }

    fn geglu(input: Matrix<Self>) -> Matrix<Self> {
        activation::geglu(&input.into()).into()
    }

    fn geglu_backward(input: Matrix<Self>, grad: Matrix<Self>) -> Matrix<Self> {
        activation::geglu_backward(input.into(), &grad.into()).into()
    }

    fn apply_rope(qkv: Matrix<Self>, cos_sin: Matrix<Self>, direction: f32) -> Matrix<Self> {
        rows::apply_rope(qkv.into(), &cos_sin.into(), direction).into()
    }

    fn attend(
        qkv: Matrix<Self>,
        mask: &AttentionMask<Self>,
        precision: Precision,
    ) -> Attended<Self> {
        let float = attention_float(&qkv, mask, precision);
        let [output, log_sums] = attention::forward(&qkv.into(), mask, float).map(Dense::into);
        Attended { output, log_sums }
    }

    fn attend_backward(
        qkv: Matrix<Self>,
        mask: &AttentionMask<Self>,
        precision: Precision,
        attended: Attended<Self>,
        grad: Matrix<Self>,
    ) -> Matrix<Self> {
        let saved = [attended.output.into(), attended.log_sums.into()];
        let float = attention_float(&qkv, mask, precision);
        attention::backward(&qkv.into(), mask, float, &saved, &grad.into()).into()
    }

    fn scatter_rows(grad: Matrix<Self>, picked: Tensor<Self, 1, Int>, rows: usize) -> Matrix<Self> {
        let picked = picked.into_data();
        let picked = picked.iter::<i64>().map(|row| row as usize);
        rows::scatter(&grad.into(), picked, rows).into()
    }

    fn crf_forward_backward(
        emissions: Matrix<Self>,
        transitions: Matrix<Self>,
        chains: &[Range<usize>],
    ) -> ForwardBackward<Self> {
        chain::crf_forward_backward(&emissions.into(), &transitions.into(), chains)
    }

    fn lstm(
        inputs: [Matrix<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
    ) -> [LstmStates<Self>; 2] {
        let ([first, second], weights) = (inputs, weights.map(Dense::from));
        let run =
            |inputs: Matrix<Self>, at: usize| lstm::forward(inputs.into(), &weights[at], steps);
        rayon::join(|| run(first, 0), || run(second, 1)).into()
    }

    fn lstm_backward(
        states: [LstmStates<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
        grads: [Matrix<Self>; 2],
    ) -> [Matrix<Self>; 2] {
        let ([first, second], weights, grads) =
            (states, weights.map(Dense::from), grads.map(Dense::from));
        let run =
            |states, at: usize| lstm::backward(states, &weights[at], steps, &grads[at]).into();
        rayon::join(|| run(first, 0), || run(second, 1)).into()
    }

    fn sum_of_squares(tensors: Vec<Tensor<Self, 1>>) -> Tensor<Self, 1> {
        let sum_of = |values| adamw::sum_of_squares(Dense::from(values).values());
        let sum: f64 = tensors.into_iter().map(sum_of).sum();
        Dense::new(vec![sum as f32], [1]).into()
    }

    fn update(updates: Vec<Update<Self>>, grad_scale: Tensor<Self, 1>) -> Vec<Updated<Self>> {
        let grad_scale = grad_scale.into_scalar();
        let one = |one| update(one, grad_scale);
        updates.into_iter().map(one).collect()
    }
}

fn update(update: Update<Flex>, grad_scale: f32) -> Updated<Flex> {
    let Update { weights, step, .. } = update;
    let [count] = weights.dims();
    let Some(moments) = update.moments else {
        let (mut grad, size) = (
            Dense::from(update.grad.whole(count)),
            grad_scale * step.step_size,
        );
        adamw::descend(
            Dense::from(weights).values(),
            grad.values_mut(),
            step.shrink,
            size,
        );
        return (grad.into(), None);
    };
    let [mut first, mut second] = [moments.first, moments.second].map(Dense::from);
    let weights = match update.grad {
        Gradient::Whole(grad) => {
            let mut grad = Dense::from(grad);
            let state = [&mut grad, &mut first, &mut second].map(Dense::values_mut);
            adamw::update(Dense::from(weights).values(), state, grad_scale, step);
            grad.into()
        }
        Gradient::Rows(rows, grad) => {
            let [_, width] = grad.dims();
            let table = Dense::from(weights.reshape([count / width, width]));
            let (grad, moments) = (
                (&rows[..], &grad.into()),
                [first.values_mut(), second.values_mut()],
            );
            Matrix::from(adamw::update_table(&table, grad, moments, grad_scale, step)).reshape([-1])
        }
    };
    let (first, second) = (first.into(), second.into());
    (weights, Some(Moments { first, second }))
}
