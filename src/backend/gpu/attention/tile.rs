//! Tiles in shared memory, and their products.
//!
//! [`LANES`] units share each row of a tile, and take its columns in turn.

use burn::tensor::DType;
use cubecl::features::{MmaConfig, Plane};
use cubecl::ir::{DeviceProperties, ElemType, FloatKind};
use cubecl::prelude::*;

pub const LANES: usize = 4;
/// The side of the square fragments that a tensor core multiplies.
const FRAGMENT: usize = 16;
/// The units in a warp, which share one tensor-core instruction.
const PLANE: usize = 32;
/// The alignment in bytes that tensor cores need.
const ALIGNMENT: usize = 32;

/// What a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// The rows of a tile.
    pub rows: usize,
    pub heads: usize,
    pub head_width: usize,
    /// The head's width, padded with zeros to whole fragments.
    pub width: usize,
    /// The type of the products' factors.
    pub factor: StorageType,
    /// The inner size of a tensor core's product, if tensor cores are used.
    depth: Option<usize>,
    pub has_dropout: bool,
}

impl Tiling {
    /// The best tiling that fits in the device's shared memory, if any does.
    pub fn choose(
        device: &DeviceProperties,
        dtype: DType,
        [heads, head_width]: [usize; 2],
        has_dropout: bool,
    ) -> Option<Self> {
        let (hardware, stored) = (&device.hardware, StorageType::from(dtype));
        let (rounded, depth) = match dtype {
            DType::F32 => (ElemType::Float(FloatKind::TF32).into(), 8),
            _ => (stored, 16),
        };
        let has_tensor_cores = device.features.matmul.cmma.contains(&MmaConfig {
            a_type: rounded,
            b_type: rounded,
            cd_type: DType::F32.into(),
            m: FRAGMENT as u32,
            n: FRAGMENT as u32,
            k: depth as u32,
        }) && [hardware.plane_size_min, hardware.plane_size_max]
            == [PLANE as u32; 2];
        // A narrow head gains too little from tensor cores to be worth rounding f32 to TF32.
        let has_tensor_cores = has_tensor_cores && head_width > FRAGMENT;
        let tiling = |&rows: &usize| Self {
            rows,
            heads,
            head_width,
            width: head_width.next_multiple_of(FRAGMENT),
            factor: if has_tensor_cores { rounded } else { stored },
            depth: has_tensor_cores.then_some(depth),
            has_dropout,
        };
        let sizes: &[usize] = match (has_tensor_cores, device.features.plane.contains(Plane::Ops)) {
            (true, _) => &[64, 32, 16],
            (false, true) => &[32, 16, 8],
            // A software renderer, which would take long to compile larger tiles.
            (false, false) => &[16, 8],
        };
        // With plenty of shared memory, half is left for a second cube to run while this one waits.
        let limit = hardware.max_shared_memory_size;
        let room = (limit / 2).max(limit.min(48 << 10));
        sizes.iter().map(tiling).find(|it| it.bytes() <= room)
    }

    /// The shared memory of the backward pass, which needs more than the forward pass.
    fn bytes(&self) -> usize {
        let factors = 4 * self.pitch(self.width) + 2 * self.pitch(self.rows);
        let floats = 2 * self.result_pitch() + LANES + 3;
        self.rows * (factors * self.factor.size() + floats * size_of::<f32>()) + 12 * ALIGNMENT
    }

    pub fn units(&self) -> usize {
        self.rows * LANES
    }

    /// The distance between a factor's rows. The gap puts a column's values in different banks.
    pub fn pitch(&self, columns: usize) -> usize {
        columns + self.depth.map_or(1, |_| 16 / self.factor.size())
    }

    /// The same for a product's result, which has either `rows` or `width` columns.
    pub fn result_pitch(&self) -> usize {
        self.rows.max(self.width) + self.depth.map_or(1, |_| 4)
    }
}

