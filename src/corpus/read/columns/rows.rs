//! Cuts a column file into rows of cells, and tells words from comments and markers.

use std::borrow::Cow;

use crate::corpus::Tag;
use crate::corpus::read::text::{BYTE_ORDER_MARK, LineCounter};

pub const DOCUMENT_MARKER: &str = "-DOCSTART-";

pub const LONGEST_LINE_BYTES: usize = 1 << 20;
pub const MOST_COLUMNS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Any run of spaces and tabs. No cell is empty.
    Spaces,
    /// One ASCII character. With `quoting`, cells may be quoted as in CSV.
    Delimiter { byte: u8, quoting: bool },
}

impl Separator {
    pub const TABS: Self = Self::Delimiter {
        byte: b'\t',
        quoting: false,
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Blank,
    DocumentMarker,
    /// `# key = value`, or the fence around a table that was pasted from Markdown.
    Metadata,
    /// `#` and text that does not end in a tag: a comment, or the word `#` with a bad tag.
    Remark,
    Word,
    /// Says what is wrong, and how to mend it.
    Broken(&'static str, &'static str),
}

pub struct Row<'a> {
    pub line: usize,
    pub kind: Kind,
    /// The last is not empty.
    pub cells: Vec<Cow<'a, str>>,
    /// How many cells it had with the empty ones at its end.
    pub written: usize,
}

impl<'a> Row<'a> {
    fn new(line: usize, text: &str, mut all: impl Iterator<Item = Cow<'a, str>>) -> Self {
        // One cell past the limit is enough to refuse the row.
        let mut cells: Vec<_> = all.by_ref().take(MOST_COLUMNS).collect();
        cells.extend(all.find(|cell| !cell.is_empty()));
        let written = cells.len();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let kind = classify(text, &cells);
        Self {
            line,
            kind,
            cells,
            written,
        }
    }

    pub fn bare(line: usize, kind: Kind) -> Self {
        let (cells, written) = (Vec::new(), 0);
        Self {
            line,
            kind,
            cells,
            written,
        }
    }

    /// Empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }

    pub fn last(&self) -> &str {
        self.cells.last().map_or("", |cell| cell)
    }

    pub fn has(&self, test: impl Fn(&str) -> bool) -> bool {
        self.cells.iter().any(|cell| test(cell))
    }
}

pub fn is_document_marker(cell: &str) -> bool {
    // Files joined with `cat` keep their byte order marks.
    let cell = cell.trim_start_matches(BYTE_ORDER_MARK);
    cell.eq_ignore_ascii_case(DOCUMENT_MARKER)
}

fn classify(text: &str, cells: &[Cow<str>]) -> Kind {
    let (Some(first), Some(last)) = (cells.first(), cells.last()) else {
        return Kind::Blank;
    };
    if cells.len() == 1 && first == text && first.starts_with("```") {
        return Kind::Metadata;
    }
    // A spreadsheet may have quoted the comment.
    let text = if first.starts_with("# ") && text.starts_with('"') {
        first
    } else {
        text
    };
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if text.starts_with("# ") || (first == "#" && cells.len() > 1) || text == "#" {
        let second = spaced(text).nth(1).unwrap_or_default();
        if second.eq_ignore_ascii_case("newdoc") || second.eq_ignore_ascii_case("newdoc_id") {
            return Kind::DocumentMarker;
        }
        if text.starts_with("# ") && spaced(text).skip(2).any(|part| part == "=") {
            return Kind::Metadata;
        }
        if last.parse::<Tag>().is_err() {
            return Kind::Remark;
        }
    }
    let starts_with_marker = spaced(first).next().is_some_and(is_document_marker);
    if starts_with_marker || cells.iter().any(|cell| is_document_marker(cell)) {
        Kind::DocumentMarker
    } else {
        Kind::Word
    }
}

/// Not `split_whitespace`: a no-break space is a word in real corpora.
fn spaced(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t']).filter(|cell| !cell.is_empty())
}

pub type Rows<'a> = Box<dyn Iterator<Item = Row<'a>> + 'a>;

pub fn rows(text: &str, separator: Separator) -> Rows<'_> {
    match separator {
        Separator::Spaces => Box::new(spaced_rows(text)),
        Separator::Delimiter { byte, quoting } => Box::new(delimited_rows(text, byte, quoting)),
    }
}

fn spaced_rows(text: &str) -> impl Iterator<Item = Row<'_>> {
    (1..).zip(text.split('\n')).map(|(line, text)| {
        let text = text.trim_matches('\r');
        // Checked first, or the words behind a marker or a comment would vanish with it.
        if text.contains('\r') {
            let what = "has a carriage return inside the line";
            let hint = "save the file with one kind of line end";
            return Row::bare(line, Kind::Broken(what, hint));
        }
        Row::new(line, text, spaced(text).map(Cow::Borrowed))
    })
}

fn delimited_rows(text: &str, delimiter: u8, quoting: bool) -> impl Iterator<Item = Row<'_>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .quoting(quoting)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut lines = LineCounter::new(text);
    let mut last_line = 0;
    let next = move || {
        let start = reader.position().byte() as usize;
        // With text for input and rows of any width, the reader has no way to fail.
        reader.read_record(&mut record).ok().filter(|&more| more)?;
        let end = reader.position().byte() as usize;
        let own = text.get(start..end)?.trim_start_matches(['\r', '\n']);
        let line = lines.line_at(end - own.len());
        let own = own.trim_end_matches(['\r', '\n']);
        // The reader passes over empty lines, which end sentences.
        let blank = (line > last_line + 1).then(|| Row::bare(line - 1, Kind::Blank));
        last_line = line + own.matches('\n').count();

        // Left alone, a quote that is never closed would swallow the rows after it.
        let holds_rows = |cell: &str| cell.contains('\n') && cell.contains(char::from(delimiter));
        let row = if record.iter().any(holds_rows) {
            let what = "a quote opens here and runs over the next rows";
            let hint = "close the quote; in CSV the word `\"` is written `\"\"\"\"`";
            Row::bare(line, Kind::Broken(what, hint))
        } else {
            let cells = record.iter().map(|cell| cell.trim_matches([' ', '\t']));
            Row::new(line, own, cells.map(|cell| cell.to_owned().into()))
        };
        Some(blank.into_iter().chain([row]))
    };
    std::iter::from_fn(next).flatten()
}
