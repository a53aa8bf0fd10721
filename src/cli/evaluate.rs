//! `burn-ner evaluate`

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::flags::{DeviceFlags, ReadFlags, ScoreFlags};
use super::{output, progress};
use crate::config::{Config, Layer};
use crate::corpus::{Corpus, check_corpus, write_predictions};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::score::score_corpus;
use crate::tagger::Tagger;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder, or its name on the Hugging Face hub
    #[arg(long, value_name = "DIR|HUB_ID")]
    model: String,
    /// A labelled file
    file: PathBuf,
    /// Use another context than the model was trained with, such as context.mode=sentence
    #[arg(long, value_name = "context.KEY=VALUE")]
    set: Vec<String>,
    /// Write each word with its gold and predicted tag
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    device: DeviceFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let changes = Layer::assignments(&arguments.set)?;
    if let Some(key) = changes.keys().find(|key| !key.starts_with("context.")) {
        let error = Error::new(
            ErrorKind::Settings,
            format!("`{key}` cannot be set for a trained model"),
        );
        return Err(
            error.with_hint("only context.KEY can; --scheme and --run-on say how to read the file")
        );
    }
    let monitor = progress::monitor();
    let corpus = Corpus::read(&arguments.file, &arguments.read.options())?;
    check_corpus(&corpus)
        .iter()
        .for_each(|warning| monitor.warn(warning));
    if let Some(path) = &arguments.predictions {
        check_destination(path, &arguments.file)?;
    }

    let mut tagger = Tagger::load(
        &arguments.model,
        &arguments.device.open(&monitor)?,
        &monitor,
    )?;
    let trained = Config {
        context: tagger.context_mut().clone(),
        ..Config::default()
    };
    *tagger.context_mut() = trained.layered(&[changes])?.context;
    for (label, count) in corpus.entity_counts() {
        if !tagger.types().any(|known| known == label) {
            monitor.warn(format!(
                "the model has no type `{label}`, so it misses all {count} of them"
            ));
        }
    }

    let started = Instant::now();
    let predicted = tagger.tag(&corpus.documents, &monitor)?;
    let (words, seconds) = (corpus.word_count(), started.elapsed().as_secs_f64());
    monitor.note(format!(
        "Tagged {words} words in {seconds:.2} s, {:.0} words/s.",
        words as f64 / seconds
    ));
    output::print_scores(
        &score_corpus(&corpus, &predicted, arguments.score.rule()),
        arguments.score.json,
    )?;
    match &arguments.predictions {
        Some(path) => files::write(path, write_predictions(&corpus, &predicted)),
        None => Ok(()),
    }
}

fn check_destination(path: &Path, input: &Path) -> Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let fault = if path
        .canonicalize()
        .is_ok_and(|path| Some(path) == input.canonicalize().ok())
    {
        "is the file being scored"
    } else if path.exists() && !path.is_file() {
        "is not an ordinary file"
    } else if folder.is_some_and(|folder| !folder.is_dir()) {
        "is in a folder that does not exist"
    } else {
        return Ok(());
    };
    let message = format!("--predictions {} {fault}", path.display());
    Err(Error::new(ErrorKind::Settings, message).with_hint("name another file"))
}
