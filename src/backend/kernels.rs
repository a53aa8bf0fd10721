//! The operations that a backend may replace with kernels of its own. None tracks gradients.

use std::ops::Range;

use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor};

use super::{Matmul, Reach, indices, portable};
use crate::config::Precision;

pub type Matrix<B> = Tensor<B, 2>;

/// What attention's forward pass leaves for its backward pass.
#[derive(Clone)]
pub struct Attended<B: Backend> {
    /// `[rows, width]`
    pub output: Matrix<B>,
    /// The logarithm of each softmax's denominator: `[rows, heads]`.
    pub log_sums: Matrix<B>,
}

/// What summing over every path of a linear-chain CRF gives.
pub struct PathSums<B: Backend> {
    /// The sum over chains of log Z: `[1, 1]`.
    pub log_partition: Matrix<B>,
    /// The probability of each tag at each position, which is also ∂ log Z / ∂ emissions.
    pub marginals: Matrix<B>,
    /// The expected number of each transition, which is also ∂ log Z / ∂ transitions.
    pub transition_counts: Matrix<B>,
}

/// What an LSTM's forward pass leaves for its backward pass.
#[derive(Clone)]
pub struct Recurred<B: Backend> {
    /// `[rows, width]`
    pub output: Matrix<B>,
    pub cells: Matrix<B>,
    /// After their activations: `[rows, 4 × width]`.
    pub gates: Matrix<B>,
}

/// AdamW's running means of a parameter's gradient and of its square.
#[derive(Clone, Debug)]
pub struct Moments<B: Backend> {
    pub first: Tensor<B, 1>,
    pub second: Tensor<B, 1>,
}

/// The constants of one AdamW update, as PyTorch folds them.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// 1 − rate × weight decay
    pub shrink: f32,
    /// rate / (1 − β₁ᵗ)
    pub step_size: f32,
    /// 1 / √(1 − β₂ᵗ)
    pub second_correction: f32,
}

impl AdamStep {
    pub const BETA_1: f64 = 0.9;
    pub const BETA_2: f64 = 0.999;
    pub const EPSILON: f32 = 1e-8;

    /// `update` counts from 1.
    pub fn new(rate: f64, weight_decay: f64, update: usize) -> Self {
        let unbiased = |beta: f64| 1.0 - beta.powf(update as f64);
        Self {
            shrink: (1.0 - rate * weight_decay) as f32,
            step_size: (rate / unbiased(Self::BETA_1)) as f32,
            second_correction: unbiased(Self::BETA_2).sqrt().recip() as f32,
        }
    }
}

pub trait Kernels: Matmul {
    /// Whether work is queued and compiled for each shape, so that shapes should be few and
    /// read-backs rare.
    const IS_GPU: bool = false;

    /// Whether tensors are in the host's memory, so that an encoder that is not being trained may
    /// be packed for the CPU's kernels.
    const PACKS_WEIGHTS: bool = false;

    /// `[m, k]` times `[k, n]`. Either may be a transposed view.
    fn product(left: Matrix<Self>, right: Matrix<Self>, precision: Precision) -> Matrix<Self> {
        portable::product(left, right, precision)
    }

    /// Layer norm without a bias. `input`: `[rows, width]`, `gain`: `[1, width]`.
    fn normalize(input: Matrix<Self>, gain: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        portable::normalize(input, gain, epsilon)
    }

    /// The gradients of the input and of the gain.
    fn normalize_backward(
        input: Matrix<Self>,
        gain: Matrix<Self>,
        epsilon: f32,
        grad: Matrix<Self>,
    ) -> [Matrix<Self>; 2] {
        portable::normalize_backward(input, gain, epsilon, grad)
    }

    /// The exact GELU, x Φ(x).
    fn gelu_exact(input: Matrix<Self>) -> Matrix<Self> {
        portable::gelu(input)
    }

    fn gelu_exact_backward(input: Matrix<Self>, grad: Matrix<Self>) -> Matrix<Self> {
        portable::gelu_backward(input, grad)
    }

    /// The GELU of each row's first half times its second half: `[rows, 2n]` to `[rows, n]`.
    fn geglu(input: Matrix<Self>) -> Matrix<Self> {
        portable::geglu(input)
    }

    fn geglu_backward(input: Matrix<Self>, grad: Matrix<Self>) -> Matrix<Self> {
        portable::geglu_backward(input, grad)
    }

    /// RoPE on the queries and keys of `qkv`: `[rows, 3 × width]`. A row of `turns` holds that
    /// row's cosines, then its sines: `[rows, head width]`. `direction` −1 undoes 1.
    fn rotate(qkv: Matrix<Self>, turns: Matrix<Self>, direction: f32) -> Matrix<Self> {
        portable::rotate(qkv, turns, direction)
    }

