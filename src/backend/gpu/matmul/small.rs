//! Products that are too small or too thin for tiles, such as a classifier's.
//!
//! One short kernel serves every shape and layout, and it never rounds f32 to TF32.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::routine::Product;
use crate::backend::device::TRIAL_SIDE;
use crate::backend::gpu::launch::{array, count, cube_dim, cubes_for, dims};

/// Up to this many multiplications, any kernel takes about as long as its launch.
const MOST_MULTIPLICATIONS: usize = 1 << 23;
/// The side of a tensor core's tile.
const THINNEST_TILED: usize = 16;

// The matmul that tries out a GPU's toolkit must reach the tiled kernels.
const _: () = assert!(TRIAL_SIDE.pow(3) > MOST_MULTIPLICATIONS);

/// A unit computes one value of the result.
#[cube(launch)]
fn small_product_kernel<T: Float, O: Float>(
    left: &Array<T>,
    right: &Array<T>,
    result: &mut Array<O>,
    inner: usize,
    columns: usize,
    left_strides: (usize, usize),
    right_strides: (usize, usize),
    #[define(T, O)] _types: [StorageType; 2],
) {
    if ABSOLUTE_POS < result.len() {
        let left_start = ABSOLUTE_POS / columns * left_strides.0;
        let right_start = ABSOLUTE_POS % columns * right_strides.1;
        let mut sum = 0.0f32;
        for at in 0..inner {
            sum += f32::cast_from(left[left_start + at * left_strides.1])
                * f32::cast_from(right[right_start + at * right_strides.0]);
        }
        result[ABSOLUTE_POS] = O::cast_from(sum);
    }
}

impl<R: CubeRuntime> Product<R> {
    pub fn is_small(&self) -> bool {
        self.sizes().is_some_and(|sizes| {
            sizes.iter().product::<usize>() <= MOST_MULTIPLICATIONS
                || sizes.iter().any(|&size| size < THINNEST_TILED)
        })
    }

    pub fn make_small(&self) {
        let Self {
            left,
            right,
            result,
        } = self;
        let [inner, columns] = dims(right);
        let [left_strides, right_strides] =
            [left, right].map(|it| (it.meta.strides()[0], it.meta.strides()[1]));
        small_product_kernel::launch(
            &result.client,
            cubes_for(result, count(result)),
            cube_dim(),
            array(left),
            array(right),
            array(result),
            inner,
            columns,
            left_strides,
            right_strides,
            [left.dtype, result.dtype].map(Into::into),
        );
    }
}
