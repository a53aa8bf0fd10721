//! Faults of Burn's own operations, which ours must not have.

use burn::backend::{Autodiff, Flex};

use super::segments;
use crate::backend::testing::{assert_close, on_every_backend, random};
use crate::backend::{AttentionMask, Kernels, Matrix, graph_lock, matrix, ops, to_host};
use crate::config::Precision::F32;
use crate::seed::Seed;

on_every_backend!(
    layer_norm_is_precise_at_a_large_mean,
    a_broadcast_bias_gets_the_sum_of_its_rows,
    reciprocals_have_full_precision,
);

fn layer_norm<B: Kernels>(input: Matrix<B>) -> Matrix<B> {
    let gain = Matrix::ones([1, input.dims()[1]], &input.device());
    let [_, normed] = ops::layer_norm(input, None, gain.reshape([-1]), 1e-5, F32);
    normed
}

/// Flex's own layer norm is off by 0.08 here.
fn layer_norm_is_precise_at_a_large_mean<B: Kernels>(device: &B::Device) {
    let input = matrix::<B>(random(Seed::new(1), 768, 1.0), 768, device);
    let normed = |input| to_host(layer_norm::<B>(input));
    assert_close(
        "shifted",
        &normed(input.clone() + 1000.0),
        &normed(input),
        2e-3,
    );
}

/// Burn 0.21 gets the gradient of `repeat_dim` wrong, and flex sums some views wrongly. A bias is
/// broadcast instead, onto the narrowed view that a product with few columns returns.
fn a_broadcast_bias_gets_the_sum_of_its_rows<B: Kernels>(device: &B::Device) {
    let _graph = graph_lock();
    let of = |values: &[f32], columns| matrix::<Autodiff<B>>(values.to_vec(), columns, device);
    let bias = of(&[0.0; 3], 3).require_grad();
    let product = ops::linear(of(&[1.0, 2.0], 1), of(&[1.0, 2.0, 3.0], 1), F32);
    let output = ops::add_bias(product, bias.clone().reshape([3]));
    let grads = (output.square() / 2.0).sum().backward();
    assert_eq!(to_host(bias.grad(&grads).unwrap()), [3.0, 6.0, 9.0]);
}

/// The gradient of a division uses reciprocals. With its `simd` feature, ndarray's are good to 12
/// bits on AVX2 and 14 on AVX-512, so that the other checks would fail on some processors only.
fn reciprocals_have_full_precision<B: Kernels>(device: &B::Device) {
    let values: Vec<f32> = (1024..2048u16).map(|n| f32::from(n) / 1024.0).collect();
    let expected: Vec<f32> = values.iter().map(|value| value.recip()).collect();
    let found = to_host(matrix::<B>(values, 32, device).recip());
    assert_close("reciprocals", &found, &expected, 1e-6);
}

/// Flex's `max` can swallow NaN, which would hide a run that has diverged.
#[test]
fn the_cpu_kernels_keep_nan() {
    let mut values = random(Seed::new(1), 5 * 6, 1.0);
    values[2] = f32::NAN;
    let input = matrix::<Flex>(values, 6, &Default::default());
    let ones = |shape| Matrix::<Flex>::ones(shape, &Default::default());
    let outputs = [
        ops::attention::<Flex>(input.clone(), AttentionMask::new(&segments([5]), 1), F32),
        ops::log_partition(input.clone(), ones([6, 6]), &segments([5])),
        layer_norm(input.clone()),
        ops::geglu(input),
    ];
    for output in outputs {
        assert!(to_host(output).iter().any(|value| value.is_nan()));
    }
}
