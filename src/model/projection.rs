//! An encoder's linear layers. For training their weights are parameters. For tagging on a CPU
//! they are packed once, in the precision that they are used in.

use std::fmt;
use std::sync::{Arc, OnceLock};

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::Loader;
use super::layers::{LayerNorm, Linear};
use super::loader::Source;
use crate::backend::{Activation, Dropout, Fused, Matrix, PackedLinear, matrix, ops};
use crate::config::Precision;
use crate::error::Result;

#[derive(Module, Debug)]
pub enum Projection<B: Backend> {
    Trainable(Trainable<B>),
    Packed(Packed),
}

#[derive(Module, Debug)]
pub struct Trainable<B: Backend> {
    /// Their outputs are joined side by side.
    linears: Vec<Linear<B>>,
    #[module(skip)]
    activation: Activation,
}

#[derive(Module, Clone, Debug)]
pub struct Packed {
    layer: Arc<Deferred>,
}

/// int8 is calibrated on the layer's first input, so its weights are not read until that arrives.
/// That way only one layer's f32 weights are ever in memory.
struct Deferred {
    layer: OnceLock<PackedLinear>,
    pack: Box<Pack>,
}

type Pack = dyn Fn(&[f32]) -> PackedLinear + Send + Sync;

impl fmt::Debug for Deferred {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layer.fmt(formatter)
    }
}

impl Deferred {
    fn for_input(&self, input: &[f32]) -> &PackedLinear {
        self.layer.get_or_init(|| (self.pack)(input))
    }
}

impl<B: Fused> Projection<B> {
    /// Each of `names` is a linear layer of `shape`, which is `[out, in]`. They share their input.
    pub fn load(
        loader: &mut Loader<B>,
        names: &[String],
        shape: [usize; 2],
        has_bias: bool,
        activation: Activation,
    ) -> Result<Self> {
        let Some(precision) = loader.packing() else {
            return Self::trainable(loader, names, shape, has_bias, activation, Source::Files);
        };
        let named = |part: &str| Vec::from_iter(names.iter().map(|name| format!("{name}.{part}")));
        let weight = loader.reader(named("weight"), &shape)?;
        let bias = has_bias.then(|| loader.reader(named("bias"), &shape[..1]));
        let bias = bias.transpose()?.map(|read| read());
        let pack = move |sample: &[f32]| {
            let weight = (&weight()[..], shape[1]);
            PackedLinear::new(weight, bias.as_deref(), activation, precision, sample)
        };
        let layer = Arc::new(Deferred {
            layer: OnceLock::new(),
            pack: Box::new(pack),
        });
        if precision != Precision::Int8 {
            layer.for_input(&[]);
        }
        Ok(Self::Packed(Packed { layer }))
    }

    /// As [`Self::load`], but never packed, and with weights that may be new.
    pub fn trainable(
        loader: &mut Loader<B>,
        names: &[String],
        shape: [usize; 2],
        has_bias: bool,
        activation: Activation,
        source: Source,
    ) -> Result<Self> {
        let load = |name: &String| Linear::load(loader, name, shape, has_bias, source);
        let linears: Vec<_> = names.iter().map(load).collect::<Result<_>>()?;
        loader.factors.extend(linears.iter().map(Linear::weight_id));
        Ok(Self::Trainable(Trainable {
            linears,
            activation,
        }))
    }

    /// `[rows, in]` to `[rows, out]`, after the activation, as a factor in `precision`.
    pub fn forward(&self, input: Matrix<B>, precision: Precision) -> Matrix<B> {
        match self {
            Self::Trainable(Trainable {
                linears,
                activation,
            }) => {
                let input = ops::as_factor(input, precision);
                let output = match &linears[..] {
                    [linear] => linear.forward(input, precision),
                    several => {
                        let parts = several
                            .iter()
                            .map(|it| it.forward(input.clone(), precision));
                        Tensor::cat(parts.collect(), 1)
                    }
                };
                match activation {
                    Activation::Identity => output,
                    Activation::Gelu => ops::gelu(output),
                    Activation::Geglu => ops::geglu(output),
                }
            }
            Self::Packed(Packed { layer }) => {
                let (device, input) = (input.device(), input.into_data());
                let input = input.as_slice().expect("hidden states are f32");
                let layer = layer.for_input(input);
                matrix(layer.forward(input), layer.width(), &device)
            }
        }
    }

    /// `dropout(forward(input)) + residual`. A packed layer is never trained, so it has no dropout.
    pub fn add_to(
        &self,
        residual: Matrix<B>,
        input: Matrix<B>,
        precision: Precision,
        dropout: Option<Dropout<B::Plain>>,
    ) -> Matrix<B> {
        let Self::Packed(Packed { layer }) = self else {
            let change = ops::dropout(self.forward(input, precision), dropout);
            return ops::add_to(residual, change);
        };
        let (device, input, mut sums) = (input.device(), input.into_data(), residual.into_data());
        let input = input.as_slice().expect("hidden states are f32");
        let residual = sums.as_mut_slice().expect("hidden states are f32");
        layer.for_input(input).add_to(residual, input);
        Tensor::from_data(sums, &device)
    }

    /// Returns [`Self::add_to`], and its `norm` as a factor in `normed_for`. The sum is made by the
    /// product if that is packed, and otherwise by the norm.
    pub fn add_and_norm(
        &self,
        residual: Matrix<B>,
        input: Matrix<B>,
        precision: Precision,
        dropout: Option<Dropout<B::Plain>>,
        norm: &LayerNorm<B>,
        normed_for: Precision,
    ) -> [Matrix<B>; 2] {
        if let Self::Packed(_) = self {
            let sum = self.add_to(residual, input, precision, dropout);
            return norm.after_adding(sum, None, normed_for);
        }
        let change = ops::dropout(self.forward(input, precision), dropout);
        norm.after_adding(residual, Some(change), normed_for)
    }
}
