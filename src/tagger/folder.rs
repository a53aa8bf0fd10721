//! A model's folder: Hugging Face's files, and beside them what transformers does not know.

use std::path::Path;
use std::sync::Arc;

use super::manifest::MANIFEST;
use super::{Manifest, TaggerSpec};
use crate::backend::Fused;
use crate::baseline::Baseline;
use crate::config::{Head, Kind, ModelConfig};
use crate::encode::{Subworder, Vectors};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::{CONFIG, ModelFiles, TOKENIZER, WEIGHTS};
use crate::model::{CRF_PREFIX, EncoderConfig, NamedTensor, WORDS_PREFIX, WeightFile};
use crate::monitor::Monitor;

const CRF_WEIGHTS: &str = "crf.safetensors";
const WORD_WEIGHTS: &str = "words.safetensors";
const VECTORS: &str = "vectors.safetensors";
const LEXICON: &str = "lexicon.json";
const BASELINE: &str = "baseline.json";

/// The files that a model has besides its manifest and its encoder's.
fn own_files(model: &ModelConfig) -> Vec<&'static str> {
    let files = [
        (BASELINE, !model.kind.is_neural()),
        (
            WORD_WEIGHTS,
            model.kind.has_lstm() || model.vectors.is_some(),
        ),
        (CRF_WEIGHTS, model.head == Head::Crf),
        (VECTORS, model.vectors.is_some()),
        (LEXICON, model.kind == Kind::BilstmCrf),
    ];
    files
        .into_iter()
        .filter_map(|(file, has)| has.then_some(file))
        .collect()
}

/// The file that holds most of what training learned.
pub fn main_file(kind: Kind) -> &'static str {
    match kind {
        Kind::Finetune => WEIGHTS,
        Kind::Features | Kind::BilstmCrf => WORD_WEIGHTS,
        Kind::FeatureCrf | Kind::Dictionary => BASELINE,
    }
}

/// The files of a trained model, ours or transformers'.
pub(super) fn find(name: &str, monitor: &Monitor) -> Result<(ModelFiles, Manifest)> {
    let Some(described) = ModelFiles::find_optional(name, MANIFEST, monitor)? else {
        let described =
            ModelFiles::find(name, &[CONFIG], monitor).map_err(|error| {
                match Path::new(name).is_dir() {
                    true => error.with_hint(
                        "name the folder of a `burn-ner train` run that has finished an epoch",
                    ),
                    false => error,
                }
            })?;
        if let Some(file) = [CRF_WEIGHTS, WORD_WEIGHTS]
            .iter()
            .find(|file| described.path(file).exists())
        {
            let error = Error::new(
                ErrorKind::Model,
                format!("{name} has no {MANIFEST}, which {file} needs"),
            );
            return Err(error.with_hint("copy a run's folder whole"));
        }
        return find_foreign(name, &described, monitor);
    };
    let manifest = Manifest::read(&described)?;
    let mut needed = vec![MANIFEST];
    if manifest.model.kind.has_encoder() {
        needed.extend([CONFIG, TOKENIZER, WEIGHTS]);
    }
    needed.extend(own_files(&manifest.model));
    Ok((ModelFiles::find(name, &needed, monitor)?, manifest))
}

/// A token classifier that transformers trained.
fn find_foreign(
    name: &str,
    described: &ModelFiles,
    monitor: &Monitor,
) -> Result<(ModelFiles, Manifest)> {
    let mut manifest = Manifest::of_foreign(name, described)?;
    monitor.note(format!(
        "{name} has no {MANIFEST}, so it reads a sentence at a time unless context.mode is set."
    ));
    let files = ModelFiles::find_model(name, monitor)?;
    // transformers takes pre-split words for a RoBERTa only with the spaces, however it was saved.
    let is_modernbert =
        EncoderConfig::read(&files.path(CONFIG))?.file["model_type"] == "modernbert";
    if is_modernbert && !Subworder::as_saved(&files)?.leading_space() {
        manifest.model.leading_space = false;
        monitor.note(
            "Its tokenizer puts no space before a word. If it was trained on running text, set model.leading_space=true.",
        );
    }
    let weights = open_weights(&files, Kind::Finetune)?;
    if weights.iter().any(|file| file.has_any(CRF_PREFIX)) {
        monitor.warn(format!(
            "{name} has another program's CRF, which is not used: each word takes its own best tag"
        ));
    }
    Ok((files, manifest))
}

