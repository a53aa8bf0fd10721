//! `burn-ner data suspects`

use std::path::{Path, PathBuf};

use super::destination::{Destination, check_stdout};
use super::flags::{DeviceFlags, PrecisionFlag, ReadFlags};
use super::output;
use super::progress::Label;
use crate::annotation::{
    Phrase, Suspect, inconsistent_phrases, judge_by_folds, suspects, suspects_page,
};
use crate::api::{Runtime, Settings};
use crate::config::{Config, Layer};
use crate::corpus::{Corpus, ReadOptions, check_corpus, summarize};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::{one_line, shortened};

#[derive(clap::Args)]
pub struct Arguments {
    /// A labelled file, or a folder with a document in each file
    file: PathBuf,
    /// A tagger that was not trained on FILE; give several to list only what they all dispute
    /// [default: train one for each fold]
    #[arg(long, value_name = "DIR|HUB_ID")]
    model: Vec<String>,
    /// How many sentences to list, and how many phrases
    #[arg(long, value_name = "N", default_value = "100")]
    count: usize,
    /// List only the phrases that are labelled in more than one way, which needs no model
    #[arg(long, conflicts_with_all = ["model", "folds", "config", "set"])]
    phrases: bool,
    /// With no model, how many parts to cut FILE into
    #[arg(long, value_name = "N", default_value = "3", conflicts_with = "model", value_parser = clap::value_parser!(u8).range(2..))]
    folds: u8,
    /// With no model, the settings to train with: a TOML file, or a recipe such as feature-crf
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    config: Option<PathBuf>,
    /// With no model, change one of those settings
    #[arg(long, value_name = "KEY=VALUE", conflicts_with = "model")]
    set: Vec<String>,
    /// Print JSON rather than text
    #[arg(long)]
    json: bool,
    /// Also write a web page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Let that replace a file that it did not write, unless it is an input
    #[arg(long)]
    replace: bool,
    /// The number format of the matrix products of --model
    #[arg(long, default_value = "auto", requires = "model")]
    precision: PrecisionFlag,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let models = Vec::from_iter(arguments.model.iter().map(PathBuf::from));
    check_stdout([&arguments.file].into_iter().chain(&models))?;
    if let Some(path) = &arguments.report {
        let mut inputs: Vec<(&Path, &str)> = vec![(&arguments.file, "the data")];
        inputs.extend(models.iter().map(|it| (it.as_path(), "the model's folder")));
        Destination::report(path).check(&inputs, arguments.replace)?;
    }
    let label = Label::default();
    let runtime = arguments.device.labelled_runtime(label.clone());
    let runtime = arguments.precision.apply_to(runtime);
    let config = fold_settings(&arguments)?;
    let options = ReadOptions {
        keeps_extras: true,
        ..config.data.read.clone()
    };
    let corpus = Corpus::read(&arguments.file, &options)?;
    runtime.monitor.warn_of(summarize(&check_corpus(&corpus)));

    let suspects = match arguments.phrases {
        true => Vec::new(),
        false => ranked(&arguments, &config, &corpus, &runtime, &label)?,
    };
    let mut phrases = inconsistent_phrases(&corpus);
    phrases.truncate(arguments.count);
    let saved = arguments.report.as_ref();
    let saved =
        saved.map(|path| files::write(path, suspects_page(&corpus.name, &suspects, &phrases)));
    let printed = match (arguments.json, arguments.phrases) {
        (true, true) => output::print_json(&phrases),
        (true, false) => output::print_json(&suspects),
        (false, _) => output::print(text(&suspects, &phrases)),
    };
    saved.into_iter().chain([printed]).collect()
}

fn ranked<'a>(
    arguments: &Arguments,
    config: &Config,
    corpus: &'a Corpus,
    runtime: &Runtime,
    label: &Label,
) -> Result<Vec<Suspect<'a>>> {
    let (monitor, own_types) = (&runtime.monitor, corpus.entity_counts());
    let mut types = Vec::from_iter(own_types.keys().map(String::as_str));
    if arguments.model.is_empty() {
        let (folds, device) = (usize::from(arguments.folds), runtime.open_device()?);
        let begins = |fold| label.set(format!("fold {fold}/{folds}  "));
        let judgements = judge_by_folds(corpus, folds, config, &device, monitor, begins)?;
        return Ok(suspects(corpus, &[judgements], &types, arguments.count));
    }
    // All are loaded first, so that a wrong name is refused before any of them has run.
    let mut taggers = Vec::new();
    for model in &arguments.model {
        let tagger = runtime.load_tagger(model)?;
        let known = Vec::from_iter(tagger.types());
        let unknown = Vec::from_iter(types.extract_if(.., |it| !known.contains(it)));
        if types.is_empty() {
            let (name, known) = (&corpus.name, known.join(", "));
            let (message, hint) = match tagger.types().any(|it| own_types.contains_key(it)) {
                true => (
                    format!("no type of {name} is known to all of the models"),
                    "give fewer of them",
                ),
                false => (
                    format!("{name} has none of the types of {model}, which are {known}"),
                    "leave out that --model",
                ),
            };
            return Err(Error::new(ErrorKind::Data, message).with_hint(hint));
        }
        for label in unknown {
            monitor.warn(format!(
                "{model} has no type `{label}`, so those entities are not checked"
            ));
        }
        taggers.push(tagger);
    }
    let judged = taggers
        .into_iter()
        .map(|it| it.judge(&corpus.documents, monitor));
    let judged = judged.collect::<Result<Vec<_>>>()?;
    Ok(suspects(corpus, &judged, &types, arguments.count))
}

/// Whatever data a recipe names, the folds are of the file alone.
fn fold_settings(arguments: &Arguments) -> Result<Config> {
    let mut settings = arguments
        .config
        .as_ref()
        .map_or(Ok(Settings::new()), Settings::recipe)?;
    settings
        .layers
        .extend([arguments.read.layer()?, Layer::assignments(&arguments.set)?]);
    settings
        .layers
        .push(Layer::path("data.train", &arguments.file));
    let mut config = Config::default().layered(&settings.layers)?;
    let data = &mut config.data;
    (data.dev, data.test, data.fold, data.folds) = (None, None, None, None);
    data.train_on_dev = false;
    Ok(config)
}

fn text(suspects: &[Suspect], phrases: &[Phrase]) -> String {
    let mut parts = Vec::from_iter(suspects.iter().map(|suspect| {
        let [gold, predicted] = [&suspect.gold, &suspect.predicted].map(|entities| {
            let marked = entities
                .iter()
                .map(|it| format!("[{}]({})", shortened(&it.text), it.label));
            match entities.is_empty() {
                true => "no entity".to_owned(),
                false => Vec::from_iter(marked).join(", "),
            }
        });
        let lines = [
            format!("{}: {}", suspect.place, shortened(&suspect.text)),
            format!("  the file has:   {gold}"),
            format!("  the model says: {predicted}"),
        ];
        lines.map(|line| one_line(&line)).join("\n")
    }));
    if !phrases.is_empty() {
        let line = |it: &Phrase| one_line(&format!("  {}: {}", shortened(&it.text), it.summary()));
        let lines = Vec::from_iter(phrases.iter().map(line)).join("\n");
        parts.push(format!(
            "Phrases that are labelled in more than one way:\n{lines}"
        ));
    }
    match parts.is_empty() {
        true => "Nothing looks wrong.".to_owned(),
        false => parts.join("\n\n"),
    }
}
