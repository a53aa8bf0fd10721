//! An LSTM's recurrence in plain Burn. Each step takes all the sequences that reach it.

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::split;
use crate::backend::kernels::LstmStates;
use crate::backend::packed_sequence::step_rows;
use crate::backend::{Matmul, Matrix};

/// Some GPUs compute tanh from exponentials, which overflow. At 10 it is already 1 in f32.
fn tanh<B: Backend>(input: Matrix<B>) -> Matrix<B> {
    input.clamp(-10, 10).tanh()
}

fn sigmoid<B: Backend>(input: Matrix<B>) -> Matrix<B> {
    tanh(input * 0.5) * 0.5 + 0.5
}

pub fn lstm<B: Matmul>(inputs: Matrix<B>, weight: Matrix<B>, steps: &[usize]) -> LstmStates<B> {
    let zeros = Tensor::zeros([steps[0], weight.dims()[1]], &weight.device());
    let (mut output, mut cell) = (zeros.clone(), zeros);
    let (mut outputs, mut cells, mut gates) = (Vec::new(), Vec::new(), Vec::new());
    for rows in step_rows(steps) {
        let carried = B::matmul(output.narrow(0, 0, rows.len()), weight.clone().transpose());
        let [admit, keep, new, emit] = split(
            carried + inputs.clone().narrow(0, rows.start, rows.len()),
            1,
        );
        let [admit, keep, new, emit] = [sigmoid(admit), sigmoid(keep), tanh(new), sigmoid(emit)];
        cell = keep.clone() * cell.narrow(0, 0, rows.len()) + admit.clone() * new.clone();
        output = emit.clone() * tanh(cell.clone());
        outputs.push(output.clone());
        cells.push(cell.clone());
        gates.push(Tensor::cat(vec![admit, keep, new, emit], 1));
    }
    let [output, cells, gates] = [outputs, cells, gates].map(|steps| Tensor::cat(steps, 0));
    LstmStates {
        output,
        cells,
        gates,
    }
}

pub fn lstm_backward<B: Matmul>(
    states: &LstmStates<B>,
    weight: Matrix<B>,
    steps: &[usize],
    grad: Matrix<B>,
) -> Matrix<B> {
    let ([_, width], device) = (grad.dims(), grad.device());
    let zeros = |rows: usize| Matrix::<B>::zeros([rows, width], &device);
    let places = step_rows(steps);
    // The gradients of the output and the cell that come from the step after.
    let mut later: Option<[Matrix<B>; 2]> = None;
    let mut gate_grads = Vec::new();
    for (step, rows) in places.iter().enumerate().rev() {
        let take = |all: &Matrix<B>, start| all.clone().narrow(0, start, rows.len());
        let lengthen = |grad: Matrix<B>| match rows.len() - grad.dims()[0] {
            0 => grad,
            ended => Tensor::cat(vec![grad, zeros(ended)], 0),
        };
        let [output_grad, cell_grad] = later.map_or_else(
            || [(); 2].map(|()| zeros(rows.len())),
            |grads| grads.map(lengthen),
        );
        let cell_before = match step {
            0 => zeros(rows.len()),
            _ => take(&states.cells, places[step - 1].start),
        };
        let [admit, keep, new, emit] = split(take(&states.gates, rows.start), 1);
        let squashed = tanh(take(&states.cells, rows.start));
        let output_grad = output_grad + take(&grad, rows.start);
        let cell_grad: Matrix<B> =
            cell_grad + output_grad.clone() * emit.clone() * (1.0 - squashed.clone().square());
        let slope = |gate: &Matrix<B>| gate.clone() * (1.0 - gate.clone());
        let grads = vec![
            cell_grad.clone() * new.clone() * slope(&admit),
            cell_grad.clone() * cell_before * slope(&keep),
            cell_grad.clone() * admit * (1.0 - new.square()),
            output_grad * squashed * slope(&emit),
        ];
        let grads = Tensor::cat(grads, 1);
        later = Some([B::matmul(grads.clone(), weight.clone()), cell_grad * keep]);
        gate_grads.push(grads);
    }
    gate_grads.reverse();
    Tensor::cat(gate_grads, 0)
}
