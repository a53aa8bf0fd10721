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
mod memory;
mod norm;
mod product;
mod rows;
mod simd;
mod transpose;
mod view;

pub use gemm::{Activation, Kernel, PackedLinear, bf16_is_faster, faulty_kernels};
pub use memory::keep_freed_memory;

use std::ops::Range;

use burn::backend::Flex;
use burn::tensor::{Int, Tensor};

use super::kernels::{Attended, PathSums, Recurred};
use super::{AdamStep, Kernels, Matrix, Moments, Reach};
use crate::config::Precision;
use buffer::Dense;
use gemm::Float;

/// Beside int8 weights, attention takes whichever of the other two precisions is faster.
fn attention_float(qkv: &Matrix<Flex>, reach: &Reach<Flex>, precision: Precision) -> Float {
    // A narrower head would be filled up with zeros to this width in bf16.
    let is_wide = qkv.dims()[1] / 3 / reach.heads >= 32;
    Float::of(precision).unwrap_or_else(|| match is_wide && bf16_is_faster() {
        true => Float::Bf16,
        false => Float::F32,
    })
}

impl Kernels for Flex {
    const PACKS_WEIGHTS: bool = true;

    fn product(left: Matrix<Self>, right: Matrix<Self>, precision: Precision) -> Matrix<Self> {
        // int8 is only for weights that were packed.
        product::multiply(left, right, Float::of(precision).unwrap_or(Float::F32))
    }

    fn normalize(input: Matrix<Self>, gain: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        norm::forward(&input.into(), &gain.into(), epsilon).into()
    }

    fn normalize_backward(
        input: Matrix<Self>,
        gain: Matrix<Self>,
        epsilon: f32,
        grad: Matrix<Self>,
    ) -> [Matrix<Self>; 2] {
        norm::backward(&input.into(), &gain.into(), epsilon, grad.into()).map(Dense::into)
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

    fn rotate(qkv: Matrix<Self>, turns: Matrix<Self>, direction: f32) -> Matrix<Self> {
        rows::rotate(qkv.into(), &turns.into(), direction).into()
    }

    fn attend(qkv: Matrix<Self>, reach: &Reach<Self>, precision: Precision) -> Attended<Self> {
        let float = attention_float(&qkv, reach, precision);
        let [output, log_sums] = attention::forward(&qkv.into(), reach, float).map(Dense::into);
        Attended { output, log_sums }
    }

    fn attend_backward(
        qkv: Matrix<Self>,
        reach: &Reach<Self>,
        precision: Precision,
        attended: Attended<Self>,
        grad: Matrix<Self>,
    ) -> Matrix<Self> {
        let saved = [attended.output.into(), attended.log_sums.into()];
        let float = attention_float(&qkv, reach, precision);
        attention::backward(&qkv.into(), reach, float, &saved, &grad.into()).into()
    }

    fn scatter_rows(grad: Matrix<Self>, picked: Tensor<Self, 1, Int>, rows: usize) -> Matrix<Self> {
        let picked = picked.into_data();
        let picked = picked.iter::<i64>().map(|row| row as usize);
        rows::scatter(&grad.into(), picked, rows).into()
    }

    fn sum_paths(
        emissions: Matrix<Self>,
        transitions: Matrix<Self>,
        chains: &[Range<usize>],
    ) -> PathSums<Self> {
        chain::sum_paths(&emissions.into(), &transitions.into(), chains)
    }

    fn recur(
        inputs: [Matrix<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
    ) -> [Recurred<Self>; 2] {
        let ([first, second], weights) = (inputs, weights.map(Dense::from));
        let run =
            |inputs: Matrix<Self>, at: usize| lstm::forward(inputs.into(), &weights[at], steps);
        rayon::join(|| run(first, 0), || run(second, 1)).into()
    }

    fn recur_backward(
        recurred: [Recurred<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
        grads: [Matrix<Self>; 2],
    ) -> [Matrix<Self>; 2] {
        let ([first, second], weights, grads) =
            (recurred, weights.map(Dense::from), grads.map(Dense::from));
        let run =
            |recurred, at: usize| lstm::backward(recurred, &weights[at], steps, &grads[at]).into();
        rayon::join(|| run(first, 0), || run(second, 1)).into()
    }

    fn descend(
        weights: Tensor<Self, 1>,
        grad: Tensor<Self, 1>,
        shrink: f32,
        step: Tensor<Self, 1>,
    ) -> Tensor<Self, 1> {
        let mut grad = Dense::from(grad);
        adamw::descend(
            Dense::from(weights).values(),
            grad.values_mut(),
            shrink,
            step.into_scalar(),
        );
        grad.into()
    }

    fn sum_of_squares(values: Tensor<Self, 1>) -> Tensor<Self, 1> {
        let sum = adamw::sum_of_squares(Dense::from(values).values());
        Dense::new(vec![sum], [1]).into()
    }

    fn adamw(
        weights: Tensor<Self, 1>,
        grad: Tensor<Self, 1>,
        grad_scale: Tensor<Self, 1>,
        moments: Moments<Self>,
        step: AdamStep,
    ) -> (Tensor<Self, 1>, Moments<Self>) {
        let mut state = [grad, moments.first, moments.second].map(Dense::from);
        let buffers = state.each_mut().map(Dense::values_mut);
        let weights = Dense::from(weights);
        adamw::update(weights.values(), buffers, grad_scale.into_scalar(), step);
        let [weights, first, second] = state.map(Dense::into);
        (weights, Moments { first, second })
    }

    fn adamw_rows(
        table: Matrix<Self>,
        (rows, grad): (&[usize], Matrix<Self>),
        grad_scale: Tensor<Self, 1>,
        moments: Moments<Self>,
        step: AdamStep,
    ) -> (Tensor<Self, 1>, Moments<Self>) {
        let mut state = [moments.first, moments.second].map(Dense::from);
        let buffers = state.each_mut().map(Dense::values_mut);
        let (grad, scale) = ((rows, &grad.into()), grad_scale.into_scalar());
        let table = Matrix::from(adamw::update_table(
            &table.into(),
            grad,
            buffers,
            scale,
            step,
        ));
        let [first, second] = state.map(Dense::into);
        (table.reshape([-1]), Moments { first, second })
    }
}
