//! The optimizer's two passes over memory: the gradient's norm, and the update.

use std::mem::MaybeUninit;

use rayon::prelude::*;

use super::buffer::{Dense, ROWS_PER_TASK};
use super::simd::{sum_of, vectorized};
use super::view::fill_new;
use crate::backend::StepSizes;

const VALUES_PER_TASK: usize = 1 << 15;

pub fn sum_of_squares(values: &[f32]) -> f64 {
    let shares = values.par_chunks(VALUES_PER_TASK).map(|chunk| {
        vectorized(
            #[inline(always)]
            || f64::from(sum_of(chunk, |x| x * x)),
        )
    });
    shares.collect::<Vec<_>>().iter().sum()
}

/// Writes the new weights over the gradient. The old weights are shared with the `Learner`, so
/// they cannot be changed, and the gradient's memory is being read anyway.
pub fn update(weights: &[f32], state: [&mut [f32]; 3], grad_scale: f32, step: StepSizes) {
    let [grad, first, second] = state.map(|values| values.par_chunks_mut(VALUES_PER_TASK));
    let tasks = (weights.par_chunks(VALUES_PER_TASK), grad, first, second).into_par_iter();
    tasks.for_each(|(weights, grad, first, second)| {
        vectorized(
            #[inline(always)]
            || update_chunk(weights, grad, first, second, grad_scale, step),
        )
    });
}

/// [`update`] of a table whose gradient is zero outside the ascending `rows`. Returns the new
/// table.
pub fn update_table(
    table: &Dense,
    (rows, grad): (&[usize], &Dense),
    moments: [&mut [f32]; 2],
    grad_scale: f32,
    step: StepSizes,
) -> Dense {
    let ([height, width], table) = (table.dims(), table.rows());
    assert!(moments.iter().all(|it| it.len() == height * width));
    let fill = |slots: &mut [MaybeUninit<f32>]| {
        let [first, second] = moments.map(|it| it.par_chunks_mut(ROWS_PER_TASK * width));
        let slots = slots.par_chunks_mut(ROWS_PER_TASK * width);
        let tasks = (slots, first, second).into_par_iter().enumerate();
        tasks.for_each(|(task, (slots, first, second))| {
            let [first, second] = [first, second].map(|it| it.chunks_exact_mut(width));
            let each_row = slots.chunks_exact_mut(width).zip(first.zip(second));
            vectorized(
                #[inline(always)]
                || {
                    for (row, (slots, (first, second))) in (task * ROWS_PER_TASK..).zip(each_row) {
                        let grad = rows.binary_search(&row).ok().map(|at| grad.rows().row(at));
                        update_row(
                            table.row(row),
                            grad,
                            slots,
                            [first, second],
                            grad_scale,
                            step,
                        );
                    }
                },
            )
        });
    };
    // SAFETY: the moments are as long as the table, so `update_row` gets every row, and writes it.
    Dense::new(unsafe { fill_new(height * width, fill) }, [height, width])
}

/// Writes the new weights to all of `slots`. No `grad` means a gradient of zero.
#[inline(always)]
fn update_row(
    weights: &[f32],
    grad: Option<&[f32]>,
    slots: &mut [MaybeUninit<f32>],
    [first, second]: [&mut [f32]; 2],
    grad_scale: f32,
    step: StepSizes,
) {
    assert_eq!(weights.len(), slots.len());
    let slots = match grad {
        Some(grad) => slots.write_copy_of_slice(grad),
        // Most subwords have never been in a batch, so weight decay is all that changes them.
        None if is_zero(first) && is_zero(second) => {
            for (slot, weight) in slots.iter_mut().zip(weights) {
                slot.write(weight * step.shrink);
            }
            return;
        }
        None => {
            slots.fill(MaybeUninit::new(0.0));
            // SAFETY: every slot has just been written.
            unsafe { slots.assume_init_mut() }
        }
    };
    update_chunk(weights, slots, first, second, grad_scale, step);
}

#[inline(always)]
fn is_zero(values: &[f32]) -> bool {
    values.iter().fold(0, |bits, value| bits | value.to_bits()) == 0
}

/// Plain gradient descent. It too writes the new weights over the gradient.
pub fn descend(weights: &[f32], grad: &mut [f32], shrink: f32, step: f32) {
    let tasks = weights
        .par_chunks(VALUES_PER_TASK)
        .zip(grad.par_chunks_mut(VALUES_PER_TASK));
    tasks.for_each(|(weights, grad)| {
        for (weight, slot) in weights.iter().zip(grad) {
            *slot = weight * shrink - *slot * step;
        }
    });
}

#[inline(always)]
fn update_chunk(
    weights: &[f32],
    grads: &mut [f32],
    firsts: &mut [f32],
    seconds: &mut [f32],
    grad_scale: f32,
    step: StepSizes,
) {
    // The moments of a rare subword decay for ever. They are zeroed before they turn subnormal,
    // which is slow.
    let flush = |moment: f32| if moment.abs() < 1e-30 { 0.0 } else { moment };
    let blend =
        |old: f32, new: f32, beta: f64| flush(old * beta as f32 + new * (1.0 - beta) as f32);
    for (((weight, slot), first), second) in weights.iter().zip(grads).zip(firsts).zip(seconds) {
        let grad = *slot * grad_scale;
        *first = blend(*first, grad, StepSizes::BETA_1);
        *second = blend(*second, grad * grad, StepSizes::BETA_2);
        let spread = second.sqrt() * step.second_correction + StepSizes::EPSILON;
        *slot = weight * step.shrink - *first / spread * step.step_size;
    }
}
