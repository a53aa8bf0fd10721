//! BERT, RoBERTa and XLM-R: learned positions, then post-norm layers of global attention and a
//! GELU block. They differ only in their weights' prefix and in where positions start. A
//! [`Variant`] describes a relative that differs a little more, such as DistilBERT.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;
use serde::Deserialize;
use serde_json::Value;

use super::config::{absent_or, check};
use super::{Architecture, EncoderInfo, HeadSource, Settings};
use crate::backend::Activation::{Gelu, Identity};
use crate::backend::{Fused, Matrix, ops};
use crate::config::Precision;
use crate::error::Result;
use crate::model::attention_inputs::Attention;
use crate::model::embedding::Embedding;
use crate::model::layers::LayerNorm;
use crate::model::loader::Source;
use crate::model::projection::Projection;
use crate::model::{EncoderInputs, Loader};

/// Fields keep their upstream names. Those left out of the file have transformers' defaults.
#[derive(Deserialize)]
#[serde(default)]
pub struct Config {
    pub(super) model_type: String,
    pub(super) vocab_size: usize,
    pub(super) hidden_size: usize,
    pub(super) intermediate_size: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_attention_heads: usize,
    pub(super) max_position_embeddings: usize,
    pub(super) type_vocab_size: usize,
    pub(super) pad_token_id: Option<u32>,
    pub(super) layer_norm_eps: f32,
    pub(super) hidden_dropout_prob: f32,
    pub(super) attention_probs_dropout_prob: f32,
    pub(super) classifier_dropout: Option<f32>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            model_type: String::new(),
            vocab_size: 30522,
            hidden_size: 768,
            intermediate_size: 3072,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            max_position_embeddings: 512,
            type_vocab_size: 2,
            pad_token_id: None,
            layer_norm_eps: 1e-12,
            hidden_dropout_prob: 0.1,
            attention_probs_dropout_prob: 0.1,
            classifier_dropout: None,
        }
    }
}

impl Settings for Config {
    fn info(&self, file: &Value) -> Result<EncoderInfo, &'static str> {
        // RoBERTa counts positions from the row after its padding id.
        let after_padding = self.pad_token_id.unwrap_or(1) as usize + 1;
        let (class, prefix, first_position) = match self.model_type.as_str() {
            "bert" => ("Bert", "bert.", 0),
            "roberta" => ("Roberta", "roberta.", after_padding),
            _ => ("XLMRoberta", "roberta.", after_padding),
        };
        let max_subwords = self.max_position_embeddings.saturating_sub(first_position);
        let classifier_dropout = self.classifier_dropout.unwrap_or(self.hidden_dropout_prob);
        let sizes = [
            self.vocab_size,
            self.hidden_size,
            self.intermediate_size,
            self.num_hidden_layers,
            self.num_attention_heads,
            self.type_vocab_size,
            max_subwords.saturating_sub(2),
        ];
        let dropouts = [
            self.hidden_dropout_prob,
            self.attention_probs_dropout_prob,
            classifier_dropout,
        ];
        let rules = [
            (
                self.hidden_size.is_multiple_of(self.num_attention_heads),
                "hidden_size does not divide into heads",
            ),
            (
                absent_or(&file["hidden_act"], "gelu"),
                "only the activation `gelu` is supported",
            ),
            (
                absent_or(&file["position_embedding_type"], "absolute"),
                "only absolute positions are supported",
            ),
            (file["is_decoder"] != true, "it is a decoder"),
        ];
        check(&sizes, &dropouts, &rules)?;
        Ok(EncoderInfo {
            class,
            prefix,
            vocab_size: self.vocab_size,
            width: self.hidden_size,
            layers: self.num_hidden_layers,
            heads: self.num_attention_heads,
            max_subwords,
            first_position: Some(first_position),
            attentions: vec![Attention {
                radius: None,
                rope_theta: None,
            }],
            kept_values: 8 * self.hidden_size + 2 * self.intermediate_size,
            classifier_dropout,
        })
    }
}

/// What a model of BERT's shape calls its weights, and which optional parts it has.
pub(super) struct Variant {
    /// The list of layers. The names after it are those within a layer.
    pub layers: &'static str,
    pub query_key_value: [&'static str; 3],
    pub attention_out: &'static str,
    pub attention_norm: &'static str,
    pub mlp_in: &'static str,
    pub mlp_out: &'static str,
    pub mlp_norm: &'static str,
    pub has_token_types: bool,
    /// Whether dropout follows attention's output projection, as it follows the MLP.
    pub drops_attention_out: bool,
}

const BERT: Variant = Variant {
    layers: "encoder.layer",
    query_key_value: [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
    ],
    attention_out: "attention.output.dense",
    attention_norm: "attention.output.LayerNorm",
    mlp_in: "intermediate.dense",
    mlp_out: "output.dense",
    mlp_norm: "output.LayerNorm",
    has_token_types: true,
    drops_attention_out: true,
};

fn load_norm<B: Fused>(
    loader: &mut Loader<B>,
    name: &str,
    config: &Config,
) -> Result<LayerNorm<B>> {
    LayerNorm::load(
        loader,
        name,
        config.hidden_size,
        true,
        config.layer_norm_eps,
    )
}

#[derive(Module, Debug)]
pub struct Bert<B: Backend> {
    subwords: Embedding<B>,
    /// `[entries, width]`
    positions: Param<Tensor<B, 2>>,
    /// Only the first is used: an example is one text, never a pair.
    token_types: Option<Param<Tensor<B, 2>>>,
    embedding_norm: LayerNorm<B>,
    layers: Vec<Layer<B>>,
    dropout: f32,
    attention_dropout: f32,
    attention_out_dropout: f32,
}

#[derive(Module, Debug)]
struct Layer<B: Backend> {
    query_key_value: Projection<B>,
    attention_out: Projection<B>,
    attention_norm: LayerNorm<B>,
    mlp_in: Projection<B>,
    mlp_out: Projection<B>,
    mlp_norm: LayerNorm<B>,
}

impl<B: Fused> Bert<B> {
    pub fn load(loader: &mut Loader<B>, config: &Config, _: HeadSource) -> Result<Self> {
        Self::load_variant(loader, config, &BERT)
    }

