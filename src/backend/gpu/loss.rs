//! Cross-entropy with label smoothing, and its gradient, in one pass.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{array, cube_dim, cubes_for, dims, empty, empty_like};
use super::sums::total;

/// A unit takes a row.
#[cube(launch)]
fn cross_entropy_kernel(
    scores: &Array<f32>,
    gold: &Array<u32>,
    losses: &mut Array<f32>,
    grad: &mut Array<f32>,
    tags: usize,
    smoothing: f32,
) {
    let (row, start) = (ABSOLUTE_POS, ABSOLUTE_POS * tags);
    if row < losses.len() {
        let mut highest = scores[start];
        for tag in 1..tags {
            highest = highest.max(scores[start + tag]);
        }
        let mut sum = 0.0f32;
        for tag in 0..tags {
            sum += (scores[start + tag] - highest).exp();
        }
        let weight = f32::cast_from(row < gold.len());
        let right_tag = gold[row.min(gold.len() - 1)] as usize;
        let mut loss = 0.0f32;
        for tag in 0..tags {
            let share = f32::cast_from(tag == right_tag) * (1.0f32 - smoothing);
            let target = share + smoothing / f32::cast_from(tags);
            let log_probability = scores[start + tag] - highest - sum.ln();
            loss -= target * log_probability;
            grad[start + tag] = weight * (log_probability.exp() - target);
        }
        losses[row] = weight * loss;
    }
}

/// Returns the summed loss, and its gradient. Rows past the end of `gold` are padding.
pub fn cross_entropy<R: CubeRuntime>(
    scores: CubeTensor<R>,
    gold: CubeTensor<R>,
    smoothing: f32,
) -> [CubeTensor<R>; 2] {
    assert_eq!(scores.dtype, DType::F32);
    let [rows, tags] = dims(&scores);
    let losses = empty(&scores, [rows], DType::F32);
    let grad = empty_like(&scores, DType::F32);
    cross_entropy_kernel::launch(
        &scores.client,
        cubes_for(&scores, rows),
        cube_dim(),
        array(&scores),
        array(&gold),
        array(&losses),
        array(&grad),
        tags,
        smoothing,
    );
    [total(losses), grad]
}
