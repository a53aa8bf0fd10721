//! One batch on its device, as a network reads it.

use std::ops::Range;
use std::sync::Arc;

use super::{EncoderInputs, NetworkSpec};
use crate::backend::{Kernels, Matrix, RowSeeds, matrix, round_rows};
use crate::config::Precision;
use crate::encode::{Batch, Vectors};
use crate::seed::Seed;

pub struct DeviceBatch<K: Kernels> {
    inputs: Option<EncoderInputs<K>>,
    /// A frozen encoder's: `[words, width]`.
    pub features: Option<Matrix<K>>,
    /// Pretrained word vectors, or zeros for a word that has none: `[scored, width]`.
    pub(super) vectors: Option<Matrix<K>>,
    pub(super) words: Vec<Arc<str>>,
    pub(super) sentences: Vec<Range<usize>>,
    pub(super) precision: Precision,
    /// For each scored row: a seed of its own, that of its sentence, and whether word dropout
    /// chose it. All are empty unless training.
    pub(super) word_seeds: RowSeeds<K>,
    pub(super) sentence_seeds: RowSeeds<K>,
    pub(super) dropped_words: Vec<bool>,
}

impl<K: Kernels> DeviceBatch<K> {
    /// `noise` makes it a training pass, and differs for each step. Each mask follows from it, the
    /// example and the place in it, so neither the way a step is divided nor computing a layer
    /// again changes any.
    ///
    /// For a GPU this adds filler to `batch`. An LSTM gets none: its shapes vary by step anyway.
    pub fn new(
        batch: &mut Batch,
        spec: &NetworkSpec,
        precision: Precision,
        noise: Option<Seed>,
        device: &K::Device,
    ) -> Self {
        let model = &spec.model;
        let tuned = spec.tuned_encoder();
        if K::IS_GPU && tuned.is_some() {
            batch.fill_to(round_rows);
        }
        let (mut row_seeds, mut word_seeds, mut sentence_seeds) =
            (Vec::new(), Vec::new(), Vec::new());
        if let Some(seed) = noise {
            for (segment, &key) in batch.segments.iter().zip(&batch.keys) {
                row_seeds.extend((0..segment.len()).map(|place| seed.at(key).at(place)));
            }
            word_seeds.extend(batch.scored.iter().map(|&row| row_seeds[row]));
            for chain in &batch.chains {
                sentence_seeds.resize(chain.rows.end, word_seeds[chain.rows.start]);
            }
        }
        let is_dropped =
            |seed: &Seed| f64::from(seed.named("word").fraction()) < model.word_dropout;
        let features =
            Some(std::mem::take(&mut batch.features)).filter(|values| !values.is_empty());
        Self {
            inputs: tuned.map(|info| {
                EncoderInputs::new(batch, info, model.pooling, precision, row_seeds, device)
            }),
            features: features.map(|values| matrix(values, spec.feature_width(), device)),
            vectors: spec
                .vectors
                .as_ref()
                .map(|vectors| look_up(vectors, batch, device)),
            words: batch.words.clone(),
            sentences: batch
                .chains
                .iter()
                .map(|chain| chain.rows.clone())
                .collect(),
            precision,
            dropped_words: word_seeds.iter().map(is_dropped).collect(),
            word_seeds: RowSeeds::new(word_seeds),
            sentence_seeds: RowSeeds::new(sentence_seeds),
        }
    }

    /// For a network that has an encoder.
    pub fn encoder_inputs(&self) -> &EncoderInputs<K> {
        self.inputs
            .as_ref()
            .expect("a fine-tuned encoder has inputs")
    }
}

fn look_up<K: Kernels>(vectors: &Vectors, batch: &Batch, device: &K::Device) -> Matrix<K> {
    let mut values = vec![0.0; batch.scored.len() * vectors.width()];
    for (row, word) in values.chunks_exact_mut(vectors.width()).zip(&batch.words) {
        if let Some(vector) = vectors.get(word) {
            row.copy_from_slice(vector);
        }
    }
    matrix(values, vectors.width(), device)
}
