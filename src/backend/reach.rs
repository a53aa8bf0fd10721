//! Which rows of a packed batch may attend to which.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use burn::tensor::backend::Backend;

use super::portable::Tiles;
use super::weight_dropout::WeightDropout;
use crate::seed::Seed;

/// A row attends to the rows of its own segment that lie at most `radius` away.
///
/// The relation is symmetric, which the portable backward pass relies on.
#[derive(Clone)]
pub struct Reach<B: Backend> {
    pub(super) segments: Arc<[Range<usize>]>,
    pub(super) radius: usize,
    pub(super) heads: usize,
    pub(super) dropout: Option<WeightDropout>,
    /// Index tensors for the portable definition, made once and shared by every layer.
    pub(super) tiles: Arc<OnceLock<Vec<Tiles<B>>>>,
}

impl<B: Backend> Reach<B> {
    /// `segments` are not empty and cover the rows in order. No `radius` means the whole segment.
    pub fn new(segments: &[Range<usize>], radius: Option<usize>, heads: usize) -> Self {
        Self {
            segments: segments.into(),
            radius: radius.unwrap_or(usize::MAX),
            heads,
            dropout: None,
            tiles: Arc::default(),
        }
    }

    /// `seeds` has one for each row, or none to drop nothing. `site` tells the model's dropouts apart.
    pub fn with_dropout(&self, rate: f32, seeds: &[Seed], site: usize) -> Self {
        let drops = rate > 0.0 && !seeds.is_empty();
        Self {
            dropout: drops.then(|| WeightDropout::new(rate, self.heads, seeds, site)),
            ..self.clone()
        }
    }
}

/// The rows of `segment` that `row` attends to.
pub(super) fn visible(row: usize, segment: &Range<usize>, radius: usize) -> Range<usize> {
    let start = row.saturating_sub(radius).max(segment.start);
    start..row.saturating_add(radius).min(segment.end - 1) + 1
}
