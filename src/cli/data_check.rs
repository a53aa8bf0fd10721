//! `burn-ner data check`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::flags::ReadFlags;
use super::{output, progress};
use crate::corpus::{Corpus, Splits, Warning, canonical_name, check_corpus, check_splits};
use crate::encode::Subworder;
use crate::error::Result;
use crate::hub::{ModelFiles, TOKENIZER};

#[derive(clap::Args)]
pub struct Arguments {
    /// A labelled file, or a folder with train, dev and test files
    #[arg(value_name = "FILE|DIR")]
    path: PathBuf,
    /// Also count how this encoder's tokenizer splits the words
    #[arg(long, value_name = "DIR|HUB_ID")]
    encoder: Option<String>,
    /// Print JSON rather than a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadFlags,
}

#[derive(Serialize)]
struct Report {
    file: String,
    documents: usize,
    documents_known: bool,
    sentences: usize,
    words: usize,
    entities: BTreeMap<String, usize>,
    /// The published corpus that has exactly these counts.
    canonical: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoder: Option<Splitting>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct Splitting {
    subwords: usize,
    /// The share of words with more than one subword.
    split_rate: f64,
    split_rate_without_leading_space: f64,
}

impl Report {
    /// `subworders`: with and without leading spaces.
    fn new(corpus: &Corpus, subworders: Option<&[Subworder; 2]>) -> Result<Self> {
        let words = corpus.word_count();
        let splitting = subworders.map(|[spaced, bare]| -> Result<_> {
            let (subwords, split) = spaced.count(corpus)?;
            Ok(Splitting {
                subwords,
                split_rate: split as f64 / words as f64,
                split_rate_without_leading_space: bare.count(corpus)?.1 as f64 / words as f64,
            })
        });
        Ok(Self {
            file: corpus.name.clone(),
            documents: corpus.documents.len(),
            documents_known: corpus.documents_known,
            sentences: corpus.sentences().count(),
            words,
            entities: corpus.entity_counts(),
            canonical: canonical_name(corpus),
            encoder: splitting.transpose()?,
            warnings: check_corpus(corpus),
        })
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let is_folder = arguments.path.is_dir();
    let paths = if is_folder {
        let Splits { train, dev, test } = Splits::find(&arguments.path)?;
        [train, dev, test]
    } else {
        [Some(arguments.path), None, None]
    };
    let read = |path: Option<PathBuf>| {
        path.map(|path| Corpus::read(&path, &arguments.read.options()))
            .transpose()
    };
    let [train, dev, test] = paths.map(read);
    let (train, dev, test) = (train?, dev?, test?);
    let between_splits = train
        .iter()
        .flat_map(|train| check_splits(train, dev.as_ref(), test.as_ref()));
    let between_splits: Vec<Warning> = between_splits.collect();

    let monitor = progress::monitor();
    let subworders = arguments.encoder.map(|name| -> Result<_> {
        let path = ModelFiles::find(&name, &[TOKENIZER], &monitor)?.path(TOKENIZER);
        Ok([
            Subworder::load(&path, true)?,
            Subworder::load(&path, false)?,
        ])
    });
    let subworders = subworders.transpose()?;
    let mut reports = Vec::new();
    for (split, corpus) in [
        (if is_folder { "train" } else { "count" }, train),
        ("dev", dev),
        ("test", test),
    ] {
        let Some(corpus) = corpus else { continue };
        let mut report = Report::new(&corpus, subworders.as_ref())?;
        report.warnings.extend(
            between_splits
                .iter()
                .filter(|warning| warning.file == corpus.name)
                .cloned(),
        );
        reports.push((split, report));
    }

    if arguments.json && is_folder {
        let splits = reports
            .iter()
            .map(|(split, report)| (*split, serde_json::json!(report)));
        return output::print_json(&splits.collect::<serde_json::Value>());
    }
    if arguments.json {
        return output::print_json(&reports[0].1);
    }
    output::print(table(&reports))?;
    for (_, report) in &reports {
        if let Some(name) = report.canonical {
            output::print(format!("{} has the counts of {name}.", report.file))?;
        }
        report
            .warnings
            .iter()
            .for_each(|warning| monitor.warn(warning));
    }
    Ok(())
}

fn table(reports: &[(&str, Report)]) -> String {
    let mut rows = vec![
        [""].into_iter()
            .chain(reports.iter().map(|(split, _)| *split))
            .map(str::to_owned)
            .collect(),
    ];
    let mut row = |name: &str, cell: &dyn Fn(&Report) -> Option<String>| {
        let cells: Option<Vec<String>> = reports.iter().map(|(_, report)| cell(report)).collect();
        rows.extend(cells.map(|cells| [vec![name.to_owned()], cells].concat()));
    };
    let count = |count: usize| Some(count.to_string());
    let percent = |share: f64| Some(format!("{:.1}%", 100.0 * share));
    row("documents", &|report| {
        if report.documents_known {
            count(report.documents)
        } else {
            Some("unknown".into())
        }
    });
    row("sentences", &|report| count(report.sentences));
    row("words", &|report| count(report.words));
    row("entities", &|report| count(report.entities.values().sum()));
    let types: BTreeSet<&String> = reports
        .iter()
        .flat_map(|(_, report)| report.entities.keys())
        .collect();
    for name in types {
        row(&format!("  {name}"), &|report| {
            count(report.entities.get(name).copied().unwrap_or(0))
        });
    }
    row("subwords", &|report| {
        count(report.encoder.as_ref()?.subwords)
    });
    row("words split", &|report| {
        percent(report.encoder.as_ref()?.split_rate)
    });
    row("  without leading spaces", &|report| {
        percent(report.encoder.as_ref()?.split_rate_without_leading_space)
    });
    output::table(&rows)
}
