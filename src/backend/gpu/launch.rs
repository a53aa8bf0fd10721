//! What launching any kernel needs. Kernels index their arguments as plain arrays in row order.

use burn::tensor::{DType, Shape};
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

/// The units in a cube, unless a kernel says otherwise. Every GPU allows this many.
pub const UNITS: usize = 256;

/// A tensor with no gaps between its rows, on the device of `like`. Its values are not set.
pub fn empty<R: CubeRuntime>(
    like: &CubeTensor<R>,
    shape: impl Into<Shape>,
    dtype: DType,
) -> CubeTensor<R> {
    let (client, shape) = (like.client.clone(), shape.into());
    let handle = client.empty(shape.num_elements() * dtype.size());
    CubeTensor::new_contiguous(client, like.device.clone(), shape, handle, dtype)
}

pub fn empty_like<R: CubeRuntime>(like: &CubeTensor<R>, dtype: DType) -> CubeTensor<R> {
    empty(like, like.meta.shape().clone(), dtype)
}

pub fn dims<R: CubeRuntime>(matrix: &CubeTensor<R>) -> [usize; 2] {
    matrix.meta.shape().dims()
}

pub fn count<R: CubeRuntime>(tensor: &CubeTensor<R>) -> usize {
    tensor.meta.num_elements()
}

pub fn array<R: CubeRuntime>(tensor: &CubeTensor<R>) -> ArrayArg<R> {
    tensor.clone().into_array_arg()
}

/// How many values a unit reads at once, where they come in runs of `length`.
pub fn vector_size(length: usize) -> usize {
    if length.is_multiple_of(4) { 4 } else { 1 }
}

pub fn cube_dim() -> CubeDim {
    CubeDim::new_1d(UNITS as u32)
}

/// Cubes of [`cube_dim`] that have at least `units` in all. The surplus units must do nothing.
pub fn cubes_for<R: CubeRuntime>(like: &CubeTensor<R>, units: usize) -> CubeCount {
    calculate_cube_count_elemwise(&like.client, units, cube_dim())
}