#[cube]
pub fn factor_tile<O: Float>(
    #[comptime] columns: usize,
    #[comptime] tiling: Tiling,
) -> SharedMemory<O> {
    SharedMemory::new_aligned(comptime!(tiling.rows * tiling.pitch(columns)), ALIGNMENT)
}

#[cube]
pub fn result_tile(#[comptime] tiling: Tiling) -> SharedMemory<f32> {
    SharedMemory::new_aligned(comptime!(tiling.rows * tiling.result_pitch()), ALIGNMENT)
}

/// Copies one head's columns, from row `first` on, out of a matrix of `parts` × all heads. `head`
/// counts across the parts. Whatever lies outside the matrix or the head is zero.
#[cube]
pub fn load<T: Float, O: Float, N: Size>(
    source: &Array<Vector<T, N>>,
    tile: &mut SharedMemory<O>,
    first: usize,
    head: usize,
    #[comptime] parts: usize,
    #[comptime] tiling: Tiling,
) {
    let size = N::value();
    let (vectors, pitch) = comptime!((tiling.head_width / size, tiling.pitch(tiling.width)));
    let row = UNIT_POS as usize / LANES;
    let start = ((first + row) * comptime!(parts * tiling.heads) + head) * vectors;
    #[unroll]
    for slot in 0..comptime!(tiling.width / size / LANES) {
        let column = slot * LANES + UNIT_POS as usize % LANES;
        let mut values = Vector::<T, N>::new(T::new(0.0));
        if column < vectors && start < source.len() {
            values = source[start + column];
        }
        #[unroll]
        for place in 0..size {
            tile[row * pitch + column * size + place] = O::cast_from(values[place]);
        }
    }
}

/// Writes the values that the units hold to where [`load`] would read them, `scale` times over.
/// They go through `tile`, so that a unit can write whole vectors. Every unit must call this.
#[cube]
pub fn store<T: Float, N: Size>(
    held: &Array<f32>,
    scale: f32,
    tile: &mut SharedMemory<f32>,
    target: &mut Array<Vector<T, N>>,
    first: usize,
    head: usize,
    #[comptime] parts: usize,
    #[comptime] tiling: Tiling,
) {
    let size = N::value();
    let (vectors, pitch) = comptime!((tiling.head_width / size, tiling.result_pitch()));
    let (row, lane) = (UNIT_POS as usize / LANES, UNIT_POS as usize % LANES);
    #[unroll]
    for slot in 0..comptime!(tiling.width / LANES) {
        tile[row * pitch + slot * LANES + lane] = held[slot] * scale;
    }
    sync_cube();
    let start = ((first + row) * comptime!(parts * tiling.heads) + head) * vectors;
    #[unroll]
    for slot in 0..comptime!(tiling.width / size / LANES) {
        let column = slot * LANES + lane;
        if column < vectors && start < target.len() {
            let mut values = Vector::<T, N>::new(T::new(0.0));
            #[unroll]
            for place in 0..size {
                values[place] = T::cast_from(tile[row * pitch + column * size + place]);
            }
            target[start + column] = values;
        }
    }
}

/// Zeros, for a unit's share of a row as wide as a head.
#[cube]
pub fn zeros(#[comptime] tiling: Tiling) -> Array<f32> {
    let mut held = Array::<f32>::new(comptime!(tiling.width / LANES));
    #[unroll]
    for slot in 0..comptime!(tiling.width / LANES) {
        held[slot] = 0.0f32;
    }
    held
}

/// `held = held × fade + tile`, for a unit's share of its row.
#[cube]
pub fn accumulate(
    held: &mut Array<f32>,
    fade: f32,
    tile: &SharedMemory<f32>,
    #[comptime] tiling: Tiling,
) {
    let (row, lane) = (UNIT_POS as usize / LANES, UNIT_POS as usize % LANES);
    let start = row * comptime!(tiling.result_pitch()) + lane;
    #[unroll]
    for slot in 0..comptime!(tiling.width / LANES) {
        held[slot] = held[slot] * fade + tile[start + slot * LANES];
    }
}

