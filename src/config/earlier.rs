//! The defaults from before runs chose their own length and rate. Stored runs and studies keep them.

use super::{Config, Decode, Layer};
use crate::error::Result;

/// What the recipe `default` changed in them.
const DEFAULT_RECIPE: &str =
    "model.decode = 'constrained'\ntrain.epochs = 3\ntrain.context_dropout = 0.25";

pub(super) fn head_lr_factor() -> f64 {
    1.0
}

pub(super) fn mention_replacement() -> Option<f64> {
    Some(0.0)
}

pub(super) fn threshold() -> Option<f64> {
    Some(0.0)
}

pub(super) fn dev_every() -> Option<usize> {
    Some(1)
}

impl Config {
    pub fn earlier_defaults() -> Self {
        let mut config = Self::default();
        config.model.decode = Decode::Argmax;
        let train = &mut config.train;
        (train.epochs, train.batch_words, train.lr) = (Some(5), Some(256), Some(6e-5));
        (train.head_lr_factor, train.dev_every) = (head_lr_factor(), dev_every());
        train.context_dropout = 0.0;
        train.case_augmentation = 0.0;
        (train.mention_replacement, train.threshold) = (mention_replacement(), threshold());
        config
    }
}

impl Layer {
    /// As [`Self::recipe`], for laying over [`Config::earlier_defaults`].
    pub fn earlier_recipe(name: &str) -> Result<Self> {
        match super::recipes::bare_name(name) {
            "default" => Self::from_toml(name, DEFAULT_RECIPE),
            _ => Self::recipe(name),
        }
    }
}
