//! Layer norm, with the residual sum before it. A row is read once, and stays in registers.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{UNITS, array, cube_dim, cubes_for, dims, empty, empty_like, vector_size};
use super::sums::column_sums;

/// A team of this many units works on a row.
const LANES: usize = 32;
const TEAMS: usize = UNITS / LANES;
/// In the backward pass each team writes its share of the gain's gradient, so teams are limited.
const MOST_TEAMS: usize = 4096;

/// The sum of `value` over a team, divided by `width`. Every unit of the cube must call this.
#[cube]
fn mean<N: Size>(value: Vector<f32, N>, parts: &mut SharedMemory<f32>, width: f32) -> f32 {
    let unit = UNIT_POS as usize;
    let mut own = 0.0f32;
    #[unroll]
    for at in 0..N::value() {
        own += value[at];
    }
    parts[unit] = own;
    sync_cube();
    let mut sum = 0.0f32;
    #[unroll]
    for lane in 0..LANES {
        sum += parts[unit / LANES * LANES + lane];
    }
    sync_cube();
    sum / width
}

/// Gives a row mean 0 and variance 1, and returns 1 over the deviation that it had. `row` is this
/// unit's share of its `vectors`, with zeros past the end.
#[cube]
fn standardize<N: Size>(
    row: &mut Array<Vector<f32, N>>,
    parts: &mut SharedMemory<f32>,
    epsilon: f32,
    #[comptime] vectors: usize,
) -> f32 {
    let (size, slots) = (N::value(), comptime!(vectors.div_ceil(LANES)));
    let width = f32::cast_from(vectors * size);
    let mut sum = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for slot in 0..slots {
        sum += row[slot];
    }
    let centre = Vector::new(mean(sum, parts, width));
    let mut squares = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for slot in 0..slots {
        if slot * LANES + UNIT_POS as usize % LANES < vectors {
            row[slot] -= centre;
            squares += row[slot] * row[slot];
        }
    }
    let scale = 1.0f32 / (mean(squares, parts, width) + epsilon).sqrt();
    #[unroll]
    for slot in 0..slots {
        row[slot] *= Vector::new(scale);
    }
    scale
}

/// Unless it `adds`, `change` and `sum` are not touched.
#[cube(launch)]
fn norm_kernel<I: Float, C: Float, O: Float, N: Size>(
    input: &Array<Vector<I, N>>,
    change: &Array<Vector<C, N>>,
    gain: &Array<Vector<f32, N>>,
    sum: &mut Array<Vector<I, N>>,
    normed: &mut Array<Vector<O, N>>,
    epsilon: f32,
    #[comptime] vectors: usize,
    #[comptime] adds: bool,
    #[define(I, C, O)] _types: [StorageType; 3],
) {
    let (lane, slots) = (
        UNIT_POS as usize % LANES,
        comptime!(vectors.div_ceil(LANES)),
    );
    let start = (CUBE_POS * TEAMS + UNIT_POS as usize / LANES) * vectors;
    let mut row = Array::<Vector<f32, N>>::new(slots);
    #[unroll]
    for slot in 0..slots {
        let column = slot * LANES + lane;
        let mut value = Vector::<f32, N>::new(0.0f32);
        if column < vectors && start < input.len() {
            value = Vector::cast_from(input[start + column]);
            if adds {
                value += Vector::<f32, N>::cast_from(change[start + column]);
                sum[start + column] = Vector::cast_from(value);
            }
        }
        row[slot] = value;
    }
    let mut parts = SharedMemory::<f32>::new(UNITS);
    standardize(&mut row, &mut parts, epsilon, vectors);
    #[unroll]
    for slot in 0..slots {
        let column = slot * LANES + lane;
        if column < vectors && start < input.len() {
            normed[start + column] = Vector::cast_from(row[slot] * gain[column]);
        }
    }
}

