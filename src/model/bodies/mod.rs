//! What gives each word a vector, for each kind of neural model.

mod bilstm;
mod features;
mod finetune;
mod word_embeddings;

pub use finetune::Finetune;

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::backend::Backend;

use super::{DeviceBatch, EncoderConfig, Loader, NetworkSpec, Start};
use crate::backend::{Fused, Matrix};
use crate::encode::Lexicon;
use crate::error::Result;
use bilstm::EmbeddingLstm;
use features::FeatureLstm;

/// The prefix of the weights above the encoder that transformers has no place for.
pub const WORDS_PREFIX: &str = "words.";

#[derive(Clone, Debug)]
pub enum BodySpec {
    Finetune(EncoderConfig),
    Features(EncoderConfig),
    BilstmCrf(Arc<Lexicon>),
}

impl BodySpec {
    /// Its encoder, whether that is fine-tuned or frozen.
    pub fn encoder(&self) -> Option<&EncoderConfig> {
        match self {
            Self::Finetune(encoder) | Self::Features(encoder) => Some(encoder),
            Self::BilstmCrf(_) => None,
        }
    }
}

#[derive(Module, Debug)]
pub enum Body<B: Backend> {
    Finetune(Finetune<B>),
    Features(FeatureLstm<B>),
    BilstmCrf(EmbeddingLstm<B>),
}

impl<B: Fused> Body<B> {
    /// Also returns the width of a word's vector.
    pub fn load(loader: &mut Loader<B>, spec: &NetworkSpec, start: Start) -> Result<(Self, usize)> {
        Ok(match &spec.body {
            BodySpec::Finetune(encoder) => (
                Self::Finetune(Finetune::load(loader, encoder, start)?),
                spec.word_width(),
            ),
            BodySpec::Features(_) => (
                Self::Features(FeatureLstm::load(loader, spec, start)?),
                2 * spec.model.lstm_width,
            ),
            BodySpec::BilstmCrf(lexicon) => (
                Self::BilstmCrf(EmbeddingLstm::load(loader, spec, lexicon, start)?),
                spec.model.lstm_width,
            ),
        })
    }

    /// Returns `[scored, width]`, after any dropout.
    pub fn forward(&self, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        match self {
            Self::Finetune(body) => body.forward(batch),
            Self::Features(body) => body.forward(batch),
            Self::BilstmCrf(body) => body.forward(batch),
        }
    }

    /// The body, if it has an encoder that is trained.
    pub fn finetune(&self) -> Option<&Finetune<B>> {
        match self {
            Self::Finetune(body) => Some(body),
            Self::Features(_) | Self::BilstmCrf(_) => None,
        }
    }

    pub fn finetune_mut(&mut self) -> Option<&mut Finetune<B>> {
        match self {
            Self::Finetune(body) => Some(body),
            Self::Features(_) | Self::BilstmCrf(_) => None,
        }
    }
}
