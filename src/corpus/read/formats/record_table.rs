//! CSV or TSV with a record a row and lists in its cells, as pandas and Label Studio write it.

use csv::StringRecord;
use serde_json::Value;

use super::python_literal;
use crate::corpus::read::names::{TAG_NAMES, TEXT_NAMES, WORD_NAMES, is_named};

use crate::corpus::read::records::RecordReader;
use crate::corpus::read::records::usual::spaced_tags;
use crate::corpus::read::spans::is_span;
use crate::corpus::read::spelling::is_tag;
use crate::corpus::read::text::LineCounter;
use crate::corpus::read::{Contents, Reading, Refusal};
use crate::corpus::{InputFormat, ReadOptions, counted, quoted};

const SAMPLE_ROWS: usize = 200;
const MOST_TITLE_ROWS: usize = 20;

const LIST_HINT: &str = "a cell holds a list in JSON or as Python prints it; NumPy cuts a long \
    one short with `...`, so save such data as JSON Lines or Parquet";

pub struct Header {
    delimiter: u8,
    /// How many rows there are down to it, itself included.
    rows: usize,
    names: Vec<String>,
    /// For each column, whether its cells are lists. `None` if its first cells are all empty.
    has_lists: Vec<Option<bool>>,
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true);
    // With text for input and rows of any width, the reader has no way to fail.
    builder
        .from_reader(text.as_bytes())
        .into_records()
        .map_while(Result::ok)
}

fn parse_list(cell: &str) -> Option<Value> {
    let cell = Some(cell.trim()).filter(|cell| cell.starts_with(['[', '{']))?;
    serde_json::from_str(cell)
        .ok()
        .or_else(|| python_literal::parse(cell))
}

impl Header {
    /// `None` unless it names words or a text, and some column holds a list of labels.
    pub fn find(sample: &str, options: &ReadOptions) -> Option<Self> {
        let delimiters: &[u8] = match options.input_format {
            InputFormat::Auto => b",;\t|",
            InputFormat::Csv => b",;|",
            InputFormat::Tsv => b"\t",
            InputFormat::Conll | InputFormat::Json => b"",
        };
        delimiters
            .iter()
            .find_map(|&it| Self::with_delimiter(sample, it, options))
    }

    fn with_delimiter(sample: &str, delimiter: u8, options: &ReadOptions) -> Option<Self> {
        let word_names = [WORD_NAMES, TEXT_NAMES].concat();
        let names_words = |name: &str| is_named(name, &options.word_column, &word_names);
        let mut rows = rows(sample, delimiter);
        let mut top = (1..=MOST_TITLE_ROWS).zip(rows.by_ref());
        let (count, header) = top.find(|(_, row)| row.len() > 1 && row.iter().any(names_words))?;
        let rows: Vec<StringRecord> = rows.take(SAMPLE_ROWS).collect();
        let is_mostly = |column: usize, test: &dyn Fn(&str) -> bool| {
            let cells = || {
                rows.iter()
                    .filter_map(|row| row.get(column))
                    .filter(|it| !it.is_empty())
            };
            cells().filter(|cell| test(cell)).count() * 2 > cells().count()
        };
        let is_list = |cell: &str| parse_list(cell).is_some();
        let are_tags = |cell: &str| spaced_tags(cell).count() > 1 && spaced_tags(cell).all(is_tag);
        let are_spans = |cell: &str| parse_list(cell).is_some_and(|list| is_span(&list[0]));
        let label_names = [TAG_NAMES, &["spans", "entities", "annotations"]].concat();
        let holds_labels = |(column, name): (usize, &str)| {
            let is_named = is_named(name, &options.tag_column, &label_names);
            is_mostly(column, &are_spans)
                || (is_named && (is_mostly(column, &is_list) || is_mostly(column, &are_tags)))
        };
        // Label Studio's first rows may all lack spans.
        let is_label_studio = ["annotation_id", "annotator"]
            .iter()
            .all(|key| header.iter().any(|it| it == *key));
        if !is_label_studio && !header.iter().enumerate().any(holds_labels) {
            return None;
        }
        let has_lists = |column: usize| {
            let is_filled = |row: &StringRecord| row.get(column).is_some_and(|it| !it.is_empty());
            rows.iter()
                .any(is_filled)
                .then(|| is_mostly(column, &is_list))
        };
        Some(Self {
            delimiter,
            rows: count,
            names: header.iter().map(|name| name.trim().to_owned()).collect(),
            has_lists: (0..header.len()).map(has_lists).collect(),
        })
    }

    pub fn read(&self, text: &str, reading: &mut Reading) -> Contents {
        let mut reader = RecordReader::default();
        let mut lines = LineCounter::new(text);
        for row in rows(text, self.delimiter).skip(self.rows) {
            if reading.problems.is_full() {
                break;
            }
            let start = row.position().map_or(0, |it| it.byte() as usize);
            // A row's position is before any line ends that come ahead of it.
            let own = text[start..].trim_start_matches(['\r', '\n']);
            let line = lines.line_at(text.len() - own.len());
            if row.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            match self.record(&row) {
                Ok(record) => drop(reader.add(&record, line, reading)),
                Err(refusal) => {
                    reading.problems.tried += 1;
                    reading.problems.bad_line(line, refusal);
                }
            }
        }
        reader.finish(reading)
    }

    fn record(&self, row: &StringRecord) -> Result<Value, Refusal> {
        if row
            .iter()
            .skip(self.names.len())
            .any(|cell| !cell.is_empty())
        {
            let what = format!(
                "has {}; the header has {}",
                counted(row.len(), "column"),
                self.names.len()
            );
            let hint = "put quotes around a cell that holds the delimiter";
            return Err(Refusal::new("bad-line", what, hint));
        }
        let field = |(column, name): (usize, &String)| {
            let value = match row.get(column).unwrap_or_default() {
                "" => Value::Null,
                cell if self.has_lists[column].unwrap_or_else(|| parse_list(cell).is_some()) => {
                    let what = || format!("{} is not a list", quoted(cell));
                    parse_list(cell).ok_or_else(|| Refusal::new("bad-line", what(), LIST_HINT))?
                }
                cell => cell.into(),
            };
            Ok((name.clone(), value))
        };
        self.names.iter().enumerate().map(field).collect()
    }
}