/// Unless it `adds`, `bypass` is not touched. Each team takes `rows_each` rows.
#[cube(launch)]
fn norm_backward_kernel<I: Float, G: Float, N: Size>(
    input: &Array<Vector<I, N>>,
    gain: &Array<Vector<f32, N>>,
    grad: &Array<Vector<G, N>>,
    bypass: &Array<Vector<I, N>>,
    input_grad: &mut Array<Vector<I, N>>,
    gain_grads: &mut Array<Vector<f32, N>>,
    epsilon: f32,
    rows_each: usize,
    #[comptime] vectors: usize,
    #[comptime] adds: bool,
    #[define(I, G)] _types: [StorageType; 2],
) {
    let (lane, slots) = (
        UNIT_POS as usize % LANES,
        comptime!(vectors.div_ceil(LANES)),
    );
    let (team, size) = (CUBE_POS * TEAMS + UNIT_POS as usize / LANES, N::value());
    let width = f32::cast_from(vectors * size);
    let mut parts = SharedMemory::<f32>::new(UNITS);
    let mut row = Array::<Vector<f32, N>>::new(slots);
    let mut slopes = Array::<Vector<f32, N>>::new(slots);
    let mut gain_grad = Array::<Vector<f32, N>>::new(slots);
    #[unroll]
    for slot in 0..slots {
        gain_grad[slot] = Vector::new(0.0f32);
    }
    for number in 0..rows_each {
        let start = (team * rows_each + number) * vectors;
        #[unroll]
        for slot in 0..slots {
            let column = slot * LANES + lane;
            row[slot] = Vector::new(0.0f32);
            slopes[slot] = Vector::new(0.0f32);
            if column < vectors && start < input.len() {
                row[slot] = Vector::cast_from(input[start + column]);
                slopes[slot] = Vector::cast_from(grad[start + column]);
            }
        }
        let scale = standardize(&mut row, &mut parts, epsilon, vectors);
        let mut sum = Vector::<f32, N>::new(0.0f32);
        let mut along = Vector::<f32, N>::new(0.0f32);
        #[unroll]
        for slot in 0..slots {
            let column = slot * LANES + lane;
            if column < vectors && start < input.len() {
                gain_grad[slot] += slopes[slot] * row[slot];
                slopes[slot] *= gain[column];
                sum += slopes[slot];
                along += slopes[slot] * row[slot];
            }
        }
        let sum = Vector::new(mean(sum, &mut parts, width));
        let along = Vector::new(mean(along, &mut parts, width));
        #[unroll]
        for slot in 0..slots {
            let column = slot * LANES + lane;
            if column < vectors && start < input.len() {
                let mut result = (slopes[slot] - sum - row[slot] * along) * Vector::new(scale);
                if adds {
                    result += Vector::<f32, N>::cast_from(bypass[start + column]);
                }
                input_grad[start + column] = Vector::cast_from(result);
            }
        }
    }
    #[unroll]
    for slot in 0..slots {
        let column = slot * LANES + lane;
        if column < vectors && team * vectors < gain_grads.len() {
            gain_grads[team * vectors + column] = gain_grad[slot];
        }
    }
}

/// Returns `input` plus any `change`, and the norm of that as `dtype`.
pub fn forward<R: CubeRuntime>(
    input: CubeTensor<R>,
    change: Option<CubeTensor<R>>,
    gain: CubeTensor<R>,
    epsilon: f32,
    dtype: DType,
) -> [CubeTensor<R>; 2] {
    let ([rows, width], adds) = (dims(&input), change.is_some());
    let (normed, size) = (empty_like(&input, dtype), vector_size(width));
    let sum = adds.then(|| empty_like(&input, input.dtype));
    let change = change.as_ref().unwrap_or(&input);
    norm_kernel::launch(
        &input.client,
        cubes_for(&input, rows * LANES),
        cube_dim(),
        size,
        array(&input),
        array(change),
        array(&gain),
        array(sum.as_ref().unwrap_or(&input)),
        array(&normed),
        epsilon,
        width / size,
        adds,
        [input.dtype, change.dtype, dtype].map(Into::into),
    );
    [sum.unwrap_or(input), normed]
}

/// Returns the input's gradient plus any `bypass`, and the gain's gradient.
pub fn backward<R: CubeRuntime>(
    input: CubeTensor<R>,
    gain: CubeTensor<R>,
    epsilon: f32,
    grad: CubeTensor<R>,
    bypass: Option<CubeTensor<R>>,
) -> [CubeTensor<R>; 2] {
    assert!(bypass.iter().all(|bypass| bypass.dtype == input.dtype));
    let [rows, width] = dims(&input);
    let (rows_each, size) = (rows.div_ceil(MOST_TEAMS), vector_size(width));
    let teams = rows.div_ceil(rows_each);
    let input_grad = empty_like(&input, input.dtype);
    let gain_grads = empty(&input, [teams, width], DType::F32);
    norm_backward_kernel::launch(
        &input.client,
        cubes_for(&input, teams * LANES),
        cube_dim(),
        size,
        array(&input),
        array(&gain),
        array(&grad),
        array(bypass.as_ref().unwrap_or(&input)),
        array(&input_grad),
        array(&gain_grads),
        epsilon,
        rows_each,
        width / size,
        bypass.is_some(),
        [input.dtype, grad.dtype].map(Into::into),
    );
    [input_grad, column_sums(gain_grads)]
}
