//! ModernBERT: pre-norm layers of RoPE attention, global or local, and a GeGLU block. Its
//! `config.json` is read as transformers 4 and 5 spell it.

use burn::module::Module;
use burn::tensor::backend::Backend;
use serde::Deserialize;
use serde_json::Value;

use super::config::{absent_or, check};
use super::{Architecture, EncoderInfo, HeadSource, Settings};
use crate::backend::Activation::{Geglu, Gelu, Identity};
use crate::backend::{Fused, Matrix, ops};
use crate::config::Precision;
use crate::error::Result;
use crate::model::attention_inputs::Attention;
use crate::model::embedding::Embedding;
use crate::model::layers::LayerNorm;
use crate::model::loader::{Init, Source};
use crate::model::projection::Projection;
use crate::model::{EncoderInputs, Loader};

const GLOBAL: &str = "full_attention";
const LOCAL: &str = "sliding_attention";

/// Fields keep their upstream names. Those left out of the file have ModernBERT-base's values.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Config {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    /// The whole width of a local window; a subword sees half of it on each side.
    local_attention: usize,
    norm_eps: f32,
    norm_bias: bool,
    attention_bias: bool,
    mlp_bias: bool,
    classifier_bias: bool,
    embedding_dropout: f32,
    mlp_dropout: f32,
    attention_dropout: f32,
    classifier_dropout: f32,
    initializer_range: f32,
    initializer_cutoff_factor: Option<f32>,
    /// Version 4's spellings.
    global_attn_every_n_layers: usize,
    global_rope_theta: f32,
    local_rope_theta: Option<f32>,
    /// Version 5's, which win.
    layer_types: Option<Vec<String>>,
    rope_parameters: Value,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            vocab_size: 50368,
            hidden_size: 768,
            intermediate_size: 1152,
            num_hidden_layers: 22,
            num_attention_heads: 12,
            max_position_embeddings: 8192,
            local_attention: 128,
            norm_eps: 1e-5,
            norm_bias: false,
            attention_bias: false,
            mlp_bias: false,
            classifier_bias: false,
            embedding_dropout: 0.0,
            mlp_dropout: 0.0,
            attention_dropout: 0.0,
            classifier_dropout: 0.0,
            initializer_range: 0.02,
            initializer_cutoff_factor: Some(2.0),
            global_attn_every_n_layers: 3,
            global_rope_theta: 160_000.0,
            local_rope_theta: Some(10_000.0),
            layer_types: None,
            rope_parameters: Value::Null,
        }
    }
}

impl Config {
    fn is_global(&self, layer: usize) -> bool {
        match &self.layer_types {
            Some(types) => types[layer] == GLOBAL,
            None => layer.is_multiple_of(self.global_attn_every_n_layers),
        }
    }

    /// How transformers begins a new weight with this deviation.
    fn init(&self, deviation: f32) -> Init {
        let cutoff = self.initializer_cutoff_factor.unwrap_or(3.0);
        Init::Normal { deviation, cutoff }
    }

    /// RoPE's base in global and in local layers.
    fn thetas(&self) -> [f32; 2] {
        let theta = |kind: &str| self.rope_parameters[kind]["rope_theta"].as_f64();
        let global = theta(GLOBAL).map_or(self.global_rope_theta, |theta| theta as f32);
        let local = theta(LOCAL)
            .map(|theta| theta as f32)
            .or(self.local_rope_theta);
        [global, local.unwrap_or(global)]
    }
}

impl Settings for Config {
    fn info(&self, file: &Value) -> Result<EncoderInfo, &'static str> {
        let sizes = [
            self.vocab_size,
            self.hidden_size,
            self.intermediate_size,
            self.num_hidden_layers,
            self.num_attention_heads,
            self.global_attn_every_n_layers,
        ];
        let dropouts = [
            self.embedding_dropout,
            self.mlp_dropout,
            self.attention_dropout,
            self.classifier_dropout,
        ];
        let ropes = [
            &self.rope_parameters[GLOBAL],
            &self.rope_parameters[LOCAL],
            &file["rope_scaling"],
        ];
        let layer_types_fit = self.layer_types.as_ref().is_none_or(|types| {
            let known = |name: &String| name == GLOBAL || name == LOCAL;
            types.len() == self.num_hidden_layers && types.iter().all(known)
        });
        let activations = ["hidden_activation", "classifier_activation"];

