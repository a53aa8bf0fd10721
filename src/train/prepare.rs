//! Gathering what a run starts from: its tags, encoder, word vectors and lexicon.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use super::{Data, Identity, Run, RunFolder};
use crate::backend::Device;
use crate::config::{Config, ContextMode, Kind, Precision, TrainPrecision};
use crate::corpus::{Corpus, summarize};
use crate::encode::{Context, Lexicon, Subworder, TagSet, Vectors};
use crate::error::Result;
use crate::hub::{CONFIG, ModelFiles, TOKENIZER};
use crate::model::{EncoderConfig, NetworkSpec};
use crate::monitor::Monitor;
use crate::tagger::{Manifest, TaggerSpec, open_weights};

impl Run {
    pub(super) fn prepare(
        config: &Config,
        data: Data,
        folder: RunFolder,
        device: &Device,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (mut spec, encoder_files) = gather(config, &data, monitor)?;
        // A run keeps the tokenizer that it saved, even if its encoder's is read otherwise today.
        if let Some(subworder) = &mut spec.subworder
            && RunFolder::has_checkpoint(folder.path())
            && let Ok(saved) = ModelFiles::local(folder.path(), &[TOKENIZER])
        {
            *subworder = Subworder::load(&saved, config.model.leading_space)?;
        }
        let mut config = config.clone();
        // A run that began in a named precision keeps it, even if the default has changed since.
        if config.train.precision == TrainPrecision::Auto
            && RunFolder::saved_identity(folder.path())?.is_some()
            && let Some(saved) = RunFolder::saved_config(folder.path())?
        {
            config.train.precision = saved.train.precision;
        }
        let precision = match (config.train.precision, spec.network.encoder_info()) {
            (TrainPrecision::Bf16, _) => device.grant(Precision::Bf16, monitor)?,
            (TrainPrecision::Auto, Some(encoder)) => device.faster_float(encoder.width),
            (TrainPrecision::F32, _) | (TrainPrecision::Auto, None) => Precision::F32,
        };
        Ok(Self {
            identity: Identity::new(&config, &data, encoder_files.as_ref())?,
            config,
            precision,
            data,
            encoder_files,
            spec,
            folder,
            monitor: monitor.clone(),
        })
    }
}

pub fn check_device(config: &Config, device: &Device) -> Result<()> {
    match config.train.precision {
        TrainPrecision::Bf16 => device.check_precision(Precision::Bf16),
        TrainPrecision::Auto | TrainPrecision::F32 => Ok(()),
    }
}

/// What `config.json` alone can tell, so that an unfit encoder is refused before its download.
pub fn check_encoder(config: &Config, monitor: &Monitor) -> Result<EncoderConfig> {
    let described = ModelFiles::find(&config.model.encoder, &[CONFIG], monitor)?;
    let encoder = EncoderConfig::read(&described.path(CONFIG))?;
    Context::new(&config.context, encoder.info.max_subwords)?;
    Ok(encoder)
}

/// Finds, downloads and reads all that a run would, short of its weights' values.
pub fn check_run(config: &Config, data: &Data, monitor: &Monitor) -> Result<Identity> {
    let (_, encoder_files) = gather(config, data, monitor)?;
    Identity::new(config, data, encoder_files.as_ref())
}

fn gather(
    config: &Config,
    data: &Data,
    monitor: &Monitor,
) -> Result<(TaggerSpec, Option<ModelFiles>)> {
    let model = &config.model;
    let types = data
        .training(config)
        .flat_map(|corpus| corpus.entity_counts().into_keys());
    let mut tags = TagSet::spelt(types.collect::<BTreeSet<_>>(), model.tags);
    let words = || {
        let sentences = data.training(config).flat_map(Corpus::sentences);
        sentences
            .flat_map(|sentence| sentence.words())
            .map(|word| &*word.text)
    };
    let vectors = model.vectors.as_deref().map(Vectors::read).transpose()?;
    let vectors = vectors.map(Vectors::at_usual_scale);
    if let Some(vectors) = &vectors {
        report_coverage(vectors, words(), monitor);
    }

    let mut encoder_files = None;
    if model.kind.has_encoder() {
        let known = check_encoder(config, monitor)?.tags();
        encoder_files = Some(ModelFiles::find_model(&model.encoder, monitor)?);
        // A classifier for the same tags is worth keeping, whatever their order.
        tags = known
            .filter(|known| known.has_same_tags(&tags))
            .unwrap_or(tags);
    }
    let manifest = Manifest::new(config, &tags, data.splitter.clone());
    let mut spec = TaggerSpec::new(manifest, tags, encoder_files.as_ref())?;
    spec.network.vectors = vectors.map(Arc::new);
    spec.network.lexicon =
        (model.kind == Kind::BilstmCrf).then(|| Arc::new(Lexicon::learn(words())));
    if let (Kind::Finetune, Some(files)) = (model.kind, &encoder_files) {
        report_start(&spec.network, files, monitor)?;
    }

    if let (Some(encoder), Some(subworder)) = (&mut spec.network.encoder, &spec.subworder) {
        let info = &mut encoder.info;
        for (_, corpus) in data
            .splits()
            .filter(|_| config.context.mode == ContextMode::Document)
        {
            let too_long = subworder.long_documents(corpus, info.max_subwords)?;
            monitor.warn_of(summarize(&too_long));
        }
        if let Some(rate) = model.dropout {
            info.classifier_dropout = rate as f32;
        }
    }
    Ok((spec, encoder_files))
}

/// Says what is kept where the encoder is a trained tagger, since its settings do not come with it.
fn report_start(network_spec: &NetworkSpec, files: &ModelFiles, monitor: &Monitor) -> Result<()> {
    let (model, trained) = (&network_spec.model, Manifest::read(files).ok());
    let known = network_spec.encoder.as_ref().and_then(EncoderConfig::tags);
    // A bare encoder's weights need not be opened.
    if known.is_some() && network_spec.keeps_classifier(&open_weights(files, model.kind)?) {
        monitor.note(
            "The encoder is a tagger with the same tags, so training goes on from its classifier.",
        );
    } else if known.is_some() || trained.is_some() {
        monitor.note(
            "The encoder is a tagger, but it has no classifier that fits this run, so one is made.",
        );
    }
    let Some(trained) = trained else {
        return Ok(());
    };
    let (before, now) = (json!(trained.model), json!(model));
    for key in ["head", "tags", "pooling", "leading_space"] {
        if before[key] != now[key] {
            monitor.warn(format!(
                "{} was trained with model.{key} = {}, and this run has {}",
                model.encoder, before[key], now[key]
            ));
        }
    }
    Ok(())
}

fn report_coverage<'a>(vectors: &Vectors, words: impl Iterator<Item = &'a str>, monitor: &Monitor) {
    let (found, all) = words.fold((0, 0), |(found, all), word| {
        (found + usize::from(vectors.get(word).is_some()), all + 1)
    });
    let percent = 100.0 * found as f64 / all.max(1) as f64;
    monitor.note(format!(
        "Word vectors: {} wide, for {percent:.1}% of the training words",
        vectors.width()
    ));
    if percent < 50.0 {
        monitor.warn("most training words have no vector; are the vectors for another language?");
    }
}
