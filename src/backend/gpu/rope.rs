//! Rotary position embeddings.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{array, count, cube_dim, cubes_for, dims, empty, vector_size};
use super::many::unshared;

/// `rates` are the inverse frequencies. The host computes them, because the position multiplies
/// any error in them.
#[cube(launch)]
fn turns_kernel(segments: &Array<u32>, cos_sin: &mut Array<f32>, rates: Sequence<f32>) {
    let half = rates.len();
    let (row, pair) = (ABSOLUTE_POS / half, ABSOLUTE_POS % half);
    if 2 * row < segments.len() {
        let mut rate = 0.0f32;
        #[unroll]
        for at in 0..half {
            rate = select(pair == at, *rates.index(at), rate);
        }
        let angle = f32::cast_from(row as u32 - segments[2 * row]) * rate;
        cos_sin[2 * row * half + pair] = angle.cos();
        cos_sin[(2 * row + 1) * half + pair] = angle.sin();
    }
}

/// `segments`: `[rows, 2]`, the start and end of each row's segment. Returns `[rows, 2 × rates]`.
pub fn rope_cos_sin<R: CubeRuntime>(segments: CubeTensor<R>, rates: &[f32]) -> CubeTensor<R> {
    let rows = count(&segments) / 2;
    let cos_sin = empty(&segments, [rows, 2 * rates.len()], DType::F32);
    turns_kernel::launch(
        &segments.client,
        cubes_for(&segments, rows * rates.len()),
        cube_dim(),
        array(&segments),
        array(&cos_sin),
        rates.iter().copied().collect(),
    );
    cos_sin
}

/// A unit rotates one vector of a head's first half with its partner, `half` vectors later.
#[cube(launch)]
fn rotate_kernel<T: Float, N: Size>(
    qkv: &mut Array<Vector<T, N>>,
    cos_sin: &Array<Vector<f32, N>>,
    direction: f32,
    #[comptime] heads: usize,
    #[comptime] half: usize,
    #[define(T)] _type: StorageType,
) {
    let (row, pair) = (ABSOLUTE_POS / (2 * heads * half), ABSOLUTE_POS % half);
    if 2 * row * half < cos_sin.len() {
        let at = (row * 3 * heads + ABSOLUTE_POS / half % (2 * heads)) * 2 * half + pair;
        let cos = cos_sin[2 * row * half + pair];
        let sin = cos_sin[(2 * row + 1) * half + pair] * Vector::new(direction);
        let low = Vector::<f32, N>::cast_from(qkv[at]);
        let high = Vector::<f32, N>::cast_from(qkv[at + half]);
        qkv[at] = Vector::cast_from(low * cos - high * sin);
        qkv[at + half] = Vector::cast_from(high * cos + low * sin);
    }
}

pub fn apply_rope<R: CubeRuntime>(
    qkv: CubeTensor<R>,
    cos_sin: CubeTensor<R>,
    direction: f32,
) -> CubeTensor<R> {
    let (qkv, [rows, head_width]) = (unshared(qkv), dims(&cos_sin));
    let (heads, size) = (dims(&qkv)[1] / 3 / head_width, vector_size(head_width / 2));
    rotate_kernel::launch(
        &qkv.client,
        cubes_for(&qkv, rows * heads * head_width / size),
        cube_dim(),
        size,
        array(&qkv),
        array(&cos_sin),
        direction,
        heads,
        head_width / 2 / size,
        qkv.dtype.into(),
    );
    qkv
}
