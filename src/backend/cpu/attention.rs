//! Attention over packed segments.
//!
//! A task is one head of one segment. It takes a block of queries at a time and scores only the
//! keys that the block can see, a stretch at a time, so that the scores stay in cache.

use std::ops::Range;

use burn::backend::Flex;
use bytemuck::cast_slice_mut;
use rayon::prelude::*;

use super::buffer::Dense;
use super::gemm::{Float, PANEL, Panels};
use super::simd::{LANES, exp, larger, largest, sum_of, sum_pairs, vectorized};
use super::transpose::transpose;
use super::view::{Block, Rows, Scratch, Target, fill_new};
use crate::backend::attention_mask::visible;
use crate::backend::weight_dropout::WeightDropout;
use crate::backend::{AttentionMask, IMPOSSIBLE};

/// The most keys that are scored at once.
const STRETCH: usize = 512;
/// Rows a power of two apart would compete for the same few cache lines.
const SCORE_STRIDE: usize = STRETCH + LANES;
/// Blocks of queries and stretches of keys start at multiples of this, which is 16 steps in bf16.
const ALIGNMENT: usize = 2 * PANEL;

/// One head of one segment. Rows are counted from the segment's start.
struct Head {
    first_row: usize,
    rows: usize,
    number: usize,
    count: usize,
    width: usize,
    radius: usize,
    dropout: Option<WeightDropout>,
    /// The precision of the matmuls' inputs. Their sums and the softmax are f32.
    float: Float,
}

impl Head {
    fn all(qkv: &Dense, mask: &AttentionMask<Flex>, float: Float) -> Vec<Self> {
        let dropout = mask.weight_dropout();
        let heads = mask.segments().iter().flat_map(|segment| {
            (0..mask.heads).map(|number| Self {
                first_row: segment.start,
                rows: segment.len(),
                number,
                count: mask.heads,
                width: qkv.dims()[1] / 3 / mask.heads,
                radius: mask.radius,
                dropout: dropout.clone(),
                float,
            })
        });
        heads.collect()
    }

    fn scale(&self) -> f32 {
        (self.width as f32).sqrt().recip()
    }

    /// The stride of sums that have a row for each of this head's.
    fn padded_width(&self) -> usize {
        self.width.next_multiple_of(PANEL)
    }

    /// The stride of sums that have a column for each: an odd number of cache lines.
    fn padded_rows(&self) -> usize {
        (self.rows.div_ceil(PANEL) | 1) * PANEL
    }

    /// Room for this head's rows, packed in any way.
    fn packed_words(&self) -> usize {
        self.rows.next_multiple_of(ALIGNMENT) * self.padded_width()
    }

    /// The queries in a block. A small block wastes less on keys outside a narrow window.
    fn block_rows(&self) -> usize {
        if self.radius < 256 { 32 } else { 96 }
    }

    /// This head's column in part 0, 1 or 2 (queries, keys or values) of a matrix.
    fn column(&self, part: usize) -> usize {
        (part * self.count + self.number) * self.width
    }

