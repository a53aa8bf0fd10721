//! `burn-ner evaluate`

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::flags::{DeviceFlags, ModelFlags, ReadFlags, ScoreFlags};
use super::output;
use crate::corpus::{Corpus, check_corpus, summarize, write_predictions};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::score::score_corpus;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelFlags,
    /// A labelled file
    file: PathBuf,
    /// Write each word with its gold and predicted tag
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let runtime = arguments.device.runtime();
    let monitor = &runtime.monitor;
    let corpus = Corpus::read(&arguments.file, &arguments.read.options()?)?;
    summarize(&check_corpus(&corpus))
        .iter()
        .for_each(|warning| monitor.warn(warning));
    if let Some(path) = &arguments.predictions {
        check_destination(path, &arguments.file)?;
    }

    let tagger = arguments.model.load(&runtime)?;
    let corpus = tagger.prepare(&corpus);
    for (label, count) in corpus.entity_counts() {
        if !tagger.types().any(|known| known == label) {
            monitor.warn(format!(
                "the model has no type `{label}`, so it misses all {count} of them"
            ));
        }
    }

    let started = Instant::now();
    let predicted = tagger.tag(&corpus.documents, monitor)?;
    let (words, seconds) = (corpus.word_count(), started.elapsed().as_secs_f64());
    monitor.note(format!(
        "Tagged {words} words in {seconds:.2} s, {:.0} words/s.",
        words as f64 / seconds
    ));
    let saved = arguments
        .predictions
        .map(|path| files::write(&path, write_predictions(&corpus, &predicted)));
    let printed = output::print_scores(
        &score_corpus(&corpus, &predicted, arguments.score.rule()),
        arguments.score.json,
    );
    saved.transpose().and(printed)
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
