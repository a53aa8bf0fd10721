//! Chooses among a table's columns of tags.

use super::rows::Row;
use crate::corpus::read::problems::Problems;
use crate::corpus::read::spelling::{is_blank, is_tag, may_be_tag, names_a_type};

/// Phrase types of the CoNLL-2000 and CoNLL-2003 chunk columns, English and German.
const CHUNK_TYPES: [&str; 8] = ["NP", "VP", "PP", "ADVP", "ADJP", "NC", "VC", "PC"];

/// Real nested corpora have a few inner tags that stray outside the outer ones.
const NESTED_PERCENT: usize = 95;

/// Which tags are wanted from a file that may have several sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    /// The only ones, or the outer ones.
    Gold,
    /// The last ones, since tools write predictions after what they were given.
    Predicted,
    /// The gold column of conlleval's input.
    NextToLast,
    /// The predicted column of conlleval's input.
    Last,
}

/// The columns that are mostly tags, less a column of chunks beside others.
pub fn tag_columns(rows: &[&Row], width: usize) -> Vec<usize> {
    let is_mostly_tags = |&column: &usize| {
        rows.iter().filter(|row| is_tag(row.cell(column))).count() * 2 > rows.len()
    };
    let is_chunks = |column: usize| {
        let tags = rows.iter().map(|row| row.cell(column));
        let types: Vec<&str> = tags
            .filter(|it| names_a_type(it))
            .map(|it| &it[2..])
            .collect();
        let is_chunk = |name: &&&str| CHUNK_TYPES.iter().any(|it| it.eq_ignore_ascii_case(name));
        types.iter().filter(is_chunk).count() * 2 > types.len()
    };
    let mut columns: Vec<usize> = (0..width).filter(is_mostly_tags).collect();
    if columns.iter().all(|&column| is_chunks(column)) {
        // Then the tags may be spelt another way, or something else may stand for `O`.
        columns = Vec::from_iter((0..width).filter(|column| {
            let filled = || {
                rows.iter()
                    .map(|row| row.cell(*column))
                    .filter(|it| !is_blank(it))
            };
            columns.contains(column)
                || filled().filter(|cell| may_be_tag(cell)).count() * 2 > filled().count()
        }));
    }
    // Words such as `O` and `e-mail` can fill the first column of a short file.
    if columns.len() == width && width > 1 {
        columns.remove(0);
    }
    if !columns.iter().all(|&column| is_chunks(column)) {
        columns.retain(|&column| !is_chunks(column));
    }
    columns
}

/// One of two or more `columns`, unless the choice would be a guess.
pub fn choose(
    columns: &[usize],
    rows: &[&Row],
    layer: Layer,
    problems: &mut Problems,
) -> Option<usize> {
    let in_entity = |row: &Row, column: usize| !row.cell(column).eq_ignore_ascii_case("O");
    let count = |test: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
    let size = |column: usize| count(&|row| in_entity(row, column));
    let outer = columns.iter().copied().rev().max_by_key(|&it| size(it))?;
    // A second opinion on the same entities covers about as many words; an inner layer, fewer.
    let is_inner = |column: usize| {
        let inside = count(&|row| in_entity(row, column) && in_entity(row, outer));
        let same = count(&|row| in_entity(row, column) && row.cell(column) == row.cell(outer));
        inside * 100 >= size(column) * NESTED_PERCENT
            && size(column) < size(outer)
            && same * 2 <= size(outer)
    };
    let is_nested = columns.iter().all(|&it| it == outer || is_inner(it));
    let agree = |row: &&Row| columns.iter().all(|&it| row.cell(it) == row.cell(outer));
    let numbers: Vec<String> = columns.iter().map(|it| (it + 1).to_string()).collect();
    let (numbers, line) = (numbers.join(" and "), rows.first()?.line);
    match layer {
        _ if rows.iter().all(agree) => Some(outer),
        Layer::Gold if is_nested => {
            let what = format!(
                "columns {numbers} are nested layers of tags, of which the outer, {}, was read; \
                 `--tag-column` chooses another",
                outer + 1
            );
            problems.warn("nested-layers", line, what);
            Some(outer)
        }
        Layer::Predicted if !is_nested || columns.last() == Some(&outer) => columns.last().copied(),
        _ => {
            let what = format!("columns {numbers} all hold tags");
            let hint = "choose one with `--tag-column`";
            problems.fault("ambiguous", line, what, hint);
            None
        }
    }
}
