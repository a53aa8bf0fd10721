//! A softmax over tags for each word on its own, as in transformers' token classifiers.

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::TagDecoder;
use crate::backend::{Fused, Matrix, ops};
use crate::config::{Decode, Precision};
use crate::encode::{Batch, TagSet};
use crate::model::layers::Linear;

#[derive(Module, Debug)]
pub struct SoftmaxHead<B: Backend> {
    classifier: Linear<B>,
    #[module(skip)]
    tags: Arc<TagSet>,
}

impl<B: Fused> SoftmaxHead<B> {
    pub fn new(classifier: Linear<B>, tags: &TagSet) -> Self {
        let tags = Arc::new(tags.clone());
        Self { classifier, tags }
    }

    /// Returns `[scored, tags]`.
    pub fn forward(&self, words: Matrix<B>) -> Matrix<B> {
        self.classifier.forward(words, Precision::F32)
    }

    /// `smoothing` is the share of each target that is spread evenly over all tags.
    pub fn loss(&self, logits: Matrix<B>, batch: &Batch, smoothing: f32) -> Tensor<B, 1> {
        ops::cross_entropy(logits, &self.tags.targets(batch), smoothing).reshape([1])
    }

    pub fn decoder(&self, decode: Decode) -> TagDecoder<'_> {
        match decode {
            Decode::Argmax => TagDecoder::argmax(&self.tags),
            Decode::Constrained => {
                TagDecoder::viterbi(&self.tags, super::PathScores::constraints(&self.tags))
            }
        }
    }
}
