//! Tells what parts the columns of a file whose format does not say.

use std::collections::BTreeMap;

use super::header::{MOST_TITLE_ROWS, names_words_and_tags};
use super::rows::{Kind, Row, Separator, rows};
use crate::corpus::read::spelling::{is_tag, may_be_tag, whole_number};
use crate::corpus::{InputFormat, ReadOptions};

const SAMPLE_BYTES: usize = 1 << 18;

/// So many rows that all read as `word, tag` are not words that happen to end in commas.
const CONVINCING_ROWS: usize = 5;

impl Separator {
    pub fn of(text: &str, options: &ReadOptions) -> Self {
        let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        let tabs = || Separator::Delimiter {
            byte: b'\t',
            quoting: quotes_between_tabs(text),
        };
        let marks = [b',', b';', b'|'].map(|byte| Separator::Delimiter {
            byte,
            quoting: true,
        });
        let with_header = |separators: &[Separator]| {
            let mut separators = separators.iter().copied();
            separators.find(|&separator| has_header(sample, separator, options))
        };
        let best_mark = || {
            // `max_by_key` keeps the last of equals.
            let fits = marks.iter().rev().map(|&mark| (mark, fit(sample, mark)));
            fits.max_by_key(|(_, fit)| fit.rows)
                .expect("there are marks")
        };
        match options.input_format {
            InputFormat::Conll => Separator::Spaces,
            InputFormat::Tsv => tabs(),
            InputFormat::Csv => with_header(&marks).unwrap_or_else(|| best_mark().0),
            InputFormat::Auto | InputFormat::Json => with_header(&marks)
                .or_else(|| with_header(&[tabs()]))
                .unwrap_or_else(|| without_header(sample, tabs(), best_mark())),
        }
    }
}

/// Spaces are the default, since they forgive alignment and a mix of spaces and tabs.
fn without_header(sample: &str, tabs: Separator, (mark, by_mark): (Separator, Fit)) -> Separator {
    let (by_spaces, by_tabs) = (fit(sample, Separator::Spaces), fit(sample, tabs));
    let is_quoted = matches!(tabs, Separator::Delimiter { quoting: true, .. });
    let best = by_spaces.rows.max(by_tabs.rows);
    let wins_a_tie = by_mark.rows >= CONVINCING_ROWS && by_tabs.rows == 0;
    if by_mark.rows > best || (by_mark.rows == best && wins_a_tie) {
        mark
    } else if ((by_tabs.rows, by_tabs.even) > (by_spaces.rows, by_spaces.even)
        && by_tabs.rows > 0
        && by_tabs.width >= by_spaces.width)
        || (by_tabs.rows == best && best > 0 && (is_quoted || has_spaced_type(sample)))
    {
        tabs
    } else {
        Separator::Spaces
    }
}

/// Whether some cell between tabs is a tag such as `B-Home Town`.
fn has_spaced_type(sample: &str) -> bool {
    let mut cells = sample.lines().flat_map(|line| line.split('\t').skip(1));
    cells.any(|cell| is_tag(cell) && cell.split_whitespace().skip(1).any(|part| !is_tag(part)))
}

/// The commonest width of the rows that have a tag, and how many have it.
struct Fit {
    width: usize,
    rows: usize,
    /// How many rows have that width, with a tag or without.
    even: usize,
}

fn fit(sample: &str, separator: Separator) -> Fit {
    let is_tagged = |row: &Row| {
        row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
            && (row.cells.iter().any(|cell| may_be_tag(cell))
                || whole_number(row.cell(row.cells.len() - 1)).is_some())
    };
    let words = rows(sample, separator).filter(|row| row.kind == Kind::Word);
    let widths: Vec<(usize, bool)> = words.map(|row| (row.written, is_tagged(&row))).collect();
    let tagged = widths.iter().filter(|(_, is_tagged)| *is_tagged);
    let (width, rows) = commonest(tagged.map(|(width, _)| *width)).unwrap_or((0, 0));
    let even = widths.iter().filter(|(own, _)| *own == width).count();
    Fit { width, rows, even }
}

/// The commonest width and its count. The first row is no guide, as it may be the damaged one.
pub fn commonest(widths: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    widths.for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count)
}

fn has_header(sample: &str, separator: Separator, options: &ReadOptions) -> bool {
    let mut top = rows(sample, separator)
        .filter(|row| matches!(row.kind, Kind::Word | Kind::Remark))
        .take(MOST_TITLE_ROWS + 1)
        .take_while(|row| !row.cells.iter().any(|cell| is_tag(cell)));
    top.any(|row| names_words_and_tags(&row, options))
}

/// Spreadsheets quote cells between tabs, and CoNLL files have `"` as a word. The first never
/// leave a quote bare, and show themselves by quoting a quote or every cell.
fn quotes_between_tabs(text: &str) -> bool {
    let lines = text.lines().filter(|line| !line.starts_with("# "));
    let mut is_shown = false;
    for line in lines.filter(|line| line.contains('"')) {
        for cell in line.split('\t').map(str::trim) {
            match cell.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
                Some(inner) if inner.replace("\"\"", "").contains('"') => return false,
                Some(inner) => is_shown |= inner.contains(['"', ',']) || is_tag(inner),
                None if cell.contains('"') => return false,
                None => {}
            }
        }
    }
    is_shown
}
