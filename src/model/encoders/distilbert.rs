//! DistilBERT: BERT under other names, with no token types and no dropout after attention's output
//! projection.
//!
//! `sinusoidal_pos_embds` is not read. In transformers it only chooses the initial values of the
//! position table, which a checkpoint stores and fine-tuning updates either way.

use burn::module::Module;
use burn::tensor::backend::Backend;
use serde::Deserialize;
use serde_json::Value;

use super::bert::{self, Bert, Variant};
use super::config::{absent_or, check};
use super::{Architecture, EncoderInfo, HeadSource, Settings};
use crate::backend::{Fused, Matrix};
use crate::error::Result;
use crate::model::embedding::Embedding;
use crate::model::{EncoderInputs, Loader};

const VARIANT: Variant = Variant {
    layers: "transformer.layer",
    query_key_value: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    attention_out: "attention.out_lin",
    attention_norm: "sa_layer_norm",
    mlp_in: "ffn.lin1",
    mlp_out: "ffn.lin2",
    mlp_norm: "output_layer_norm",
    has_token_types: false,
    drops_attention_out: false,
};

/// Fields keep their upstream names. Those left out of the file have transformers' defaults.
#[derive(Deserialize)]
#[serde(default)]
pub struct Config {
    vocab_size: usize,
    dim: usize,
    hidden_dim: usize,
    n_layers: usize,
    n_heads: usize,
    max_position_embeddings: usize,
    /// transformers uses this one rate in the encoder and before the token classifier.
    dropout: f32,
    attention_dropout: f32,
    /// transformers ignores this key. Our folders keep `model.dropout` in it, because writing that
    /// to `dropout` would change the encoder's rate too.
    classifier_dropout: Option<f32>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            vocab_size: 30522,
            dim: 768,
            hidden_dim: 3072,
            n_layers: 6,
            n_heads: 12,
            max_position_embeddings: 512,
            dropout: 0.1,
            attention_dropout: 0.1,
            classifier_dropout: None,
        }
    }
}

impl Config {
    fn as_bert(&self) -> bert::Config {
        bert::Config {
            model_type: "bert".to_owned(),
            vocab_size: self.vocab_size,
            hidden_size: self.dim,
            intermediate_size: self.hidden_dim,
            num_hidden_layers: self.n_layers,
            num_attention_heads: self.n_heads,
            max_position_embeddings: self.max_position_embeddings,
            hidden_dropout_prob: self.dropout,
            attention_probs_dropout_prob: self.attention_dropout,
            classifier_dropout: self.classifier_dropout,
            ..Default::default()
        }
    }
}

impl Settings for Config {
    fn info(&self, file: &Value) -> Result<EncoderInfo, &'static str> {
        let rules = [
            (
                self.dim.is_multiple_of(self.n_heads),
                "dim does not divide into heads",
            ),
            (
                absent_or(&file["activation"], "gelu"),
                "only the activation `gelu` is supported",
            ),
        ];
        check(&[], &[], &rules)?;
        Ok(EncoderInfo {
            class: "DistilBert",
            prefix: "distilbert.",
            // Keys such as `hidden_act` mean nothing to DistilBERT, so BERT's rules get no file.
            ..self.as_bert().info(&Value::Null)?
        })
    }
}

#[derive(Module, Debug)]
pub struct DistilBert<B: Backend> {
    bert: Bert<B>,
}

impl<B: Fused> DistilBert<B> {
    pub fn load(loader: &mut Loader<B>, config: &Config, _: HeadSource) -> Result<Self> {
        let bert = Bert::load_variant(loader, &config.as_bert(), &VARIANT)?;
        Ok(Self { bert })
    }
}

impl<B: Fused> Architecture<B> for DistilBert<B> {
    fn subwords(&mut self) -> &mut Embedding<B> {
        self.bert.subwords()
    }

    fn embed(&self, inputs: &EncoderInputs<B::Plain>) -> Matrix<B> {
        self.bert.embed(inputs)
    }

    fn layer(
        &self,
        number: usize,
        hidden: Matrix<B>,
        inputs: &EncoderInputs<B::Plain>,
    ) -> Matrix<B> {
        self.bert.layer(number, hidden, inputs)
    }
}
