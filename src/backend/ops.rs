//! The differentiable operations. [`Kernels`] gives each one's shapes.

use std::ops::Range;

use burn::tensor::activation::{log_sigmoid, sigmoid};
use burn::tensor::{DType, Int, Tensor};

use super::autodiff::PairGradients;
use super::packed_sequence::PackedSequence;
use super::{AttentionMask, Dropout, Fused, Kernels, Matrix};
use crate::config::Precision;

/// The same values, in the type that a matmul's inputs have in `precision`.
pub fn as_factor<B: Fused>(input: Matrix<B>, precision: Precision) -> Matrix<B> {
    let (from, to) = (input.dtype(), B::Plain::factor_type(precision));
    if from == to {
        return input;
    }
    B::fuse([input], |[input]| {
        let backward = move |grad| [B::Plain::convert(grad, from)];
        (B::Plain::convert(input, to), backward)
    })
}

/// `input`: `[rows, in]`, `weight`: `[out, in]` as PyTorch stores it. Returns `[rows, out]`, in the
/// type of `input`.
pub fn linear<B: Fused>(input: Matrix<B>, weight: Matrix<B>, precision: Precision) -> Matrix<B> {
    let (dtype, round) = (input.dtype(), rounder::<B::Plain>(precision));
    B::fuse([input, weight], |factors| {
        let [input, weight] = factors.map(round);
        let transposed = weight.clone().transpose();
        let output = B::Plain::mixed_matmul(input.clone(), transposed, precision, dtype);
        (output, move |grad| {
            let grad = round(grad);
            let transposed = grad.clone().transpose();
            let weight_grad = B::Plain::mixed_matmul(transposed, input, precision, DType::F32);
            [
                B::Plain::mixed_matmul(grad, weight, precision, dtype),
                weight_grad,
            ]
        })
    })
}

/// [`linear`] of an f32 input that needs no gradient, which saves a third of the work.
pub fn linear_of_constant<B: Fused>(
    input: Matrix<B::Plain>,
    weight: Matrix<B>,
    precision: Precision,
) -> Matrix<B> {
    let round = rounder::<B::Plain>(precision);
    let times = move |left, right| B::Plain::mixed_matmul(left, right, precision, DType::F32);
    B::fuse([weight], |[weight]| {
        let input = round(input);
        let output = times(input.clone(), round(weight).transpose());
        (output, move |grad| [times(round(grad).transpose(), input)])
    })
}

fn rounder<K: Kernels>(precision: Precision) -> impl Fn(Matrix<K>) -> Matrix<K> + Copy + Send {
    move |values| K::convert(values, K::factor_type(precision))
}

/// Adds `bias` to each row.
pub fn add_bias<B: Fused>(rows: Matrix<B>, bias: Tensor<B, 1>) -> Matrix<B> {
    let dtype = rows.dtype();
    B::fuse([rows, bias.unsqueeze()], |[rows, bias]| {
        let backward = |grad: Matrix<B::Plain>| [grad.clone(), B::Plain::column_sums(grad)];
        (B::Plain::add(rows, bias, dtype), backward)
    })
}

/// `residual + change`, in the type of `residual`.
pub fn add_to<B: Fused>(residual: Matrix<B>, change: Matrix<B>) -> Matrix<B> {
    let (dtype, change_type) = (residual.dtype(), change.dtype());
    B::fuse([residual, change], |[residual, change]| {
        let backward =
            move |grad: Matrix<B::Plain>| [grad.clone(), B::Plain::convert(grad, change_type)];
        (B::Plain::add(change, residual, dtype), backward)
    })
}

/// Returns `input` plus any `change`, and the layer norm of that as a factor in `precision`.
///
/// A residual connection should go on from the first of these even with no `change`, because its
/// gradient is then added in the same pass as the norm's.
pub fn layer_norm<B: Fused>(
    input: Matrix<B>,
    change: Option<Matrix<B>>,
    gain: Tensor<B, 1>,
    epsilon: f32,
    precision: Precision,
) -> [Matrix<B>; 2] {
    let forward = |input, change, gain: Matrix<B::Plain>| {
        let dtype = B::Plain::factor_type(precision);
        let outputs = B::Plain::layer_norm(input, change, gain.clone(), epsilon, dtype);
        let sum = outputs[0].clone();
        (outputs, move |[bypass, grad]: PairGradients<B::Plain>| {
            let grad = grad.expect("a norm is made to be used");
            B::Plain::layer_norm_backward(sum, gain, epsilon, grad, bypass)
        })
    };
    let Some(change) = change else {
        return B::fuse_pair([input, gain.unsqueeze()], |[input, gain]| {
            forward(input, None, gain)
        });
    };
    let change_type = change.dtype();
    B::fuse_pair(
        [input, change, gain.unsqueeze()],
        |[input, change, gain]| {
            let (outputs, backward) = forward(input, Some(change), gain);
            (outputs, move |grads| {
                let [grad, gain_grad] = backward(grads);
                [
                    grad.clone(),
                    B::Plain::convert(grad, change_type),
                    gain_grad,
                ]
            })
        },
    )
}

pub fn dropout<B: Fused>(input: Matrix<B>, dropout: Option<Dropout<B::Plain>>) -> Matrix<B> {
    let Some(dropout) = dropout else {
        return input;
    };
    B::fuse([input], |[input]| {
        let output = B::Plain::drop_out(input, &dropout);
        (output, move |grad| [B::Plain::drop_out(grad, &dropout)])
    })
}

