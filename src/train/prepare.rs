//! Gathering what a run starts from: its head, encoder, word vectors and lexicon.

use std::sync::Arc;

use serde_json::json;

use super::head::{head_spec, tags};
use super::{Data, Identity, Run, RunFolder};
use crate::backend::Device;
use crate::config::{Config, ContextMode, Head, Kind, Precision, TrainPrecision};
use crate::corpus::{Corpus, summarize};
use crate::encode::{Context, Lexicon, Subworder, Vectors};
use crate::error::Result;
use crate::hub::{CONFIG, ModelFiles, TOKENIZER};
use crate::model::{BodySpec, EncoderConfig, HeadSpec, NetworkSpec};
use crate::monitor::Monitor;
use crate::tagger::{Manifest, ModelSpec, TaggerSpec, open_weights, out_of_reach};

impl Run {
    pub(super) fn prepare(
        config: &Config,
        data: Data,
        folder: RunFolder,
        device: &Device,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut config = choose_head(config, &data, monitor);
        let (mut spec, encoder_files) = gather(&config, &data, monitor)?;
        // A run keeps the tokenizer that it saved, even if its encoder's is read otherwise today.
        if let Some(subworder) = &mut spec.subworder
            && RunFolder::has_checkpoint(folder.path())
            && let Ok(saved) = ModelFiles::local(folder.path(), &[TOKENIZER])
        {
            *subworder = Subworder::load(&saved, config.model.leading_space)?;
        }
        // A run that began in a named precision keeps it, even if the default has changed since.
        if config.train.precision == TrainPrecision::Auto
            && RunFolder::has_work(folder.path())
            && let Some(saved) = RunFolder::saved_config(folder.path())?
        {
            config.train.precision = saved.train.precision;
        }
        let precision = match (config.train.precision, spec.encoder()) {
            (TrainPrecision::Bf16, _) => device.grant(Precision::Bf16, monitor)?,
            (TrainPrecision::Auto, Some(encoder)) => device.faster_float(encoder.info.width),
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
    let config = &choose_head(config, data, monitor);
    let (_, encoder_files) = gather(config, data, monitor)?;
    Identity::new(config, data, encoder_files.as_ref())
}

/// The settings with `auto` replaced by a head, so that the run's record and model name theirs.
fn choose_head(config: &Config, data: &Data, monitor: &Monitor) -> Config {
    let chosen = config.with_head(data.nesting.head());
    if chosen.model.head == Head::Span && config.model.head == Head::Auto {
        monitor.note(data.nesting.reason());
    }
    chosen
}

/// Also returns the encoder's files, if there is one.
fn gather(
    config: &Config,
    data: &Data,
    monitor: &Monitor,
) -> Result<(TaggerSpec, Option<ModelFiles>)> {
    let model = &config.model;
    let words = || {
        let sentences = data.training(config).flat_map(Corpus::sentences);
        sentences
            .flat_map(|sentence| sentence.words())
            .map(|word| &*word.text)
    };
    let vectors = model.vectors.as_deref().map(Vectors::read).transpose()?;
    let vectors = vectors.map(Vectors::at_usual_scale).map(Arc::new);
    if let Some(vectors) = &vectors {
        report_coverage(vectors, words(), monitor);
    }

    let mut encoder_files = None;
    let mut encoder = || -> Result<_> {
        check_encoder(config, monitor)?;
        let files = encoder_files.insert(ModelFiles::find_model(&model.encoder, monitor)?);
        let mut encoder = EncoderConfig::read(&files.path(CONFIG))?;
        if let Some(rate) = model.dropout {
            encoder.info.classifier_dropout = rate as f32;
        }
        Ok(encoder)
    };
    let body = match model.kind {
        Kind::Finetune => Some(BodySpec::Finetune(encoder()?)),
        Kind::Features => Some(BodySpec::Features(encoder()?)),
        Kind::BilstmCrf => Some(BodySpec::BilstmCrf(Arc::new(Lexicon::learn(words())))),
        Kind::FeatureCrf | Kind::Dictionary => None,
    };
    let (head, model) = match body {
        Some(body) => {
            let head = head_spec(config, data, body.encoder().and_then(EncoderConfig::tags))?;
            let network = NetworkSpec {
                model: model.clone(),
                body,
                vectors,
                head: head.clone(),
            };
            (head, ModelSpec::Network(network))
        }
        None => {
            let tags = tags(config, data, None);
            (HeadSpec::Softmax(tags.clone()), ModelSpec::Baseline(tags))
        }
    };
    let mut spec = TaggerSpec {
        manifest: Manifest::new(config, &head, data.splitter.clone()),
        model,
        subworder: None,
    };
    if let Some(files) = &encoder_files {
        spec.subworder = spec.read_tokenizer(files)?;
        if let Some(network) = spec.network().filter(|it| it.tuned_encoder().is_some()) {
            report_start(network, files, monitor)?;
        }
    }
    report_limits(&spec, data, monitor)?;
    Ok((spec, encoder_files))
}

/// Warns of entities that the model cannot find, and of documents that it cannot read at once.
fn report_limits(spec: &TaggerSpec, data: &Data, monitor: &Monitor) -> Result<()> {
    let reads_documents = spec.manifest.context.mode == ContextMode::Document;
    let encoder = spec.encoder().filter(|_| reads_documents);
    for (_, corpus) in data.splits() {
        monitor.warn_of(out_of_reach(corpus, spec.manifest.spans));
        if let Some((encoder, subworder)) = encoder.zip(spec.subworder.as_ref()) {
            let too_long = subworder.long_documents(corpus, encoder.info.max_subwords)?;
            monitor.warn_of(summarize(&too_long));
        }
    }
    Ok(())
}

/// Says what is kept where the encoder is a trained tagger, since its settings do not come with it.
fn report_start(spec: &NetworkSpec, files: &ModelFiles, monitor: &Monitor) -> Result<()> {
    let (model, trained) = (&spec.model, Manifest::read(files).ok());
    let known = spec.encoder().and_then(EncoderConfig::tags);
    // A bare encoder's weights need not be opened.
    if known.is_some() && spec.keeps_classifier(&open_weights(files, true)?) {
        monitor.note(
            "The encoder is a tagger with the same tags, so training goes on from its classifier.",
        );
    } else if known.is_some() || trained.is_some() {
        monitor.note(
            "The encoder is a tagger, but this run starts a new head. Only a classifier for the same tags is kept.",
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