    fn view<'a>(&self, matrix: &'a Dense, part: usize) -> Block<'a> {
        let rows = matrix.rows().at(self.first_row, self.column(part));
        rows.block(self.rows, self.width)
    }

    /// Copies padded rows to this head's place in `target`.
    #[inline(always)]
    fn store(&self, values: &[f32], target: Target, part: usize) {
        let source = Block::of(values, self.padded_width()).columns(0, self.width);
        let target = target.at(self.first_row, self.column(part));
        // SAFETY: heads differ in their rows or in their columns.
        unsafe { target.write(source) };
    }

    /// Each block of queries, with each stretch of the keys that it sees.
    fn blocks(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        pieces(0..self.rows, self.block_rows()).flat_map(|queries| {
            let first = self.seen_by(queries.start).start / ALIGNMENT * ALIGNMENT;
            let keys = first..self.seen_by(queries.end - 1).end;
            pieces(keys, STRETCH).map(move |keys| (queries.clone(), keys))
        })
    }

    fn seen_by(&self, row: usize) -> Range<usize> {
        visible(row, &(0..self.rows), self.radius)
    }

    /// `scores[query, key] = rows[query] · columns[key]`, for keys padded to whole panels.
    fn score(
        &self,
        scores: &mut [f32],
        rows: Rows<u32>,
        columns: Panels,
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) {
        let steps = self.float.steps(self.width);
        self.float.kernel().multiply_into(
            (scores, SCORE_STRIDE),
            rows.at(queries.start, 0),
            columns.at(0, keys.start / PANEL),
            [queries.len(), steps, keys.len().div_ceil(PANEL)],
            false,
        );
    }

    /// `sums[query] += Σ weights[query, key] × source[key]`
    fn add_to_queries(
        &self,
        sums: &mut [f32],
        (weights, room): (&[f32], &mut [f32]),
        source: Panels,
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) {
        let (float, stride) = (self.float, self.padded_width());
        let weights = score_rows(weights).block(queries.len(), keys.len());
        float.kernel().multiply_into(
            (&mut sums[queries.start * stride..], stride),
            float.as_left(weights, cast_slice_mut(room)),
            source.at(float.steps(keys.start), 0),
            [queries.len(), float.steps(keys.len()), stride / PANEL],
            true,
        );
    }

    /// `sums[key] += Σ weights[query, key] × source[query]`. The sums and the source are transposed,
    /// so that the weights need not be.
    fn add_to_keys(
        &self,
        sums: &mut [f32],
        (weights, room): (&[f32], &mut [f32]),
        source: Rows<u32>,
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) {
        let (float, panels) = (self.float, keys.len().div_ceil(PANEL));
        let weights = score_rows(weights).block(queries.len(), panels * PANEL);
        float.kernel().multiply_into(
            (&mut sums[keys.start..], self.padded_rows()),
            source.at(0, float.steps(queries.start)),
            float.as_right(weights, cast_slice_mut(room)),
            [self.width, float.steps(queries.len()), panels],
            true,
        );
    }

    /// A query's padded row of scores, with every masked key set to [`IMPOSSIBLE`].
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
        let (float, stride, scale) = (self.float, self.padded_width(), self.scale());
        let (packed, block) = (self.packed_words(), self.block_rows() * SCORE_STRIDE);
        let [queries, keys, values, scores, room, mixed, highest, sums] = scratch.parts([
            packed,
            packed,
            packed,
            block,
            block,
            self.rows * stride,
            self.rows,
            self.rows,
        ]);
        let queries = float.pack_left(self.view(qkv, 0), cast_slice_mut(queries));
        let keys = float.pack_right_transposed(self.view(qkv, 1), cast_slice_mut(keys));
        let values = float.pack_right(self.view(qkv, 2), cast_slice_mut(values));
        mixed.fill(0.0);
        sums.fill(0.0);
        // Far above an impossible score, so that a stretch with no visible key weighs nothing.
        highest.fill(IMPOSSIBLE / 2.0);

        for (rows, seen) in self.blocks() {
            self.score(scores, queries, keys, &rows, &seen);
            for (row, scores) in rows.clone().zip(scores.chunks_exact_mut(SCORE_STRIDE)) {
                let scores = self.masked(scores, row, &seen);
                // Online softmax: the sums so far are rescaled when a higher score appears.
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
            self.add_to_queries(mixed, (scores, room), values, &rows, &seen);
        }

        for ((mixed, sum), highest) in mixed.chunks_exact_mut(stride).zip(&mut *sums).zip(highest) {
            let share = sum.recip();
            mixed.iter_mut().for_each(|value| *value *= share);
            *sum = sum.ln() + *highest * scale;
        }
        self.store(mixed, output, 0);
        let log_sums = log_sums.at(self.first_row, self.number);
        // SAFETY: heads differ in their rows or in their column.
        unsafe { log_sums.write(Block::of(sums, 1)) };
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
        let (float, scale) = (self.float, self.scale());
        let (packed, block) = (self.packed_words(), self.block_rows() * SCORE_STRIDE);
        let by_query = self.rows * self.padded_width();
        let by_key = self.width * self.padded_rows();
        let [
            factors,
            weights,
            slopes,
            room,
            query_grads,
            key_grads,
            value_grads,
        ] = scratch.parts([7 * packed, block, block, block, by_query, by_key, by_key]);
        let mut factors = cast_slice_mut(factors).chunks_exact_mut(packed);
        let mut next = || factors.next().expect("there is room for seven");
        let [queries, keys, values] = [0, 1, 2].map(|part| self.view(qkv, part));
        let (grad, output) = (self.view(grad, 0), self.view(&saved[0], 0));
        let queries_across = float.pack_left_transposed(queries, next());
        let queries = float.pack_left(queries, next());
        let keys_across = float.pack_right_transposed(keys, next());
        let keys = float.pack_right(keys, next());
        let values_across = float.pack_right_transposed(values, next());
        let grads_across = float.pack_left_transposed(grad, next());
        let grads = float.pack_left(grad, next());
        for sums in [&mut *query_grads, key_grads, value_grads] {
            sums.fill(0.0);
        }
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
                // Softmax's backward pass subtracts the weighted mean gradient, which is grad ·
                // output.
                let mean = sum_pairs(grad.row(row), output.row(row), |grad, output| grad * output);
                self.drop_some(slopes, row, &seen);
                for (weight, slope) in self.masked(weights, row, &seen).iter_mut().zip(slopes) {
                    *weight = exp(weight.mul_add(scale, -log_sum));
                    *slope = *weight * (*slope - mean) * scale;
                }
                self.drop_some(weights, row, &seen);
            }
            self.add_to_queries(query_grads, (slopes, room), keys, &rows, &seen);
            self.add_to_keys(key_grads, (slopes, room), queries_across, &rows, &seen);
            self.add_to_keys(value_grads, (weights, room), grads_across, &rows, &seen);
        }
        self.store(query_grads, target, 0);
        // The queries' gradients have been stored, so their buffer can be reused.
        for (part, sums) in [(1, key_grads), (2, value_grads)] {
            let sums = Block::of(sums, self.padded_rows()).columns(0, self.rows);
            transpose(
                sums.cast(),
                cast_slice_mut(query_grads),
                self.padded_width(),
            );
            self.store(query_grads, target, part);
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
fn for_each_head(
    qkv: &Dense,
    mask: &AttentionMask<Flex>,
    float: Float,
    body: impl Fn(&Head, &mut Scratch) + Sync,
) {
    // A mask's segments leave no gaps from row 0, so with this the heads cover all of `qkv` once.
    let [rows, columns] = qkv.dims();
    assert_eq!(mask.rows(), rows);
    assert!(columns.is_multiple_of(3 * mask.heads));
    let heads = Head::all(qkv, mask, float);
    heads.par_iter().with_max_len(1).for_each(|head| {
        Scratch::with(|scratch| {
            vectorized(
                #[inline(always)]
                || body(head, scratch),
            )
        })
    });
}

/// Returns the output, and the log-sum-exp of each query's scores.
pub fn forward(qkv: &Dense, mask: &AttentionMask<Flex>, float: Float) -> [Dense; 2] {
    let [rows, columns] = qkv.dims();
    let width = columns / 3;
    let mut log_sums = Dense::new(vec![0.0; rows * mask.heads], [rows, mask.heads]);
    let fill = |slots: &mut _| {
        let targets = [Target::uninit(slots, width), log_sums.target()];
        for_each_head(
            qkv,
            mask,
            float,
            #[inline(always)]
            |head, scratch| head.forward(qkv, targets, scratch),
        )
    };
    // SAFETY: the heads cover the matrix, and each writes its whole block.
    let output = unsafe { fill_new(rows * width, fill) };
    [Dense::new(output, [rows, width]), log_sums]
}

/// `saved` is what [`forward`] returned.
pub fn backward(
    qkv: &Dense,
    mask: &AttentionMask<Flex>,
    float: Float,
    saved: &[Dense; 2],
    grad: &Dense,
) -> Dense {
    let [rows, columns] = qkv.dims();
    let fill = |slots: &mut _| {
        let target = Target::uninit(slots, columns);
        for_each_head(
            qkv,
            mask,
            float,
            #[inline(always)]
            |head, scratch| head.backward(qkv, saved, grad, target, scratch),
        )
    };
    // SAFETY: the heads cover the matrix, and each writes its three whole blocks.
    Dense::new(unsafe { fill_new(rows * columns, fill) }, [rows, columns])
}
