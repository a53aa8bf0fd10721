//! The training loss, for either head.

use burn::tensor::Tensor;

use super::Network;
use crate::backend::{Fused, Matrix, ops};
use crate::encode::{Batch, TagSet};

/// What a network is trained towards.
#[derive(Clone, Debug)]
pub struct Objective {
    pub tags: TagSet,
    /// The gold tag of every position of the corpus.
    pub gold: Vec<usize>,
    /// The share of each target that is spread evenly over all tags.
    pub label_smoothing: f32,
}

impl Objective {
    /// The sum, not the mean, over the batch: `[1]`. `scores`: `[scored, tags]`.
    pub fn loss<B: Fused>(
        &self,
        network: &Network<B>,
        scores: Matrix<B>,
        batch: &Batch,
    ) -> Tensor<B, 1> {
        let gold: Vec<usize> = batch.positions.iter().map(|&at| self.gold[at]).collect();
        if let Some(crf) = &network.crf {
            return crf.loss(scores, &gold, &batch.chains, &self.tags);
        }
        ops::cross_entropy(scores, &gold, self.label_smoothing).reshape([1])
    }
}
