//! An encoder's `config.json`, and what the rest of the program needs to know from it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{MODEL_TYPES, Settings};
use crate::encode::TagSet;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::model::attention_inputs::Attention;

#[derive(Clone, Debug)]
pub struct EncoderInfo {
    /// What the names of transformers' classes for it begin with.
    pub class: &'static str,
    /// What transformers puts before the encoder's weights when there is a head beside it.
    pub prefix: &'static str,
    pub vocab_size: usize,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    /// The most subwords in an example, with its frame.
    pub max_subwords: usize,
    /// With learned positions, the row of their table that an example starts at.
    pub first_position: Option<usize>,
    /// Each kind of attention that a layer may have.
    pub attentions: Vec<Attention>,
    /// At least this many values are kept for the backward pass, for each subword in each layer.
    pub kept_values: usize,
    pub classifier_dropout: f32,
}

#[derive(Clone, Debug)]
pub struct EncoderConfig {
    pub info: EncoderInfo,
    /// The whole file, so that a saved model keeps the fields that are not read here.
    pub file: Value,
    pub(super) path: PathBuf,
}

impl EncoderConfig {
    pub fn read(path: &Path) -> Result<Self> {
        Self::new(path, files::read_json(path)?)
    }

    /// `path` is only for messages.
    pub fn new(path: &Path, file: Value) -> Result<Self> {
        Ok(Self {
            info: super::info(path, &file)?,
            file,
            path: path.to_owned(),
        })
    }

    /// The names of its classifier's rows, if it has them all.
    pub fn labels(&self) -> Option<Vec<String>> {
        let names = self.file["id2label"].as_object()?;
        let name = |row: usize| Some(names.get(&row.to_string())?.as_str()?.to_owned());
        (0..names.len()).map(name).collect()
    }

    pub fn tags(&self) -> Option<TagSet> {
        TagSet::from_names(&self.labels()?)
    }

    /// The `config.json` of a token classifier with these tags, or of a bare encoder.
    pub fn to_file(&self, tags: Option<&[String]>) -> Value {
        let mut file = self.file.as_object().cloned().unwrap_or_default();
        file.retain(|key, _| {
            !["id2label", "label2id", "num_labels", "_num_labels"].contains(&key.as_str())
        });
        let mut file = Value::Object(file);
        let role = tags.map_or("Model", |_| "ForTokenClassification");
        file["architectures"] = json!([format!("{}{role}", self.info.class)]);
        if let Some(tags) = tags {
            let numbered = || tags.iter().enumerate();
            file["id2label"] = numbered()
                .map(|(id, tag)| (id.to_string(), json!(tag)))
                .collect();
            file["label2id"] = numbered()
                .map(|(id, tag)| (tag.clone(), json!(id)))
                .collect();
            file["classifier_dropout"] = json!(self.info.classifier_dropout);
        }
        for key in ["dtype", "torch_dtype"] {
            if let Some(dtype) = file.get_mut(key) {
                *dtype = json!("float32");
            }
        }
        file
    }
}

pub(super) fn parse<S: Settings>(path: &Path, file: &Value) -> Result<S> {
    S::deserialize(file).map_err(|cause| files::damaged(path, cause))
}

pub(super) fn info<S: Settings>(path: &Path, file: &Value) -> Result<EncoderInfo> {
    let info = parse::<S>(path, file)?.info(file);
    info.map_err(|fault| unsupported(path, fault))
}

pub(super) fn unknown_type(path: &Path, file: &Value) -> Error {
    unsupported(
        path,
        &format!("model_type {} is not supported", file["model_type"]),
    )
}

fn unsupported(path: &Path, what: &str) -> Error {
    Error::new(ErrorKind::Model, format!("{}: {what}", path.display())).with_hint(format!(
        "use a model such as answerdotai/ModernBERT-base; the supported types are {}",
        MODEL_TYPES.join(", ")
    ))
}

/// The rules that every encoder's settings keep, then `others`. Fails with the first broken one.
pub(super) fn check(
    sizes: &[usize],
    dropouts: &[f32],
    others: &[(bool, &'static str)],
) -> Result<(), &'static str> {
    let common = [
        (
            sizes.iter().all(|size| (1..1 << 24).contains(size)),
            "a size is 0, or beyond reason",
        ),
        (
            dropouts.iter().all(|rate| (0.0..1.0).contains(rate)),
            "a dropout is not in 0..1",
        ),
    ];
    let broken = common.iter().chain(others).find(|(holds, _)| !holds);
    broken.map_or(Ok(()), |(_, fault)| Err(fault))
}

pub(super) fn absent_or(value: &Value, usual: &str) -> bool {
    value.is_null() || value == usual
}
