//! The gradient of an embedding. The lookups are sorted by the row that they read, so that each
//! row of the table is summed by its own units, in a fixed order and with no atomics.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{array, count, cube_dim, cubes_for, dims, empty, vector_size};

const UNROLLED: usize = 16;

/// Each lookup counts those that sort before it. That is quadratic, but it is one launch, and the
/// units all read the same values at once.
#[cube(launch)]
fn sort_kernel(picked: &Array<u32>, order: &mut Array<u32>) {
    let count = picked.len();
    if ABSOLUTE_POS < count {
        let own = picked[ABSOLUTE_POS];
        let mut place = 0usize;
        for slot in 0..count.div_ceil(UNROLLED) {
            #[unroll]
            for step in 0..UNROLLED {
                let at = slot * UNROLLED + step;
                let other = picked[at.min(count - 1)];
                let is_before = other < own || (other == own && at < ABSOLUTE_POS);
                place += usize::cast_from(is_before && at < count);
            }
        }
        order[place] = ABSOLUTE_POS as u32;
    }
}

/// How many lookups read a row before `row`.
#[cube]
fn picks_before(picked: &Array<u32>, order: &Array<u32>, row: usize) -> usize {
    let mut low = 0usize;
    let mut high = order.len();
    while low < high {
        let middle = (low + high) / 2;
        if (picked[order[middle] as usize] as usize) < row {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[cube(launch)]
fn scatter_kernel<T: Float, N: Size>(
    grad: &Array<Vector<T, N>>,
    picked: &Array<u32>,
    order: &Array<u32>,
    table: &mut Array<Vector<T, N>>,
    vectors: usize,
    #[define(T)] _type: StorageType,
) {
    if ABSOLUTE_POS < table.len() {
        let (row, column) = (ABSOLUTE_POS / vectors, ABSOLUTE_POS % vectors);
        let mut sum = Vector::<f32, N>::new(0.0f32);
        for place in picks_before(picked, order, row)..picks_before(picked, order, row + 1) {
            sum += Vector::<f32, N>::cast_from(grad[order[place] as usize * vectors + column]);
        }
        table[ABSOLUTE_POS] = Vector::cast_from(sum);
    }
}

pub fn scatter<R: CubeRuntime>(
    grad: CubeTensor<R>,
    picked: CubeTensor<R>,
    rows: usize,
) -> CubeTensor<R> {
    let order = empty(&grad, [count(&picked)], DType::U32);
    sort_kernel::launch(
        &grad.client,
        cubes_for(&grad, count(&picked)),
        cube_dim(),
        array(&picked),
        array(&order),
    );
    let [_, width] = dims(&grad);
    let (table, size) = (empty(&grad, [rows, width], grad.dtype), vector_size(width));
    scatter_kernel::launch(
        &grad.client,
        cubes_for(&grad, rows * width / size),
        cube_dim(),
        size,
        array(&grad),
        array(&picked),
        array(&order),
        array(&table),
        width / size,
        grad.dtype.into(),
    );
    table
}
