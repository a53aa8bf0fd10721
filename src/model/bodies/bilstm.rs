//! Lample et al.'s network below its CRF: word and character embeddings, an LSTM and a hidden layer.

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::backend::Backend;

use super::WORDS_PREFIX;
use super::word_embeddings::WordEmbeddings;
use crate::backend::{Fused, Matrix, ops};
use crate::encode::Lexicon;
use crate::error::Result;
use crate::model::layers::Linear;
use crate::model::loader::Init;
use crate::model::lstm::{BiLstm, Input};
use crate::model::{DeviceBatch, Loader, NetworkSpec, Start};

#[derive(Module, Debug)]
pub struct EmbeddingLstm<B: Backend> {
    embeddings: WordEmbeddings<B>,
    lstm: BiLstm<B>,
    hidden: Linear<B>,
    dropout: f32,
}

impl<B: Fused> EmbeddingLstm<B> {
    pub fn load(
        loader: &mut Loader<B>,
        spec: &NetworkSpec,
        lexicon: &Arc<Lexicon>,
        start: Start,
    ) -> Result<Self> {
        let name = |part: &str| format!("{WORDS_PREFIX}{part}");
        let width = spec.model.lstm_width;
        let hidden = start.source(Init::for_inputs(2 * width));
        Ok(Self {
            embeddings: WordEmbeddings::load(loader, lexicon, spec, start)?,
            lstm: BiLstm::load(loader, &name("lstm"), spec.word_width(), width, start)?,
            hidden: Linear::load(loader, &name("hidden"), [width, 2 * width], true, hidden)?,
            dropout: spec.model.dropout.unwrap_or(0.0) as f32,
        })
    }

    /// Returns `[words, LSTM width]`.
    pub fn forward(&self, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        let dropout = batch.word_seeds.dropout(self.dropout, 0);
        let input = Input::Learned(ops::dropout(self.embeddings.forward(batch), dropout));
        let states = self.lstm.forward(input, &batch.sentences, batch.precision);
        let hidden = self.hidden.forward(states, batch.precision);
        // In f32 tanh is already ±1 at ±10, and further out its exponentials could overflow.
        hidden.clamp(-10, 10).tanh()
    }
}
