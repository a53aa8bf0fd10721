//! A bidirectional LSTM over packed sequences, with PyTorch's layout and names.

use std::ops::Range;

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::loader::Init;
use super::{Loader, Start};
use crate::backend::{Fused, Matrix, ops};
use crate::config::Precision;
use crate::error::Result;

/// `[rows, in]`
pub enum Input<B: Fused> {
    Learned(Matrix<B>),
    Constant(Matrix<B::Plain>),
}

#[derive(Module, Debug)]
pub struct BiLstm<B: Backend> {
    onward: Direction<B>,
    reverse: Direction<B>,
}

#[derive(Module, Debug)]
struct Direction<B: Backend> {
    /// `[4 × width, in]`
    from_input: Param<Tensor<B, 2>>,
    /// `[4 × width, width]`
    from_state: Param<Tensor<B, 2>>,
    input_bias: Param<Tensor<B, 1>>,
    state_bias: Param<Tensor<B, 1>>,
}

impl<B: Fused> BiLstm<B> {
    pub fn load(
        loader: &mut Loader<B>,
        name: &str,
        inputs: usize,
        width: usize,
        start: Start,
    ) -> Result<Self> {
        // About the deviation of PyTorch's uniform start.
        let source = start.source(Init::truncated((3.0 * width as f32).sqrt().recip()));
        let mut direction = |suffix: &str| -> Result<_> {
            let name = |part: &str| format!("{name}.{part}_l0{suffix}");
            Ok(Direction {
                from_input: loader.parameter(name("weight_ih"), [4 * width, inputs], source)?,
                from_state: loader.parameter(name("weight_hh"), [4 * width, width], source)?,
                input_bias: loader.parameter(name("bias_ih"), [4 * width], source)?,
                state_bias: loader.parameter(name("bias_hh"), [4 * width], source)?,
            })
        };
        Ok(Self {
            onward: direction("")?,
            reverse: direction("_reverse")?,
        })
    }

    /// Returns `[rows, 2 × width]`.
    pub fn forward(
        &self,
        input: Input<B>,
        sequences: &[Range<usize>],
        precision: Precision,
    ) -> Matrix<B> {
        let directions = [&self.onward, &self.reverse];
        let gates = directions.map(|direction| {
            let weight = direction.from_input.val();
            let projected = match &input {
                Input::Learned(rows) => ops::linear(rows.clone(), weight, precision),
                Input::Constant(rows) => ops::linear_of_constant(rows.clone(), weight, precision),
            };
            projected + (direction.input_bias.val() + direction.state_bias.val()).unsqueeze()
        });
        ops::bilstm(
            gates,
            directions.map(|direction| direction.from_state.val()),
            sequences,
        )
    }
}
