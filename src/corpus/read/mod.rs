//! From files to a [`Corpus`], noting what had to be repaired or assumed.
//!
//! Bytes become text (`text`), whose format is told from its content (`format`). Column files
//! (`rows`, `layout`, `columns`) and JSON (`json`, `record`) give either words with tags (`table`)
//! or raw text with spans (`spans`).

mod columns;
mod fields;
mod format;
mod header;
mod json;
mod label_studio;
mod layers;
mod layout;
mod problems;
mod record;
mod rows;
mod spans;
mod spelling;
mod table;
mod text;

use std::path::Path;

pub use layers::Layer;
pub use rows::DOCUMENT_MARKER;
pub use table::Table;
pub use text::open_text;

use super::splits::{entries, is_data_file, refuse_splits};
use super::{Corpus, Document, ReadOptions, Warning};
use crate::error::{Error, Result};
use format::Format;
use problems::{Fault, Problems, refusal};
use text::{MOST_BYTES, read_text, with_line_feeds};

/// All that could be read of a corpus, and all that is wrong with it.
#[derive(Clone, Debug)]
pub struct Inspection {
    /// It lacks whatever had a fault, and so may have no documents.
    pub corpus: Corpus,
    /// Everything that makes [`Corpus::read`] refuse it.
    pub faults: Vec<Warning>,
    /// The error that [`Corpus::read`] gives: the first faults, and how to mend them.
    pub refusal: Option<Error>,
}

impl Inspection {
    fn new(corpus: Corpus, faults: Vec<Fault>) -> Self {
        Self {
            corpus,
            refusal: refusal(&faults),
            faults: faults.into_iter().map(|fault| fault.warning).collect(),
        }
    }

    fn accept(self) -> Result<Corpus> {
        self.refusal.map_or(Ok(self.corpus), Err)
    }
}

impl Corpus {
    /// Reads a file in any format, or a folder with a document in each file.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        Self::inspect(path, options)?.accept()
    }

    /// Reads the text of a file, which messages call `name`.
    pub fn parse(name: &str, text: &str, options: &ReadOptions) -> Result<Self> {
        let source = Source {
            text: with_line_feeds(text),
            options,
            problems: Problems::new(name),
        };
        let (corpus, faults) = source.into_corpus(options.run_on);
        Inspection::new(corpus, faults).accept()
    }

    /// Like [`Self::read`], but goes on past faults. It fails only on a file that cannot be
    /// opened or is too large.
    pub fn inspect(path: &Path, options: &ReadOptions) -> Result<Inspection> {
        let (corpus, faults) = if path.is_dir() {
            read_folder(path, options)?
        } else {
            Source::read(path, options)?.into_corpus(options.run_on)
        };
        Ok(Inspection::new(corpus, faults))
    }
}

fn read_folder(dir: &Path, options: &ReadOptions) -> Result<(Corpus, Vec<Fault>)> {
    refuse_splits(dir)?;
    let mut all = Problems::new(dir.display().to_string());
    let mut documents = Vec::new();
    let mut bytes_left = MOST_BYTES;
    for path in entries(dir)? {
        if all.is_full() {
            break;
        }
        let skipped = |why| Warning::about_file("skipped-file", &path.display().to_string(), why);
        if !is_data_file(&path) {
            all.warnings
                .push(skipped("is not a data file; passed over"));
            continue;
        }
        let source = Source::read_up_to(bytes_left, &path, options)?;
        if source.text.trim().is_empty() && source.problems.faults.is_empty() {
            all.warnings.push(skipped("is empty; passed over"));
            continue;
        }
        bytes_left = bytes_left.saturating_sub(source.text.len());
        let (part, faults) = source.into_corpus(true);
        documents.extend(part.documents.into_iter().map(|document| Document {
            file: Some(part.name.clone()),
            ..document
        }));
        all.warnings.extend(part.warnings);
        all.faults.extend(faults);
    }
    if documents.is_empty() && all.faults.is_empty() {
        let hint = "name a file, or a folder of files that end in `.conll`, `.txt`, `.jsonl` or \
            the like; folders inside it are not read";
        all.fault("no-words", None, "holds no data files", hint);
    }
    let corpus = Corpus {
        name: all.file,
        documents,
        documents_known: true,
        warnings: all.warnings,
    };
    Ok((corpus, all.faults))
}

/// What one file holds.
pub enum Contents {
    Words(Table),
    /// Each has its raw text.
    Texts(Vec<Document>),
}

/// A file's text, which can be parsed more than once even if it came through a pipe.
pub struct Source<'a> {
    text: String,
    options: &'a ReadOptions,
    problems: Problems,
}

impl<'a> Source<'a> {
    pub fn read(path: &Path, options: &'a ReadOptions) -> Result<Self> {
        Self::read_up_to(MOST_BYTES, path, options)
    }

    fn read_up_to(most_bytes: usize, path: &Path, options: &'a ReadOptions) -> Result<Self> {
        let mut problems = Problems::new(path.display().to_string());
        let text = read_text(path, options.encoding, most_bytes, &mut problems)?;
        Ok(Self {
            text: with_line_feeds(&text),
            options,
            problems,
        })
    }

    pub fn name(&self) -> &str {
        &self.problems.file
    }

    /// The contents with their tags just as they were written.
    pub fn parse(&self, layer: Layer) -> Result<Contents> {
        let (contents, mut problems) = self.contents(layer);
        problems.sort();
        refusal(&problems.faults).map_or(Ok(contents), Err)
    }

    fn contents(&self, layer: Layer) -> (Contents, Problems) {
        let (text, options) = (self.text.as_str(), self.options);
        let mut problems = self.problems.clone();
        let contents = match Format::of(text, options) {
            Format::Json => json::read(text, options, layer, &mut problems),
            Format::Columns(separator) => Contents::Words(columns::read(
                text,
                separator,
                options,
                layer,
                &mut problems,
            )),
        };
        let is_empty = match &contents {
            Contents::Words(table) => table.sentences.is_empty(),
            Contents::Texts(documents) => documents.is_empty(),
        };
        if is_empty && problems.faults.is_empty() {
            let hint = "a corpus is words with tags, or text with spans; docs/data.md shows each";
            problems.fault("no-words", None, "has no words", hint);
        }
        (contents, problems)
    }

    fn into_corpus(self, run_on: bool) -> (Corpus, Vec<Fault>) {
        let (contents, mut problems) = self.contents(Layer::Gold);
        let (documents, documents_known) = match contents {
            Contents::Texts(documents) => (documents, true),
            Contents::Words(table) => {
                let known = table.marks_documents || run_on;
                table.note_doubts(known, self.options.scheme, &mut problems);
                (table.into_documents(known), known)
            }
        };
        problems.sort();
        let corpus = Corpus {
            name: problems.file,
            documents,
            documents_known,
            warnings: problems.warnings,
        };
        (corpus, problems.faults)
    }
}
