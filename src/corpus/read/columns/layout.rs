//! Finds which columns hold the words, the tags, and the sentence and document they belong to.

use std::collections::HashSet;

use super::header::columns_named;
use super::layers::{are_layers, is_most, is_part_of_speech, tag_columns};
use super::rows::{Kind, Row};
use crate::corpus::read::Role;
use crate::corpus::read::names::{
    DOCUMENT_NAMES, FEATURE_NAMES, SENTENCE_NAMES, TAG_NAMES, WORD_NAMES, names_an_inner_layer,
    names_predictions,
};
use crate::corpus::read::problems::Problems;
use crate::corpus::read::spelling::{is_tag, whole_number};
use crate::corpus::{Column, ReadOptions, counted, quoted};

/// Over this many rows, words are several times as varied as parts of speech.
const ROWS_TO_JUDGE_VARIETY: usize = 200;
const VARIETY_RATIO: usize = 3;

const TWO_TAGS_HINT: &str = "each line needs a word, then the gold and the predicted tag in the \
    last two columns; or give the gold and the predicted tags as two files";

/// Columns count from 0.
pub struct Layout {
    pub word: usize,
    /// One for each layer of entities.
    pub tags: Vec<usize>,
    /// Whether nothing but their entities says that they are layers.
    pub are_layers_guessed: bool,
    pub sentence: Option<usize>,
    pub document: Option<usize>,
    /// Where nothing else parts sentences: a column that counts their words, and its first value.
    pub counter: Option<(usize, usize)>,
}

/// The top of a table, from which its layout is judged.
pub struct Sample<'a> {
    header: Option<&'a Row<'a>>,
    /// Those that hold words.
    rows: Vec<&'a Row<'a>>,
    blank_lines: usize,
    width: usize,
    /// With any last columns that are mostly empty.
    most_cells: usize,
}