pub fn gelu<B: Fused>(input: Matrix<B>) -> Matrix<B> {
    B::fuse([input], |[input]| {
        let output = B::Plain::gelu_exact(input.clone());
        (output, |grad| [B::Plain::gelu_exact_backward(input, grad)])
    })
}

pub fn geglu<B: Fused>(input: Matrix<B>) -> Matrix<B> {
    B::fuse([input], |[input]| {
        let output = B::Plain::geglu(input.clone());
        (output, |grad| [B::Plain::geglu_backward(input, grad)])
    })
}

pub fn rope<B: Fused>(qkv: Matrix<B>, cos_sin: Matrix<B::Plain>) -> Matrix<B> {
    B::fuse([qkv], |[qkv]| {
        let output = B::Plain::apply_rope(qkv, cos_sin.clone(), 1.0);
        (output, |grad| [B::Plain::apply_rope(grad, cos_sin, -1.0)])
    })
}

pub fn attention<B: Fused>(
    qkv: Matrix<B>,
    mask: AttentionMask<B::Plain>,
    precision: Precision,
) -> Matrix<B> {
    B::fuse([qkv], |[qkv]| {
        let attended = B::Plain::attend(qkv.clone(), &mask, precision);
        (attended.output.clone(), move |grad| {
            let grad = B::Plain::attend_backward(qkv, &mask, precision, attended, grad);
            [grad]
        })
    })
}

/// Rows `picked` of `table`, which may repeat.
pub fn pick_rows<B: Fused>(table: Matrix<B>, picked: Tensor<B::Plain, 1, Int>) -> Matrix<B> {
    B::fuse([table], |[table]| {
        let [rows, _] = table.dims();
        (table.select(0, picked.clone()), move |grad| {
            [B::Plain::scatter_rows(grad, picked, rows)]
        })
    })
}

/// Adds each row to row `into` of `count` rows of zeros.
pub fn sum_rows<B: Fused>(
    rows: Matrix<B>,
    into: Tensor<B::Plain, 1, Int>,
    count: usize,
) -> Matrix<B> {
    B::fuse([rows], |[rows]| {
        (
            B::Plain::scatter_rows(rows, into.clone(), count),
            |grad: Matrix<B::Plain>| [grad.select(0, into)],
        )
    })
}

/// Both directions of an LSTM over `sequences`, which are not empty and cover the rows in order.
/// Nothing is padded, so the backward direction starts at each sequence's own end.
///
/// For each direction, `inputs`: `[rows, 4 × width]`, `weights`: `[4 × width, width]`. Returns
/// `[rows, 2 × width]`.
pub fn bilstm<B: Fused>(
    inputs: [Matrix<B>; 2],
    weights: [Matrix<B>; 2],
    sequences: &[Range<usize>],
) -> Matrix<B> {
    let ([forward, backward], [forward_weight, backward_weight]) = (inputs, weights);
    let packed = PackedSequence::<B::Plain>::new(sequences, &forward.device());
    let all = [forward, backward, forward_weight, backward_weight];
    B::fuse(all, |[forward, backward, weights @ ..]| {
        let inputs = packed.in_time_order([forward, backward]);
        let states = B::Plain::lstm(inputs, weights.clone(), &packed.steps);
        let outputs = states.each_ref().map(|one| one.output.clone());
        let output = Tensor::cat(packed.in_row_order(outputs.clone()).into(), 1);
        (output, move |grad: Matrix<B::Plain>| {
            let width = grad.dims()[1] / 2;
            let grads =
                packed.in_time_order([0, width].map(|start| grad.clone().narrow(1, start, width)));
            let grads = B::Plain::lstm_backward(states, weights, &packed.steps, grads);
            let [forward_weight, backward_weight] = [0, 1].map(|at| {
                let before = packed.one_step_before(outputs[at].clone());
                let grads = grads[at].clone().transpose();
                B::Plain::mixed_matmul(grads, before, Precision::F32, DType::F32)
            });
            let [forward, backward] = packed.in_row_order(grads);
            [forward, backward, forward_weight, backward_weight]
        })
    })
}

/// Returns `[1, 1]`.
pub fn cross_entropy<B: Fused>(scores: Matrix<B>, gold: &[usize], smoothing: f32) -> Matrix<B> {
    B::fuse([scores], |[scores]| {
        let [loss, gradient] = B::Plain::cross_entropy(scores, gold, smoothing);
        (loss, |grad| [gradient * grad])
    })
}

/// The loss of each logit against its target of 0 or 1, summed. Returns `[1, 1]`.
pub fn binary_cross_entropy<B: Fused>(logits: Matrix<B>, targets: Matrix<B::Plain>) -> Matrix<B> {
    B::fuse([logits], |[logits]| {
        let losses = -log_sigmoid(logits.clone() * (targets.clone() * 2.0 - 1.0));
        // `sum` would use atomics on CUDA, and so round differently from one run to the next.
        let loss = B::Plain::column_sums(losses).sum_dim(1);
        (loss, |grad| [(sigmoid(logits) - targets) * grad])
    })
}

/// The forward algorithm: log Σ exp(path score) for each chain, summed. Returns `[1, 1]`.
pub fn log_partition<B: Fused>(
    emissions: Matrix<B>,
    transitions: Matrix<B>,
    chains: &[Range<usize>],
) -> Matrix<B> {
    B::fuse([emissions, transitions], |[emissions, transitions]| {
        let sums = B::Plain::crf_forward_backward(emissions, transitions, chains);
        let gradients = [sums.marginals, sums.transition_counts];
        (sums.log_partition, move |grad: Matrix<B::Plain>| {
            gradients.map(|gradient| gradient * grad.clone())
        })
    })
}