/// The encoder's weights if the kind has one, then any others.
pub fn open_weights(files: &ModelFiles, kind: Kind) -> Result<Vec<WeightFile>> {
    let mut names = if kind.has_encoder() {
        files.weight_files()?
    } else {
        Vec::new()
    };
    let others = [WORD_WEIGHTS, CRF_WEIGHTS].into_iter();
    names.extend(
        others
            .filter(|file| files.path(file).is_file())
            .map(str::to_owned),
    );
    names
        .iter()
        .map(|name| WeightFile::open(&files.path(name)))
        .collect()
}

impl TaggerSpec {
    /// That of a trained model.
    pub fn read(files: &ModelFiles, manifest: Manifest) -> Result<Self> {
        let mut spec = Self::read_without_tokenizer(files, manifest)?;
        spec.subworder = spec.read_tokenizer(files)?;
        Ok(spec)
    }

    pub(super) fn read_without_tokenizer(files: &ModelFiles, manifest: Manifest) -> Result<Self> {
        let (tags, model) = (manifest.tags(files)?, manifest.model.clone());
        let mut spec = Self::without_tokenizer(
            manifest,
            tags,
            Some(files).filter(|_| model.kind.has_encoder()),
        )?;
        if model.vectors.is_some() {
            spec.network.vectors = Some(Arc::new(Vectors::open(&files.path(VECTORS))?));
        }
        if model.kind == Kind::BilstmCrf {
            spec.network.lexicon = Some(Arc::new(files::read_json(&files.path(LEXICON))?));
        }
        Ok(spec)
    }

    pub(super) fn read_baseline(&self, files: &ModelFiles) -> Result<Baseline> {
        let path = files.path(BASELINE);
        let baseline: Baseline = files::read_json(&path)?;
        match baseline.fits(&self.network.tags) {
            true => Ok(baseline),
            false => Err(files::damaged(
                &path,
                format!("it does not fit the labels in {MANIFEST}"),
            )),
        }
    }

    pub fn save_baseline(&self, baseline: &Baseline, folder: &Path) -> Result<()> {
        files::write_aside(&folder.join(BASELINE), |aside| {
            std::fs::write(aside, serde_json::to_vec(baseline)?)
        })?;
        self.manifest.write(folder)
    }

    /// `frozen` and the word vectors never change in a run, so they are written only once.
    ///
    /// The manifest follows the weights, so a folder that has one has them. `config.json` follows
    /// the manifest, so a half-written folder is never taken for a model of transformers'.
    pub fn save<B: Fused>(
        &self,
        trained: Vec<NamedTensor<B>>,
        frozen: &[NamedTensor<B>],
        folder: &Path,
    ) -> Result<()> {
        let write = |file: &str, tensors: &[NamedTensor<B>]| match tensors {
            [] => Ok(()),
            _ => WeightFile::write(&folder.join(file), tensors, ["format", "pt"]),
        };
        let under =
            |prefix: &'static str| move |tensor: &NamedTensor<B>| tensor.name.starts_with(prefix);
        let (crf, others): (Vec<_>, Vec<_>) = trained.into_iter().partition(under(CRF_PREFIX));
        let (words, others): (Vec<_>, Vec<_>) = others.into_iter().partition(under(WORDS_PREFIX));
        write(WEIGHTS, &others)?;
        write(WORD_WEIGHTS, &words)?;
        write(CRF_WEIGHTS, &crf)?;
        let (network, is_missing) = (&self.network, |file: &str| !folder.join(file).exists());
        if is_missing(WEIGHTS) {
            write(WEIGHTS, frozen)?;
        }
        if let Some(vectors) = network.vectors.as_ref().filter(|_| is_missing(VECTORS)) {
            vectors.save(&folder.join(VECTORS))?;
        }
        if let Some(lexicon) = &network.lexicon {
            files::write_json(&folder.join(LEXICON), lexicon.as_ref())?;
        }
        let Some((subworder, encoder)) = self.subworder.as_ref().zip(network.encoder.as_ref())
        else {
            return self.manifest.write(folder);
        };
        let (tokenizer, settings) = subworder.to_files(encoder.info.max_subwords)?;
        files::write(&folder.join(TOKENIZER), tokenizer)?;
        files::write_json(&folder.join("tokenizer_config.json"), &settings)?;
        self.manifest.write(folder)?;
        let labels = network
            .opens_in_transformers()
            .then_some(&self.manifest.labels[..]);
        files::write_json(&folder.join(CONFIG), &encoder.to_file(labels))
    }
}
