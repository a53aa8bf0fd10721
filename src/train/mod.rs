//! Training, from settings to a finished run's folder.

mod augment;
mod baseline;
mod budget;
mod checkpoint;
mod data;
mod earlier;
mod extend;
mod features;
mod folder;
mod head;
mod identity;
mod int8;
mod job;
mod metrics;
mod optimizer;
mod plan;
mod preflight;
mod prepare;
mod progress;
mod record;
mod schedule;
pub mod self_check;
mod sparse;
mod step;
mod strategy;
#[cfg(test)]
mod tests;

pub use data::Data;
pub use extend::extension_settings;
pub use folder::RunFolder;
pub use identity::{DataFacts, Identity};
pub use prepare::{check_device, check_encoder, check_run};
pub use progress::EpochRecord;
pub use record::Record;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::backend::Device;
use crate::config::{Config, Decode, Precision};
use crate::corpus::{Corpus, Document, Prediction, write_predictions};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::ModelFiles;
use crate::model::KeptWeight;
use crate::monitor::Monitor;
use crate::score::{EvalRecord, Rule, outcomes};
use crate::tagger::{
    Calibration, Manifest, ModelSpec, Tagger, TaggerSpec, drop_doubtful, main_file,
};
use checkpoint::Checkpoint;

/// Of a run's settings, checkpoint, findings and record.
const FORMAT_VERSION: u32 = 1;

/// All that stays fixed while a run trains.
struct Run {
    config: Config,
    identity: Identity,
    data: Data,
    encoder_files: Option<ModelFiles>,
    spec: TaggerSpec,
    /// What its head starts with of the encoder's own, if that is a tagger.
    kept: Vec<KeptWeight>,
    /// The types of a tagger that is extended, where some training data does not annotate them.
    unannotated: BTreeSet<String>,
    /// Of this stretch of the run. With `auto`, another may be on a CPU that chooses otherwise.
    precision: Precision,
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
    train_and_score(
        config,
        data,
        folder,
        device,
        monitor,
        &["dev", "test"],
        None,
    )
}

/// As [`train`], but the model that it keeps is scored only on the splits named in `scored`.
/// Where `also_decode` would change the model's decoding, the findings have that decoding too.
pub fn train_and_score(
    config: &Config,
    data: Data,
    folder: RunFolder,
    device: &Device,
    monitor: &Monitor,
    scored: &[&str],
    also_decode: Option<Decode>,
) -> Result<Record> {
    check_device(config, device)?;
    let run = Arc::new(Run::prepare(config, data, folder, device, monitor)?);
    if let Some(record) = RunFolder::saved_record(run.folder.path())? {
        record
            .identity_as_trained()
            .check_same(&run.identity, run.folder.path())?;
        run.check_finished(&record, device)?;
        monitor.note("This run had already finished.");
        run.folder.remove_working_files()?;
        return Ok(record);
    }
    let checkpoint = Checkpoint::open(&run.folder.checkpoint())?;
    if let Some(checkpoint) = &checkpoint {
        checkpoint
            .identity_as_trained()
            .check_same(&run.identity, run.folder.path())?;
    }
    let progress = match &run.spec.model {
        ModelSpec::Network(network) => {
            if !device.is_gpu() {
                preflight::check_lstm_memory(network, &run.config.train)?;
            }
            run.folder.save_settings(&run.config)?;
            device.announce(run.precision, "", monitor);
            job::train_network(&run, network, device, checkpoint)?
        }
        ModelSpec::Baseline(tags) => {
            run.folder.save_settings(&run.config)?;
            match checkpoint {
                Some(fitted) => fitted.progress,
                None => device.enter(|| baseline::fit(&run, tags))?,
            }
        }
    };

    // Scoring what was saved, not what is in memory, makes these the figures that `evaluate` gives.
    let (saved, mut manifest, tagger) = run.load_saved(device)?;
    let also_decode = also_decode.filter(|&it| run.config.with_other_decoding(it).is_some());
    let mut findings = BTreeMap::new();
    for (split, corpus) in [
        ("dev", run.data.held_out_dev(config)),
        ("test", run.data.test.as_ref()),
    ] {
        if let Some(corpus) = corpus.filter(|_| scored.contains(&split)) {
            let mut scorer = tagger.keeping_doubtful();
            let mut predicted = run.tag(&scorer, corpus)?;
            // A low least score lets the doubtful entities in again, so they are calibrated too.
            if split == "dev" {
                manifest.calibration =
                    Calibration::fit(&outcomes(corpus, &predicted, Rule::Conlleval));
            }
            drop_doubtful(&mut predicted, manifest.threshold);
            let path = run.folder.path().join(format!("{split}-predictions.conll"));
            files::write(&path, write_predictions(corpus, &predicted))?;
            findings.insert(
                split.to_owned(),
                EvalRecord::new(corpus, &predicted, Rule::Conlleval),
            );
            if let Some(decode) = also_decode {
                scorer.set_decode(decode)?;
                let mut predicted = run.tag(&scorer, corpus)?;
                drop_doubtful(&mut predicted, manifest.threshold);
                findings.insert(
                    redecoded_key(split, decode),
                    EvalRecord::new(corpus, &predicted, Rule::Conlleval),
                );
            }
        }
    }
    if run.spec.encoder().is_some() {
        manifest.int8 = int8::check(&run, &tagger)?;
    }
    manifest.write(run.folder.path())?;
    let [dev, test] = ["dev", "test"].map(|split| findings.get(split).map(EvalRecord::scores));
    let weights_hash = saved.checked_hash(main_file(config.model.kind))?;
    let record = Record::new(
        &run.identity,
        progress,
        &tagger,
        weights_hash,
        [dev, test],
        manifest.int8,
    );
    run.folder.finish(&record, findings)?;
    Ok(record)
}

