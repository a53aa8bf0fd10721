//! A pretrained encoder that is trained with the head, with any word vectors joined to its output.

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use crate::backend::{Fused, Matrix, ops};
use crate::error::Result;
use crate::model::encoders::HeadSource;
use crate::model::{DeviceBatch, Encoder, EncoderConfig, Loader, Start};

/// Tells the dropout before the head from an encoder's own dropouts, which count from 0.
const DROPOUT_SITE: usize = 1 << 30;

#[derive(Module, Debug)]
pub struct Finetune<B: Backend> {
    pub encoder: Encoder<B>,
    dropout: f32,
}

impl<B: Fused> Finetune<B> {
    pub fn load(loader: &mut Loader<B>, encoder: &EncoderConfig, start: Start) -> Result<Self> {
        let head = match start {
            Start::Pretrained(seed) => HeadSource::FilesOr(seed),
            Start::Trained => HeadSource::Files,
        };
        Ok(Self {
            encoder: Encoder::load(loader, encoder, head)?,
            dropout: encoder.info.classifier_dropout,
        })
    }

    pub fn forward(&self, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        self.pool(self.encoder.forward(batch.encoder_inputs()), batch)
    }

    /// From the last layer's `[rows, width]` to `[scored, word width]`.
    pub fn pool(&self, hidden: Matrix<B>, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        let parts = self.encoder.parts();
        let words = batch
            .encoder_inputs()
            .pool(hidden, |rows| parts.finish(rows));
        let mut words = parts.head(words, batch.precision);
        if let Some(vectors) = &batch.vectors {
            words = Tensor::cat(vec![words, B::constant(vectors.clone())], 1);
        }
        ops::dropout(words, batch.word_seeds.dropout(self.dropout, DROPOUT_SITE))
    }
}
