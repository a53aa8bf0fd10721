//! Sequences in time order for an LSTM, like PyTorch's `PackedSequence`: the first rows of all the
//! sequences, then their second rows, and so on. A row's index in that order is its *place*.

use std::cmp::Reverse;
use std::ops::Range;

use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor};

use super::{Matrix, indices};

pub struct PackedSequence<B: Backend> {
    /// How many sequences reach each time step: PyTorch's `batch_sizes`. The longest come first.
    pub steps: Vec<usize>,
    /// For each direction, the input row at each place, and the place of each row.
    rows: [Tensor<B, 1, Int>; 2],
    places: [Tensor<B, 1, Int>; 2],
}

impl<B: Backend> PackedSequence<B> {
    pub fn new(sequences: &[Range<usize>], device: &B::Device) -> Self {
        let mut sorted = sequences.to_vec();
        sorted.sort_by_key(|rows| Reverse(rows.len()));
        let going = |step| sorted.partition_point(|rows| rows.len() > step);
        let steps: Vec<usize> = (0..sorted[0].len()).map(going).collect();
        let rows = [false, true].map(|reversed| {
            let mut order = Vec::new();
            for (step, &count) in steps.iter().enumerate() {
                let row = |rows: &Range<usize>| {
                    if reversed {
                        rows.end - 1 - step
                    } else {
                        rows.start + step
                    }
                };
                order.extend(sorted[..count].iter().map(row));
            }
            order
        });
        let places = rows.each_ref().map(|order| {
            let mut places = vec![0; order.len()];
            for (place, &row) in order.iter().enumerate() {
                places[row] = place;
            }
            indices(places, device)
        });
        Self {
            steps,
            rows: rows.map(|order| indices(order, device)),
            places,
        }
    }

    pub fn in_time_order(&self, directions: [Matrix<B>; 2]) -> [Matrix<B>; 2] {
        [0, 1].map(|at| directions[at].clone().select(0, self.rows[at].clone()))
    }

    pub fn in_row_order(&self, directions: [Matrix<B>; 2]) -> [Matrix<B>; 2] {
        [0, 1].map(|at| directions[at].clone().select(0, self.places[at].clone()))
    }

    /// For each place, its sequence's row of `values` one time step earlier, or zeros at the first.
    pub fn one_step_before(&self, values: Matrix<B>) -> Matrix<B> {
        let ([_, width], device) = (values.dims(), values.device());
        let zeros = Tensor::zeros([self.steps[0], width], &device);
        if self.steps.len() == 1 {
            return zeros;
        }
        let earlier = step_rows(&self.steps).into_iter().zip(&self.steps[1..]);
        let earlier = earlier.flat_map(|(rows, &count)| rows.take(count));
        Tensor::cat(vec![zeros, values.select(0, indices(earlier, &device))], 0)
    }
}

/// The range of places of each time step.
pub fn step_rows(steps: &[usize]) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |count: &usize| {
        end += count;
        end - count..end
    };
    steps.iter().map(next).collect()
}
