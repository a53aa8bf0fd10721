//! A batch's subwords on their device, with all that an encoder's layers share.

use burn::tensor::{Int, Tensor};

use super::EncoderInfo;
use super::attention_inputs::AttentionInputs;
use crate::backend::{Fused, Kernels, Matrix, RowSeeds, indices, matrix, ops, round_rows};
use crate::config::{Pooling, Precision};
use crate::encode::Batch;
use crate::seed::Seed;

pub struct EncoderInputs<K: Kernels> {
    /// `[rows]`
    pub(super) ids: Tensor<K, 1, Int>,
    /// `[rows]`, for an encoder with a table of positions.
    pub(super) positions: Option<Tensor<K, 1, Int>>,
    pub(super) attentions: Vec<AttentionInputs<K>>,
    pub layers: usize,
    pub(super) precision: Precision,
    /// Empty unless training.
    pub(super) row_seeds: RowSeeds<K>,
    /// The rows that give the scored words their vectors.
    picked: Tensor<K, 1, Int>,
    means: Option<Means<K>>,
}

/// How picked rows are averaged, where a word has several.
struct Means<K: Kernels> {
    /// `[picked]`: whose each row is.
    words: Tensor<K, 1, Int>,
    /// `[picked, 1]`
    shares: Matrix<K>,
    word_count: usize,
}

impl<K: Kernels> EncoderInputs<K> {
    pub fn new(
        batch: &Batch,
        info: &EncoderInfo,
        pooling: Pooling,
        precision: Precision,
        row_seeds: Vec<Seed>,
        device: &K::Device,
    ) -> Self {
        let positions = |first| {
            batch
                .segments
                .iter()
                .flat_map(move |rows| first..first + rows.len())
        };
        // Filler has no length of its own.
        let lengths = batch
            .word_lengths
            .iter()
            .copied()
            .chain(std::iter::repeat(1));
        let words = batch
            .scored
            .iter()
            .zip(lengths)
            .map(|(&first, length)| first..first + length);
        let mut means = None;
        let picked: Vec<usize> = match pooling {
            Pooling::First => batch.scored.clone(),
            Pooling::Last => words.map(|rows| rows.end - 1).collect(),
            Pooling::Mean => {
                let parts = words.enumerate().flat_map(|(word, rows)| {
                    let share = (rows.len() as f32).recip();
                    rows.map(move |row| (row, word, share))
                });
                let mut parts: Vec<_> = parts.collect();
                if K::IS_GPU {
                    parts.resize(round_rows(parts.len()), (0, 0, 0.0));
                }
                let (picked, words, shares): (_, Vec<_>, _) = parts.into_iter().collect();
                means = Some(Means {
                    words: indices(words, device),
                    shares: matrix(shares, 1, device),
                    word_count: batch.scored.len(),
                });
                picked
            }
        };
        Self {
            ids: indices(batch.ids.iter().map(|&id| id as usize), device),
            positions: info
                .first_position
                .map(|first| indices(positions(first), device)),
            attentions: AttentionInputs::of(&batch.segments, info, device),
            layers: info.layers,
            precision,
            row_seeds: RowSeeds::new(row_seeds),
            picked: indices(picked, device),
            means,
        }
    }

    /// From `[rows, width]` to `[scored, width]`. `finish` is applied to subwords, before any mean.
    pub(super) fn pool<B: Fused<Plain = K>>(
        &self,
        hidden: Matrix<B>,
        finish: impl FnOnce(Matrix<B>) -> Matrix<B>,
    ) -> Matrix<B> {
        let picked = finish(ops::pick_rows(hidden, self.picked.clone()));
        match &self.means {
            Some(means) => ops::sum_rows(
                picked * B::constant(means.shares.clone()),
                means.words.clone(),
                means.word_count,
            ),
            None => picked,
        }
    }
}
