//! Fine-tuning, from settings to a finished run's folder.

mod checkpoint;
mod data;
mod folder;
mod job;
mod optimizer;
mod plan;
mod preflight;
mod record;
mod schedule;
mod step;
mod strategy;
#[cfg(test)]
mod tests;

pub use data::Data;
pub use folder::RunFolder;
pub use record::Record;

use std::sync::Arc;

use crate::backend::Device;
use crate::config::{Config, Precision};
use crate::corpus::{Corpus, summarize, write_predictions};
use crate::encode::TagSet;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::{CONFIG, ModelFiles, TOKENIZER, WEIGHTS};
use crate::monitor::Monitor;
use crate::score::{Rule, Scores, score_corpus};
use crate::tagger::{Blueprint, Manifest, Tagger};
use checkpoint::Checkpoint;
use record::Identity;

/// All that stays fixed while a run trains.
struct Run {
    config: Config,
    identity: Identity,
    data: Data,
    encoder_files: ModelFiles,
    blueprint: Blueprint,
    folder: RunFolder,
    monitor: Monitor,
}

/// Trains in `folder`, from its checkpoint if it has one, and scores the model that it keeps.
pub fn train(
    config: &Config,
    data: Data,
    folder: RunFolder,
    device: &Device,
    monitor: &Monitor,
) -> Result<Record> {
    if config.train.precision == Precision::Bf16 && !device.is_cuda() {
        let message = format!("`train.precision` is bf16, which needs CUDA, not {device}");
        return Err(Error::new(ErrorKind::Settings, message).with_hint("set train.precision=f32"));
    }
    let run = Arc::new(Run::prepare(config, data, folder, monitor)?);
    if let Some(record) = run.folder.record()? {
        record
            .identity()
            .check_same(&run.identity, run.folder.path())?;
        monitor.note("This run had already finished.");
        run.folder.remove_working_files()?;
        return Ok(record);
    }
    let checkpoint = Checkpoint::open(&run.folder.checkpoint())?;
    if let Some(checkpoint) = &checkpoint {
        checkpoint
            .identity
            .check_same(&run.identity, run.folder.path())?;
    }
    run.folder.save_settings(config)?;
    let progress = device.run(job::Training {
        run: run.clone(),
        checkpoint,
    })?;

    // Scoring what was saved, not what is in memory, makes these the figures that `evaluate` gives.
    let saved = ModelFiles::local(run.folder.path(), &[])?;
    let tagger = Tagger::from_files(&saved, device)?;
    let dev = run
        .data
        .held_out_dev(config)
        .map(|dev| run.evaluate(&tagger, dev, "dev"));
    let dev = dev.transpose()?;
    let test = run
        .data
        .test
        .as_ref()
        .map(|test| run.evaluate(&tagger, test, "test"));
    let weights_hash = saved.checked_hash(WEIGHTS)?;
    let record = Record::new(
        &run.identity,
        progress,
        device,
        weights_hash,
        dev,
        test.transpose()?,
    );
    run.folder.finish(&record)?;
    Ok(record)
}

impl Run {
    fn prepare(config: &Config, data: Data, folder: RunFolder, monitor: &Monitor) -> Result<Self> {
        let types = data
            .training(config)
            .flat_map(|corpus| corpus.entity_counts().into_keys());
        let tags = TagSet::of_types(types.collect::<std::collections::BTreeSet<_>>());
        // The small files come first, so that an unsupported model is refused before its download.
        let name = &config.model.encoder;
        let described = ModelFiles::find(name, &[CONFIG], monitor)?;
        crate::model::EncoderConfig::read(&described.path(CONFIG))?;
        let encoder_files = ModelFiles::find(name, &[CONFIG, TOKENIZER, WEIGHTS], monitor)?;
        let manifest = Manifest::new(config, &tags, data.splitter.clone());
        let mut blueprint = Blueprint::read(&encoder_files, manifest)?;
        let limit = blueprint.encoder.max_position_embeddings;
        for (_, corpus) in data.splits() {
            let too_long = blueprint.subworder.long_documents(corpus, limit)?;
            summarize(&too_long)
                .iter()
                .for_each(|warning| monitor.warn(warning));
        }
        if let Some(rate) = config.model.dropout {
            blueprint.encoder.classifier_dropout = rate as f32;
        }
        if blueprint.encoder.attention_dropout > 0.0 {
            monitor
                .warn("the encoder's config.json asks for attention_dropout, which is not applied");
        }
        Ok(Self {
            config: config.clone(),
            identity: Identity::new(config, &data, &encoder_files)?,
            data,
            encoder_files,
            blueprint,
            folder,
            monitor: monitor.clone(),
        })
    }

    fn evaluate(&self, tagger: &Tagger, corpus: &Corpus, split: &str) -> Result<Scores> {
        let predicted = tagger.tag(&corpus.documents, &self.monitor)?;
        let path = self
            .folder
            .path()
            .join(format!("{split}-predictions.conll"));
        files::write(&path, write_predictions(corpus, &predicted))?;
        Ok(score_corpus(corpus, &predicted, Rule::Conlleval))
    }
}
