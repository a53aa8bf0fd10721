//! Linear, norm and dropout layers on the fused operations, with PyTorch's layout and names.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::Loader;
use super::loader::Fresh;
use crate::backend::{Fused, Matrix, matrix, ops};
use crate::config::Precision;
use crate::error::Result;
use crate::seed::Seed;

type Bias<B> = Option<Param<Tensor<B, 1>>>;

fn load_bias<B: Backend>(
    loader: &mut Loader<B>,
    name: &str,
    width: usize,
    wanted: bool,
) -> Result<Bias<B>> {
    let load = || loader.parameter(format!("{name}.bias"), [width], Fresh::Constant(0.0));
    wanted.then(load).transpose()
}

fn add_bias<B: Backend>(rows: Matrix<B>, bias: &Bias<B>) -> Matrix<B> {
    match bias {
        Some(bias) => rows + bias.val().unsqueeze(),
        None => rows,
    }
}

#[derive(Module, Debug)]
pub struct Linear<B: Backend> {
    /// `[out, in]`
    weight: Param<Tensor<B, 2>>,
    bias: Option<Param<Tensor<B, 1>>>,
}

impl<B: Fused> Linear<B> {
    /// `shape` is `[out, in]`.
    pub fn load(loader: &mut Loader<B>, name: &str, shape: [usize; 2], bias: bool) -> Result<Self> {
        let fresh = Fresh::Normal((shape[1] as f32).sqrt().recip());
        Ok(Self {
            weight: loader.parameter(format!("{name}.weight"), shape, fresh)?,
            bias: load_bias(loader, name, shape[0], bias)?,
        })
    }

    /// `[rows, in]` to `[rows, out]`.
    pub fn forward(&self, input: Matrix<B>, precision: Precision) -> Matrix<B> {
        add_bias(ops::linear(input, self.weight.val(), precision), &self.bias)
    }
}

#[derive(Module, Debug)]
pub struct LayerNorm<B: Backend> {
    weight: Param<Tensor<B, 1>>,
    bias: Option<Param<Tensor<B, 1>>>,
    epsilon: f32,
}

impl<B: Fused> LayerNorm<B> {
    pub fn load(
        loader: &mut Loader<B>,
        name: &str,
        width: usize,
        bias: bool,
        epsilon: f32,
    ) -> Result<Self> {
        Ok(Self {
            weight: loader.parameter(format!("{name}.weight"), [width], Fresh::Constant(1.0))?,
            bias: load_bias(loader, name, width, bias)?,
            epsilon,
        })
    }

    /// `[rows, width]` to the same.
    pub fn forward(&self, input: Matrix<B>) -> Matrix<B> {
        add_bias(
            ops::layer_norm(input, self.weight.val(), self.epsilon),
            &self.bias,
        )
    }
}

/// `seeds` has one for each row, or none to leave the input as it is. `site` tells the model's
/// dropouts apart.
pub fn dropout<B: Fused>(input: Matrix<B>, rate: f32, seeds: &[Seed], site: usize) -> Matrix<B> {
    if rate == 0.0 || seeds.is_empty() {
        return input;
    }
    let [_, width] = input.dims();
    let mask = seeds.iter().flat_map(|seed| {
        let seed = seed.at(site);
        (0..width).map(move |column| f32::from(seed.at(column).fraction() >= rate) / (1.0 - rate))
    });
    let mask = matrix(mask.collect(), width, &input.device());
    input * mask
}
