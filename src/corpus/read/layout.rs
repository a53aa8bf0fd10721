//! Finds which columns hold the words, the tags, and the sentence and document they belong to.

use std::collections::HashSet;

use super::header::{DOCUMENT_NAMES, SENTENCE_NAMES, TAG_NAMES, WORD_NAMES, columns_named};
use super::layers::{Layer, choose, tag_columns};
use super::problems::Problems;
use super::rows::{Kind, Row};
use super::spelling::{is_tag, whole_number};
use crate::corpus::{Column, ReadOptions, counted, quoted};

/// Over this many rows, words are several times as varied as parts of speech.
const ROWS_TO_JUDGE_VARIETY: usize = 200;
const VARIETY_RATIO: usize = 3;

const TWO_TAGS_HINT: &str = "each line needs a word, then the gold and the predicted tag in the \
    last two columns; or give the gold and the predicted tags as two files";

/// Columns count from 0.
pub struct Layout {
    pub word: usize,
    pub tag: usize,
    pub sentence: Option<usize>,
    pub document: Option<usize>,
}

/// The top of a table, from which its layout is judged.
pub struct Sample<'a> {
    header: Option<&'a Row<'a>>,
    /// Those that hold words.
    rows: Vec<&'a Row<'a>>,
    blank_lines: usize,
    width: usize,
}

