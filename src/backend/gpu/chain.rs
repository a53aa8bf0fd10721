//! The CRF's forward-backward algorithm, in log space.
//!
//! One kernel walks every chain in both directions at once. It leaves, for each position and tag,
//! the score of all paths that *arrive* there, without that tag's own emission. The marginals and
//! the transitions' counts then follow for all positions in parallel.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

use super::launch::{UNITS, array, count, cube_dim, cubes_for, dims, empty, empty_like};
use super::sums::{column_sums, total};
use crate::backend::IMPOSSIBLE;

const UNROLLED: usize = 16;
/// The positions over which one unit counts a transition.
const BLOCK: usize = 64;

/// The log-sum-exp over tags of `scores[first + tag] + weight × steps[start + tag × stride]`.
#[cube]
fn log_sum(
    scores: &SharedMemory<f32>,
    first: usize,
    steps: &Array<f32>,
    start: usize,
    stride: usize,
    weight: f32,
    #[comptime] tags: usize,
) -> f32 {
    let mut highest = IMPOSSIBLE.runtime();
    let mut sum = 0.0f32;
    let unrolled = comptime!(tags.min(UNROLLED));
    for slot in 0..comptime!(tags.div_ceil(unrolled)) {
        #[unroll]
        for step in 0..unrolled {
            let tag = slot * unrolled + step;
            if tag < tags {
                let score = scores[first + tag] + weight * steps[start + tag * stride];
                let higher = highest.max(score);
                sum = sum * (highest - higher).exp() + (score - higher).exp();
                highest = higher;
            }
        }
    }
    highest + sum.max(1e-30f32).ln()
}

/// A cube walks one chain in one direction, with a unit for each tag.
///
/// `arriving`: `[2, positions, tags]`, forward and then backward. Each step subtracts the log-sum
/// of the step before, so that scores stay near 0. Going forward those `shifts` add up to log Z.
#[cube(launch)]
fn walk_kernel(
    emissions: &Array<f32>,
    transitions: &Array<f32>,
    starts: &Array<u32>,
    arriving: &mut Array<f32>,
    shifts: &mut Array<f32>,
    #[comptime] tags: usize,
    #[comptime] units: usize,
) {
    let (chain, direction) = (CUBE_POS / 2, CUBE_POS % 2);
    let start = starts[chain.min(starts.len() - 1)] as usize;
    let end = starts[(chain + 1).min(starts.len() - 1)] as usize;
    let is_forward = direction == 0;
    // The scores of this step and of the one before take turns in the two halves.
    let mut scores = SharedMemory::<f32>::new(2 * tags);
    let mut shift = 0.0f32;
    for depth in 0..end - start {
        let position = select(is_forward, start + depth, end - 1 - depth);
        let (now, before) = (depth % 2 * tags, (depth + 1) % 2 * tags);
        for slot in 0..comptime!(tags.div_ceil(units)) {
            let tag = slot * units + UNIT_POS as usize;
            if tag < tags {
                let mut score = 0.0f32;
                if depth > 0 {
                    let first = select(is_forward, tag, tag * tags);
                    let stride = select(is_forward, tags.runtime(), 1usize);
                    score = log_sum(&scores, before, transitions, first, stride, 1.0, tags) - shift;
                }
                arriving[direction * emissions.len() + position * tags + tag] = score;
                scores[now + tag] = score + emissions[position * tags + tag];
            }
        }
        sync_cube();
        shift = log_sum(&scores, now, transitions, 0, 0, 0.0, tags);
        if is_forward && UNIT_POS == 0 {
            shifts[position] = shift;
        }
    }
}

/// A unit takes a position. `totals` gets what the scores of its tags are normalised by.
#[cube(launch)]
fn marginals_kernel(
    emissions: &Array<f32>,
    arriving: &Array<f32>,
    marginals: &mut Array<f32>,
    totals: &mut Array<f32>,
    tags: usize,
) {
    if ABSOLUTE_POS < totals.len() {
        let start = ABSOLUTE_POS * tags;
        let mut highest = IMPOSSIBLE.runtime();
        for at in start..start + tags {
            marginals[at] = arriving[at] + emissions[at] + arriving[emissions.len() + at];
            highest = highest.max(marginals[at]);
        }
        let mut sum = 0.0f32;
        for at in start..start + tags {
            sum += (marginals[at] - highest).exp();
        }
        for at in start..start + tags {
            marginals[at] = (marginals[at] - highest).exp() / sum;
        }
        totals[ABSOLUTE_POS] = highest + sum.ln();
    }
}

/// A unit sums the probability of one transition over a block of positions.
#[cube(launch)]
fn counts_kernel(
    emissions: &Array<f32>,
    transitions: &Array<f32>,
    continues: &Array<u32>,
    arriving: &Array<f32>,
    shifts: &Array<f32>,
    totals: &Array<f32>,
    counts: &mut Array<f32>,
    tags: usize,
) {
    if ABSOLUTE_POS < counts.len() {
        let (first, pair) = (
            ABSOLUTE_POS / (tags * tags) * BLOCK,
            ABSOLUTE_POS % (tags * tags),
        );
        let mut count = 0.0f32;
        for position in first..(first + BLOCK).min(totals.len()) {
            if continues[position] == 1 {
                let from = (position - 1) * tags + pair / tags;
                let to = position * tags + pair % tags;
                let before = arriving[from] + emissions[from] - shifts[position - 1];
                let after = emissions[to] + arriving[emissions.len() + to] - totals[position];
                count += (before + transitions[pair] + after).exp();
            }
        }
        counts[ABSOLUTE_POS] = count;
    }
}

/// Returns log Z, the marginals, and the transitions' counts as one row.
///
/// `starts` has each chain's first position, and then the number of positions. `continues` is 1 at
/// every position but a chain's first.
pub fn crf_forward_backward<R: CubeRuntime>(
    emissions: CubeTensor<R>,
    transitions: CubeTensor<R>,
    starts: CubeTensor<R>,
    continues: CubeTensor<R>,
) -> [CubeTensor<R>; 3] {
    assert_eq!(emissions.dtype, DType::F32);
    let ([positions, tags], client) = (dims(&emissions), &emissions.client);
    let arriving = empty(&emissions, [2, positions, tags], DType::F32);
    let [shifts, totals] = [(); 2].map(|()| empty(&emissions, [positions], DType::F32));
    let units = tags.next_multiple_of(32).min(UNITS);
    let walkers = CubeDim::new_1d(units as u32);
    walk_kernel::launch(
        client,
        calculate_cube_count_elemwise(client, 2 * (count(&starts) - 1) * units, walkers),
        walkers,
        array(&emissions),
        array(&transitions),
        array(&starts),
        array(&arriving),
        array(&shifts),
        tags,
        units,
    );
    let marginals = empty_like(&emissions, DType::F32);
    marginals_kernel::launch(
        client,
        cubes_for(&emissions, positions),
        cube_dim(),
        array(&emissions),
        array(&arriving),
        array(&marginals),
        array(&totals),
        tags,
    );
    let blocks = positions.div_ceil(BLOCK);
    let counts = empty(&emissions, [blocks, tags * tags], DType::F32);
    counts_kernel::launch(
        client,
        cubes_for(&emissions, count(&counts)),
        cube_dim(),
        array(&emissions),
        array(&transitions),
        array(&continues),
        array(&arriving),
        array(&shifts),
        array(&totals),
        array(&counts),
        tags,
    );
    [total(shifts), marginals, column_sums(counts)]
}