/// The key, among a run's findings, of a split under a decoding that is not the model's own.
pub fn redecoded_key(split: &str, decode: Decode) -> String {
    format!("{split}, {decode}")
}

impl Run {
    /// The entities of each sentence, of the types that `corpus` annotates.
    fn tag(&self, tagger: &Tagger, corpus: &Corpus) -> Result<Vec<Vec<Prediction>>> {
        let mut predicted = tagger.tag(&corpus.documents, &self.monitor)?;
        self.drop_unannotated(corpus, &mut predicted);
        Ok(predicted)
    }

    /// What is trained on.
    fn documents(&self) -> Vec<&Document> {
        let corpora = self.data.training(&self.config);
        corpora.flat_map(|corpus| &corpus.documents).collect()
    }

    fn load_saved(&self, device: &Device) -> Result<(ModelFiles, Manifest, Tagger)> {
        let saved = ModelFiles::local(self.folder.path(), &[])?;
        // A run that died just before its end has saved a calibration, which must not be fitted twice.
        let mut manifest = Manifest::read(&saved)?;
        manifest.calibration = None;
        let spec = TaggerSpec::read(&saved, manifest.clone())?;
        let tagger = Tagger::new(&saved, spec, device, Precision::F32)?;
        Ok((saved, manifest, tagger))
    }

    /// A record's scores are reported again only while the folder holds the model that they are of.
    fn check_finished(&self, record: &Record, device: &Device) -> Result<()> {
        let check = || {
            let (saved, ..) = self.load_saved(device)?;
            let file = main_file(self.config.model.kind);
            if saved.checked_hash(file)? == record.weights_sha256 {
                return Ok(());
            }
            let message = format!("{file} is not the file that it saved");
            Err(Error::new(ErrorKind::Model, message))
        };
        check().map_err(|error| match error.kind() {
            ErrorKind::Model | ErrorKind::Io => {
                let folder = self.folder.path().display();
                error
                    .at(format!(
                        "the run in {folder} had finished, but its model is not intact"
                    ))
                    .with_hint("restore the folder from a copy, or train again in another")
            }
            _ => error,
        })
    }
}
