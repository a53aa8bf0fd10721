//! The spans that are scored, in groups small enough that memory does not depend on a sentence's length.

use std::ops::Range;

use crate::backend::{Fused, Matrix, indices, matrix, ops};
use crate::config::Precision;

/// A group has at most this many spans, unless one word starts more.
const MOST_SPANS: usize = if cfg!(test) { 200 } else { 8192 };

/// Every span that starts at one of a run of words.
pub struct Candidates {
    /// Ranges of rows, ordered by start and then by end.
    pub spans: Vec<Range<usize>>,
    /// All the rows that they cover.
    pub rows: Range<usize>,
    /// How many of those rows start spans. They are the first.
    starts: usize,
}

impl Candidates {
    /// `sentences` cover the rows in order. No span leaves its sentence or has more than `max_words`.
    pub fn of(
        sentences: impl Iterator<Item = Range<usize>>,
        max_words: usize,
    ) -> impl Iterator<Item = Self> {
        let mut longest = sentences.flat_map(move |words| {
            let end = words.end;
            words.map(move |start| start..end.min(start + max_words))
        });
        std::iter::from_fn(move || {
            let group = Vec::from_iter(longest.by_ref().take((MOST_SPANS / max_words).max(1)));
            let spans = group
                .iter()
                .flat_map(|words| words.clone().map(|last| words.start..last + 1));
            Some(Self {
                rows: group.first()?.start..group.last()?.end,
                starts: group.len(),
                spans: spans.collect(),
            })
        })
    }

    /// The place of a span among [`Self::spans`].
    pub fn find(&self, rows: &Range<usize>) -> Option<usize> {
        let ends = |span: &Range<usize>| (span.start, span.end);
        self.spans.binary_search_by_key(&ends(rows), ends).ok()
    }

    /// From `[rows, columns]` to `[spans, columns]`: the sum of each span's rows.
    ///
    /// Differences of a running sum over all rows would be cheaper, but their rounding would depend
    /// on the sentences before. So each start has its own running sum, made by a triangle of ones.
    pub fn sum_over_words<B: Fused>(&self, values: Matrix<B>) -> Matrix<B> {
        let ([rows, columns], device) = (values.dims(), values.device());
        let longest = self.spans.iter().map(Range::len).max().unwrap_or(1);
        let offsets = || 0..longest;
        let triangle = offsets().flat_map(|last| offsets().map(move |at| f32::from(at <= last)));
        let triangle = matrix(triangle.collect(), longest, &device);
        // The rows past a sentence's end go only into sums that are never picked.
        let words =
            offsets().flat_map(|at| (0..self.starts).map(move |start| (start + at).min(rows - 1)));
        let words = ops::pick_rows(values, indices(words, &device));
        let words = words.reshape([longest, self.starts * columns]).transpose();
        let sums = ops::linear_of_constant(triangle, words, Precision::F32);
        let place =
            |span: &Range<usize>| (span.len() - 1) * self.starts + span.start - self.rows.start;
        let places = indices(self.spans.iter().map(place), &device);
        ops::pick_rows(sums.reshape([longest * self.starts, columns]), places)
    }
}
