//! What every kind of model does: give each position of a batch a score for each tag.

use crate::backend::{Kernels, to_host};
use crate::baseline::Baseline;
use crate::encode::{Batch, TagSet};
use crate::model::{DeviceBatch, Frozen, Network, PathScores};

pub trait Scorer: Send + Sync {
    /// How many subwords to put in a batch.
    fn batch_subwords(&self) -> usize;

    /// `[positions, tags]` in row order.
    fn score(&self, batch: Batch) -> Vec<f32>;

    fn crf_scores(&self, tags: &TagSet) -> Option<PathScores>;
}

fn score<B: Kernels>(
    network: &Network<B>,
    frozen: Option<&Frozen<B>>,
    mut batch: Batch,
) -> Vec<f32> {
    let mut device_batch = DeviceBatch::new(
        &mut batch,
        &network.spec,
        network.precision,
        None,
        &network.device(),
    );
    if let Some(frozen) = frozen {
        device_batch.features = Some(frozen.features(&batch));
    }
    let mut scores = to_host(network.forward(&device_batch));
    scores.truncate(batch.positions.len() * network.spec.tags.len());
    scores
}

/// A feature-based network alone needs batches that bring their features.
impl<B: Kernels> Scorer for Network<B> {
    fn batch_subwords(&self) -> usize {
        B::batch_subwords(&self.device())
    }

    fn score(&self, batch: Batch) -> Vec<f32> {
        score(self, None, batch)
    }

    fn crf_scores(&self, tags: &TagSet) -> Option<PathScores> {
        self.crf.as_ref().map(|crf| crf.path_scores(tags))
    }
}

impl<B: Kernels> Scorer for (Frozen<B>, Network<B>) {
    fn batch_subwords(&self) -> usize {
        self.1.batch_subwords()
    }

    fn score(&self, batch: Batch) -> Vec<f32> {
        score(&self.1, Some(&self.0), batch)
    }

    fn crf_scores(&self, tags: &TagSet) -> Option<PathScores> {
        self.1.crf_scores(tags)
    }
}

impl Scorer for (Baseline, TagSet) {
    fn batch_subwords(&self) -> usize {
        8192
    }

    fn score(&self, batch: Batch) -> Vec<f32> {
        let words: Vec<&str> = batch.words.iter().map(AsRef::as_ref).collect();
        let sentences = batch.chains.iter().map(|chain| &words[chain.rows.clone()]);
        let scores = |words| match &self.0 {
            Baseline::Dictionary(dictionary) => dictionary.scores(words, &self.1),
            Baseline::FeatureCrf(crf) => crf.scores(words),
        };
        sentences.flat_map(scores).collect()
    }

    fn crf_scores(&self, tags: &TagSet) -> Option<PathScores> {
        match &self.0 {
            Baseline::Dictionary(_) => None,
            Baseline::FeatureCrf(crf) => {
                Some(PathScores::constraints(tags).with_transitions(crf.transitions()))
            }
        }
    }
}
