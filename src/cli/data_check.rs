//! `burn-ner data check`

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::destination::check_stdout;
use super::flags::{self, ReadFlags};
use super::output;
use super::wording::worded;

use crate::corpus::{
    Corpus, Document, Inspection, Overlaps, Sentence, Splits, Warning, canonical_name,
    check_corpus, check_splits, quoted, summarize,
};
use crate::encode::Subworder;
use crate::error::{Error, ErrorKind, Result};
use crate::hub::{CONFIG, ModelFiles};
use crate::model::EncoderConfig;
use crate::monitor::Monitor;

/// The heading of a corpus that is no split.
const ALONE: &str = "count";

/// Each of these is a label that a model will not learn, so each is listed.
const LOST_LABELS: [&str; 3] = ["empty-span", "skipped-span", "span-cuts-word"];

#[derive(clap::Args)]
pub struct Arguments {
    /// A labelled file; or a folder of documents, or of train, dev and test files
    #[arg(value_name = "FILE|DIR")]
    path: PathBuf,
    /// Also count how this encoder's tokenizer splits the words
    #[arg(long, value_name = "DIR|HUB_ID")]
    encoder: Option<String>,
    /// Print JSON rather than a table
    #[arg(long)]
    json: bool,
    /// List every warning, not three of each kind and a count
    #[arg(long)]
    all: bool,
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
    overlaps: Overlaps,
    /// The first words with their tags, by which a wrong choice of column shows.
    #[serde(skip)]
    opening: String,
    /// The published corpus that has exactly these counts.
    canonical: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoder: Option<Splitting>,
    /// What makes the file unusable. The counts leave those lines out.
    errors: Vec<Warning>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct Splitting {
    subwords: usize,
    /// The share of words with more than one subword.
    split_rate: f64,
    split_rate_without_leading_space: f64,
}

/// What `--encoder` names.
struct Encoder {
    spaced: Subworder,
    bare: Subworder,
    limit: usize,
}

impl Encoder {
    fn load(name: &str, monitor: &Monitor) -> Result<Self> {
        let files = ModelFiles::find_tokenizer(name, monitor)?;
        Ok(Self {
            spaced: Subworder::load(&files, true)?,
            bare: Subworder::load(&files, false)?,
            limit: EncoderConfig::read(&files.path(CONFIG))?.info.max_subwords,
        })
    }

    fn splitting(&self, corpus: &Corpus) -> Result<Splitting> {
        let share = |words: usize| words as f64 / corpus.word_count().max(1) as f64;
        let (subwords, split) = self.spaced.count(corpus)?;
        Ok(Splitting {
            subwords,
            split_rate: share(split),
            split_rate_without_leading_space: share(self.bare.count(corpus)?.1),
        })
    }
}

impl Report {
    fn new(inspection: &Inspection, encoder: Option<&Encoder>) -> Result<Self> {
        let corpus = &inspection.corpus;
        let too_long = match encoder {
            Some(encoder) => encoder.spaced.long_documents(corpus, encoder.limit)?,
            None => surely_long_documents(corpus),
        };
        let mut warnings = [check_corpus(corpus), too_long].concat();
        // The entities of a file that is refused may be among what could not be read.
        warnings.retain(|it| it.code != "no-entities" || inspection.faults.is_empty());
        Ok(Self {
            file: corpus.name.clone(),
            documents: corpus.documents.len(),
            documents_known: corpus.documents_known,
            sentences: corpus.sentences().count(),
            words: corpus.word_count(),
            entities: corpus.entity_counts(),
            overlaps: corpus.overlaps(),
            opening: corpus.sentences().next().map(opening).unwrap_or_default(),
            canonical: canonical_name(corpus),
            encoder: encoder
                .map(|encoder| encoder.splitting(corpus))
                .transpose()?,
            errors: inspection.faults.clone(),
            warnings,
        })
    }
}

fn opening(sentence: &Sentence) -> String {
    let pairs = sentence.words().iter().zip(sentence.tags()).take(6);
    let shown = pairs.map(|(word, tag)| quoted(&format!("{} {tag}", word.text)));
    Vec::from_iter(shown).join(" ")
}

/// With no tokenizer to ask, those that have more words than the default encoder takes subwords.
fn surely_long_documents(corpus: &Corpus) -> Vec<Warning> {
    const LIMIT: usize = 8192;
    let warn = |document: &Document| {
        let words: usize = document
            .sentences
            .iter()
            .map(|sentence| sentence.words().len())
            .sum();
        let message = format!(
            "the document has {words} words and ModernBERT takes {LIMIT} subwords, so it is seen in overlapping windows; --encoder counts exactly"
        );
        let warning = Warning::about_file("long-document", corpus.file_of(document), message);
        (words > LIMIT).then(|| warning.at_line(document.line()))
    };
    corpus.documents.iter().filter_map(warn).collect()
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        path,
        encoder,
        json,
        all,
        read,
    } = arguments;
    check_stdout([&path])?;
    let (options, monitor) = (read.options()?, flags::monitor(Default::default()));
    let splits = path.is_dir().then(|| Splits::find(&path)).transpose()?;
    // A folder of documents is one corpus, as a file is.
    let splits = splits.filter(|splits| splits.train.as_ref() != Some(&path));
    let passed_over = splits.as_ref().map(|splits| splits.passed_over(&path));
    let mut passed_over = passed_over.transpose()?.unwrap_or_default();
    let paths = match splits {
        Some(Splits { train, dev, test }) => vec![("train", train), ("dev", dev), ("test", test)],
        None => vec![(ALONE, Some(path))],
    };
    let encoder = encoder
        .map(|name| Encoder::load(&name, &monitor))
        .transpose()?;

