//! Attention over packed segments.
//!
//! A task is one head of one segment. It takes a block of queries at a time and scores only the
//! keys that the block can see, a stretch at a time, so that the scores stay in cache.

use std::ops::Range;

use burn::backend::Flex;
use rayon::prelude::*;

use super::buffer::{Dense, Rows, Scratch, Target};
use super::simd::{LANES, exp, larger, largest, sum_of, sum_pairs, vectorized};
use super::tile::{Left, multiply_into};
use super::transpose::{copy_padded, transpose_padded};
use crate::backend::reach::visible;
use crate::backend::weight_dropout::WeightDropout;
use crate::backend::{IMPOSSIBLE, Reach};

/// The most keys that are scored at once.
const STRETCH: usize = 512;
/// Rows a power of two apart would compete for the same few cache lines.
const SCORE_STRIDE: usize = STRETCH + LANES;

/// One head of one segment. Rows are counted from the segment's start.
struct Head {
    first_row: usize,
    rows: usize,
    number: usize,
    count: usize,
    width: usize,
    radius: usize,
    dropout: Option<WeightDropout>,
}

impl Head {
    fn all(qkv: &Dense, reach: &Reach<Flex>) -> Vec<Self> {
        let heads = reach.segments.iter().flat_map(|segment| {
            (0..reach.heads).map(|number| Self {
                first_row: segment.start,
                rows: segment.len(),
                number,
                count: reach.heads,
                width: qkv.dims()[1] / 3 / reach.heads,
                radius: reach.radius,
                dropout: reach.dropout.clone(),
            })
        });
        heads.collect()
    }

    fn scale(&self) -> f32 {
        (self.width as f32).sqrt().recip()
    }

    /// The stride of a copy of this head's rows.
    fn padded_width(&self) -> usize {
        self.width.next_multiple_of(LANES)
    }

    /// The stride of a transposed copy: an odd number of vectors, with one to spare at the end.
    fn padded_rows(&self) -> usize {
        ((self.rows.div_ceil(LANES) + 1) | 1) * LANES
    }

    /// Queries to a block. A small block wastes less on keys outside a narrow window.
    fn block_rows(&self) -> usize {
        if self.radius < 256 { 30 } else { 96 }
    }

    /// This head's column in part 0, 1 or 2 (queries, keys or values) of a matrix.
    fn column(&self, part: usize) -> usize {
        (part * self.count + self.number) * self.width
    }