    /// Scaled dot-product attention over packed segments, in memory linear in the rows.
    fn attend(qkv: Matrix<Self>, reach: &Reach<Self>, precision: Precision) -> Attended<Self> {
        portable::attend(qkv, reach, precision)
    }

    fn attend_backward(
        qkv: Matrix<Self>,
        reach: &Reach<Self>,
        precision: Precision,
        attended: Attended<Self>,
        grad: Matrix<Self>,
    ) -> Matrix<Self> {
        portable::attend_backward(qkv, reach, precision, attended, grad)
    }

    /// The gradient of picking rows `picked` from a table of `rows` rows.
    fn scatter_rows(grad: Matrix<Self>, picked: Tensor<Self, 1, Int>, rows: usize) -> Matrix<Self> {
        portable::scatter_rows(grad, picked, rows)
    }

    /// `emissions`: `[positions, tags]`, `transitions`: `[from, to]`. `chains` are not empty and
    /// cover the positions in order.
    fn sum_paths(
        emissions: Matrix<Self>,
        transitions: Matrix<Self>,
        chains: &[Range<usize>],
    ) -> PathSums<Self> {
        portable::sum_paths(emissions, transitions, chains)
    }

    /// The recurrences of two LSTMs that take the same `steps`, such as the directions of one.
    ///
    /// Rows are in time order: step t has `steps[t]` of them, never more than the step before,
    /// whose first rows they continue. `inputs`: `[rows, 4 × width]`, each gate's share from the
    /// input, in PyTorch's order. `weights`: `[4 × width, width]`.
    fn recur(
        inputs: [Matrix<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
    ) -> [Recurred<Self>; 2] {
        let ([first, second], [first_weight, second_weight]) = (inputs, weights);
        [
            portable::recur(first, first_weight, steps),
            portable::recur(second, second_weight, steps),
        ]
    }

    /// The gradients of `inputs`.
    fn recur_backward(
        recurred: [Recurred<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
        grads: [Matrix<Self>; 2],
    ) -> [Matrix<Self>; 2] {
        [0, 1].map(|at| {
            portable::recur_backward(&recurred[at], weights[at].clone(), steps, grads[at].clone())
        })
    }

    /// Returns `[1]`.
    fn sum_of_squares(values: Tensor<Self, 1>) -> Tensor<Self, 1> {
        portable::long_sum(values.square())
    }

    /// `weights × shrink − grad × step`, where `step` is `[1]`.
    fn descend(
        weights: Tensor<Self, 1>,
        grad: Tensor<Self, 1>,
        shrink: f32,
        step: Tensor<Self, 1>,
    ) -> Tensor<Self, 1> {
        weights * shrink - grad * step
    }

    /// One AdamW update with `grad × grad_scale`, where `grad_scale` is `[1]`.
    fn adamw(
        weights: Tensor<Self, 1>,
        grad: Tensor<Self, 1>,
        grad_scale: Tensor<Self, 1>,
        moments: Moments<Self>,
        step: AdamStep,
    ) -> (Tensor<Self, 1>, Moments<Self>) {
        portable::adamw(weights, grad, grad_scale, moments, step)
    }

    /// [`Self::adamw`] for a table whose gradient is zero but in some rows. `grad` is their
    /// numbers, ascending, and their gradient: `[rows, width]`.
    fn adamw_rows(
        table: Matrix<Self>,
        (rows, grad): (&[usize], Matrix<Self>),
        grad_scale: Tensor<Self, 1>,
        moments: Moments<Self>,
        step: AdamStep,
    ) -> (Tensor<Self, 1>, Moments<Self>) {
        let rows = indices(rows.iter().copied(), &table.device());
        let grad = Self::scatter_rows(grad, rows, table.dims()[0]);
        Self::adamw(
            table.reshape([-1]),
            grad.reshape([-1]),
            grad_scale,
            moments,
            step,
        )
    }
}

#[cfg(any(test, feature = "ndarray"))]
impl Kernels for burn::backend::NdArray {}

// Burn's own `Wgpu` and `Cuda` gain its kernel fusion if any crate in the build asks for that, and
// fusion would choose its own kernels for products. See `matmul.rs`.
#[cfg(feature = "wgpu")]
pub type Wgpu = burn_cubecl::CubeBackend<burn::cubecl::wgpu::WgpuRuntime, f32, i32, u32>;
#[cfg(feature = "cuda")]
pub type Cuda = burn_cubecl::CubeBackend<burn::cubecl::cuda::CudaRuntime, f32, i32, u8>;

#[cfg(feature = "wgpu")]
impl Kernels for Wgpu {
    const IS_GPU: bool = true;
}

#[cfg(feature = "cuda")]
impl Kernels for Cuda {
    const IS_GPU: bool = true;
}
