//! One batch on its device, with all that the layers share.

use burn::tensor::{Int, Tensor};

use super::EncoderConfig;
use super::modernbert::Geometry;
use crate::backend::{Fused, Kernels, Matrix, indices, matrix};
use crate::config::Precision;
use crate::encode::Batch;
use crate::seed::Seed;

pub struct Pass<K: Kernels> {
    /// `[rows]`
    pub(super) ids: Tensor<K, 1, Int>,
    /// `[scored]`
    pub(super) scored: Tensor<K, 1, Int>,
    pub(super) global: Geometry<K>,
    pub(super) local: Geometry<K>,
    pub(super) precision: Precision,
    /// From the step, the example and the place in it, so that neither the way a step is divided
    /// nor computing a layer again changes any mask. Empty unless training.
    pub(super) row_seeds: Vec<Seed>,
    pub(super) scored_seeds: Vec<Seed>,
}

impl<K: Kernels> Pass<K> {
    /// `noise` makes it a training pass, and differs for each step.
    pub fn new(
        batch: &Batch,
        config: &EncoderConfig,
        precision: Precision,
        noise: Option<Seed>,
        device: &K::Device,
    ) -> Self {
        let (mut row_seeds, mut scored_seeds) = (Vec::new(), Vec::new());
        if let Some(seed) = noise {
            for (segment, &key) in batch.segments.iter().zip(&batch.keys) {
                row_seeds.extend((0..segment.len()).map(|place| seed.at(key).at(place)));
            }
            scored_seeds.extend(batch.scored.iter().map(|&row| row_seeds[row]));
        }
        let [global, local] = Geometry::of(&batch.segments, config, device);
        Self {
            ids: indices(batch.ids.iter().map(|&id| id as usize), device),
            scored: indices(batch.scored.iter().copied(), device),
            global,
            local,
            precision,
            row_seeds,
            scored_seeds,
        }
    }
}

/// `seeds` has one for each row, or none to leave the input as it is. `site` tells the model's
/// dropouts apart.
pub(super) fn dropout<B: Fused>(
    input: Matrix<B>,
    rate: f32,
    seeds: &[Seed],
    site: usize,
) -> Matrix<B> {
    if rate == 0.0 || seeds.is_empty() {
        return input;
    }
    let [_, width] = input.dims();
    let mask = seeds.iter().flat_map(|seed| {
        let seed = seed.at(site);
        (0..width).map(move |column| f32::from(seed.at(column).fraction() >= rate) / (1.0 - rate))
    });
    let mask = matrix(mask.collect(), width, &input.device());
    input * mask
}
