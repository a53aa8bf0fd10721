//! Kernels that go over many tensors in one launch: rounding weights, and the optimizer.
//!
//! A launch takes as many tensors as the device can bind. Each is cut into chunks, and the cubes
//! take the chunks of one tensor after another.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{UNITS, array, count, cube_dim, cubes_for, empty, empty_like, vector_size};
use super::sums::total;
use crate::backend::StepSizes;

/// The vectors in a chunk.
const CHUNK: usize = 8 * UNITS;
/// With four arrays for each, their pointers and lengths still fit in CUDA's 4 KB of arguments.
const MOST_TENSORS: usize = 32;

/// Tensors that share a launch.
struct Group<'a, T> {
    members: Vec<&'a T>,
    vector_size: usize,
    chunks: usize,
}

/// Each of `items` binds `arrays` arrays as long as its `tensor`, and a launch binds one more.
fn groups<T, R: CubeRuntime>(
    items: &[T],
    arrays: usize,
    tensor: impl Fn(&T) -> &CubeTensor<R>,
) -> Vec<Group<'_, T>> {
    let mut groups: Vec<Group<T>> = Vec::new();
    for item in items {
        let hardware = &tensor(item).client.properties().hardware;
        // CubeCL binds the lengths as an array too.
        let most = ((hardware.max_bindings as usize - 2) / arrays).clamp(1, MOST_TENSORS);
        let vector_size = vector_size(count(tensor(item)));
        let chunks = (count(tensor(item)) / vector_size).div_ceil(CHUNK);
        let has_room =
            |it: &&mut Group<T>| it.vector_size == vector_size && it.members.len() < most;
        match groups.iter_mut().find(has_room) {
            Some(group) => {
                group.members.push(item);
                group.chunks += chunks;
            }
            None => groups.push(Group {
                members: vec![item],
                vector_size,
                chunks,
            }),
        }
    }
    groups
}

/// This unit's vectors in a tensor of `length`, whose first chunk is that of cube `first_cube`.
/// They are `UNITS` apart, and there are none if this cube works on another tensor.
#[cube]
fn own_vectors(length: usize, first_cube: usize) -> (usize, usize) {
    let start = (CUBE_POS.max(first_cube) - first_cube) * CHUNK;
    let end = select(CUBE_POS < first_cube, 0usize, (start + CHUNK).min(length));
    (start + UNIT_POS as usize, end)
}

#[cube(launch)]
fn convert_kernel<I: Float, O: Float, N: Size>(
    inputs: &Sequence<Array<Vector<I, N>>>,
    outputs: &mut Sequence<Array<Vector<O, N>>>,
    #[define(I, O)] _types: [StorageType; 2],
) {
    let mut first_cube = 0usize;
    #[unroll]
    for number in 0..inputs.len() {
        let (input, output) = (inputs.index(number), outputs.index_mut(number));
        let (start, end) = own_vectors(input.len(), first_cube);
        for at in range_stepped(start, end, UNITS.runtime()) {
            output[at] = Vector::cast_from(input[at]);
        }
        first_cube += input.len().div_ceil(CHUNK);
    }
}

/// Copies `tensors`, which all have one type, into new ones of `dtype`.
pub fn convert<R: CubeRuntime>(tensors: Vec<CubeTensor<R>>, dtype: DType) -> Vec<CubeTensor<R>> {
    assert!(tensors.windows(2).all(|it| it[0].dtype == it[1].dtype));
    let outputs = Vec::from_iter(tensors.iter().map(|it| empty_like(it, dtype)));
    let pairs = Vec::from_iter(tensors.iter().zip(&outputs));
    for group in groups(&pairs, 2, |pair| pair.0) {
        convert_kernel::launch(
            &tensors[0].client,
            cubes_for(&tensors[0], group.chunks * UNITS),
            cube_dim(),
            group.vector_size,
            group.members.iter().map(|pair| array(pair.0)).collect(),
            group.members.iter().map(|pair| array(pair.1)).collect(),
            [tensors[0].dtype, dtype].map(Into::into),
        );
    }
    outputs
}

/// `tensor` itself if nothing else holds it, and otherwise a copy, for a kernel to overwrite.
pub fn unshared<R: CubeRuntime>(tensor: CubeTensor<R>) -> CubeTensor<R> {
    let dtype = tensor.dtype;
    match tensor.can_mut() {
        true => tensor,
        false => convert(vec![tensor], dtype).swap_remove(0),
    }
}

