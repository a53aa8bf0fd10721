//! `burn-ner train`

use std::path::{Path, PathBuf};

use super::flags::{DeviceFlags, ReadFlags};
use super::{output, progress};
use crate::config::{Config, Layer};
use crate::error::{Error, ErrorKind, Result};
use crate::monitor::Monitor;
use crate::train::{Data, Record, RunFolder, train};

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file of settings, or a built-in recipe such as document-crf
    #[arg(long, value_name = "FILE")]
    config: Option<String>,
    /// A folder with train, dev and test files [default: the built-in sample]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Change one setting, such as train.epochs=3
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The folder for the run and its model [default: a free name under model_weights/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on with the run in that folder, with the settings that it was started with
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    device: DeviceFlags,
}

impl Arguments {
    fn settings(&self, out: Option<&Path>, monitor: &Monitor) -> Result<Config> {
        let mut layers = Vec::new();
        layers.extend(self.config.as_deref().map(Layer::recipe).transpose()?);
        layers.extend(self.data.as_deref().map(Layer::data_folder).transpose()?);
        layers.push(Layer::assignments(&self.read.assignments())?);
        layers.push(Layer::assignments(&self.set)?);
        if let Some(out) = out.filter(|_| self.resume) {
            match RunFolder::saved_config(out)? {
                Some(saved) => return saved.layered(&layers),
                None => monitor.warn(format!(
                    "{} has no run to resume, so one starts",
                    out.display()
                )),
            }
        }
        let config = Config::default().layered(&layers)?;
        if config.data.train.is_some() || self.config.is_some() {
            return Ok(config);
        }
        layers.insert(0, Layer::built_in("sample")?);
        Config::default().layered(&layers)
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let monitor = progress::monitor();
    let out = match &arguments.out {
        None if arguments.resume => Some(RunFolder::find_unfinished()?),
        out => out.clone(),
    };
    let config = arguments.settings(out.as_deref(), &monitor)?;
    let data = Data::read(&config.data)?;
    if config.data.train.is_none() {
        monitor.note(
            "No data was named, so this trains on the built-in sample: invented, model-labelled news.\n\
             Its score shows only that training works.",
        );
    }
    for (split, corpus) in data.splits() {
        let (words, entities) = (
            corpus.word_count(),
            corpus.entity_counts().values().sum::<usize>(),
        );
        monitor.note(format!(
            "{split:>5}: {}, {words} words, {entities} entities",
            corpus.name
        ));
    }
    data.warnings()
        .iter()
        .for_each(|warning| monitor.warn(warning));
    let device = arguments.device.open(&monitor)?;

    let folder = match &out {
        Some(out) => RunFolder::claim(out, arguments.resume)?,
        None => RunFolder::claim_new()?,
    };
    let out = folder.path().to_string_lossy().into_owned();
    monitor.note(format!("Encoder: {}\nFolder: {out}", config.model.encoder));
    let record = train(&config, data, folder, &device, &monitor)
        .map_err(|error| offer_resume(error, &out))?;
    report(&record, &config, &out)
}

fn offer_resume(error: Error, out: &str) -> Error {
    let can_go_on = matches!(
        error.kind(),
        ErrorKind::Interrupted | ErrorKind::Io | ErrorKind::Device
    );
    if !can_go_on || !RunFolder::has_checkpoint(out.as_ref()) {
        return error;
    }
    let command = output::command(&["train", "--out", out, "--resume"]);
    let first = error
        .hint()
        .map(|hint| format!("{hint}\n"))
        .unwrap_or_default();
    error.with_hint(format!(
        "{first}there is a checkpoint; to go on from it:\n  {command}"
    ))
}

fn report(record: &Record, config: &Config, out: &str) -> Result<()> {
    for (split, scores) in [("dev", &record.dev), ("test", &record.test)] {
        if let Some(scores) = scores {
            output::print(format!("\n{split}\n{}", output::scores_table(scores)))?;
        }
    }
    let (kept, epochs) = (record.kept_epoch, record.epochs.len());
    output::say(format!(
        "\nSaved the model of epoch {kept} of {epochs} in {out}.\n"
    ));
    let evaluate = output::command(&["evaluate", "--model", out, "FILE"]);
    output::say(format!("To score it on a labelled file:\n  {evaluate}"));
    if config.data.train.is_none() {
        let train = output::command(&["train", "--data", "DIR"]);
        output::say(format!(
            "To train on your own train, dev and test files:\n  {train}"
        ));
    }
    Ok(())
}
