//! ModernBERT: pre-norm layers of RoPE attention, global or local, and a GeGLU block.
//!
//! Hidden states are `[rows, width]` throughout, where the rows are a packed batch's subwords.

mod config;
mod geometry;

pub use config::EncoderConfig;
pub use geometry::Geometry;

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::layers::{LayerNorm, Linear};
use super::loader::Fresh;
use super::pass::dropout;
use super::{Loader, Pass};
use crate::backend::{Fused, Matrix, ops};
use crate::config::Precision;
use crate::error::Result;

fn load_norm<B: Fused>(
    loader: &mut Loader<B>,
    name: &str,
    config: &EncoderConfig,
) -> Result<LayerNorm<B>> {
    LayerNorm::load(
        loader,
        name,
        config.hidden_size,
        config.norm_bias,
        config.norm_eps,
    )
}

#[derive(Module, Debug)]
pub struct ModernBert<B: Backend> {
    /// `[vocabulary, width]`
    embeddings: Param<Tensor<B, 2>>,
    embedding_norm: LayerNorm<B>,
    pub layers: Vec<Layer<B>>,
    pub final_norm: LayerNorm<B>,
    embedding_dropout: f32,
}

impl<B: Fused> ModernBert<B> {
    pub fn load(loader: &mut Loader<B>, config: &EncoderConfig) -> Result<Self> {
        let table = "model.embeddings.tok_embeddings.weight".to_owned();
        let shape = [config.vocab_size, config.hidden_size];
        Ok(Self {
            embeddings: loader.parameter(table, shape, Fresh::Normal(0.02))?,
            embedding_norm: load_norm(loader, "model.embeddings.norm", config)?,
            layers: (0..config.num_hidden_layers)
                .map(|number| Layer::load(loader, number, config))
                .collect::<Result<_>>()?,
            final_norm: load_norm(loader, "model.final_norm", config)?,
            embedding_dropout: config.embedding_dropout,
        })
    }

    /// The first layer's input.
    pub fn embed(&self, pass: &Pass<B::Plain>) -> Matrix<B> {
        let embedded = ops::pick_rows(self.embeddings.val(), pass.ids.clone());
        let normed = self.embedding_norm.forward(embedded);
        dropout(
            normed,
            self.embedding_dropout,
            &pass.row_seeds,
            self.layers.len(),
        )
    }

    /// The last layer's output. [`Self::final_norm`] is left to the caller, who needs few rows.
    pub fn forward(&self, pass: &Pass<B::Plain>) -> Matrix<B> {
        let layers = self.layers.iter();
        layers.fold(self.embed(pass), |hidden, layer| {
            layer.forward(hidden, pass)
        })
    }
}

#[derive(Module, Debug)]
pub struct Layer<B: Backend> {
    /// The first layer has none, because the embeddings were just normed.
    attention_norm: Option<LayerNorm<B>>,
    qkv: Linear<B>,
    attention_out: Linear<B>,
    mlp_norm: LayerNorm<B>,
    mlp_in: Linear<B>,
    mlp_out: Linear<B>,
    number: usize,
    is_global: bool,
    mlp_dropout: f32,
}

impl<B: Fused> Layer<B> {
    fn load(loader: &mut Loader<B>, number: usize, config: &EncoderConfig) -> Result<Self> {
        let name = |part: &str| format!("model.layers.{number}.{part}");
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let EncoderConfig {
            attention_bias,
            mlp_bias,
            ..
        } = *config;
        Ok(Self {
            attention_norm: (number > 0)
                .then(|| load_norm(loader, &name("attn_norm"), config))
                .transpose()?,
            qkv: Linear::load(
                loader,
                &name("attn.Wqkv"),
                [3 * width, width],
                attention_bias,
            )?,
            attention_out: Linear::load(loader, &name("attn.Wo"), [width, width], attention_bias)?,
            mlp_norm: load_norm(loader, &name("mlp_norm"), config)?,
            mlp_in: Linear::load(loader, &name("mlp.Wi"), [2 * inner, width], mlp_bias)?,
            mlp_out: Linear::load(loader, &name("mlp.Wo"), [width, inner], mlp_bias)?,
            number,
            is_global: config.is_global(number),
            mlp_dropout: config.mlp_dropout,
        })
    }

    pub fn forward(&self, hidden: Matrix<B>, pass: &Pass<B::Plain>) -> Matrix<B> {
        let geometry = if self.is_global {
            &pass.global
        } else {
            &pass.local
        };
        let precision = pass.precision;
        let normed = match &self.attention_norm {
            Some(norm) => norm.forward(hidden.clone()),
            None => hidden.clone(),
        };
        let qkv = ops::rope(self.qkv.forward(normed, precision), geometry.turns.clone());
        let attended = ops::attention(qkv, geometry.reach.clone(), precision);
        // The new tensor is on the left because it is not shared, so the sum can overwrite it.
        let hidden = self.attention_out.forward(attended, precision) + hidden;

        let normed = self.mlp_norm.forward(hidden.clone());
        let gated = ops::geglu(self.mlp_in.forward(normed, precision));
        let gated = dropout(gated, self.mlp_dropout, &pass.row_seeds, self.number);
        self.mlp_out.forward(gated, precision) + hidden
    }
}

/// The dense layer that ModernBERT has before any classifier, pretrained with its masked-word head.
#[derive(Module, Debug)]
pub struct PredictionHead<B: Backend> {
    dense: Linear<B>,
    norm: LayerNorm<B>,
}

impl<B: Fused> PredictionHead<B> {
    pub fn load(loader: &mut Loader<B>, config: &EncoderConfig) -> Result<Self> {
        let shape = [config.hidden_size; 2];
        Ok(Self {
            dense: Linear::load(loader, "head.dense", shape, config.classifier_bias)?,
            norm: load_norm(loader, "head.norm", config)?,
        })
    }

    pub fn forward(&self, hidden: Matrix<B>, precision: Precision) -> Matrix<B> {
        self.norm
            .forward(ops::gelu(self.dense.forward(hidden, precision)))
    }
}
