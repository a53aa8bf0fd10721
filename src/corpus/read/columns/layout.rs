//! Finds which columns hold the words and the tags.

use std::collections::HashSet;

use super::header::columns_named;
use super::layers::{are_layers, is_most, is_part_of_speech, tag_columns};
use super::rows::Row;
use crate::corpus::read::names::{
    DOCUMENT_NAMES, FEATURE_NAMES, SENTENCE_NAMES, TAG_NAMES, WORD_NAMES, names_an_inner_layer,
    names_predictions,
};
use crate::corpus::read::spelling::is_tag;
use crate::corpus::read::{Reading, Refusal, Role};
use crate::corpus::{Column, counted, keys, quoted};
use crate::message::{Control, message};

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
}

/// The top of a table, from which its layout is judged.
pub struct Sample<'a> {
    pub header: Option<Row<'a>>,
    /// Those that hold a word and something more.
    pub rows: Vec<&'a Row<'a>>,
    /// How many hold nothing more.
    pub lone_words: usize,
    pub blank_lines: usize,
    pub width: usize,
    /// With any last columns that are mostly empty.
    pub most_cells: usize,
}

impl Sample<'_> {
    /// `declared`: the columns of tags, if the file's format says which they are.
    pub fn layout(&self, declared: Option<Column>, reading: &Reading) -> Result<Layout, Refusal> {
        let Reading { options, role, .. } = *reading;
        let chosen = self.chosen(&options.word_column, keys::WORD_COLUMN)?;
        let word = chosen.or(self.named(WORD_NAMES).first().copied());
        let given = options
            .tag_column
            .clone()
            .filter(|_| !role.is_of_pair())
            .or(declared);
        let tags: Vec<usize> = match (&given, role) {
            (Some(given), _) => {
                let find = |it| self.chosen(&Some(it), keys::TAG_COLUMN).transpose();
                given
                    .parts()
                    .into_iter()
                    .filter_map(find)
                    .collect::<Result<_, _>>()?
            }
            (None, Role::Gold | Role::Predicted) => self.tag_columns(word, role)?,
            (None, _) if self.width < 3 => {
                let what = format!(
                    "has {}, and needs at least 3",
                    counted(self.width, "column")
                );
                return Err(Refusal::new("bad-line", what, TWO_TAGS_HINT));
            }
            (None, Role::GoldOfPair) => vec![self.width - 2],
            (None, Role::PredictedOfPair) => vec![self.width - 1],
        };
        let word = word.map_or_else(|| self.word_column(&tags), Ok)?;
        if tags.contains(&word) {
            let what = format!(
                "column {} cannot hold both the words and the tags",
                word + 1
            );
            let hint = message!["mend ", keys::WORD_COLUMN, " or ", keys::TAG_COLUMN];
            return Err(Refusal::new("bad-option", what, hint));
        }
        let pairs = self.cells(word).zip(self.cells(word).skip(1));
        if chosen.is_none()
            && pairs.filter(|(a, b)| a == b && a.contains(' ')).count() * 3 > self.rows.len()
        {
            return Err(unsure_of_words(format!(
                "column {} repeats whole sentences, not words",
                word + 1
            )));
        }
        let are_layers_guessed = tags.len() > 1 && given.is_none();
        Ok(Layout {
            word,
            tags,
            are_layers_guessed,
        })
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.cell(column))
    }

    pub fn named(&self, names: &[&str]) -> Vec<usize> {
        self.header
            .as_ref()
            .map_or(Vec::new(), |header| columns_named(header, &None, names))
    }

    /// The column that the user chose with the setting `key`, if any.
    pub fn chosen(&self, chosen: &Option<Column>, key: Control) -> Result<Option<usize>, Refusal> {
        let Some(column) = chosen else {
            return Ok(None);
        };
        let found = match (&column.parts()[..], &self.header) {
            ([Column::Number(number)], _) => {
                number.checked_sub(1).filter(|&it| it < self.most_cells)
            }
            (_, header) => header
                .as_ref()
                .and_then(|it| columns_named(it, chosen, &[]).first().copied()),
        };
        let what = format!("has no column {}", quoted(&column.to_string()));
        let choices = format!(
            " a name from its header row, or a number from 1 to {}",
            self.most_cells
        );
        found
            .map(Some)
            .ok_or_else(|| Refusal::new("bad-option", what, message!["give ", key, choices]))
    }

    fn tag_columns(&self, word: Option<usize>, role: Role) -> Result<Vec<usize>, Refusal> {
        let named = self.named(TAG_NAMES);
        let name = |column: usize| self.header.as_ref().map_or("", |it| it.cell(column));
        let mut columns = tag_columns(&self.rows, self.most_cells);
        columns.retain(|&column| Some(column) != word);
        if columns.is_empty() {
            return Ok(vec![named.first().copied().unwrap_or(self.width - 1)]);
        }
        let nest = |columns: &[usize]| {
            let is_declared = columns[1..]
                .iter()
                .all(|&it| names_an_inner_layer(name(it)));
            let has_predictions = columns.iter().any(|&it| names_predictions(name(it)));
            is_declared || (!has_predictions && are_layers(columns, &self.rows))
        };
        // Where not all are layers, a column that has an unknown name gives way.
        let is_named = |it: usize| {
            role == Role::Gold && (named.contains(&it) || names_an_inner_layer(name(it)))
        };
        if !nest(&columns) && columns.iter().any(|&it| is_named(it)) {
            columns.retain(|&it| is_named(it));
        }
        if nest(&columns) {
            return Ok(columns);
        }
        let (earlier, last) = (&columns[..columns.len() - 1], columns[columns.len() - 1]);
        let are_copies = earlier
            .iter()
            .all(|&it| self.cells(it).eq(self.cells(last)));
        if are_copies || (role == Role::Predicted && !earlier.iter().any(|&it| nest(&[it, last]))) {
            return Ok(vec![last]);
        }
        let numbers = Vec::from_iter(columns.iter().map(|it| (it + 1).to_string()));
        let listed = numbers.join(" and ");
        let what = format!("columns {listed} all hold tags, and do not look like nested entities");
        let all = keys::TAG_COLUMN.to(numbers.join(","));
        let hint = message![
            "choose one with ",
            keys::TAG_COLUMN,
            ", or read them all with ",
            all
        ];
        Err(Refusal::new("ambiguous", what, hint))
    }

    /// The first column that holds no tags, numbering or parts of speech.
    fn word_column(&self, tags: &[usize]) -> Result<usize, Refusal> {
        let features = self.named(&[FEATURE_NAMES, SENTENCE_NAMES, DOCUMENT_NAMES].concat());
        // What speaks against a column, the strongest reason first.
        let doubt = |&column: &usize| {
            let is_no_word = |it: &str| it.is_empty() || is_id(it) || (column > 0 && is_tag(it));
            let is_feature =
                features.contains(&column) || is_most(self.cells(column), is_part_of_speech);
            [
                tags.contains(&column),
                self.cells(column).all(is_no_word),
                is_feature,
            ]
        };
        let first = (0..self.width).min_by_key(doubt).unwrap_or(0);
        // Under a header of unknown names, the first column has no claim to be the words.
        let ratio = match self.header {
            Some(_) => 1,
            None if self.rows.len() >= ROWS_TO_JUDGE_VARIETY => VARIETY_RATIO,
            None => return Ok(first),
        };
        let variety = |column: usize| self.cells(column).collect::<HashSet<_>>().len();
        match (first + 1..self.width)
            .find(|it| doubt(it) == [false; 3] && variety(*it) > ratio * variety(first))
        {
            Some(richer) => Err(unsure_of_words(format!(
                "the words could be column {} or {}",
                first + 1,
                richer + 1
            ))),
            None => Ok(first),
        }
    }
}

fn unsure_of_words(what: String) -> Refusal {
    let hint = message!["name the column of words with ", keys::WORD_COLUMN];
    Refusal::new("ambiguous", what, hint)
}

/// Such as `7`, `3-1`, `s1_t2` or `Sentence: 7`.
pub fn is_id(cell: &str) -> bool {
    cell.ends_with(|c: char| c.is_ascii_digit())
}
