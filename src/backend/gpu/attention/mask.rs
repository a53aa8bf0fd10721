//! The attention mask inside a kernel: which rows a tile attends to, and which weights dropout
//! zeroes.

use cubecl::prelude::*;

use super::tile::{LANES, Tiling};
use crate::backend::gpu::dropout::{draw, factor};

/// An [`AttentionMask`](crate::backend::AttentionMask), as a kernel's argument.
#[derive(CubeType, CubeLaunch)]
pub struct Mask {
    /// `[rows, 2]`: the start and end of each row's segment.
    pub segments: Array<u32>,
    pub radius: usize,
    /// These three are read only with dropout.
    pub seeds: Array<u32>,
    pub rate: f32,
    pub site: u32,
}

#[cube]
pub fn last_row(mask: &Mask) -> usize {
    mask.segments.len() / 2 - 1
}

/// The start and end of the rows that `row` sees. A row past the last counts as the last.
#[cube]
pub fn seen_by(mask: &Mask, row: usize) -> (usize, usize) {
    let row = row.min(last_row(mask));
    let start = row.max(mask.radius) - mask.radius;
    (
        start.max(mask.segments[2 * row] as usize),
        (row + mask.radius + 1).min(mask.segments[2 * row + 1] as usize),
    )
}

/// The first row that the tile from row `first` sees, and the number of tiles that cover all it
/// sees.
#[cube]
pub fn band(mask: &Mask, first: usize, #[comptime] tiling: Tiling) -> (usize, usize) {
    let (start, _end) = seen_by(mask, first);
    let (_start, end) = seen_by(mask, first + comptime!(tiling.rows - 1));
    (start, (end - start).div_ceil(tiling.rows))
}

/// The random number of `row` for dropout in this cube's head. `role` is 0 for a query and 1 for a
/// key.
#[cube]
pub fn draw_of(mask: &Mask, row: usize, role: usize, #[comptime] tiling: Tiling) -> f32 {
    let mut number = 0.0f32;
    if comptime!(tiling.has_dropout) {
        let index = 2 * CUBE_POS_Y as usize + role;
        number = draw(&mask.seeds, row.min(last_row(mask)), mask.site, index);
    }
    number
}

/// What a weight is multiplied by, when the draws of its query and its key add up to `sum`.
#[cube]
pub fn kept(mask: &Mask, sum: f32, #[comptime] tiling: Tiling) -> f32 {
    let mut kept = 1.0f32;
    if comptime!(tiling.has_dropout) {
        kept = factor(sum - sum.floor(), mask.rate);
    }
    kept
}

/// The sum of `value` over the units that share this one's row. Every unit must call this.
#[cube]
pub fn row_sum(value: f32, parts: &mut SharedMemory<f32>) -> f32 {
    parts[UNIT_POS as usize] = value;
    sync_cube();
    let mut sum = 0.0f32;
    #[unroll]
    for lane in 0..LANES {
        sum += parts[UNIT_POS as usize / LANES * LANES + lane];
    }
    sum
}
