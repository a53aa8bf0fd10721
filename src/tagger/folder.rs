//! A model's folder: Hugging Face's files, and beside them what transformers does not know.

use std::path::Path;

use burn::tensor::backend::Backend;
use serde::{Deserialize, Serialize};

use crate::config::{Config, ContextConfig, Decode, Head, Kind, Unit};
use crate::corpus::Splitter;
use crate::encode::{Context, Subworder, TagSet};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::{CONFIG, ModelFiles, TOKENIZER, WEIGHTS};
use crate::model::{CRF_PREFIX, EncoderConfig, Network, WeightFile};
use crate::monitor::Monitor;

const MANIFEST: &str = "burn-ner.json";
const CRF_WEIGHTS: &str = "crf.safetensors";
const FORMAT_VERSION: u32 = 1;

/// `burn-ner.json`
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    kind: Kind,
    pub head: Head,
    pub crf_over: Unit,
    pub decode: Decode,
    pub leading_space: bool,
    pub context: ContextConfig,
    /// How raw text is split, so that its words are like those of the training data.
    #[serde(default)]
    pub splitter: Splitter,
    /// The tags, in the order of the classifier's rows.
    pub labels: Vec<String>,
}

impl Manifest {
    pub fn new(config: &Config, tags: &TagSet, splitter: Splitter) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            kind: config.model.kind,
            head: config.model.head,
            crf_over: config.model.crf_over,
            decode: config.model.decode,
            leading_space: config.model.leading_space,
            context: config.context.clone(),
            splitter,
            labels: tags.names(),
        }
    }

    pub(super) fn read(files: &ModelFiles) -> Result<Self> {
        files::read_versioned(&files.path(MANIFEST), FORMAT_VERSION)
    }

    pub(super) fn tags(&self, files: &ModelFiles) -> Result<TagSet> {
        let fault = "its labels are not O, then B- and I- of each type";
        TagSet::from_names(&self.labels).ok_or_else(|| files::damaged(&files.path(MANIFEST), fault))
    }
}

/// The files of a trained model.
pub(super) fn find(name: &str, monitor: &Monitor) -> Result<ModelFiles> {
    let described = ModelFiles::find(name, &[MANIFEST], monitor).map_err(|error| {
        if Path::new(name).is_dir() {
            error.with_hint("name the folder of a `burn-ner train` run that has finished an epoch")
        } else {
            error
        }
    })?;
    let mut needed = vec![MANIFEST, CONFIG, TOKENIZER, WEIGHTS];
    needed.extend((Manifest::read(&described)?.head == Head::Crf).then_some(CRF_WEIGHTS));
    ModelFiles::find(name, &needed, monitor)
}

/// The encoder's weights, then the CRF's if there are any.
pub fn open_weights(files: &ModelFiles) -> Result<Vec<WeightFile>> {
    let crf = Some(files.path(CRF_WEIGHTS)).filter(|path| path.is_file());
    let paths = std::iter::once(files.path(WEIGHTS)).chain(crf);
    paths.map(|path| WeightFile::open(&path)).collect()
}

/// All of a model but its weights.
#[derive(Clone)]
pub struct Blueprint {
    pub manifest: Manifest,
    pub encoder: EncoderConfig,
    pub subworder: Subworder,
    pub tags: TagSet,
}

impl Blueprint {
    pub fn read(files: &ModelFiles, manifest: Manifest) -> Result<Self> {
        let encoder = EncoderConfig::read(&files.path(CONFIG))?;
        let subworder = Subworder::load(&files.path(TOKENIZER), manifest.leading_space)?;
        if subworder.id_count() > encoder.vocab_size {
            let (path, size) = (files.path(TOKENIZER), encoder.vocab_size);
            let message = format!(
                "{} has more tokens than the encoder's {size}",
                path.display()
            );
            return Err(Error::new(ErrorKind::Model, message)
                .with_hint("the tokenizer and the weights must come from the same model"));
        }
        let tags = manifest.tags(files)?;
        Ok(Self {
            manifest,
            encoder,
            subworder,
            tags,
        })
    }

    pub fn context(&self) -> Result<Context> {
        Context::new(&self.manifest.context, self.encoder.max_position_embeddings)
    }

    /// The manifest is written last, so a folder that has one has all the rest.
    pub fn save<B: Backend>(&self, network: &Network<B>, folder: &Path) -> Result<()> {
        let tensors = network.tensors().into_iter();
        let (crf, others): (Vec<_>, Vec<_>) =
            tensors.partition(|tensor| tensor.name.starts_with(CRF_PREFIX));
        WeightFile::write(&folder.join(WEIGHTS), &others, ["format", "pt"])?;
        if !crf.is_empty() {
            WeightFile::write(&folder.join(CRF_WEIGHTS), &crf, ["format", "pt"])?;
        }
        let (tokenizer, settings) = self
            .subworder
            .to_files(self.encoder.max_position_embeddings)?;
        files::write(&folder.join(TOKENIZER), tokenizer)?;
        files::write_json(&folder.join("tokenizer_config.json"), &settings)?;
        files::write_json(
            &folder.join(CONFIG),
            &self.encoder.to_file(&self.manifest.labels),
        )?;
        files::write_json(&folder.join(MANIFEST), &self.manifest)
    }
}
