//! Sums down columns. They use no atomics, so their order is fixed and a run can be repeated.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{UNITS, array, count, cube_dim, cubes_for, dims, empty};

/// A cube sums a block of this many columns and rows.
const COLUMNS: usize = 32;
const ROWS: usize = 512;
/// The units that share a column.
const LANES: usize = UNITS / COLUMNS;

#[cube(launch)]
fn sum_blocks_kernel<T: Float>(
    values: &Array<T>,
    sums: &mut Array<f32>,
    rows: usize,
    columns: usize,
    #[define(T)] _type: StorageType,
) {
    let (unit, across) = (UNIT_POS as usize, columns.div_ceil(COLUMNS));
    let (block, column) = (
        CUBE_POS / across,
        CUBE_POS % across * COLUMNS + unit % COLUMNS,
    );
    let mut sum = 0.0f32;
    for slot in 0..ROWS / LANES {
        let row = block * ROWS + slot * LANES + unit / COLUMNS;
        if row < rows && column < columns {
            sum += f32::cast_from(values[row * columns + column]);
        }
    }
    let mut parts = SharedMemory::<f32>::new(UNITS);
    parts[unit] = sum;
    sync_cube();
    if unit < COLUMNS && column < columns && block * ROWS < rows {
        #[unroll]
        for lane in 1..LANES {
            sum += parts[lane * COLUMNS + unit];
        }
        sums[block * columns + column] = sum;
    }
}

/// Reads `values` as rows of `columns`, and returns `[1, columns]` in f32.
fn sum_rows_of<R: CubeRuntime>(mut values: CubeTensor<R>, columns: usize) -> CubeTensor<R> {
    loop {
        let rows = count(&values) / columns;
        let blocks = rows.div_ceil(ROWS);
        let sums = empty(&values, [blocks, columns], DType::F32);
        sum_blocks_kernel::launch(
            &values.client,
            cubes_for(&values, blocks * columns.div_ceil(COLUMNS) * UNITS),
            cube_dim(),
            array(&values),
            array(&sums),
            rows,
            columns,
            values.dtype.into(),
        );
        if blocks == 1 {
            return sums;
        }
        values = sums;
    }
}

/// `[rows, columns]` to `[1, columns]`.
pub fn column_sums<R: CubeRuntime>(values: CubeTensor<R>) -> CubeTensor<R> {
    let [_, columns] = dims(&values);
    sum_rows_of(values, columns)
}

/// Returns `[1, 1]`.
pub fn total<R: CubeRuntime>(values: CubeTensor<R>) -> CubeTensor<R> {
    sum_rows_of(values, 1)
}
