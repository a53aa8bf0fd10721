//! The operations that a backend may replace with kernels of its own. None tracks gradients.
//!
//! Tensors are f32, except that a GPU may keep the activations between matmuls in bf16. A gradient
//! has the type of its value, but a parameter's is always f32.

use std::ops::Range;

use burn::tensor::backend::Backend;
use burn::tensor::{DType, Int, Tensor};

use super::{AttentionMask, Dropout, Matmul, Update, Updated, portable};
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

/// The results of a linear-chain CRF's forward-backward algorithm.
pub struct ForwardBackward<B: Backend> {
    /// The sum over chains of log Z: `[1, 1]`.
    pub log_partition: Matrix<B>,
    /// The probability of each tag at each position, which is also ∂ log Z / ∂ emissions.
    pub marginals: Matrix<B>,
    /// The expected number of each transition, which is also ∂ log Z / ∂ transitions.
    pub transition_counts: Matrix<B>,
}

/// What an LSTM's forward pass leaves for its backward pass.
#[derive(Clone)]
pub struct LstmStates<B: Backend> {
    /// `[rows, width]`
    pub output: Matrix<B>,
    pub cells: Matrix<B>,
    /// After their activations: `[rows, 4 × width]`.
    pub gates: Matrix<B>,
}

pub trait Kernels: Matmul {
    /// Whether work is queued on a device. Reading results back is then slow, and shapes that are
    /// multiples of a tile are fastest.
    const IS_GPU: bool = false;

    /// Whether tensors are in the host's memory, so that an encoder that is not being trained may
    /// be packed for the CPU's kernels.
    const PACKS_WEIGHTS: bool = false;

    /// Whether reading a tensor back can succeed after a kernel has failed to launch, so that only
    /// a separate wait for the device reports the failure.
    fn read_hides_failures() -> bool {
        false
    }

    /// How many subwords to tag at once. On a CPU, more would only push the hidden states out of
    /// the cache.
    fn batch_subwords(_device: &Self::Device) -> usize {
        1200
    }

    /// The type that a matmul's inputs must have. The CPU rounds them as it packs them.
    fn factor_type(_precision: Precision) -> DType {
        DType::F32
    }

    /// `values` all have one type.
    fn convert_all(values: Vec<Matrix<Self>>, dtype: DType) -> Vec<Matrix<Self>> {
        values.into_iter().map(|it| it.cast(dtype)).collect()
    }

    fn convert(values: Matrix<Self>, dtype: DType) -> Matrix<Self> {
        match values.dtype() == dtype {
            true => values,
            false => Self::convert_all(vec![values], dtype).swap_remove(0),
        }
    }

    /// `[m, k]` times `[k, n]`, summed in f32 and stored as `dtype`. Either may be a transposed view.
    fn mixed_matmul(
        left: Matrix<Self>,
        right: Matrix<Self>,
        _: Precision,
        _dtype: DType,
    ) -> Matrix<Self> {
        Self::matmul(left, right)
    }

    /// `right` has the shape of `left`, or is one row. `left` is overwritten if nothing shares it.
    fn add(left: Matrix<Self>, right: Matrix<Self>, _dtype: DType) -> Matrix<Self> {
        left + right
    }

    /// `[rows, width]` to `[1, width]`, in f32.
    fn column_sums(values: Matrix<Self>) -> Matrix<Self> {
        values.sum_dim(0)
    }

    /// Returns `input` plus any `change`, and the layer norm of that, without a bias, as `dtype`.
    /// `input`: `[rows, width]`, `gain`: `[1, width]`.
    fn layer_norm(
        input: Matrix<Self>,
        change: Option<Matrix<Self>>,
        gain: Matrix<Self>,
        epsilon: f32,
        _dtype: DType,
    ) -> [Matrix<Self>; 2] {
        let sum = portable::plus(change, input);
        [sum.clone(), portable::layer_norm(sum, gain, epsilon)]
    }

