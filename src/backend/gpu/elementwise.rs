//! Sums of two tensors, GELU and GeGLU. Values may be stored in bf16, and are computed in f32.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{array, count, cube_dim, cubes_for, dims, empty, empty_like, vector_size};

const FRAC_1_SQRT_TAU: f32 = 0.398_942_3;

#[cube(launch)]
fn add_kernel<L: Float, M: Float, O: Float, N: Size>(
    left: &Array<Vector<L, N>>,
    right: &Array<Vector<M, N>>,
    sum: &mut Array<Vector<O, N>>,
    #[define(L, M, O)] _types: [StorageType; 3],
) {
    if ABSOLUTE_POS < sum.len() {
        let left = Vector::<f32, N>::cast_from(left[ABSOLUTE_POS]);
        let right = Vector::<f32, N>::cast_from(right[ABSOLUTE_POS % right.len()]);
        sum[ABSOLUTE_POS] = Vector::cast_from(left + right);
    }
}

/// `right` has the shape of `left`, or is one row that is added to each of its rows.
pub fn add<R: CubeRuntime>(
    left: CubeTensor<R>,
    right: CubeTensor<R>,
    dtype: DType,
) -> CubeTensor<R> {
    let (sum, size) = (empty_like(&left, dtype), vector_size(count(&right)));
    add_kernel::launch(
        &left.client,
        cubes_for(&left, count(&left) / size),
        cube_dim(),
        size,
        array(&left),
        array(&right),
        array(&sum),
        [left.dtype, right.dtype, dtype].map(Into::into),
    );
    sum
}

#[cube]
fn normal_cdf<N: Size>(x: Vector<f32, N>) -> Vector<f32, N> {
    ((x * Vector::new(FRAC_1_SQRT_2)).erf() + Vector::new(1.0f32)) * Vector::new(0.5f32)
}

#[cube]
fn gelu_slope<N: Size>(x: Vector<f32, N>) -> Vector<f32, N> {
    let density = (x * x * Vector::new(-0.5f32)).exp() * Vector::new(FRAC_1_SQRT_TAU);
    normal_cdf(x) + x * density
}

/// With `gated`, a row of `input` has `width` vectors of values, and then as many of gates.
#[cube(launch)]
fn gelu_kernel<T: Float, N: Size>(
    input: &Array<Vector<T, N>>,
    output: &mut Array<Vector<T, N>>,
    width: usize,
    #[comptime] gated: bool,
    #[define(T)] _type: StorageType,
) {
    if ABSOLUTE_POS < output.len() {
        let mut at = ABSOLUTE_POS;
        if gated {
            at += ABSOLUTE_POS / width * width;
        }
        let value = Vector::<f32, N>::cast_from(input[at]);
        let mut result = value * normal_cdf(value);
        if gated {
            result *= Vector::<f32, N>::cast_from(input[at + width]);
        }
        output[ABSOLUTE_POS] = Vector::cast_from(result);
    }
}

#[cube(launch)]
fn gelu_backward_kernel<T: Float, N: Size>(
    input: &Array<Vector<T, N>>,
    grad: &Array<Vector<T, N>>,
    input_grad: &mut Array<Vector<T, N>>,
    width: usize,
    #[comptime] gated: bool,
    #[define(T)] _type: StorageType,
) {
    if ABSOLUTE_POS < grad.len() {
        let mut at = ABSOLUTE_POS;
        if gated {
            at += ABSOLUTE_POS / width * width;
        }
        let value = Vector::<f32, N>::cast_from(input[at]);
        let mut grad = Vector::<f32, N>::cast_from(grad[ABSOLUTE_POS]);
        if gated {
            input_grad[at + width] = Vector::cast_from(grad * value * normal_cdf(value));
            grad *= Vector::<f32, N>::cast_from(input[at + width]);
        }
        input_grad[at] = Vector::cast_from(grad * gelu_slope(value));
    }
}

/// GeGLU if it is `gated`.
pub fn gelu<R: CubeRuntime>(input: CubeTensor<R>, gated: bool) -> CubeTensor<R> {
    let [rows, columns] = dims(&input);
    let width = if gated { columns / 2 } else { columns };
    let (output, size) = (
        empty(&input, [rows, width], input.dtype),
        vector_size(width),
    );
    gelu_kernel::launch(
        &input.client,
        cubes_for(&input, rows * width / size),
        cube_dim(),
        size,
        array(&input),
        array(&output),
        width / size,
        gated,
        input.dtype.into(),
    );
    output
}

pub fn gelu_backward<R: CubeRuntime>(
    input: CubeTensor<R>,
    grad: CubeTensor<R>,
    gated: bool,
) -> CubeTensor<R> {
    assert_eq!(input.dtype, grad.dtype);
    let [rows, width] = dims(&grad);
    let (input_grad, size) = (empty_like(&input, input.dtype), vector_size(width));
    gelu_backward_kernel::launch(
        &input.client,
        cubes_for(&input, rows * width / size),
        cube_dim(),
        size,
        array(&input),
        array(&grad),
        array(&input_grad),
        width / size,
        gated,
        input.dtype.into(),
    );
    input_grad
}