    fn view<'a>(&self, matrix: &'a Dense, part: usize) -> Rows<'a> {
        matrix.rows().at(self.first_row, self.column(part))
    }

    #[inline(always)]
    fn copy<'a>(&self, source: Rows, values: &'a mut [f32]) -> Rows<'a> {
        let stride = self.padded_width();
        copy_padded(source, self.rows, self.width, values, stride);
        Rows { values, stride }
    }

    fn transpose<'a>(&self, source: Rows, values: &'a mut [f32]) -> Rows<'a> {
        let stride = self.padded_rows();
        transpose_padded(source, self.rows, self.width, values, stride);
        Rows { values, stride }
    }

    /// Copies padded rows to this head's place in `target`.
    #[inline(always)]
    fn store(&self, values: &[f32], target: Target, part: usize) {
        let source = Rows {
            values,
            stride: self.padded_width(),
        };
        let target = target.at(self.first_row, self.column(part));
        // SAFETY: heads differ in their rows or in their columns.
        unsafe { target.write(source, self.rows, self.width) };
    }

    /// Each block of queries, with each stretch of the keys that it sees.
    fn blocks(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        pieces(0..self.rows, self.block_rows()).flat_map(|queries| {
            let keys = self.seen_by(queries.start).start..self.seen_by(queries.end - 1).end;
            pieces(keys, STRETCH).map(move |keys| (queries.clone(), keys))
        })
    }

    fn seen_by(&self, row: usize) -> Range<usize> {
        visible(row, &(0..self.rows), self.radius)
    }

    /// `scores[query, key] = rows[query] · columns[key]`, for keys padded to whole vectors.
    fn score(
        &self,
        scores: &mut [f32],
        rows: Rows,
        columns: Rows,
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) {
        let size = [
            queries.len(),
            self.width,
            keys.len().next_multiple_of(LANES),
        ];
        let (left, right) = (
            Left::rows(rows.at(queries.start, 0)),
            columns.at(0, keys.start),
        );
        multiply_into((scores, SCORE_STRIDE), left, right, size, false);
    }

    /// `sums[rows] += weights × source[along]`
    fn add_weighted(
        &self,
        sums: &mut [f32],
        rows: &Range<usize>,
        weights: Left,
        source: Rows,
        along: &Range<usize>,
    ) {
        let stride = self.padded_width();
        let sums = (&mut sums[rows.start * stride..], stride);
        let size = [rows.len(), along.len(), stride];
        multiply_into(sums, weights, source.at(along.start, 0), size, true);
    }

    /// A query's padded row of scores, with every key that it does not see made impossible.
    #[inline(always)]
    fn masked<'a>(
        &self,
        scores: &'a mut [f32],
        query: usize,
        keys: &Range<usize>,
    ) -> &'a mut [f32] {
        let scores = &mut scores[..keys.len().next_multiple_of(LANES)];
        let seen = self.seen_by(query);
        let place = |key: usize| key.clamp(keys.start, keys.end) - keys.start;
        scores[..place(seen.start)].fill(IMPOSSIBLE);
        scores[place(seen.end)..].fill(IMPOSSIBLE);
        scores
    }

    /// Applies any dropout to a query's row of weights, or of their gradients.
    #[inline(always)]
    fn drop_some(&self, values: &mut [f32], query: usize, keys: &Range<usize>) {
        if let Some(dropout) = &self.dropout {
            let factors = dropout.factors(
                self.number,
                self.first_row + query,
                self.first_row + keys.start,
            );
            for (value, factor) in values[..keys.len()].iter_mut().zip(factors) {
                *value *= factor;
            }
        }
    }

    #[inline(always)]
    fn forward(&self, qkv: &Dense, [output, log_sums]: [Target; 2], scratch: &mut Scratch) {
        let (stride, scale) = (self.padded_width(), self.scale());
        let (copy, transposed) = (self.rows * stride, self.width * self.padded_rows());
        let block = self.block_rows() * SCORE_STRIDE;
        let [queries, keys, values, mixed, scores, highest, sums] =
            scratch.parts([copy, transposed, copy, copy, block, self.rows, self.rows]);
        let queries = self.copy(self.view(qkv, 0), queries);
        let keys = self.transpose(self.view(qkv, 1), keys);
        let values = self.copy(self.view(qkv, 2), values);
        mixed.fill(0.0);
        sums.fill(0.0);
        // Far above an impossible score, so that a stretch with no visible key weighs nothing.
        highest.fill(IMPOSSIBLE / 2.0);

        for (rows, seen) in self.blocks() {
            self.score(scores, queries, keys, &rows, &seen);
            for (row, scores) in rows.clone().zip(scores.chunks_exact_mut(SCORE_STRIDE)) {
                let scores = self.masked(scores, row, &seen);
                // Softmax in one pass: what was summed so far fades when a higher score turns up.
                let best = larger(highest[row], largest(scores));
                let fade = exp((highest[row] - best) * scale);
                for score in scores.iter_mut() {
                    *score = exp((*score - best) * scale);
                }
                for value in &mut mixed[row * stride..][..stride] {
                    *value *= fade;
                }
                sums[row] = sums[row] * fade + sum_of(scores, |weight| weight);
                highest[row] = best;
                self.drop_some(scores, row, &seen);
            }
            self.add_weighted(mixed, &rows, Left::rows(score_rows(scores)), values, &seen);
        }

        for ((mixed, sum), highest) in mixed.chunks_exact_mut(stride).zip(&mut *sums).zip(highest) {
            let share = sum.recip();
            mixed.iter_mut().for_each(|value| *value *= share);
            *sum = sum.ln() + *highest * scale;
        }
        self.store(mixed, output, 0);
        let log_sums = log_sums.at(self.first_row, self.number);
        // SAFETY: heads differ in their rows or in their column.
        unsafe {
            log_sums.write(
                Rows {
                    values: sums,
                    stride: 1,
                },
                self.rows,
                1,
            )
        };
    }

    #[inline(always)]
    fn backward(
        &self,
        qkv: &Dense,
        saved: &[Dense; 2],
        grad: &Dense,
        target: Target,
        scratch: &mut Scratch,
    ) {
        let scale = self.scale();
        let copy = self.rows * self.padded_width();
        let transposed = self.width * self.padded_rows();
        let block = self.block_rows() * SCORE_STRIDE;
        let [
            queries,
            keys,
            grads,
            keys_across,
            values_across,
            results,
            weights,
            slopes,
        ] = scratch.parts([
            copy,
            copy,
            copy,
            transposed,
            transposed,
            3 * copy,
            block,
            block,
        ]);
        let queries = self.copy(self.view(qkv, 0), queries);
        let keys = self.copy(self.view(qkv, 1), keys);
        let grads = self.copy(self.view(grad, 0), grads);
        let keys_across = self.transpose(keys, keys_across);
        let values_across = self.transpose(self.view(qkv, 2), values_across);
        results.fill(0.0);
        let (query_grads, rest) = results.split_at_mut(copy);
        let (key_grads, value_grads) = rest.split_at_mut(copy);
        let output = self.view(&saved[0], 0);
        let log_sums = saved[1].rows().at(self.first_row, self.number);

        for (rows, seen) in self.blocks() {
            self.score(weights, queries, keys_across, &rows, &seen);
            self.score(slopes, grads, values_across, &rows, &seen);
            let pairs = weights.chunks_exact_mut(SCORE_STRIDE);
            for (row, (weights, slopes)) in rows
                .clone()
                .zip(pairs.zip(slopes.chunks_exact_mut(SCORE_STRIDE)))
            {
                let log_sum = log_sums.at(row, 0).values[0];
                // Softmax's backward pass subtracts the weighted mean slope, which is grad · output.
                let [grad, output] =
                    [grads, output].map(|rows| &rows.at(row, 0).values[..self.width]);
                let mean = sum_pairs(grad, output, |grad, output| grad * output);
                self.drop_some(slopes, row, &seen);
                for (weight, slope) in self.masked(weights, row, &seen).iter_mut().zip(slopes) {
                    *weight = exp(weight.mul_add(scale, -log_sum));
                    *slope = *weight * (*slope - mean) * scale;
                }
                self.drop_some(weights, row, &seen);
            }
            let (weights, slopes) = (score_rows(weights), score_rows(slopes));
            self.add_weighted(query_grads, &rows, Left::rows(slopes), keys, &seen);
            self.add_weighted(key_grads, &seen, Left::transposed(slopes), queries, &rows);
            self.add_weighted(value_grads, &seen, Left::transposed(weights), grads, &rows);
        }
        for (part, values) in results.chunks_exact(copy).enumerate() {
            self.store(values, target, part);
        }
    }
}

