//! How far a run has come, and what each of its epochs gave.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::config::Precision;
use crate::score::Scores;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub steps_done: usize,
    /// The epochs that are trained and scored.
    pub epochs: Vec<EpochRecord>,
    /// The epoch whose weights are the model, counted from 1; 0 before the first ends.
    pub kept_epoch: usize,
    /// The epoch under way.
    pub tally: Tally,
    /// The precisions that it has been trained in so far.
    #[serde(default)]
    pub precisions: BTreeSet<Precision>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub loss_sum: f64,
    pub words: usize,
    pub seconds: f64,
}

impl Tally {
    pub fn mean_loss(&self) -> f64 {
        self.loss_sum / self.words as f64
    }

    pub fn words_per_second(&self) -> f64 {
        self.words as f64 / self.seconds.max(1e-9)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EpochRecord {
    /// Counted from 1.
    pub epoch: usize,
    /// The mean for a word.
    pub loss: f64,
    /// In optimizer steps: dev and checkpoints are left out.
    pub seconds: f64,
    pub words_per_second: f64,
    pub dev: Option<Scores>,
}

impl EpochRecord {
    /// `None` where dev cannot tell epochs apart, so that the last one is kept.
    pub(super) fn dev_f1(&self) -> Option<f64> {
        let dev = &self.dev.as_ref()?.overall;
        (dev.gold > 0).then_some(dev.f1)
    }

    pub(super) fn summary(&self, epochs: usize) -> String {
        let Self {
            epoch,
            loss,
            words_per_second,
            ..
        } = self;
        let dev = self
            .dev
            .as_ref()
            .map(|dev| format!(", dev F1 {:.2}", 100.0 * dev.overall.f1));
        let dev = dev.unwrap_or_default();
        format!("Epoch {epoch}/{epochs}: loss {loss:.4}, {words_per_second:.0} words/s{dev}")
    }
}