/// With `scores`, `left × rightᵀ` of two tiles as wide as a head. Otherwise `left × right`, where
/// `left` is square.
#[cube]
pub fn multiply<O: Float>(
    left: &SharedMemory<O>,
    right: &SharedMemory<O>,
    result: &mut SharedMemory<f32>,
    #[comptime] scores: bool,
    #[comptime] tiling: Tiling,
) {
    let (inner, columns) = comptime!(match scores {
        true => (tiling.width, tiling.rows),
        false => (tiling.rows, tiling.width),
    });
    let (left_pitch, right_pitch) = comptime!((tiling.pitch(inner), tiling.pitch(tiling.width)));
    let result_pitch = comptime!(tiling.result_pitch());
    // How far apart the values of `right` are, along the inner dimension and along the columns.
    let (inner_step, column_step) = comptime!(match scores {
        true => (1, right_pitch),
        false => (right_pitch, 1),
    });
    if comptime!(tiling.depth.is_some()) {
        let depth = comptime!(tiling.depth.unwrap_or_default());
        let (planes, across) = comptime!((tiling.units() / PLANE, columns / FRAGMENT));
        let fragments = comptime!(tiling.rows / FRAGMENT * across);
        let right_layout = comptime!(match scores {
            true => cmma::MatrixLayout::ColMajor,
            false => cmma::MatrixLayout::RowMajor,
        });
        #[unroll]
        for slot in 0..comptime!(fragments.div_ceil(planes)) {
            let number = slot * planes + UNIT_POS as usize / PLANE;
            if number < fragments {
                let (row, column) = (number / across * FRAGMENT, number % across * FRAGMENT);
                let sum = cmma::Matrix::<f32>::from_value(
                    cmma::MatrixIdent::Accumulator,
                    FRAGMENT,
                    FRAGMENT,
                    depth,
                    cmma::MatrixLayout::Undefined,
                    0.0f32,
                );
                #[unroll]
                for step in 0..comptime!(inner / depth) {
                    let from = row * left_pitch + step * depth;
                    let a = cmma::Matrix::<O>::from_slice(
                        cmma::MatrixIdent::A,
                        FRAGMENT,
                        FRAGMENT,
                        depth,
                        cmma::MatrixLayout::RowMajor,
                        &left.slice(from, left.len()),
                        comptime!(left_pitch as u32).runtime(),
                    );
                    let from = column * column_step + step * depth * inner_step;
                    let b = cmma::Matrix::<O>::from_slice(
                        cmma::MatrixIdent::B,
                        FRAGMENT,
                        FRAGMENT,
                        depth,
                        right_layout,
                        &right.slice(from, right.len()),
                        comptime!(right_pitch as u32).runtime(),
                    );
                    cmma::execute::<O, O, f32, f32>(&a, &b, &sum, &sum);
                }
                let end = result.len();
                cmma::store(
                    &mut result.slice_mut(row * result_pitch + column, end),
                    &sum,
                    comptime!(result_pitch as u32).runtime(),
                    cmma::MatrixLayout::RowMajor,
                );
            }
        }
    } else {
        let (row, lane) = (UNIT_POS as usize / LANES, UNIT_POS as usize % LANES);
        let slots = comptime!(columns / LANES);
        let mut sums = Array::<f32>::new(slots);
        #[unroll]
        for slot in 0..slots {
            sums[slot] = 0.0f32;
        }
        // Mesa's software renderer compiles long code slowly, and ends a kernel after 65,535
        // loop iterations. Unrolling by two keeps 8,192 rows of heads 64 wide under that limit.
        for pair in 0..comptime!(inner / 2) {
            #[unroll]
            for step in 0..2usize {
                let at = 2 * pair + step;
                let value = f32::cast_from(left[row * left_pitch + at]);
                #[unroll]
                for slot in 0..slots {
                    let other = right[at * inner_step + (slot * LANES + lane) * column_step];
                    sums[slot] += value * f32::cast_from(other);
                }
            }
        }
        #[unroll]
        for slot in 0..slots {
            result[row * result_pitch + slot * LANES + lane] = sums[slot];
        }
    }
}
