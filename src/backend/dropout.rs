//! Dropout whose mask follows from a seed for each row, so that every backend makes the same one.

use std::sync::{Arc, OnceLock};

use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor};

use super::{Matrix, indices, matrix};
use crate::seed::Seed;

/// A seed for each row of a batch, or none at all to drop nothing.
#[derive(Clone)]
pub struct RowSeeds<B: Backend> {
    pub(super) seeds: Arc<[Seed]>,
    on_device: Arc<OnceLock<Tensor<B, 1, Int>>>,
}

impl<B: Backend> RowSeeds<B> {
    pub fn new(seeds: Vec<Seed>) -> Self {
        Self {
            seeds: seeds.into(),
            on_device: Arc::default(),
        }
    }

    /// `None` if it would drop nothing. `site` tells the model's dropouts apart.
    pub fn dropout(&self, rate: f32, site: usize) -> Option<Dropout<B>> {
        (rate > 0.0 && !self.seeds.is_empty()).then(|| Dropout {
            seeds: self.clone(),
            rate,
            site,
            mask: OnceLock::new(),
        })
    }

    /// The low and then the high half of each seed. They are uploaded once for all layers.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub(super) fn on_device(&self, device: &B::Device) -> Tensor<B, 1, Int> {
        let halves = self.seeds.iter().flat_map(|seed| seed.halves());
        let upload = || indices(halves.map(|half| half as usize), device);
        self.on_device.get_or_init(upload).clone()
    }
}

#[derive(Clone)]
pub struct Dropout<B: Backend> {
    pub(super) seeds: RowSeeds<B>,
    pub(super) rate: f32,
    pub(super) site: usize,
    mask: OnceLock<Matrix<B>>,
}

impl<B: Backend> Dropout<B> {
    /// What the input is multiplied by: `[rows, width]`. It is made on the host, and kept for the
    /// backward pass.
    pub(super) fn mask(&self, width: usize, device: &B::Device) -> Matrix<B> {
        let rate = self.rate;
        let factors = self.seeds.seeds.iter().flat_map(|seed| {
            let seed = seed.at(self.site);
            (0..width).map(move |at| f32::from(seed.at(at).fraction() >= rate) / (1.0 - rate))
        });
        let make = || matrix(factors.collect(), width, device);
        self.mask.get_or_init(make).clone()
    }
}