/// Each of the first `chunks` cubes writes its sum to `sums`, from `offset` on.
#[cube(launch)]
fn squares_kernel<N: Size>(
    inputs: &Sequence<Array<Vector<f32, N>>>,
    sums: &mut Array<f32>,
    offset: usize,
    chunks: usize,
) {
    let mut first_cube = 0usize;
    let mut squares = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for number in 0..inputs.len() {
        let input = inputs.index(number);
        let (start, end) = own_vectors(input.len(), first_cube);
        for at in range_stepped(start, end, UNITS.runtime()) {
            squares += input[at] * input[at];
        }
        first_cube += input.len().div_ceil(CHUNK);
    }
    let unit = UNIT_POS as usize;
    let mut parts = SharedMemory::<f32>::new(UNITS);
    parts[unit] = 0.0f32;
    #[unroll]
    for place in 0..N::value() {
        parts[unit] += squares[place];
    }
    #[unroll]
    for round in 0..comptime!(UNITS.ilog2() as usize) {
        sync_cube();
        let half = comptime!(UNITS >> (round + 1));
        if unit < half {
            let other = parts[unit + half];
            parts[unit] += other;
        }
    }
    if unit == 0 && CUBE_POS < chunks {
        sums[offset + CUBE_POS] = parts[0];
    }
}

/// Returns `[1, 1]`.
pub fn sum_of_squares<R: CubeRuntime>(tensors: Vec<CubeTensor<R>>) -> CubeTensor<R> {
    assert!(tensors.iter().all(|it| it.dtype == DType::F32));
    let groups = groups(&tensors, 1, |tensor| tensor);
    let chunks: usize = groups.iter().map(|group| group.chunks).sum();
    let (sums, mut offset) = (empty(&tensors[0], [chunks], DType::F32), 0);
    for group in groups {
        squares_kernel::launch(
            &sums.client,
            cubes_for(&sums, group.chunks * UNITS),
            cube_dim(),
            group.vector_size,
            group.members.into_iter().map(array).collect(),
            array(&sums),
            offset,
            group.chunks,
        );
        offset += group.chunks;
    }
    total(sums)
}

/// One parameter's update. The kernel overwrites `grad` with the new weights, and the moments with
/// their new values.
pub struct Update<R: CubeRuntime> {
    pub weights: CubeTensor<R>,
    pub grad: CubeTensor<R>,
    /// SGD has none.
    pub moments: Option<[CubeTensor<R>; 2]>,
    pub step: StepSizes,
}

/// With no moments it is SGD.
#[cube(launch)]
fn update_kernel<N: Size>(
    weights: &Sequence<Array<Vector<f32, N>>>,
    grad_scale: &Array<f32>,
    grads: &mut Sequence<Array<Vector<f32, N>>>,
    moments: &mut Sequence<Array<Vector<f32, N>>>,
    shrinks: Sequence<f32>,
    step_sizes: Sequence<f32>,
    second_corrections: Sequence<f32>,
    #[comptime] has_moments: bool,
) {
    let mut first_cube = 0usize;
    #[unroll]
    for number in 0..weights.len() {
        let (old, grad) = (weights.index(number), grads.index_mut(number));
        let (start, end) = own_vectors(old.len(), first_cube);
        for at in range_stepped(start, end, UNITS.runtime()) {
            let mut change = grad[at] * Vector::new(grad_scale[0]);
            if has_moments {
                let firsts = moments.index_mut(comptime!(2 * number));
                let first = blend(firsts[at], change, StepSizes::BETA_1);
                firsts[at] = first;
                let seconds = moments.index_mut(comptime!(2 * number + 1));
                let second = blend(seconds[at], change * change, StepSizes::BETA_2);
                seconds[at] = second;
                let spread = second.sqrt() * Vector::new(*second_corrections.index(number));
                change = first / (spread + Vector::new(StepSizes::EPSILON));
            }
            grad[at] = old[at] * Vector::new(*shrinks.index(number))
                - change * Vector::new(*step_sizes.index(number));
        }
        first_cube += old.len().div_ceil(CHUNK);
    }
}

#[cube]
fn blend<N: Size>(
    mean: Vector<f32, N>,
    value: Vector<f32, N>,
    #[comptime] beta: f64,
) -> Vector<f32, N> {
    mean * Vector::new(comptime!(beta as f32)) + value * Vector::new(comptime!((1.0 - beta) as f32))
}

/// Either all of `updates` have moments, or none has.
pub fn update<R: CubeRuntime>(updates: &[Update<R>], grad_scale: CubeTensor<R>) {
    let has_moments = updates[0].moments.is_some();
    for update in updates {
        assert!(update.moments.is_some() == has_moments && update.grad.dtype == DType::F32);
    }
    let arrays = if has_moments { 4 } else { 2 };
    for group in groups(updates, arrays, |update| &update.weights) {
        let members = || group.members.iter();
        let moments = members().flat_map(|it| it.moments.iter().flatten());
        update_kernel::launch(
            &grad_scale.client,
            cubes_for(&grad_scale, group.chunks * UNITS),
            cube_dim(),
            group.vector_size,
            members().map(|it| array(&it.weights)).collect(),
            array(&grad_scale),
            members().map(|it| array(&it.grad)).collect(),
            moments.map(array).collect(),
            members().map(|it| it.step.shrink).collect(),
            members().map(|it| it.step.step_size).collect(),
            members().map(|it| it.step.second_correction).collect(),
            has_moments,
        );
    }
}