    let (mut reports, mut earlier, mut hints) = (Vec::new(), [None, None, None], Vec::new());
    for (at, (split, path)) in paths.into_iter().enumerate() {
        let Some(path) = path else { continue };
        let inspection = Corpus::inspect(&path, &options)?;
        let mut report = Report::new(&inspection, encoder.as_ref())?;
        let before: HashSet<Warning> = between_splits(&earlier).into_iter().collect();
        report.warnings.append(&mut passed_over);
        earlier[at] = Some(inspection.corpus).filter(|corpus| !corpus.documents.is_empty());
        report.warnings.extend(
            between_splits(&earlier)
                .into_iter()
                .filter(|warning| !before.contains(warning)),
        );
        let hint = inspection.refusal.as_ref().and_then(Error::hint_message);
        hints.extend(
            hint.map(worded)
                .unwrap_or_default()
                .lines()
                .map(str::to_owned),
        );
        for warning in report.errors.iter_mut().chain(&mut report.warnings) {
            warning.message = worded(&warning.message).into();
        }
        reports.push((split, report));
    }

    match (json, &reports[..]) {
        (true, [(ALONE, report)]) => output::print_json(report)?,
        (true, _) => output::print_json(&Value::from_iter(
            reports
                .iter()
                .map(|(split, report)| (*split, json!(report))),
        ))?,
        (false, _) => print(&reports, all, &monitor)?,
    }
    let errors = reports.iter().flat_map(|(_, report)| &report.errors);
    let errors: Vec<String> = errors.map(ToString::to_string).collect();
    if errors.is_empty() {
        return Ok(());
    }
    let mut said = BTreeSet::new();
    hints.retain(|hint| said.insert(hint.clone()));
    Err(Error::new(ErrorKind::Data, errors.join("\n")).with_hint(hints.join("\n")))
}

fn between_splits([train, dev, test]: &[Option<Corpus>; 3]) -> Vec<Warning> {
    train.as_ref().map_or(Vec::new(), |train| {
        check_splits(train, dev.as_ref(), test.as_ref())
    })
}

fn print(reports: &[(&str, Report)], all: bool, monitor: &Monitor) -> Result<()> {
    // The counts of a file that was read in part would mislead.
    if reports.iter().all(|(_, report)| report.errors.is_empty()) {
        output::print(table(reports))?;
        for (_, report) in reports {
            output::print(format!("{} begins {}", report.file, report.opening))?;
        }
    }
    let mut is_shortened = false;
    for (_, report) in reports {
        if let Some(name) = report.canonical {
            output::print(format!("{} has the counts of {name}.", report.file))?;
        }
        let is_listed = |warning: &Warning| all || LOST_LABELS.contains(&warning.code);
        let (listed, rest): (Vec<_>, Vec<_>) = report.warnings.iter().cloned().partition(is_listed);
        let summary = summarize(&rest);
        is_shortened |= summary != rest;
        for warning in listed.iter().chain(&summary) {
            monitor.warn(warning);
        }
    }
    if is_shortened {
        output::print("--all lists every warning.")?;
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
    if reports
        .iter()
        .any(|(_, it)| it.overlaps.nested + it.overlaps.crossing > 0)
    {
        row("nested entities", &|report| count(report.overlaps.nested));
        row("  greatest depth", &|report| count(report.overlaps.depth));
        row("crossing entities", &|report| {
            count(report.overlaps.crossing)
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
    crate::report::align(&rows)
}