    /// The gradients of the sum and of the gain. `bypass` is the sum's gradient from the residual
    /// connection, which is added in.
    fn layer_norm_backward(
        sum: Matrix<Self>,
        gain: Matrix<Self>,
        epsilon: f32,
        grad: Matrix<Self>,
        bypass: Option<Matrix<Self>>,
    ) -> [Matrix<Self>; 2] {
        let [sum_grad, gain_grad] = portable::layer_norm_backward(sum, gain, epsilon, grad);
        [portable::plus(bypass, sum_grad), gain_grad]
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

    /// Applies dropout's mask. The backward pass applies the same mask to the gradient.
    fn drop_out(input: Matrix<Self>, dropout: &Dropout<Self>) -> Matrix<Self> {
        let mask = dropout.mask(input.dims()[1], &input.device());
        input * mask
    }

    /// RoPE's table: for each row, the cosines and then the sines of its position in its segment
    /// times the inverse frequencies `rates`.
    fn rope_cos_sin(
        mask: &AttentionMask<Self>,
        rates: &[f32],
        device: &Self::Device,
    ) -> Matrix<Self> {
        portable::rope_cos_sin(mask.segments(), rates, device)
    }

    /// RoPE on the queries and keys of `qkv`: `[rows, 3 × width]`. A row of `cos_sin` holds that
    /// row's cosines, then its sines: `[rows, head width]`. `direction` is 1, or −1 for the
    /// inverse rotation, which is the backward pass.
    fn apply_rope(qkv: Matrix<Self>, cos_sin: Matrix<Self>, direction: f32) -> Matrix<Self> {
        portable::apply_rope(qkv, cos_sin, direction)
    }

    /// Scaled dot-product attention over packed segments, in memory linear in the rows.
    fn attend(qkv: Matrix<Self>, mask: &AttentionMask<Self>, _: Precision) -> Attended<Self> {
        portable::attend(qkv, mask)
    }

    fn attend_backward(
        qkv: Matrix<Self>,
        mask: &AttentionMask<Self>,
        _: Precision,
        attended: Attended<Self>,
        grad: Matrix<Self>,
    ) -> Matrix<Self> {
        portable::attend_backward(qkv, mask, attended, grad)
    }

    /// The gradient of looking up rows `picked` in a table of `rows` rows.
    fn scatter_rows(grad: Matrix<Self>, picked: Tensor<Self, 1, Int>, rows: usize) -> Matrix<Self> {
        portable::scatter_rows(grad, picked, rows)
    }

    /// The loss summed over rows, `[1, 1]`, and its gradient. `scores`: `[rows, tags]`. Rows past the
    /// end of `gold` are padding. `smoothing` is label smoothing, as in PyTorch.
    fn cross_entropy(scores: Matrix<Self>, gold: &[usize], smoothing: f32) -> [Matrix<Self>; 2] {
        portable::cross_entropy(scores, gold, smoothing)
    }

    /// `emissions`: `[positions, tags]`, `transitions`: `[from, to]`. `chains` are not empty and
    /// cover the positions in order.
    fn crf_forward_backward(
        emissions: Matrix<Self>,
        transitions: Matrix<Self>,
        chains: &[Range<usize>],
    ) -> ForwardBackward<Self> {
        portable::crf_forward_backward(emissions, transitions, chains)
    }

    /// The recurrences of two LSTMs that take the same `steps`, such as the directions of one.
    ///
    /// Rows are in time order: step t has `steps[t]` of them, never more than the step before,
    /// whose first rows they continue. `inputs`: `[rows, 4 × width]`, the input projection of the
    /// four gates, in PyTorch's order. `weights`: `[4 × width, width]`.
    fn lstm(
        inputs: [Matrix<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
    ) -> [LstmStates<Self>; 2] {
        let ([first, second], [first_weight, second_weight]) = (inputs, weights);
        [
            portable::lstm(first, first_weight, steps),
            portable::lstm(second, second_weight, steps),
        ]
    }

    /// The gradients of `inputs`.
    fn lstm_backward(
        states: [LstmStates<Self>; 2],
        weights: [Matrix<Self>; 2],
        steps: &[usize],
        grads: [Matrix<Self>; 2],
    ) -> [Matrix<Self>; 2] {
        [0, 1].map(|at| {
            portable::lstm_backward(&states[at], weights[at].clone(), steps, grads[at].clone())
        })
    }

    /// The sum over all the tensors together: `[1]`.
    fn sum_of_squares(tensors: Vec<Tensor<Self, 1>>) -> Tensor<Self, 1> {
        let sums = tensors.into_iter().map(|values| values.square().sum());
        Tensor::cat(sums.collect(), 0).sum()
    }

    /// Updates each parameter with its gradient times `grad_scale`, which is `[1]`.
    fn update(updates: Vec<Update<Self>>, grad_scale: Tensor<Self, 1>) -> Vec<Updated<Self>> {
        let update = |update| portable::update(update, grad_scale.clone());
        updates.into_iter().map(update).collect()
    }
}

#[cfg(any(test, feature = "ndarray"))]
impl Kernels for burn::backend::NdArray {}
