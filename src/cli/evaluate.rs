//! `burn-ner evaluate`

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::flags::{DeviceFlags, ModelFlags, PrecisionFlag, ReadFlags, ScoreFlags};
use super::output;
use crate::corpus::{Corpus, check_corpus, counted, summarize, write_predictions};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::{Report, Scored, System, Table, page};
use crate::score::Findings;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelFlags,
    /// A labelled file
    file: PathBuf,
    /// Write each word with its gold and predicted tag
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// Write a web page with the scores, a confusion matrix and each error in context
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The number format of the matrix products
    #[arg(long, default_value = "f32")]
    precision: PrecisionFlag,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let runtime = arguments.precision.apply_to(arguments.device.runtime());
    let monitor = &runtime.monitor;
    let corpus = Corpus::read(&arguments.file, &arguments.read.options()?)?;
    monitor.warn_of(summarize(&check_corpus(&corpus)));
    for (flag, path) in [
        ("--predictions", &arguments.predictions),
        ("--report", &arguments.report),
    ] {
        if let Some(path) = path {
            check_destination(flag, path, &arguments.file)?;
        }
    }
    let [report_place, predictions_place] =
        [&arguments.report, &arguments.predictions].map(|path| path.as_deref().and_then(place));
    if report_place.is_some() && report_place == predictions_place {
        let error = Error::new(
            ErrorKind::Settings,
            "--report and --predictions name the same file",
        );
        return Err(error.with_hint("name another file"));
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
    let findings = Findings::new(&corpus, &predicted, arguments.score.rule());
    let saved = [
        arguments
            .predictions
            .map(|path| files::write(&path, write_predictions(&corpus, &predicted))),
        arguments
            .report
            .map(|path| files::write(&path, report(&arguments.model.model, &corpus, &findings))),
    ];
    let printed = output::print_scores(&findings.scores(), arguments.score.json);
    saved.into_iter().flatten().chain([printed]).collect()
}

fn report(model: &str, corpus: &Corpus, findings: &Findings) -> String {
    let (documents, words) = (
        counted(corpus.documents.len(), "document"),
        counted(corpus.word_count(), "word"),
    );
    let report = Report {
        title: model.to_owned(),
        scope: format!("Scores on {}: {documents}, {words}.", corpus.name),
        verdicts: Vec::new(),
        tables: vec![Table::of_scores(&findings.scores())],
        notes: Vec::new(),
    };
    let runs = vec![Scored {
        findings,
        corpus: Some(corpus),
    }];
    page(
        &report,
        &[],
        &[System {
            name: model,
            seeds: 1,
            runs,
        }],
    )
}

/// Equal for two ways to name one file, which need not exist yet.
fn place(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

fn check_destination(flag: &str, path: &Path, input: &Path) -> Result<()> {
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
    let message = format!("{flag} {} {fault}", path.display());
    Err(Error::new(ErrorKind::Settings, message).with_hint("name another file"))
}
