//! Which rows a tile sees, and which of their weights are dropped.

use cubecl::prelude::*;

use super::tile::{LANES, Tiling};
use crate::backend::gpu::dropout::{draw, factor};

/// A [`AttentionMask`](crate::backend::Reach), as a kernel's argument.
#[derive(CubeType, CubeLaunch)]
pub struct Sight {
    /// `[rows, 2]`: the start and end of each row's segment.
    pub segments: Array<u32>,
    pub radius: usize,
    /// These three are read only with dropout.
    pub seeds: Array<u32>,
    pub rate: f32,
    pub site: u32,
}

#[cube]
pub fn last_row(sight: &Sight) -> usize {
    sight.segments.len() / 2 - 1
}

/// The start and end of the rows that `row` sees. A row past the last counts as the last.
#[cube]
pub fn seen_by(sight: &Sight, row: usize) -> (usize, usize) {
    let row = row.min(last_row(sight));
    let start = row.max(sight.radius) - sight.radius;
    (
        start.max(sight.segments[2 * row] as usize),
        (row + sight.radius + 1).min(sight.segments[2 * row + 1] as usize),
    )
}

/// The first row that the tile from row `first` sees, and the number of tiles that cover all it sees.
#[cube]
pub fn band(sight: &Sight, first: usize, #[comptime] tiling: Tiling) -> (usize, usize) {
    let (start, _end) = seen_by(sight, first);
    let (_start, end) = seen_by(sight, first + comptime!(tiling.rows - 1));
    (start, (end - start).div_ceil(tiling.rows))
}

/// What `row` draws for dropout, in this cube's head: as a query for `role` 0, and as a key for 1.
#[cube]
pub fn draw_of(sight: &Sight, row: usize, role: usize, #[comptime] tiling: Tiling) -> f32 {
    let mut number = 0.0f32;
    if comptime!(tiling.has_dropout) {
        let index = 2 * CUBE_POS_Y as usize + role;
        number = draw(&sight.seeds, row.min(last_row(sight)), sight.site, index);
    }
    number
}

/// What a weight is multiplied by, when the draws of its query and its key add up to `sum`.
#[cube]
pub fn kept(sight: &Sight, sum: f32, #[comptime] tiling: Tiling) -> f32 {
    let mut kept = 1.0f32;
    if comptime!(tiling.has_dropout) {
        kept = factor(sum - sum.floor(), sight.rate);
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
