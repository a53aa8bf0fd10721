//! `burn-ner.json`: what a model is, and how it reads text.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Calibration, Int8Check};
use crate::config::{Config, ContextConfig, ContextMode, Decode, Head, ModelConfig, Unit};
use crate::corpus::{Splitter, Tag};
use crate::encode::TagSet;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::{CONFIG, ModelFiles};
use crate::model::{EncoderConfig, HeadSpec, SpanLimits, SpanSpec};

pub(super) const MANIFEST: &str = "burn-ner.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    /// Its `encoder` and `vectors` say what training began from. They are never opened.
    #[serde(flatten)]
    pub model: ModelConfig,
    pub context: ContextConfig,
    /// How raw text is split, so that its words are like those of the training data.
    #[serde(default)]
    pub splitter: Splitter,
    /// Whether a text that is all in capitals is tagged as if it were in lower case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lowers_capitals: bool,
    /// An entity with a lower probability than this, before calibration, is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// The tags, or a span head's types, in the order of the classifier's rows.
    pub labels: Vec<String>,
    /// Only a span head has these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spans: Option<SpanLimits>,
    /// Unset until a run has finished, and for a model that has no encoder or is not ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub int8: Option<Int8Check>,
    /// Unset until a run has finished, and for a model that had no dev data or is not ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Calibration>,
}

impl Manifest {
    pub fn new(config: &Config, head: &HeadSpec, splitter: Splitter) -> Self {
        let (labels, spans) = match head {
            HeadSpec::Softmax(tags) | HeadSpec::Crf(tags) => (tags.names(), None),
            HeadSpec::Span(spans) => (spans.types.clone(), Some(spans.limits)),
        };
        Self {
            format_version: FORMAT_VERSION,
            model: config.model.clone(),
            context: config.context.clone(),
            splitter,
            lowers_capitals: false,
            threshold: None,
            labels,
            spans,
            int8: None,
            calibration: None,
        }
    }

    pub fn read(files: &ModelFiles) -> Result<Self> {
        let path = files.path(MANIFEST);
        let manifest: Self = files::read_versioned(&path, FORMAT_VERSION)?;
        let ModelConfig { head, crf_over, .. } = manifest.model;
        if (crf_over == Unit::Subwords && head != Head::Crf)
            || manifest.spans.is_some() != (head == Head::Span)
        {
            return Err(files::damaged(
                &path,
                "its `head` does not go with its `crf_over` or `spans`",
            ));
        }
        Ok(manifest)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write_json(&folder.join(MANIFEST), self)
    }

    /// For a token classifier that transformers trained. Most have seen only single sentences.
    pub(super) fn of_foreign(name: &str, files: &ModelFiles) -> Result<Self> {
        let encoder = EncoderConfig::read(&files.path(CONFIG))?;
        let refuse = |what: String, mend: &str| {
            Error::new(ErrorKind::Model, format!("{name} {what}")).with_hint(mend)
        };
        let class = encoder.file["architectures"][0].as_str();
        let labels = encoder
            .labels()
            .filter(|_| class.is_none_or(|class| class.ends_with("ForTokenClassification")));
        let Some(mut labels) = labels else {
            let mend = "train a tagger from it first, with model.encoder=NAME";
            return Err(refuse("is an encoder, not a trained tagger".into(), mend));
        };
        let Some(tags) = encoder.tags() else {
            labels.sort_by_key(|label| label.parse::<Tag>().is_ok());
            let first = labels[..labels.len().min(5)].join(", ");
            let mend =
                "in its config.json, make id2label name `O` and tags such as `B-PER`, each once";
            return Err(refuse(
                format!("has labels that are not entity tags: {first}"),
                mend,
            ));
        };
        let mut config = Config::default();
        config.context.mode = ContextMode::Sentence;
        (config.model.head, config.model.decode) = (Head::Softmax, Decode::Argmax);
        Ok(Self::new(
            &config,
            &HeadSpec::Softmax(tags),
            Splitter::default(),
        ))
    }

    pub fn head(&self, files: &ModelFiles) -> Result<HeadSpec> {
        match self.model.head {
            Head::Auto | Head::Softmax => self.tags(files).map(HeadSpec::Softmax),
            Head::Crf => self.tags(files).map(HeadSpec::Crf),
            Head::Span => {
                let spec = self
                    .spans
                    .and_then(|limits| SpanSpec::new(self.labels.clone(), limits));
                let fault = "its `labels` and `spans` do not describe a span head";
                spec.map(HeadSpec::Span)
                    .ok_or_else(|| files::damaged(&files.path(MANIFEST), fault))
            }
        }
    }

    pub(super) fn tags(&self, files: &ModelFiles) -> Result<TagSet> {
        let fault = "its labels are not `O` and other tags, each once";
        TagSet::from_names(&self.labels).ok_or_else(|| files::damaged(&files.path(MANIFEST), fault))
    }
}
