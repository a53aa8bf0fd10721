//! One direction of an LSTM on one thread, with its weights laid out once for all the steps.

use burn::backend::Flex;
use bytemuck::cast_slice_mut;

use super::buffer::Dense;
use super::gemm::{Float::F32, PANEL, Panels};
use super::simd::{exp, vectorized};
use super::view::{Block, Scratch};
use crate::backend::kernels::LstmStates;
use crate::backend::packed_sequence::step_rows;

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(if x < -60.0 { 60.0 } else { -x }))
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

/// `left`: `[rows, depth]`. The rows of `output` are `stride` long, which is whole panels.
fn multiply(left: Block, right: Panels, (output, stride): (&mut [f32], usize)) {
    let size = [left.height, left.width, stride / PANEL];
    F32.kernel()
        .multiply_into((output, stride), left.rows.cast(), right, size, false);
}

#[inline(always)]
fn quarters(gates: &mut [f32]) -> [&mut [f32]; 4] {
    let width = gates.len() / 4;
    let mut parts = gates.chunks_exact_mut(width);
    std::array::from_fn(|_| parts.next().expect("there are four gates"))
}

/// Writes the gates over `inputs`.
pub fn forward(mut inputs: Dense, weight: &Dense, steps: &[usize]) -> LstmStates<Flex> {
    let ([rows, all], [_, width]) = (inputs.dims(), weight.dims());
    let (mut outputs, mut cells) = (vec![0.0; rows * width], vec![0.0; rows * width]);
    Scratch::with(|scratch| {
        let stride = all.next_multiple_of(PANEL);
        let [room, carried, state] =
            scratch.parts([width * stride, steps[0] * stride, steps[0] * width]);
        let panels = F32.pack_right_transposed(weight.block(), cast_slice_mut(room));
        carried.fill(0.0);
        state.fill(0.0);
        let mut before = None;
        for rows in step_rows(steps) {
            if let Some(start) = before.replace(rows.start) {
                let states = Block::of(&outputs, width).part(start, rows.len());
                multiply(states, panels, (carried, stride));
            }
            let gates = inputs.values_mut()[rows.start * all..rows.end * all].chunks_exact_mut(all);
            let outputs = outputs[rows.start * width..].chunks_exact_mut(width);
            let sequences = carried
                .chunks_exact(stride)
                .zip(state.chunks_exact_mut(width));
            vectorized(
                #[inline(always)]
                || {
                    for ((gates, output), (carried, cell)) in gates.zip(outputs).zip(sequences) {
                        advance(gates, carried, cell, output);
                    }
                },
            );
            cells[rows.start * width..rows.end * width]
                .copy_from_slice(&state[..rows.len() * width]);
        }
    });
    LstmStates {
        output: Dense::new(outputs, [rows, width]).into(),
        cells: Dense::new(cells, [rows, width]).into(),
        gates: inputs.into(),
    }
}

#[inline(always)]
fn advance(gates: &mut [f32], carried: &[f32], cell: &mut [f32], output: &mut [f32]) {
    let width = cell.len();
    for (gate, carried) in gates.iter_mut().zip(carried) {
        *gate += carried;
    }
    // tanh(x) is 2 σ(2x) − 1, so one long loop serves all four gates.
    gates[2 * width..3 * width]
        .iter_mut()
        .for_each(|gate| *gate *= 2.0);
    gates.iter_mut().for_each(|gate| *gate = sigmoid(*gate));
    let [admit, keep, new, emit] = quarters(gates);
    let (admit, keep, new, emit) = (
        &admit[..width],
        &keep[..width],
        &mut new[..width],
        &emit[..width],
    );
    let output = &mut output[..width];
    for at in 0..width {
        new[at] = 2.0 * new[at] - 1.0;
        cell[at] = keep[at] * cell[at] + admit[at] * new[at];
        output[at] = emit[at] * tanh(cell[at]);
    }
}

/// Writes the gates' gradients over the gates.
pub fn backward(states: LstmStates<Flex>, weight: &Dense, steps: &[usize], grad: &Dense) -> Dense {
    let (mut gates, cells) = (Dense::from(states.gates), Dense::from(states.cells));
    let [all, width] = weight.dims();
    Scratch::with(|scratch| {
        let stride = width.next_multiple_of(PANEL);
        let [room, carried, cell_grads, zeros] =
            scratch.parts([all * stride, steps[0] * stride, steps[0] * width, width]);
        let panels = F32.pack_right(weight.block(), cast_slice_mut(room));
        // Going back in time, sequences only join, so a sequence's rows are still 0 at its last
        // step.
        for part in [&mut *carried, cell_grads, zeros] {
            part.fill(0.0);
        }
        for (step, rows) in step_rows(steps).into_iter().enumerate().rev() {
            let gates = &mut gates.values_mut()[rows.start * all..rows.end * all];
            let sequences = carried
                .chunks_exact(stride)
                .zip(cell_grads.chunks_exact_mut(width));
            vectorized(
                #[inline(always)]
                || {
                    for ((row, gates), (carried, cell_grad)) in
                        rows.zip(gates.chunks_exact_mut(all)).zip(sequences)
                    {
                        let before = match step {
                            0 => &*zeros,
                            _ => cells.rows().row(row - steps[step - 1]),
                        };
                        retreat(
                            gates,
                            [before, cells.rows().row(row), grad.rows().row(row), carried],
                            cell_grad,
                        );
                    }
                },
            );
            if step > 0 {
                multiply(Block::of(gates, all), panels, (carried, stride));
            }
        }
    });
    gates
}

#[inline(always)]
fn retreat(gates: &mut [f32], known: [&[f32]; 4], cell_grad: &mut [f32]) {
    let width = cell_grad.len();
    let [before, cell, grad, carried] = known;
    let (before, cell, grad, carried) = (
        &before[..width],
        &cell[..width],
        &grad[..width],
        &carried[..width],
    );
    let [admit, keep, new, emit] = quarters(gates);
    let (admit, keep, new, emit) = (
        &mut admit[..width],
        &mut keep[..width],
        &mut new[..width],
        &mut emit[..width],
    );
    let slope = |gate: f32| gate * (1.0 - gate);
    for at in 0..width {
        let (squashed, output_grad) = (tanh(cell[at]), grad[at] + carried[at]);
        let inner = cell_grad[at] + output_grad * emit[at] * (1.0 - squashed * squashed);
        cell_grad[at] = inner * keep[at];
        (admit[at], new[at]) = (
            inner * new[at] * slope(admit[at]),
            inner * admit[at] * (1.0 - new[at] * new[at]),
        );
        keep[at] = inner * before[at] * slope(keep[at]);
        emit[at] = output_grad * squashed * slope(emit[at]);
    }
}
