//! The forward pass, with an online softmax over tiles of keys.

use cubecl::prelude::*;

use super::mask::{Mask, band, draw_of, kept, last_row, row_sum, seen_by};
use super::tile::{
    LANES, Tiling, accumulate, factor_tile, load, multiply, result_tile, store, zeros,
};
use crate::backend::IMPOSSIBLE;

/// A cube takes one tile of queries in one head.
#[cube(launch)]
pub fn attend_kernel<T: Float, O: Float, N: Size>(
    qkv: &Array<Vector<T, N>>,
    mask: &Mask,
    output: &mut Array<Vector<T, N>>,
    log_sums: &mut Array<f32>,
    scale: f32,
    #[comptime] tiling: Tiling,
    #[define(T, O)] _types: [StorageType; 2],
) {
    let (rows, heads, slots) = comptime!((tiling.rows, tiling.heads, tiling.rows / LANES));
    let (first, head) = (CUBE_POS_X as usize * rows, CUBE_POS_Y as usize);
    let unit = UNIT_POS as usize;
    let (own, lane) = (unit / LANES, unit % LANES);
    let (seen_start, seen_end) = seen_by(mask, first + own);
    let own_draw = draw_of(mask, first + own, 0, tiling);

    let mut queries = factor_tile::<O>(tiling.width, tiling);
    let mut keys = factor_tile::<O>(tiling.width, tiling);
    let mut values = factor_tile::<O>(tiling.width, tiling);
    let mut weights = factor_tile::<O>(rows, tiling);
    let mut result = result_tile(tiling);
    let mut draws = SharedMemory::<f32>::new(rows);
    let mut parts = SharedMemory::<f32>::new(comptime!(tiling.units()));
    load(qkv, &mut queries, first, head, 3usize, tiling);

    // The row's highest score so far. `sum` and `held` are kept relative to it.
    let mut highest = IMPOSSIBLE.runtime();
    let mut sum = 0.0f32;
    let mut held = zeros(tiling);
    let mut scores = Array::<f32>::new(slots);
    let (band_start, tiles) = band(mask, first, tiling);
    for tile in 0..tiles {
        let start = band_start + tile * rows;
        load(qkv, &mut keys, start, heads + head, 3usize, tiling);
        load(qkv, &mut values, start, 2 * heads + head, 3usize, tiling);
        if unit < rows {
            draws[unit] = draw_of(mask, start + unit, 1, tiling);
        }
        sync_cube();
        multiply(&queries, &keys, &mut result, true, tiling);
        sync_cube();

        let mut higher = highest;
        #[unroll]
        for slot in 0..slots {
            let column = slot * LANES + lane;
            let is_seen = start + column >= seen_start && start + column < seen_end;
            let score = result[own * comptime!(tiling.result_pitch()) + column] * scale;
            scores[slot] = select(is_seen, score, IMPOSSIBLE.runtime());
            higher = higher.max(scores[slot]);
        }
        parts[unit] = higher;
        sync_cube();
        #[unroll]
        for other in 0..LANES {
            higher = higher.max(parts[own * LANES + other]);
        }
        // Until a row has seen a key its weights are all 1. The first key rescales those to 0.
        let fade = (highest - higher).exp();
        highest = higher;
        sum *= fade;
        #[unroll]
        for slot in 0..slots {
            let column = slot * LANES + lane;
            let weight = (scores[slot] - highest).exp();
            sum += weight;
            weights[own * comptime!(tiling.pitch(rows)) + column] =
                O::cast_from(weight * kept(mask, own_draw + draws[column], tiling));
        }
        sync_cube();
        multiply(&weights, &values, &mut result, false, tiling);
        sync_cube();
        accumulate(&mut held, fade, &result, tiling);
    }

    let sum = row_sum(sum, &mut parts);
    if lane == 0 && first + own <= last_row(mask) {
        log_sums[(first + own) * heads + head] = highest + sum.ln();
    }
    let share = 1.0f32 / sum;
    store(
        &held,
        share,
        &mut result,
        output,
        first,
        head,
        1usize,
        tiling,
    );
}
