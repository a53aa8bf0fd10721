//! Linear and norm layers on the fused operations, with PyTorch's layout and names.

use burn::module::{Module, Param, ParamId};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::Loader;
use super::loader::{Init, Source};
use crate::backend::{Fused, Matrix, ops};
use crate::config::Precision;
use crate::error::Result;

type Bias<B> = Option<Param<Tensor<B, 1>>>;

fn load_bias<B: Backend>(
    loader: &mut Loader<B>,
    name: &str,
    width: usize,
    wanted: bool,
    source: Source,
) -> Result<Bias<B>> {
    let load = || {
        loader.parameter(
            format!("{name}.bias"),
            [width],
            source.with(Init::Constant(0.0)),
        )
    };
    wanted.then(load).transpose()
}

fn add_bias<B: Fused>(rows: Matrix<B>, bias: &Bias<B>) -> Matrix<B> {
    match bias {
        Some(bias) => ops::add_bias(rows, bias.val()),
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
    /// `shape` is `[out, in]`. A new bias is 0.
    pub fn load(
        loader: &mut Loader<B>,
        name: &str,
        shape: [usize; 2],
        bias: bool,
        source: Source,
    ) -> Result<Self> {
        Ok(Self {
            weight: loader.parameter(format!("{name}.weight"), shape, source)?,
            bias: load_bias(loader, name, shape[0], bias, source)?,
        })
    }

    pub fn weight_id(&self) -> ParamId {
        self.weight.id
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
        Self::load_from(loader, name, width, bias, epsilon, Source::Files)
    }

    /// A new norm has a gain of 1 and a bias of 0.
    pub fn load_from(
        loader: &mut Loader<B>,
        name: &str,
        width: usize,
        bias: bool,
        epsilon: f32,
        source: Source,
    ) -> Result<Self> {
        Ok(Self {
            weight: loader.parameter(
                format!("{name}.weight"),
                [width],
                source.with(Init::Constant(1.0)),
            )?,
            bias: load_bias(loader, name, width, bias, source)?,
            epsilon,
        })
    }

    /// `[rows, width]` to the same, in f32.
    pub fn forward(&self, input: Matrix<B>) -> Matrix<B> {
        let [_, normed] = self.after_adding(input, None, Precision::F32);
        normed
    }

    /// Returns `input` plus any `change`, and the norm of that as a factor in `precision`.
    pub fn after_adding(
        &self,
        input: Matrix<B>,
        change: Option<Matrix<B>>,
        precision: Precision,
    ) -> [Matrix<B>; 2] {
        let gain = self.weight.val();
        let [sum, normed] = ops::layer_norm(input, change, gain, self.epsilon, precision);
        [sum, add_bias(normed, &self.bias)]
    }
}
