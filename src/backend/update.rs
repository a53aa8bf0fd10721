//! What the optimizer asks a backend to do to one parameter.

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::{Kernels, Matrix, indices};

pub struct Update<B: Backend> {
    pub weights: Tensor<B, 1>,
    pub grad: Gradient<B>,
    /// Without moments, the update is SGD.
    pub moments: Option<Moments<B>>,
    pub step: StepSizes,
}

/// The new weights, and any new moments.
pub type Updated<B> = (Tensor<B, 1>, Option<Moments<B>>);

pub enum Gradient<B: Backend> {
    Whole(Tensor<B, 1>),
    /// An embedding's sparse gradient: the ascending numbers of its non-zero rows, and their values
    /// as `[rows, width]`.
    Rows(Vec<usize>, Matrix<B>),
}

impl<B: Kernels> Gradient<B> {
    /// The dense gradient of a parameter that has `count` values.
    pub fn whole(self, count: usize) -> Tensor<B, 1> {
        match self {
            Self::Whole(grad) => grad,
            Self::Rows(rows, grad) => {
                let (rows, [_, width]) = (indices(rows, &grad.device()), grad.dims());
                B::scatter_rows(grad, rows, count / width).reshape([-1])
            }
        }
    }
}

/// AdamW's running means of a parameter's gradient and of its square.
#[derive(Clone, Debug)]
pub struct Moments<B: Backend> {
    pub first: Tensor<B, 1>,
    pub second: Tensor<B, 1>,
}

/// The constants of one update, as PyTorch folds them.
#[derive(Clone, Copy, Debug)]
pub struct StepSizes {
    /// 1 − rate × weight decay
    pub shrink: f32,
    /// For AdamW, rate / (1 − β₁ᵗ)
    pub step_size: f32,
    /// For AdamW, 1 / √(1 − β₂ᵗ)
    pub second_correction: f32,
}

impl StepSizes {
    pub const BETA_1: f64 = 0.9;
    pub const BETA_2: f64 = 0.999;
    pub const EPSILON: f32 = 1e-8;

    pub fn sgd(rate: f64, weight_decay: f64) -> Self {
        Self {
            shrink: (1.0 - rate * weight_decay) as f32,
            step_size: rate as f32,
            second_correction: 1.0,
        }
    }

    /// `update` counts from 1.
    pub fn adamw(rate: f64, weight_decay: f64, update: usize) -> Self {
        let unbiased = |beta: f64| 1.0 - beta.powf(update as f64);
        Self {
            step_size: (rate / unbiased(Self::BETA_1)) as f32,
            second_correction: unbiased(Self::BETA_2).sqrt().recip() as f32,
            ..Self::sgd(rate, weight_decay)
        }
    }
}