        let rules = [
            (
                self.hidden_size
                    .is_multiple_of(self.num_attention_heads.saturating_mul(2)),
                "hidden_size does not divide into heads of even width",
            ),
            (
                layer_types_fit,
                "layer_types does not name full or sliding attention for each layer",
            ),
            (
                activations.iter().all(|key| absent_or(&file[key], "gelu")),
                "only the activation `gelu` is supported",
            ),
            (
                ropes.iter().all(|rope| {
                    absent_or(&rope["rope_type"], "default") && absent_or(&rope["type"], "default")
                }),
                "scaled RoPE is not supported",
            ),
            (
                self.initializer_cutoff_factor.is_none_or(|it| it >= 0.1),
                "initializer_cutoff_factor is below 0.1",
            ),
        ];
        check(&sizes, &dropouts, &rules)?;
        let attentions = [None, Some(self.local_attention / 2)]
            .into_iter()
            .zip(self.thetas());
        Ok(EncoderInfo {
            class: "ModernBert",
            prefix: "model.",
            vocab_size: self.vocab_size,
            width: self.hidden_size,
            layers: self.num_hidden_layers,
            heads: self.num_attention_heads,
            max_subwords: self.max_position_embeddings,
            first_position: None,
            attentions: attentions
                .map(|(radius, theta)| Attention {
                    radius,
                    rope_theta: Some(theta),
                })
                .collect(),
            kept_values: 8 * self.hidden_size + 3 * self.intermediate_size,
            classifier_dropout: self.classifier_dropout,
        })
    }
}

fn load_norm<B: Fused>(
    loader: &mut Loader<B>,
    name: &str,
    config: &Config,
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
    embeddings: Embedding<B>,
    embedding_norm: LayerNorm<B>,
    layers: Vec<Layer<B>>,
    final_norm: LayerNorm<B>,
    head: Option<PredictionHead<B>>,
    embedding_dropout: f32,
}

impl<B: Fused> ModernBert<B> {
    pub fn load(loader: &mut Loader<B>, config: &Config, head: HeadSource) -> Result<Self> {
        let table = "model.embeddings.tok_embeddings.weight".to_owned();
        let shape = [config.vocab_size, config.hidden_size];
        Ok(Self {
            embeddings: Embedding::load(loader, table, shape)?,
            embedding_norm: load_norm(loader, "model.embeddings.norm", config)?,
            layers: (0..config.num_hidden_layers)
                .map(|number| Layer::load(loader, number, config))
                .collect::<Result<_>>()?,
            final_norm: load_norm(loader, "model.final_norm", config)?,
            head: PredictionHead::load(loader, config, head)?,
            embedding_dropout: config.embedding_dropout,
        })
    }
}

impl<B: Fused> Architecture<B> for ModernBert<B> {
    fn subwords(&mut self) -> &mut Embedding<B> {
        &mut self.embeddings
    }

    fn embed(&self, inputs: &EncoderInputs<B::Plain>) -> Matrix<B> {
        let embedded = self.embeddings.forward(inputs.ids.clone());
        let normed = self.embedding_norm.forward(embedded);
        let site = 3 * self.layers.len();
        ops::dropout(
            normed,
            inputs.row_seeds.dropout(self.embedding_dropout, site),
        )
    }

    fn layer(
        &self,
        number: usize,
        hidden: Matrix<B>,
        inputs: &EncoderInputs<B::Plain>,
    ) -> Matrix<B> {
        self.layers[number].forward(hidden, inputs)
    }

    fn finish(&self, hidden: Matrix<B>) -> Matrix<B> {
        self.final_norm.forward(hidden)
    }

    fn head(&self, words: Matrix<B>, precision: Precision) -> Matrix<B> {
        match &self.head {
            Some(head) => head.norm.forward(head.dense.forward(words, precision)),
            None => words,
        }
    }
}

