//! The backward pass, which computes the scores again.
//!
//! The mask is symmetric, so the band of a tile holds both the keys of its queries and the queries
//! of its keys. One launch takes the tiles' rows as queries, and another as keys. Each sums the
//! whole gradient of its own rows, so nothing needs atomics.

use cubecl::prelude::*;

use super::mask::{Mask, band, draw_of, kept, last_row, row_sum, seen_by};
use super::tile::{
    LANES, Tiling, accumulate, factor_tile, load, multiply, result_tile, store, zeros,
};

/// A cube takes one tile in one head.
///
/// Softmax's backward pass subtracts a weighted mean of the gradient, which is `grad · output`.
/// The launch `as_queries` comes first, and leaves those `means` for the other.
#[cube(launch)]
pub fn attend_backward_kernel<T: Float, O: Float, N: Size>(
    qkv: &Array<Vector<T, N>>,
    mask: &Mask,
    output: &Array<Vector<T, N>>,
    log_sums: &Array<f32>,
    grad: &Array<Vector<T, N>>,
    means: &mut Array<f32>,
    qkv_grad: &mut Array<Vector<T, N>>,
    scale: f32,
    #[comptime] as_queries: bool,
    #[comptime] tiling: Tiling,
    #[define(T, O)] _types: [StorageType; 2],
) {
    let (rows, heads, role) = comptime!((tiling.rows, tiling.heads, usize::from(!as_queries)));
    let (first, head) = (CUBE_POS_X as usize * rows, CUBE_POS_Y as usize);
    let unit = UNIT_POS as usize;
    let (own, lane) = (unit / LANES, unit % LANES);
    let (seen_start, seen_end) = seen_by(mask, first + own);
    let own_draw = draw_of(mask, first + own, role.runtime(), tiling);

    // On the queries' side the "scoring" tile holds queries and the "mixing" tile the output's
    // gradient. On the keys' side they hold keys and values.
    let mut own_scoring = factor_tile::<O>(tiling.width, tiling);
    let mut own_mixing = factor_tile::<O>(tiling.width, tiling);
    let mut band_scoring = factor_tile::<O>(tiling.width, tiling);
    let mut band_mixing = factor_tile::<O>(tiling.width, tiling);
    let mut weights = factor_tile::<O>(rows, tiling);
    let mut score_grads = factor_tile::<O>(rows, tiling);
    let mut scoring = result_tile(tiling);
    let mut mixing = result_tile(tiling);
    let mut draws = SharedMemory::<f32>::new(rows);
    // These two belong to the queries, which are the tile's own rows or those of its band.
    let mut query_log_sums = SharedMemory::<f32>::new(rows);
    let mut query_means = SharedMemory::<f32>::new(rows);

    let own_head = role * heads + head;
    load(qkv, &mut own_scoring, first, own_head, 3usize, tiling);
    if as_queries {
        load(grad, &mut own_mixing, first, head, 1usize, tiling);
        load(output, &mut band_mixing, first, head, 1usize, tiling);
        sync_cube();
        let mut part = 0.0f32;
        #[unroll]
        for slot in 0..comptime!(tiling.width / LANES) {
            let at = own * comptime!(tiling.pitch(tiling.width)) + slot * LANES + lane;
            part += f32::cast_from(own_mixing[at]) * f32::cast_from(band_mixing[at]);
        }
        let mut parts = SharedMemory::<f32>::new(comptime!(tiling.units()));
        let mean = row_sum(part, &mut parts);
        if lane == 0 {
            let at = (first + own).min(last_row(mask)) * heads + head;
            query_log_sums[own] = log_sums[at];
            query_means[own] = mean;
            if first + own <= last_row(mask) {
                means[at] = mean;
            }
        }
    } else {
        load(
            qkv,
            &mut own_mixing,
            first,
            2 * heads + head,
            3usize,
            tiling,
        );
    }

    let mut scoring_grad = zeros(tiling);
    let mut value_grad = zeros(tiling);
    let (band_start, tiles) = band(mask, first, tiling);
    for tile in 0..tiles {
        let start = band_start + tile * rows;
        if as_queries {
            load(qkv, &mut band_scoring, start, heads + head, 3usize, tiling);
            load(
                qkv,
                &mut band_mixing,
                start,
                2 * heads + head,
                3usize,
                tiling,
            );
        } else {
            load(qkv, &mut band_scoring, start, head, 3usize, tiling);
            load(grad, &mut band_mixing, start, head, 1usize, tiling);
            if unit < rows {
                let at = (start + unit).min(last_row(mask)) * heads + head;
                query_log_sums[unit] = log_sums[at];
                query_means[unit] = means[at];
            }
        }
        if unit < rows {
            draws[unit] = draw_of(mask, start + unit, comptime!(1 - role).runtime(), tiling);
        }
        sync_cube();
        multiply(&own_scoring, &band_scoring, &mut scoring, true, tiling);
        multiply(&own_mixing, &band_mixing, &mut mixing, true, tiling);
        sync_cube();

        #[unroll]
        for slot in 0..comptime!(rows / LANES) {
            let column = slot * LANES + lane;
            let query = if as_queries { own } else { column };
            let from = own * comptime!(tiling.result_pitch()) + column;
            let mut weight = 0.0f32;
            if start + column >= seen_start && start + column < seen_end {
                weight = (scoring[from] * scale - query_log_sums[query]).exp();
            }
            let kept = kept(mask, own_draw + draws[column], tiling);
            let to = own * comptime!(tiling.pitch(rows)) + column;
            score_grads[to] = O::cast_from(weight * (mixing[from] * kept - query_means[query]));
            if comptime!(!as_queries) {
                weights[to] = O::cast_from(weight * kept);
            }
        }
        sync_cube();
        multiply(&score_grads, &band_scoring, &mut scoring, false, tiling);
        if comptime!(!as_queries) {
            multiply(&weights, &band_mixing, &mut mixing, false, tiling);
        }
        sync_cube();
        accumulate(&mut scoring_grad, 1.0, &scoring, tiling);
        if comptime!(!as_queries) {
            accumulate(&mut value_grad, 1.0, &mixing, tiling);
        }
    }

    store(
        &scoring_grad,
        scale,
        &mut scoring,
        qkv_grad,
        first,
        own_head,
        3usize,
        tiling,
    );
    if comptime!(!as_queries) {
        let value_head = 2 * heads + head;
        store(
            &value_grad,
            1.0,
            &mut mixing,
            qkv_grad,
            first,
            value_head,
            3usize,
            tiling,
        );
    }
}
