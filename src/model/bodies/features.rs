//! An LSTM over a frozen encoder's features and any word vectors, as in Flair.

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::WORDS_PREFIX;
use crate::backend::{Fused, Matrix, matrix, ops};
use crate::error::Result;
use crate::model::lstm::{BiLstm, Input};
use crate::model::{DeviceBatch, Loader, NetworkSpec, Start};

#[derive(Module, Debug)]
pub struct FeatureLstm<B: Backend> {
    lstm: BiLstm<B>,
    dropout: f32,
}

impl<B: Fused> FeatureLstm<B> {
    pub fn load(loader: &mut Loader<B>, spec: &NetworkSpec, start: Start) -> Result<Self> {
        let (name, model) = (format!("{WORDS_PREFIX}lstm"), &spec.model);
        Ok(Self {
            lstm: BiLstm::load(loader, &name, spec.word_width(), model.lstm_width, start)?,
            dropout: model.dropout.unwrap_or(0.0) as f32,
        })
    }

    /// Returns `[words, 2 × LSTM width]`.
    pub fn forward(&self, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        // Flair's two dropouts: all words of a sentence lose the same units, and whole words are dropped.
        let dropout = |site| batch.sentence_seeds.dropout(self.dropout, site);
        let parts = batch.features.iter().chain(&batch.vectors).cloned();
        let mut words = ops::dropout(Tensor::cat(parts.collect(), 1), dropout(0));
        if !batch.dropped_words.is_empty() {
            let kept = batch.dropped_words.iter().map(|&it| f32::from(!it));
            words = words.clone() * matrix(kept.collect(), 1, &words.device());
        }
        let input = Input::Constant(words);
        let states = self.lstm.forward(input, &batch.sentences, batch.precision);
        ops::dropout(states, dropout(1))
    }
}
