//! Layer norm.

use rayon::prelude::*;

use super::buffer::{Dense, ROWS_PER_TASK};
use super::simd::{sum_of, sum_pairs, vectorized};

/// The mean and 1 / deviation. Two passes, because E[x²] − E[x]² cancels when the mean is large.
#[inline(always)]
fn statistics(row: &[f32], epsilon: f32) -> (f32, f32) {
    let mean = sum_of(row, |x| x) / row.len() as f32;
    let variance = sum_of(row, |x| (x - mean) * (x - mean)) / row.len() as f32;
    (mean, (variance + epsilon).sqrt().recip())
}

pub fn forward(input: &Dense, gain: &Dense, epsilon: f32) -> Dense {
    let ([rows, width], input, gain) = (input.dims(), input.rows(), gain.rows().row(0));
    assert_eq!(gain.len(), width);
    // SAFETY: an input row and the gain are as long as an output row, so the loop writes every
    // value.
    unsafe {
        Dense::from_rows(
            [rows, width],
            #[inline(always)]
            |row, output| {
                let input = input.row(row);
                let (mean, scale) = statistics(input, epsilon);
                for ((output, x), gain) in output.iter_mut().zip(input).zip(gain) {
                    output.write((x - mean) * scale * gain);
                }
            },
        )
    }
}

pub fn backward(input: &Dense, gain: &Dense, epsilon: f32, mut grad: Dense) -> [Dense; 2] {
    let ([_, width], gain) = (input.dims(), gain.values());
    let grads = grad.values_mut().par_chunks_mut(ROWS_PER_TASK * width);
    let tasks = grads.zip(input.values().par_chunks(ROWS_PER_TASK * width));
    let shares = tasks.map(|(grads, inputs)| {
        let mut gain_grad = vec![0.0; width];
        vectorized(
            #[inline(always)]
            || {
                for (grad, input) in grads.chunks_mut(width).zip(inputs.chunks(width)) {
                    backward_row(input, gain, epsilon, grad, &mut gain_grad);
                }
            },
        );
        gain_grad
    });
    let gain_grad = super::rows::add_in_order(shares.collect(), width);
    [grad, Dense::new(gain_grad, [1, width])]
}

#[inline(always)]
fn backward_row(input: &[f32], gain: &[f32], epsilon: f32, grad: &mut [f32], share: &mut [f32]) {
    let (mean, scale) = statistics(input, epsilon);
    for (((grad, share), x), gain) in grad.iter_mut().zip(share).zip(input).zip(gain) {
        *share += *grad * (x - mean) * scale;
        *grad *= gain;
    }
    let width = input.len() as f32;
    let mean_grad = sum_of(grad, |grad| grad) / width;
    let along = sum_pairs(grad, input, |grad, x| grad * (x - mean)) * scale * scale / width;
    for (grad, x) in grad.iter_mut().zip(input) {
        *grad = (*grad - mean_grad - (x - mean) * along) * scale;
    }
}
