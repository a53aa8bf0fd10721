//! The rows above a table's words: titles, and the names of its columns.

use super::rows::{Kind, Row};
use crate::corpus::read::Reading;
use crate::corpus::read::names::{TAG_NAMES, WORD_NAMES, rank};
use crate::corpus::read::spelling::{is_o, is_tag, may_be_tag, names_a_type, whole_number};
use crate::corpus::{Column, ReadOptions, quoted};

pub const MOST_TITLE_ROWS: usize = 20;

/// The columns with the name that the user chose, or else with one of the `usual` names.
pub fn columns_named(header: &Row, chosen: &Option<Column>, usual: &[&str]) -> Vec<usize> {
    let rank = |column: &usize| rank(header.cell(*column), chosen, usual);
    let mut columns = Vec::from_iter((0..header.cells.len()).filter(|it| rank(it).is_some()));
    columns.sort_by_cached_key(rank);
    columns
}

/// Whether the row names the words' column, and whether it names the tags'.
fn names(row: &Row, options: &ReadOptions) -> [bool; 2] {
    [
        (&options.word_column, WORD_NAMES),
        (&options.tag_column, TAG_NAMES),
    ]
    .map(|(chosen, usual)| {
        let name = chosen.clone().filter(Column::is_name);
        !columns_named(row, &name, usual).is_empty()
    })
}

pub fn names_words_and_tags(row: &Row, options: &ReadOptions) -> bool {
    names(row, options) == [true, true]
}

/// Removes the header and any titles from the top of `rows`, which are mostly `width` wide.
pub fn take_header<'a>(
    rows: &mut Vec<Row<'a>>,
    width: usize,
    is_spaced: bool,
    reading: &mut Reading,
) -> Option<Row<'a>> {
    let is_text = |row: &Row| {
        row.kind == Kind::Word || (row.kind == Kind::Remark && row.cells.len() == width)
    };
    let top = (0..rows.len()).filter(|&it| is_text(&rows[it]));
    let mut top = Vec::from_iter(
        top.take(MOST_TITLE_ROWS + 1)
            .take_while(|&it| !rows[it].has(is_tag)),
    );
    // Where tags are bare types or numbers, a row with no plain tag may still be a word's.
    let tags_are_plain = rows.iter().any(|row| row.has(names_a_type));
    let has_number = |row: &Row| row.has(|cell| whole_number(cell).is_some());
    let looks_like_one = |&index: &usize| {
        let (row, next) = (
            &rows[index],
            rows[index + 1..].iter().find(|it| it.kind == Kind::Word),
        );
        let [words, tags] = names(row, reading.options);
        // Whatever its language, a row with no tag and no number, above rows with both.
        let is_unlike =
            !is_spaced && width > 2 && next.is_some_and(|it| has_number(it) && it.has(is_tag));
        // A last column may be empty below its name.
        let fits = row.cells.len() == width || (!is_spaced && row.cells.len() > width);
        let is_told = (tags_are_plain && (words || tags || is_unlike)) || (tags && row.line == 1);
        row.kind == Kind::Word && fits && is_told && !has_number(row)
    };
    let sure = top
        .iter()
        .copied()
        .rfind(|&it| names_words_and_tags(&rows[it], reading.options));
    let header = sure.or_else(|| top.iter().copied().rfind(looks_like_one));
    top.truncate(match header {
        Some(header) => top.partition_point(|&it| it < header),
        None => count_titles(rows, &top, width, tags_are_plain),
    });
    let titles = top.into_iter().map(|index| (index, "title"));
    for (index, kind) in titles.chain(header.filter(|_| sure.is_none()).zip(Some("header"))) {
        let row = &mut rows[index];
        if std::mem::replace(&mut row.kind, Kind::Metadata) == Kind::Word {
            let what = format!("{} was taken for a {kind}", quoted(&row.cells.join(" ")));
            reading.problems.warn("skipped-line", row.line, what);
        }
    }
    Some(rows.remove(header?))
}

/// How many of the untagged rows at the `top` of a table with no header are titles.
fn count_titles(rows: &[Row], top: &[usize], width: usize, tags_are_plain: bool) -> usize {
    let below = rows[top.last().map_or(0, |last| last + 1)..].iter();
    let (tagged, untagged): (Vec<&Row>, Vec<&Row>) = below
        .filter(|it| it.kind == Kind::Word)
        .partition(|it| it.has(is_tag));
    let top = top.iter().map(|&index| (&rows[index], rows.get(index + 1)));
    if tags_are_plain && !untagged.is_empty() && !tagged.iter().any(|row| row.has(is_o)) {
        // Words outside entities have no tag either, so only its shape tells a title from them.
        let shape = |row: &Row| (row.written, row.has(|cell| cell.contains(' ')));
        let is_title =
            |row: &Row| !row.has(may_be_tag) && untagged.iter().all(|it| shape(it) != shape(row));
        return top.take_while(|(row, _)| is_title(row)).count();
    }
    // Here titles stand apart from the words, and a row among words has lost its tag.
    let is_break = |row: &Row| matches!(row.kind, Kind::Blank | Kind::DocumentMarker);
    let mut odd = top
        .take_while(|(row, _)| !tagged.is_empty() && (tags_are_plain || row.cells.len() != width));
    odd.position(|(_, next)| next.is_some_and(is_break))
        .map_or(0, |last| last + 1)
}