impl<'a> Sample<'a> {
    pub fn new(
        header: Option<&'a Row<'a>>,
        rows: &'a [Row<'a>],
        width: usize,
        most_cells: usize,
    ) -> Self {
        let is_break = |pair: &&[Row]| pair[0].kind == Kind::Blank && pair[1].kind != Kind::Blank;
        let is_word = |row: &&Row| row.kind == Kind::Word && row.cells.len() > 1;
        Self {
            header,
            rows: rows.iter().filter(is_word).collect(),
            blank_lines: rows.windows(2).filter(is_break).count(),
            width,
            most_cells,
        }
    }

    /// `declared`: the columns of tags, if the file's format says which they are. `None` after a fault.
    pub fn layout(
        &self,
        options: &ReadOptions,
        declared: Option<Column>,
        role: Role,
        problems: &mut Problems,
    ) -> Option<Layout> {
        let mut chosen = |column: &Option<Column>, flag| match column {
            Some(column) => self.chosen(column, flag, problems).map(Some),
            None => Some(None),
        };
        let word = chosen(&options.word_column, "--word-column")?;
        let sentence = chosen(&options.sentence_column, "--sentence-column")?;
        let document = chosen(&options.document_column, "--document-column")?;

        let is_chosen = word.is_some();
        let word = word.or_else(|| self.named(WORD_NAMES).first().copied());
        let given = options
            .tag_column
            .clone()
            .filter(|_| !role.is_of_pair())
            .or(declared);
        let tags: Vec<usize> = match (&given, role) {
            (Some(given), _) => {
                let parts = given.parts().into_iter();
                parts
                    .map(|it| self.chosen(&it, "--tag-column", problems))
                    .collect::<Option<_>>()?
            }
            (None, Role::Gold | Role::Predicted) => self.tag_columns(word, role, problems)?,
            (None, _) if self.width < 3 => {
                let what = format!(
                    "has {}, and needs at least 3",
                    counted(self.width, "column")
                );
                problems.fault("bad-line", self.line(), what, TWO_TAGS_HINT);
                return None;
            }
            (None, Role::GoldOfPair) => vec![self.width - 2],
            (None, Role::PredictedOfPair) => vec![self.width - 1],
        };
        let word = word.or_else(|| self.word_column(&tags, problems))?;
        if tags.contains(&word) {
            let what = format!(
                "column {} cannot hold both the words and the tags",
                word + 1
            );
            problems.fault(
                "bad-option",
                None,
                what,
                "mend `--word-column` or `--tag-column`",
            );
            return None;
        }
        if !is_chosen && self.repeats_sentences(word) {
            let what = format!("column {} repeats whole sentences, not words", word + 1);
            problems.fault(
                "ambiguous",
                self.line(),
                what,
                "name the words with `--word-column`",
            );
            return None;
        }
        let filled = |names| {
            let mut columns = self.named(names).into_iter();
            columns.find(|&it| it != word && self.cells(it).any(|cell| !cell.is_empty()))
        };
        let mut document = document.or_else(|| filled(DOCUMENT_NAMES));
        let mut sentence = sentence.or_else(|| filled(SENTENCE_NAMES));
        let free =
            (0..self.width).filter(|&it| it != word && !tags.contains(&it) && Some(it) != document);
        let free: Vec<usize> = free.collect();
        if sentence.is_none() {
            sentence = self.sentence_column(&free, document);
            // Numbers that restart within its groups are the sentences, so the groups are documents.
            if document.is_none() && sentence.is_some() {
                let finer = self.sentence_column(&free, sentence);
                if finer.is_some() {
                    (document, sentence) = (sentence, finer);
                }
            }
        }
        let is_unparted = sentence.is_none() && self.blank_lines == 0;
        let counter = free
            .iter()
            .find_map(|&it| self.counter(it))
            .filter(|_| is_unparted);
        Some(Layout {
            word,
            are_layers_guessed: tags.len() > 1 && given.is_none(),
            tags,
            sentence,
            document,
            counter,
        })
    }

    fn repeats_sentences(&self, column: usize) -> bool {
        let cells = || self.cells(column);
        let repeats = cells()
            .zip(cells().skip(1))
            .filter(|(a, b)| a == b && a.contains(' '));
        repeats.count() * 3 > self.rows.len()
    }

    /// The column and its first value, if it only ever counts on or starts again.
    fn counter(&self, column: usize) -> Option<(usize, usize)> {
        let numbers: Vec<usize> = self
            .cells(column)
            .map(whole_number)
            .collect::<Option<_>>()?;
        let first = *numbers.first().filter(|&&first| first <= 1)?;
        let steps = || numbers.windows(2).filter(|pair| pair[1] != first);
        let counts = steps().all(|pair| pair[1].checked_sub(1) == Some(pair[0]));
        (counts && steps().count() * 2 > numbers.len()).then_some((column, first))
    }

    fn line(&self) -> Option<usize> {
        self.rows.first().map(|row| row.line)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.cell(column))
    }

    fn named(&self, names: &[&str]) -> Vec<usize> {
        let named = |header| columns_named(header, &None, names);
        self.header.map(named).unwrap_or_default()
    }

    fn chosen(&self, column: &Column, flag: &str, problems: &mut Problems) -> Option<usize> {
        let by_name = || {
            columns_named(
                self.header?,
                &Some(column.clone()).filter(Column::is_name),
                &[],
            )
            .first()
            .copied()
        };
        let by_number = || whole_number(&column.to_string())?.checked_sub(1);
        let found = by_name()
            .or_else(by_number)
            .filter(|&it| it < self.most_cells);
        if found.is_none() {
            let (column, width) = (quoted(&column.to_string()), self.most_cells);
            let what = format!("has no column {column}, which `{flag}` asks for");
            let hint = format!("give a name from its header row, or a number from 1 to {width}");
            problems.fault("bad-option", None, what, &hint);
        }
        found
    }

    fn tag_columns(
        &self,
        word: Option<usize>,
        role: Role,
        problems: &mut Problems,
    ) -> Option<Vec<usize>> {
        let (named, rows) = (self.named(TAG_NAMES), &self.rows);
        let name = |column: usize| self.header.map_or("", |header| header.cell(column));
        let mut columns = tag_columns(rows, self.most_cells);
        columns.retain(|&column| Some(column) != word);
        if columns.is_empty() {
            return Some(vec![named.first().copied().unwrap_or(self.width - 1)]);
        }
        let nest = |columns: &[usize]| {
            let is_declared = columns[1..]
                .iter()
                .all(|&it| names_an_inner_layer(name(it)));
            let has_predictions = columns.iter().any(|&it| names_predictions(name(it)));
            is_declared || (!has_predictions && are_layers(columns, rows))
        };
        // Where not all are layers, a column that is mostly empty or has an unknown name gives way.
        let is_full = |column: usize| is_most(self.cells(column), is_tag);
        let is_named = |it: usize| {
            role == Role::Gold && (named.contains(&it) || names_an_inner_layer(name(it)))
        };
        for is_likelier in [&is_named as &dyn Fn(usize) -> bool, &is_full] {
            if !nest(&columns) && columns.iter().any(|&it| is_likelier(it)) {
                columns.retain(|&it| is_likelier(it));
            }
        }
        if nest(&columns) {
            return Some(columns);
        }
        let (&last, earlier) = columns.split_last()?;
        let are_copies = earlier
            .iter()
            .all(|&it| self.cells(it).eq(self.cells(last)));
        if are_copies || (role == Role::Predicted && !earlier.iter().any(|&it| nest(&[it, last]))) {
            return Some(vec![last]);
        }
        let numbers = Vec::from_iter(columns.iter().map(|it| (it + 1).to_string()));
        let what = format!(
            "columns {} all hold tags, and do not look like layers of nested entities",
            numbers.join(" and ")
        );
        let hint = format!(
            "choose one with `--tag-column`; if they are layers, use `--tag-column {}`",
            numbers.join(",")
        );
        problems.fault("ambiguous", self.line(), what, &hint);
        None
    }

    /// The first column that holds no tags, numbering or parts of speech.
    fn word_column(&self, tags: &[usize], problems: &mut Problems) -> Option<usize> {
        let is_numbering = |column: usize| {
            self.cells(column)
                .all(|cell| cell.is_empty() || is_id(cell))
        };
        let holds_tags = |it: usize| tags.contains(&it) || (it > 0 && self.cells(it).all(is_tag));
        let others = || (0..self.width).filter(|&column| !holds_tags(column));
        let named_otherwise = [FEATURE_NAMES, SENTENCE_NAMES, DOCUMENT_NAMES]
            .map(|it| self.named(it))
            .concat();
        let is_text = |&column: &usize| {
            !named_otherwise.contains(&column)
                && !is_numbering(column)
                && !is_most(self.cells(column), is_part_of_speech)
        };
        let texts: Vec<usize> = others().filter(is_text).collect();
        let Some(&first) = texts.first() else {
            let untagged = (0..self.width).find(|it| !tags.contains(it));
            return others()
                .find(|&it| !is_numbering(it))
                .or(untagged)
                .or(Some(0));
        };
        let variety = |column: usize| self.cells(column).collect::<HashSet<_>>().len();
        // Under a header of unknown names, the first column has no claim to be the words.
        let ratio = if self.header.is_some() {
            1
        } else {
            VARIETY_RATIO
        };
        let is_richer = |&&column: &&usize| variety(column) > ratio * variety(first);
        if (self.header.is_some() || self.rows.len() >= ROWS_TO_JUDGE_VARIETY)
            && let Some(richer) = texts.iter().find(is_richer)
        {
            let what = format!("the words could be column {} or {}", first + 1, richer + 1);
            let hint = "choose one with `--word-column`";
            problems.fault("ambiguous", self.line(), what, hint);
            return None;
        }
        Some(first)
    }

    /// A column that numbers the sentences, in a table where blank lines do not part them. Its
    /// numbers may restart with each value of the `outer` column.
    fn sentence_column(&self, free: &[usize], outer: Option<usize>) -> Option<usize> {
        let others = free.iter().filter(|&&column| Some(column) != outer);
        let grouping = others.filter_map(|&column| Some((self.groups(column, outer)?, column)));
        let (groups, column) = grouping.max()?;
        let coarser = outer
            .and_then(|outer| self.groups(outer, None))
            .unwrap_or(0);
        (groups > coarser.max(2 * self.blank_lines + 1)).then_some(column)
    }

    /// How many runs of rows a column marks out, if it holds ids, either on every row of a run or
    /// on its first.
    fn groups(&self, column: usize, outer: Option<usize>) -> Option<usize> {
        let ids = self
            .rows
            .iter()
            .map(|row| (outer.map(|it| row.cell(it)), row.cell(column)));
        let mut ids: Vec<_> = ids.filter(|(_, id)| !id.is_empty()).collect();
        ids.dedup();
        let is_grouping = self.cells(column).next().is_some_and(|it| !it.is_empty())
            && ids.iter().all(|(_, id)| is_id(id))
            && ids.len() * 3 <= self.rows.len() * 2
            && ids.iter().collect::<HashSet<_>>().len() == ids.len();
        is_grouping.then_some(ids.len())
    }
}

/// Such as `7`, `3-1`, `s1_t2` or `Sentence: 7`.
fn is_id(cell: &str) -> bool {
    cell.ends_with(|c: char| c.is_ascii_digit())
}
