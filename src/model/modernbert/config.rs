//! ModernBERT's `config.json`, as transformers 4 and 5 spell it.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::files;

const GLOBAL: &str = "full_attention";
const LOCAL: &str = "sliding_attention";

/// Fields keep their upstream names. Those left out of the file have ModernBERT-base's values.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct EncoderConfig {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub max_position_embeddings: usize,
    /// The whole width of a local window; a subword sees half of it on each side.
    pub local_attention: usize,
    pub norm_eps: f32,
    pub norm_bias: bool,
    pub attention_bias: bool,
    pub mlp_bias: bool,
    pub classifier_bias: bool,
    pub embedding_dropout: f32,
    pub mlp_dropout: f32,
    pub attention_dropout: f32,
    pub classifier_dropout: f32,
    /// Version 4's spellings.
    global_attn_every_n_layers: usize,
    global_rope_theta: f32,
    local_rope_theta: Option<f32>,
    /// Version 5's, which win.
    layer_types: Option<Vec<String>>,
    rope_parameters: Value,
    /// The whole file, so that a saved model keeps the fields that are not read here.
    #[serde(skip)]
    file: Value,
}

impl Default for EncoderConfig {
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
            global_attn_every_n_layers: 3,
            global_rope_theta: 160_000.0,
            local_rope_theta: Some(10_000.0),
            layer_types: None,
            rope_parameters: Value::Null,
            file: Value::Null,
        }
    }
}

impl EncoderConfig {
    pub fn read(path: &Path) -> Result<Self> {
        let file: Value = files::read_json(path)?;
        let unsupported = |what: &str| {
            Error::new(ErrorKind::Model, format!("{}: {what}", path.display()))
                .with_hint("use a ModernBERT, such as answerdotai/ModernBERT-base or -large")
        };
        if file["model_type"] != "modernbert" {
            return Err(unsupported(&format!(
                "model_type {} is not supported",
                file["model_type"]
            )));
        }
        let config = Self::deserialize(&file).map_err(|cause| files::damaged(path, cause))?;
        let config = Self { file, ..config };
        config
            .fault()
            .map_or(Ok(config), |fault| Err(unsupported(fault)))
    }

    fn fault(&self) -> Option<&'static str> {
        let absent_or = |value: &Value, usual: &str| value.is_null() || value == usual;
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
            &self.file["rope_scaling"],
        ];
        let layer_types_fit = self.layer_types.as_ref().is_none_or(|types| {
            let known = |name: &String| name == GLOBAL || name == LOCAL;
            types.len() == self.num_hidden_layers && types.iter().all(known)
        });
        let activations = ["hidden_activation", "classifier_activation"];
        let rules = [
            (
                sizes.iter().all(|size| (1..1 << 24).contains(size)),
                "a size is 0, or beyond reason",
            ),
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
                dropouts.iter().all(|rate| (0.0..1.0).contains(rate)),
                "a dropout is not in 0..1",
            ),
            (
                activations
                    .iter()
                    .all(|key| absent_or(&self.file[key], "gelu")),
                "only the activation `gelu` is supported",
            ),
            (
                ropes.iter().all(|rope| {
                    absent_or(&rope["rope_type"], "default") && absent_or(&rope["type"], "default")
                }),
                "scaled RoPE is not supported",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map(|(_, fault)| fault)
    }

    pub fn head_width(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    pub fn is_global(&self, layer: usize) -> bool {
        match &self.layer_types {
            Some(types) => types[layer] == GLOBAL,
            None => layer.is_multiple_of(self.global_attn_every_n_layers),
        }
    }

    /// RoPE's base in global and in local layers.
    pub fn thetas(&self) -> [f32; 2] {
        let theta = |kind: &str| self.rope_parameters[kind]["rope_theta"].as_f64();
        let global = theta(GLOBAL).map_or(self.global_rope_theta, |theta| theta as f32);
        let local = theta(LOCAL)
            .map(|theta| theta as f32)
            .or(self.local_rope_theta);
        [global, local.unwrap_or(global)]
    }

    /// Whether the file describes a classifier with just these tags, in this order.
    pub fn has_tags(&self, tags: &[String]) -> bool {
        self.file["id2label"] == self.to_file(tags)["id2label"]
    }

    /// The `config.json` of a token classifier with these tags.
    pub fn to_file(&self, tags: &[String]) -> Value {
        let mut file = self.file.clone();
        let numbered = || tags.iter().enumerate();
        file["architectures"] = json!(["ModernBertForTokenClassification"]);
        file["id2label"] = numbered()
            .map(|(id, tag)| (id.to_string(), json!(tag)))
            .collect();
        file["label2id"] = numbered()
            .map(|(id, tag)| (tag.clone(), json!(id)))
            .collect();
        file["classifier_dropout"] = json!(self.classifier_dropout);
        for key in ["dtype", "torch_dtype"] {
            if let Some(dtype) = file.get_mut(key) {
                *dtype = json!("float32");
            }
        }
        file
    }
}
