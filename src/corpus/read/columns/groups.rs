//! Follows the columns that say which sentence and document each word belongs to.

use std::collections::HashSet;

use super::layout::{Layout, Sample, is_id};
use super::rows::Row;
use crate::corpus::read::Refusal;
use crate::corpus::read::names::{DOCUMENT_NAMES, SENTENCE_NAMES};
use crate::corpus::read::problems::Problems;
use crate::corpus::read::spelling::whole_number;
use crate::corpus::read::table::TableBuilder;
use crate::corpus::{ReadOptions, keys, quoted};
use crate::message::message;

/// Columns count from 0.
#[derive(Default)]
pub struct Groups {
    pub sentence: Option<usize>,
    document: Option<usize>,
    /// Where nothing else ends sentences: a column that counts their words, and its first value.
    counter: Option<(usize, usize)>,
    /// The last values seen in the sentence and document columns.
    last_ids: [String; 2],
    /// Those of the current document.
    pub sentence_ids: HashSet<String>,
}

impl Groups {
    /// In a known format blank lines end sentences, so no column is guessed to.
    pub fn find(
        sample: &Sample,
        layout: &Layout,
        options: &ReadOptions,
        is_known_format: bool,
    ) -> Result<Self, Refusal> {
        let free = (0..sample.width)
            .filter(|it| !is_known_format && *it != layout.word && !layout.tags.contains(it));
        let given = |chosen, key, names| {
            let is_used =
                |&it: &usize| it != layout.word && sample.cells(it).any(|cell| !cell.is_empty());
            let named = sample.named(names).into_iter().find(is_used);
            Ok(sample.chosen(chosen, key)?.or(named))
        };
        let mut document = given(
            &options.document_column,
            keys::DOCUMENT_COLUMN,
            DOCUMENT_NAMES,
        )?;
        let mut sentence = given(
            &options.sentence_column,
            keys::SENTENCE_COLUMN,
            SENTENCE_NAMES,
        )?;
        // The column of ids that marks out the most runs, if that is more than blank lines do.
        let finest_within = |outer: Option<usize>| {
            let inner = free.clone().filter(|&it| Some(it) != outer);
            let (most, column) = inner
                .filter_map(|it| Some((runs(sample, it, outer)?, it)))
                .max()?;
            let coarser = outer.and_then(|it| runs(sample, it, None)).unwrap_or(0);
            (most > coarser.max(2 * sample.blank_lines + 1)).then_some(column)
        };
        if sentence.is_none() {
            sentence = finest_within(document);
            // Ids that restart within its runs are the sentences, so those runs are documents.
            if let (None, Some(_), Some(finer)) = (document, sentence, finest_within(sentence)) {
                (document, sentence) = (sentence, Some(finer));
            }
        }
        let mut counters = free
            .filter(|&it| Some(it) != document && sentence.is_none() && sample.blank_lines == 0);
        let counter = counters.find_map(|it| Some((it, first_count(sample, it)?)));
        Ok(Self {
            sentence,
            document,
            counter,
            ..Self::default()
        })
    }

    /// Ends the sentence or document if `row` starts another. An empty cell continues them.
    pub fn follow(&mut self, row: &Row, table: &mut TableBuilder, problems: &mut Problems) {
        if self
            .counter
            .is_some_and(|(column, first)| whole_number(row.cell(column)) == Some(first))
        {
            table.end_sentence();
        }
        let new_id = |column: Option<usize>, last: &mut String| {
            let id = Some(row.cell(column?)).filter(|id| !id.is_empty() && id != last)?;
            id.clone_into(last);
            Some(id)
        };
        if new_id(self.document, &mut self.last_ids[1]).is_some() {
            table.end_document();
            self.sentence_ids.clear();
        }
        let Some(id) = new_id(self.sentence, &mut self.last_ids[0]) else {
            return;
        };
        table.end_sentence();
        if !self.sentence_ids.insert(id.to_owned()) {
            let what = message![
                format!("the sentence id {} was used above, ", quoted(id)),
                "and here starts another sentence; if ids restart in each document, name ",
                keys::DOCUMENT_COLUMN,
            ];
            problems.warn("repeated-id", row.line, what);
        }
    }
}

/// A column's first value, if it only ever counts on or starts again.
fn first_count(sample: &Sample, column: usize) -> Option<usize> {
    let numbers: Vec<usize> = sample
        .cells(column)
        .map(whole_number)
        .collect::<Option<_>>()?;
    let first = *numbers.first().filter(|&&first| first <= 1)?;
    let steps = || numbers.windows(2).filter(|pair| pair[1] != first);
    let counts = steps().all(|pair| pair[1].checked_sub(1) == Some(pair[0]));
    (counts && steps().count() * 2 > numbers.len()).then_some(first)
}

/// How many runs of rows a column marks out, if it holds ids on every row of a run or on its first.
/// They may restart with each value of the `outer` column.
fn runs(sample: &Sample, column: usize, outer: Option<usize>) -> Option<usize> {
    let ids = sample
        .rows
        .iter()
        .map(|row| (outer.map(|it| row.cell(it)), row.cell(column)));
    let mut ids = Vec::from_iter(ids.filter(|(_, id)| !id.is_empty()));
    ids.dedup();
    let is_grouping = sample.cells(column).next().is_some_and(|it| !it.is_empty())
        && ids.iter().all(|(_, id)| is_id(id))
        && ids.len() * 3 <= sample.rows.len() * 2
        && ids.iter().collect::<HashSet<_>>().len() == ids.len();
    is_grouping.then_some(ids.len())
}
