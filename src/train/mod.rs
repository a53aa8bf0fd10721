//! Training, from settings to a finished run's folder.

mod baseline;
mod checkpoint;
mod data;
mod features;
mod folder;
mod job;
mod optimizer;
mod plan;
mod preflight;
mod prepare;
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
use crate::corpus::{Corpus, Document, write_predictions};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::ModelFiles;
use crate::monitor::Monitor;
use crate::score::{Rule, Scores, score_corpus};
use crate::tagger::{Blueprint, Manifest, Tagger, main_file};
use checkpoint::Checkpoint;
use record::Identity;

/// All that stays fixed while a run trains.
struct Run {
    config: Config,
    identity: Identity,
    data: Data,
    encoder_files: Option<ModelFiles>,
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
    let progress = match checkpoint {
        _ if config.model.kind.is_neural() => device.run(job::Training {
            run: run.clone(),
            checkpoint,
        })?,
        Some(fitted) => fitted.progress,
        None => device.enter(|| baseline::fit(&run))?,
    };

    // Scoring what was saved, not what is in memory, makes these the figures that `evaluate` gives.
    let saved = ModelFiles::local(run.folder.path(), &[])?;
    let tagger = Tagger::from_files(&saved, Manifest::read(&saved)?, device)?;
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
    let weights_hash = saved.checked_hash(main_file(config.model.kind))?;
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
    /// What is trained on.
    fn documents(&self) -> Vec<&Document> {
        let corpora = self.data.training(&self.config);
        corpora.flat_map(|corpus| &corpus.documents).collect()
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