fn score_rows(values: &[f32]) -> Rows<'_> {
    Rows {
        values,
        stride: SCORE_STRIDE,
    }
}

fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range
        .step_by(size)
        .map(move |start| start..end.min(start + size))
}

/// Runs `body` for every head on all threads. Mark it `#[inline(always)]`.
fn for_each_head(qkv: &Dense, reach: &Reach<Flex>, body: impl Fn(&Head, &mut Scratch) + Sync) {
    assert_eq!(
        reach.segments.last().map(|last| last.end),
        Some(qkv.dims()[0])
    );
    let heads = Head::all(qkv, reach);
    heads.par_iter().with_max_len(1).for_each(|head| {
        Scratch::with(|scratch| {
            vectorized(
                #[inline(always)]
                || body(head, scratch),
            )
        })
    });
}

/// Returns the output and the log-sums.
pub fn forward(qkv: &Dense, reach: &Reach<Flex>) -> [Dense; 2] {
    let [rows, columns] = qkv.dims();
    // SAFETY: the heads cover both matrices, and each writes its whole block.
    let mut results =
        [columns / 3, reach.heads].map(|width| unsafe { Dense::unwritten(rows, width) });
    let targets = results.each_mut().map(Target::of);
    for_each_head(
        qkv,
        reach,
        #[inline(always)]
        |head, scratch| head.forward(qkv, targets, scratch),
    );
    results
}

/// `saved` is what [`forward`] returned.
pub fn backward(qkv: &Dense, reach: &Reach<Flex>, saved: &[Dense; 2], grad: &Dense) -> Dense {
    let [rows, columns] = qkv.dims();
    // SAFETY: the heads cover the matrix, and each writes its three whole blocks.
    let mut result = unsafe { Dense::unwritten(rows, columns) };
    let target = Target::of(&mut result);
    for_each_head(
        qkv,
        reach,
        #[inline(always)]
        |head, scratch| head.backward(qkv, saved, grad, target, scratch),
    );
    result
}