    pub(super) fn load_variant(
        loader: &mut Loader<B>,
        config: &Config,
        variant: &Variant,
    ) -> Result<Self> {
        let embeddings = format!("{}embeddings", loader.encoder_prefix);
        let name = |table: &str| format!("{embeddings}.{table}_embeddings.weight");
        let width = config.hidden_size;
        let subwords = Embedding::load(loader, name("word"), [config.vocab_size, width])?;
        let mut table = |table: &str, entries: usize| {
            loader.parameter(name(table), [entries, width], Source::Files)
        };
        Ok(Self {
            subwords,
            positions: table("position", config.max_position_embeddings)?,
            token_types: variant
                .has_token_types
                .then(|| table("token_type", config.type_vocab_size))
                .transpose()?,
            embedding_norm: load_norm(loader, &format!("{embeddings}.LayerNorm"), config)?,
            layers: (0..config.num_hidden_layers)
                .map(|number| Layer::load(loader, number, config, variant))
                .collect::<Result<_>>()?,
            dropout: config.hidden_dropout_prob,
            attention_dropout: config.attention_probs_dropout_prob,
            attention_out_dropout: match variant.drops_attention_out {
                true => config.hidden_dropout_prob,
                false => 0.0,
            },
        })
    }
}

impl<B: Fused> Layer<B> {
    fn load(
        loader: &mut Loader<B>,
        number: usize,
        config: &Config,
        variant: &Variant,
    ) -> Result<Self> {
        let prefix = loader.encoder_prefix;
        let name = |part: &str| format!("{prefix}{}.{number}.{part}", variant.layers);
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let mut linear = |parts: &[&str], shape, activation| {
            let names = Vec::from_iter(parts.iter().map(|part| name(part)));
            Projection::load(loader, &names, shape, true, activation)
        };
        Ok(Self {
            query_key_value: linear(&variant.query_key_value, [width, width], Identity)?,
            attention_out: linear(&[variant.attention_out], [width, width], Identity)?,
            mlp_in: linear(&[variant.mlp_in], [inner, width], Gelu)?,
            mlp_out: linear(&[variant.mlp_out], [width, inner], Identity)?,
            attention_norm: load_norm(loader, &name(variant.attention_norm), config)?,
            mlp_norm: load_norm(loader, &name(variant.mlp_norm), config)?,
        })
    }
}

impl<B: Fused> Architecture<B> for Bert<B> {
    fn subwords(&mut self) -> &mut Embedding<B> {
        &mut self.subwords
    }

    fn embed(&self, inputs: &EncoderInputs<B::Plain>) -> Matrix<B> {
        let positions = inputs.positions.clone().expect("`first_position` is set");
        let mut embedded = self.subwords.forward(inputs.ids.clone())
            + ops::pick_rows(self.positions.val(), positions);
        if let Some(token_types) = &self.token_types {
            embedded = ops::add_bias(embedded, token_types.val().narrow(0, 0, 1).reshape([-1]));
        }
        let normed = self.embedding_norm.forward(embedded);
        let site = 3 * self.layers.len();
        ops::dropout(normed, inputs.row_seeds.dropout(self.dropout, site))
    }

    fn layer(
        &self,
        number: usize,
        hidden: Matrix<B>,
        inputs: &EncoderInputs<B::Plain>,
    ) -> Matrix<B> {
        let (layer, precision) = (&self.layers[number], inputs.precision);
        let dropout = |rate, site| inputs.row_seeds.dropout(rate, 3 * number + site);
        // A norm's result is the next residual, so it stays in f32.
        let add_and_norm = |projection: &Projection<B>, residual, input, dropout, norm| {
            let [_, normed] =
                projection.add_and_norm(residual, input, precision, dropout, norm, Precision::F32);
            normed
        };
        let qkv = layer.query_key_value.forward(hidden.clone(), precision);
        let mask = &inputs.attentions[0].mask;
        let mask = mask.with_dropout(dropout(self.attention_dropout, 2));
        let attended = ops::attention(qkv, mask, precision);
        let hidden = add_and_norm(
            &layer.attention_out,
            hidden,
            attended,
            dropout(self.attention_out_dropout, 0),
            &layer.attention_norm,
        );

        let inner = layer.mlp_in.forward(hidden.clone(), precision);
        add_and_norm(
            &layer.mlp_out,
            hidden,
            inner,
            dropout(self.dropout, 1),
            &layer.mlp_norm,
        )
    }
}
