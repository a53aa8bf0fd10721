//! Tells what separates the columns of a file whose format does not say.

use std::collections::BTreeMap;

use super::header::{MOST_TITLE_ROWS, names_words_and_tags};
use super::rows::{Kind, Row, Separator, rows};
use crate::corpus::read::spelling::{is_tag, may_be_tag, whole_number};
use crate::corpus::read::text::opening;
use crate::corpus::{InputFormat, ReadOptions};

/// So many rows that all read as `word, tag` are not words that happen to end in commas.
const CONVINCING_ROWS: usize = 5;

/// How well a separator suits a file.
struct Fit {
    separator: Separator,
    has_header: bool,
    /// The commonest width of the rows that have a tag, and how many of them have it.
    width: usize,
    tagged: usize,
    /// How many rows have that width, with a tag or without.
    even: usize,
}

impl Fit {
    fn new(sample: &str, separator: Separator, options: &ReadOptions) -> Self {
        let rows =
            || rows(sample, separator).filter(|it| matches!(it.kind, Kind::Word | Kind::Remark));
        let mut top = rows()
            .take(MOST_TITLE_ROWS + 1)
            .take_while(|row| !row.has(is_tag));
        let is_tagged = |row: &Row| {
            row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
                && (row.has(may_be_tag) || whole_number(row.last()).is_some())
        };
        let words = rows().filter(|row| row.kind == Kind::Word);
        let widths = Vec::from_iter(words.map(|row| (row.written, is_tagged(&row))));
        let tagged = widths.iter().filter(|it| it.1).map(|it| it.0);
        let (width, tagged) = commonest(tagged).unwrap_or_default();
        Self {
            separator,
            has_header: top.any(|row| names_words_and_tags(&row, options)),
            width,
            tagged,
            even: widths.iter().filter(|it| it.0 == width).count(),
        }
    }
}

impl Separator {
    /// The one that shows a header, or else the most rows with a tag. Spaces win a tie, since they
    /// forgive alignment and a mix of spaces and tabs.
    pub fn of(text: &str, options: &ReadOptions) -> Self {
        let fit = |separator| Fit::new(opening(text), separator, options);
        let quoting = quotes_between_tabs(text);
        let tabs = Self::Delimiter {
            byte: b'\t',
            quoting,
        };
        let best_mark = || {
            // `max_by_key` keeps the last of equals.
            let marks = b"|;,".map(|byte| {
                fit(Self::Delimiter {
                    byte,
                    quoting: true,
                })
            });
            marks
                .into_iter()
                .max_by_key(|it| (it.has_header, it.tagged))
                .expect("there are marks")
        };
        let (mark, tabs, spaces) = match options.input_format {
            InputFormat::Conll => return Self::Spaces,
            InputFormat::Tsv => return tabs,
            InputFormat::Csv => return best_mark().separator,
            InputFormat::Auto | InputFormat::Json => (best_mark(), fit(tabs), fit(Self::Spaces)),
        };
        let most = spaces.tagged.max(tabs.tagged);
        let mark_wins_a_tie = mark.tagged >= CONVINCING_ROWS && tabs.tagged == 0;
        let mark_wins = mark.tagged + usize::from(mark_wins_a_tie) > most;
        let tabs_win = ((tabs.tagged, tabs.even) > (spaces.tagged, spaces.even)
            && tabs.width >= spaces.width)
            || (tabs.tagged == most && (quoting || has_spaced_type(opening(text))));
        if mark.has_header || (mark_wins && !tabs.has_header) {
            mark.separator
        } else if tabs.has_header || (tabs_win && tabs.tagged > 0) {
            tabs.separator
        } else {
            Self::Spaces
        }
    }
}

/// Whether some cell between tabs is a tag such as `B-Home Town`.
fn has_spaced_type(sample: &str) -> bool {
    let mut cells = sample.lines().flat_map(|line| line.split('\t').skip(1));
    cells.any(|cell| is_tag(cell) && cell.split_whitespace().skip(1).any(|part| !is_tag(part)))
}

/// The commonest width and its count. The first row is no guide, as it may be the damaged one.
pub fn commonest(widths: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    widths.for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count)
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
