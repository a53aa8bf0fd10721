//! What makes two runs the same run, and `run.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Data;
use super::checkpoint::Progress;
use crate::backend::Device;
use crate::config::{Config, flatten};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::{CONFIG, ModelFiles};
use crate::score::Scores;

/// Of a run's settings, checkpoint and record.
pub const FORMAT_VERSION: u32 = 1;

/// Raised when the same settings and data would train differently, by more than rounding.
const NUMERICS_VERSION: u32 = 1;

/// Whether a setting may change on resuming. The hashes stand in for the paths, and for how the
/// files are read.
fn is_incidental(key: &str) -> bool {
    match key.strip_prefix("data.") {
        Some(name) => !["dev_share", "train_on_dev"].contains(&name),
        None => [
            "model.encoder",
            "model.vectors",
            "train.max_batch_subwords",
            "train.checkpoint_minutes",
        ]
        .contains(&key),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub config: Config,
    numerics_version: u32,
    /// By split.
    data: BTreeMap<String, SplitFacts>,
    encoder: Option<EncoderFacts>,
    vectors_sha256: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SplitFacts {
    /// Of the words and entities, not of the file's bytes.
    sha256: String,
    documents: usize,
    sentences: usize,
    words: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct EncoderFacts {
    revision: Option<String>,
    /// By file.
    sha256: BTreeMap<String, String>,
}

impl EncoderFacts {
    fn new(files: &ModelFiles) -> Result<Self> {
        let names = [
            vec![CONFIG.to_owned()],
            files.tokenizer_files()?,
            files.weight_files()?,
        ]
        .concat();
        let hashes = names
            .into_iter()
            .map(|name| Ok((name.clone(), files.checked_hash(&name)?)));
        Ok(Self {
            revision: files.revision.clone(),
            sha256: hashes.collect::<Result<_>>()?,
        })
    }
}

impl Identity {
    pub fn new(config: &Config, data: &Data, encoder: Option<&ModelFiles>) -> Result<Self> {
        let data = data.splits().map(|(split, corpus)| {
            let facts = SplitFacts {
                sha256: corpus.fingerprint(),
                documents: corpus.documents.len(),
                sentences: corpus.sentences().count(),
                words: corpus.word_count(),
            };
            (split.to_owned(), facts)
        });
        Ok(Self {
            config: config.clone(),
            numerics_version: NUMERICS_VERSION,
            data: data.collect(),
            encoder: encoder.map(EncoderFacts::new).transpose()?,
            vectors_sha256: config
                .model
                .vectors
                .as_deref()
                .map(files::sha256)
                .transpose()?,
        })
    }

    /// All that matters, under names that suit a message.
    fn essentials(&self) -> Map<String, Value> {
        let mut facts = flatten(&self.config.to_json());
        facts.retain(|key, _| !is_incidental(key));
        facts.insert(
            "burn-ner's numerics version".into(),
            json!(self.numerics_version),
        );
        let short = |hash: &str| json!(hash.get(..16));
        for split in ["train", "dev", "test"] {
            let hash = self.data.get(split).map(|facts| short(&facts.sha256));
            facts.insert(format!("the hash of the {split} data"), hash.into());
        }
        let vectors = self.vectors_sha256.as_deref().map(short);
        facts.insert("the hash of the word vectors".into(), vectors.into());
        for (file, hash) in self.encoder.iter().flat_map(|encoder| &encoder.sha256) {
            facts.insert(format!("the hash of the encoder's {file}"), short(hash));
        }
        facts
    }

    pub fn check_same(&self, now: &Self, folder: &Path) -> Result<()> {
        let now = now.essentials();
        let changes = self.essentials().into_iter().filter_map(|(name, before)| {
            let now = now.get(&name).unwrap_or(&Value::Null);
            (before != *now).then(|| format!("\n  {name} was {before}, and is now {now}"))
        });
        let changes: String = changes.collect();
        if changes.is_empty() {
            return Ok(());
        }
        let message = format!("{} holds a different run:{changes}", folder.display());
        Err(Error::new(ErrorKind::Run, message)
            .with_hint("resume with what it was started with, or give --out another folder"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EpochRecord {
    /// Counted from 1.
    pub epoch: usize,
    /// The mean for a word.
    pub loss: f64,
    /// In optimizer steps: dev and checkpoints are left out.
    pub seconds: f64,
    pub words_per_second: f64,
    pub dev: Option<Scores>,
}

impl EpochRecord {
    /// `None` where dev cannot tell epochs apart, so that the last one is kept.
    pub(super) fn dev_f1(&self) -> Option<f64> {
        let dev = &self.dev.as_ref()?.overall;
        (dev.gold > 0).then_some(dev.f1)
    }

    pub(super) fn summary(&self, epochs: usize) -> String {
        let Self {
            epoch,
            loss,
            words_per_second,
            ..
        } = self;
        let dev = self
            .dev
            .as_ref()
            .map(|dev| format!(", dev F1 {:.2}", 100.0 * dev.overall.f1));
        let dev = dev.unwrap_or_default();
        format!("Epoch {epoch}/{epochs}: loss {loss:.4}, {words_per_second:.0} words/s{dev}")
    }
}

/// `run.json`. It holds no text of the corpus.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    format_version: u32,
    #[serde(flatten)]
    identity: Identity,
    versions: BTreeMap<String, String>,
    /// The one that finished the run.
    device: String,
    weights_sha256: String,
    pub steps: usize,
    pub epochs: Vec<EpochRecord>,
    /// The one whose weights are the model.
    pub kept_epoch: usize,
    pub dev: Option<Scores>,
    pub test: Option<Scores>,
}

impl Record {
    pub(super) fn new(
        identity: &Identity,
        progress: Progress,
        device: &Device,
        weights_sha256: String,
        dev: Option<Scores>,
        test: Option<Scores>,
    ) -> Self {
        let versions = [("burn-ner", env!("CARGO_PKG_VERSION")), ("burn", "0.21.0")];
        Self {
            format_version: FORMAT_VERSION,
            identity: identity.clone(),
            versions: versions
                .map(|(name, version)| (name.into(), version.into()))
                .into(),
            device: device.to_string(),
            weights_sha256,
            steps: progress.steps_done,
            epochs: progress.epochs,
            kept_epoch: progress.kept_epoch,
            dev,
            test,
        }
    }

    pub(super) fn identity(&self) -> &Identity {
        &self.identity
    }
}
