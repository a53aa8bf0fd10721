//! Which rows of a packed batch may attend to which.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor};

use super::portable::Tiles;
use super::weight_dropout::WeightDropout;
use super::{Dropout, indices};

/// A row attends to the rows of its own segment that lie at most `radius` away.
///
/// The relation is symmetric, which the portable and the GPU's backward passes rely on.
#[derive(Clone)]
pub struct AttentionMask<B: Backend> {
    /// Private, because the CPU's kernels are only sound for segments that [`Self::new`] checked.
    segments: Arc<[Range<usize>]>,
    pub(super) radius: usize,
    pub(super) heads: usize,
    pub(super) dropout: Option<Dropout<B>>,
    /// Index tensors for the portable definition, made once and shared by every layer.
    pub(super) tiles: Arc<OnceLock<Vec<Tiles<B>>>>,
    segments_by_row: Arc<OnceLock<Tensor<B, 1, Int>>>,
}

impl<B: Backend> AttentionMask<B> {
    /// # Panics
    /// Unless each segment has a row and starts where the one before ends, and the first starts at
    /// 0.
    pub fn new(segments: &[Range<usize>], heads: usize) -> Self {
        let starts = std::iter::once(0).chain(segments.iter().map(|rows| rows.end));
        let follows =
            |(rows, start): (&Range<usize>, usize)| rows.start == start && rows.end > start;
        assert!(
            segments.iter().zip(starts).all(follows),
            "attention's segments must cover the rows in order, and none may be empty"
        );
        assert!(heads > 0, "attention needs a head");
        Self {
            segments: segments.into(),
            radius: usize::MAX,
            heads,
            dropout: None,
            tiles: Arc::default(),
            segments_by_row: Arc::default(),
        }
    }

    pub(super) fn segments(&self) -> &[Range<usize>] {
        &self.segments
    }

    pub(super) fn rows(&self) -> usize {
        self.segments.last().map_or(0, |last| last.end)
    }

    /// No `radius` means the whole segment.
    pub fn within(&self, radius: Option<usize>) -> Self {
        Self {
            radius: radius.unwrap_or(usize::MAX),
            tiles: Arc::default(),
            ..self.clone()
        }
    }

    pub fn with_dropout(&self, dropout: Option<Dropout<B>>) -> Self {
        Self {
            dropout,
            ..self.clone()
        }
    }

    /// Any dropout, with its numbers drawn on the host.
    pub(super) fn weight_dropout(&self) -> Option<WeightDropout> {
        let draw =
            |it: &Dropout<B>| WeightDropout::new(it.rate, self.heads, &it.seeds.seeds, it.site);
        self.dropout.as_ref().map(draw)
    }

    /// The start and then the end of each row's segment. They are uploaded once for all layers.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub(super) fn segments_by_row(&self, device: &B::Device) -> Tensor<B, 1, Int> {
        let segments = self.segments.iter();
        let ends = segments.flat_map(|rows| rows.clone().flat_map(|_| [rows.start, rows.end]));
        let upload = || indices(ends, device);
        self.segments_by_row.get_or_init(upload).clone()
    }
}

/// The rows of `segment` that `row` attends to.
pub(super) fn visible(row: usize, segment: &Range<usize>, radius: usize) -> Range<usize> {
    let start = row.saturating_sub(radius).max(segment.start);
    start..row.saturating_add(radius).min(segment.end - 1) + 1
}