#[derive(Module, Debug)]
struct Layer<B: Backend> {
    /// The first layer has none, because the embeddings were just normed.
    attention_norm: Option<LayerNorm<B>>,
    qkv: Projection<B>,
    attention_out: Projection<B>,
    mlp_norm: LayerNorm<B>,
    mlp_in: Projection<B>,
    mlp_out: Projection<B>,
    number: usize,
    is_global: bool,
    attention_dropout: f32,
    mlp_dropout: f32,
}

impl<B: Fused> Layer<B> {
    fn load(loader: &mut Loader<B>, number: usize, config: &Config) -> Result<Self> {
        let name = |part: &str| format!("model.layers.{number}.{part}");
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let Config {
            attention_bias,
            mlp_bias,
            ..
        } = *config;
        let linear = |loader: &mut Loader<B>, part: &str, shape, has_bias, activation| {
            Projection::load(loader, &[name(part)], shape, has_bias, activation)
        };
        Ok(Self {
            attention_norm: (number > 0)
                .then(|| load_norm(loader, &name("attn_norm"), config))
                .transpose()?,
            qkv: linear(
                loader,
                "attn.Wqkv",
                [3 * width, width],
                attention_bias,
                Identity,
            )?,
            attention_out: linear(loader, "attn.Wo", [width, width], attention_bias, Identity)?,
            mlp_norm: load_norm(loader, &name("mlp_norm"), config)?,
            mlp_in: linear(loader, "mlp.Wi", [2 * inner, width], mlp_bias, Geglu)?,
            mlp_out: linear(loader, "mlp.Wo", [width, inner], mlp_bias, Identity)?,
            number,
            is_global: config.is_global(number),
            attention_dropout: config.attention_dropout,
            mlp_dropout: config.mlp_dropout,
        })
    }

    fn forward(&self, hidden: Matrix<B>, inputs: &EncoderInputs<B::Plain>) -> Matrix<B> {
        let attention = &inputs.attentions[usize::from(!self.is_global)];
        let cos_sin = attention
            .cos_sin
            .clone()
            .expect("ModernBERT's attention has RoPE");
        let precision = inputs.precision;
        let dropout = |rate, site| inputs.row_seeds.dropout(rate, 3 * self.number + site);
        let [hidden, normed] = match &self.attention_norm {
            Some(norm) => norm.after_adding(hidden, None, precision),
            None => [hidden.clone(), hidden],
        };
        let qkv = ops::rope(self.qkv.forward(normed, precision), cos_sin);
        let mask = attention
            .mask
            .with_dropout(dropout(self.attention_dropout, 1));
        let attended = ops::attention(qkv, mask, precision);
        let [hidden, normed] = self.attention_out.add_and_norm(
            hidden,
            attended,
            precision,
            dropout(self.attention_dropout, 2),
            &self.mlp_norm,
            precision,
        );

        let gated = self.mlp_in.forward(normed, precision);
        let gated = ops::dropout(gated, dropout(self.mlp_dropout, 0));
        self.mlp_out.add_to(hidden, gated, precision, None)
    }
}

/// The dense layer that ModernBERT has before any classifier, pretrained with its masked-word head.
#[derive(Module, Debug)]
struct PredictionHead<B: Backend> {
    dense: Projection<B>,
    norm: LayerNorm<B>,
}

impl<B: Fused> PredictionHead<B> {
    fn load(loader: &mut Loader<B>, config: &Config, source: HeadSource) -> Result<Option<Self>> {
        let (name, width) = (["head.dense".to_owned()], config.hidden_size);
        let (shape, has_bias) = ([width; 2], config.classifier_bias);
        let (dense, source) = match source {
            HeadSource::Unused => return Ok(None),
            HeadSource::FilesOr(seed) if !loader.has_any("head.") => {
                let depth = (2.0 * config.num_hidden_layers as f32).sqrt();
                let source = Source::New(seed, config.init(config.initializer_range / depth));
                (
                    Projection::trainable(loader, &name, shape, has_bias, Gelu, source)?,
                    source,
                )
            }
            _ => (
                Projection::load(loader, &name, shape, has_bias, Gelu)?,
                Source::Files,
            ),
        };
        let Config {
            norm_bias,
            norm_eps,
            ..
        } = *config;
        let norm = LayerNorm::load_from(loader, "head.norm", width, norm_bias, norm_eps, source)?;
        Ok(Some(Self { dense, norm }))
    }
}
