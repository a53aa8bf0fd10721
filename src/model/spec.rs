//! All that decides a network's shape.

use std::sync::Arc;

use super::{EncoderConfig, EncoderInfo, WeightFile};
use crate::config::{Kind, ModelConfig};
use crate::encode::{Lexicon, TagSet, Vectors};

#[derive(Clone, Debug)]
pub struct NetworkSpec {
    pub model: ModelConfig,
    pub tags: TagSet,
    pub encoder: Option<EncoderConfig>,
    pub vectors: Option<Arc<Vectors>>,
    pub lexicon: Option<Arc<Lexicon>>,
}

impl NetworkSpec {
    pub fn encoder_info(&self) -> Option<&EncoderInfo> {
        self.encoder.as_ref().map(|config| &config.info)
    }

    /// Of what the encoder gives for a word; 0 with no encoder.
    pub fn feature_width(&self) -> usize {
        self.encoder_info()
            .map_or(0, |info| self.model.layers.width(info))
    }

    /// Of the whole vector that stands for a word.
    pub fn word_width(&self) -> usize {
        let vectors = self.vectors.as_ref().map(|vectors| vectors.width());
        match self.model.kind {
            Kind::BilstmCrf => vectors.unwrap_or(self.model.word_width) + 2 * self.model.char_width,
            _ => self.feature_width() + vectors.unwrap_or(0),
        }
    }

    pub(super) fn dropout(&self) -> f32 {
        match self.encoder_info() {
            Some(info) if self.model.kind == Kind::Finetune => info.classifier_dropout,
            _ => self.model.dropout.unwrap_or(0.0) as f32,
        }
    }

    /// Whether training goes on from a classifier in the encoder's `weights`.
    pub fn keeps_classifier(&self, weights: &[WeightFile]) -> bool {
        let known = self.encoder.as_ref().and_then(EncoderConfig::tags);
        self.opens_in_transformers()
            && known.as_ref() == Some(&self.tags)
            && weights.iter().any(|file| file.has_any("classifier."))
    }

    /// Whether transformers' token classifier has a place for the classifier.
    pub fn opens_in_transformers(&self) -> bool {
        self.model.kind == Kind::Finetune && self.vectors.is_none()
    }
}