impl<'a> Sample<'a> {
    pub fn new(header: Option<&'a Row<'a>>, rows: &'a [Row<'a>], width: usize) -> Self {
        let is_break = |pair: &&[Row]| pair[0].kind == Kind::Blank && pair[1].kind != Kind::Blank;
        let is_word = |row: &&Row| row.kind == Kind::Word && row.cells.len() > 1;
        Self {
            header,
            rows: rows.iter().filter(is_word).collect(),
            blank_lines: rows.windows(2).filter(is_break).count(),
            width,
        }
    }

    /// `None` after a fault.
    pub fn layout(
        &self,
        options: &ReadOptions,
        layer: Layer,
        problems: &mut Problems,
    ) -> Option<Layout> {
        let mut chosen = |column: &Option<Column>, flag| match column {
            Some(column) => self.chosen(column, flag, problems).map(Some),
            None => Some(None),
        };
        let word = chosen(&options.word_column, "--word-column")?;
        let tag = chosen(&options.tag_column, "--tag-column")?;
        let sentence = chosen(&options.sentence_column, "--sentence-column")?;
        let document = chosen(&options.document_column, "--document-column")?;

        let word = word.or_else(|| self.named(WORD_NAMES).first().copied());
        let tag = match (layer, tag) {
            (Layer::NextToLast | Layer::Last, _) if self.width < 3 => {
                let what = format!(
                    "has {}, and needs at least 3",
                    counted(self.width, "column")
                );
                problems.fault("bad-line", self.line(), what, TWO_TAGS_HINT);
                return None;
            }
            (Layer::NextToLast, _) => self.width - 2,
            (Layer::Last, _) => self.width - 1,
            (_, Some(tag)) => tag,
            (_, None) => self.tag_column(word, layer, problems)?,
        };
        let word = word.or_else(|| self.word_column(tag, problems))?;
        let filled = |names| {
            let mut columns = self.named(names).into_iter();
            columns.find(|&it| it != word && self.cells(it).any(|cell| !cell.is_empty()))
        };
        let document = document.or_else(|| filled(DOCUMENT_NAMES));
        let sentence = sentence
            .or_else(|| filled(SENTENCE_NAMES))
            .or_else(|| self.sentence_column(&[Some(word), Some(tag), document]));
        Some(Layout {
            word,
            tag,
            sentence,
            document,
        })
    }

    fn line(&self) -> Option<usize> {
        self.rows.first().map(|row| row.line)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.cell(column))
    }

    fn named(&self, names: &[&str]) -> Vec<usize> {
        let named = |header| columns_named(header, None, names);
        self.header.map(named).unwrap_or_default()
    }

    fn chosen(&self, column: &Column, flag: &str, problems: &mut Problems) -> Option<usize> {
        let by_name = || columns_named(self.header?, Some(column), &[]).pop();
        let by_number = || whole_number(&column.to_string())?.checked_sub(1);
        let found = by_name().or_else(by_number).filter(|&it| it < self.width);
        if found.is_none() {
            let (column, width) = (quoted(&column.to_string()), self.width);
            let what = format!("has no column {column}, which `{flag}` asks for");
            let hint = format!("give a name from its header row, or a number from 1 to {width}");
            problems.fault("bad-option", None, what, &hint);
        }
        found
    }

    fn tag_column(
        &self,
        word: Option<usize>,
        layer: Layer,
        problems: &mut Problems,
    ) -> Option<usize> {
        let named = self.named(TAG_NAMES);
        let mut columns = tag_columns(&self.rows, self.width);
        columns.retain(|&column| Some(column) != word);
        if layer == Layer::Gold && columns.iter().any(|column| named.contains(column)) {
            columns.retain(|column| named.contains(column));
        }
        match columns[..] {
            [] => Some(named.first().copied().unwrap_or(self.width - 1)),
            [only] => Some(only),
            _ => choose(&columns, &self.rows, layer, problems),
        }
    }

    /// The first column that holds neither tags nor numbering.
    fn word_column(&self, tag: usize, problems: &mut Problems) -> Option<usize> {
        let is_numbering = |column: usize| {
            let is_number = |cell: &str| {
                let mut parts = cell.split(['-', '.']);
                cell.is_empty() || parts.all(|part| whole_number(part).is_some())
            };
            self.cells(column).all(is_number) || self.groups(column).is_some()
        };
        let others = || (0..self.width).filter(|&column| column != tag);
        let is_text = |&column: &usize| {
            !is_numbering(column) && (column == 0 || !self.cells(column).all(is_tag))
        };
        let texts: Vec<usize> = others().filter(is_text).collect();
        let Some(&first) = texts.first() else {
            return others().next();
        };
        let variety = |column: usize| self.cells(column).collect::<HashSet<_>>().len();
        let is_richer = |&&column: &&usize| variety(column) > VARIETY_RATIO * variety(first);
        if self.rows.len() >= ROWS_TO_JUDGE_VARIETY
            && let Some(richer) = texts.iter().find(is_richer)
        {
            let what = format!("the words could be column {} or {}", first + 1, richer + 1);
            let hint = "choose one with `--word-column`";
            problems.fault("ambiguous", self.line(), what, hint);
            return None;
        }
        Some(first)
    }

    /// A column that numbers the sentences, in a table where blank lines do not part them.
    fn sentence_column(&self, taken: &[Option<usize>]) -> Option<usize> {
        let free = (0..self.width).filter(|&column| !taken.contains(&Some(column)));
        let grouping = free.filter_map(|column| Some((self.groups(column)?, column)));
        let (groups, column) = grouping.max()?;
        (groups > 2 * self.blank_lines + 1).then_some(column)
    }

    /// How many runs of rows a column marks out, if it holds ids such as `7` or `Sentence: 7`,
    /// either on every row of a run or on its first.
    fn groups(&self, column: usize) -> Option<usize> {
        let mut ids: Vec<&str> = self.cells(column).filter(|it| !it.is_empty()).collect();
        ids.dedup();
        let is_id = |id: &&str| id.ends_with(|c: char| c.is_ascii_digit());
        let is_grouping = self.cells(column).next().is_some_and(|it| !it.is_empty())
            && ids.iter().all(is_id)
            && ids.len() * 3 <= self.rows.len() * 2
            && ids.iter().collect::<HashSet<_>>().len() == ids.len();
        is_grouping.then_some(ids.len())
    }
}
