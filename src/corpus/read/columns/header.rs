//! The rows above a table's words: titles, and the names of its columns.

use super::rows::{Kind, Row};
use crate::corpus::read::names::{TAG_NAMES, WORD_NAMES, rank};
use crate::corpus::read::problems::Problems;
use crate::corpus::read::spelling::{is_tag, names_a_type, whole_number};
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
    options: &ReadOptions,
    problems: &mut Problems,
) -> Option<Row<'a>> {
    let has = |row: &Row, test: fn(&str) -> bool| row.cells.iter().any(|cell| test(cell));
    let untagged: Vec<usize> = (0..rows.len())
        .filter(|&index| match rows[index].kind {
            Kind::Word => true,
            Kind::Remark => rows[index].cells.len() == width,
            _ => false,
        })
        .take(MOST_TITLE_ROWS + 1)
        .take_while(|&index| !has(&rows[index], is_tag))
        .collect();
    // Where tags are bare types or numbers, a row with no plain tag may still be a word's.
    let tags_are_plain = rows.iter().any(|row| has(row, names_a_type));
    let find = |test: &dyn Fn(&Row) -> bool| untagged.iter().copied().rfind(|&it| test(&rows[it]));

    let header = find(&|row| names_words_and_tags(row, options)).or_else(|| {
        let has_number = |row: &Row| has(row, |cell| whole_number(cell).is_some());
        find(&|row| {
            let [words, tags] = names(row, options);
            let is_named = (words && tags_are_plain) || (tags && (tags_are_plain || row.line == 1));
            // Whatever its language, a row with no tag and no number, above rows with both.
            let next = rows
                .iter()
                .find(|it| it.line > row.line && it.kind == Kind::Word);
            let is_unlike = tags_are_plain
                && !is_spaced
                && width > 2
                && next.is_some_and(|next| has_number(next) && has(next, is_tag));
            // A last column may be empty below its name.
            let fits = row.cells.len() == width || (!is_spaced && row.cells.len() > width);
            row.kind == Kind::Word && fits && (is_named || is_unlike) && !has_number(row)
        })
    });
    let stands_apart = |index: usize| {
        let next = rows.get(index + 1).map(|row| row.kind);
        matches!(next, Some(Kind::Blank | Kind::DocumentMarker))
    };
    let titles: Vec<usize> = match header {
        Some(header) => untagged.into_iter().filter(|&it| it < header).collect(),
        None if !rows.iter().any(|row| has(row, is_tag)) => Vec::new(),
        None => {
            let is_odd = |&index: &usize| tags_are_plain || rows[index].cells.len() != width;
            let odd: Vec<usize> = untagged.into_iter().take_while(is_odd).collect();
            let count = odd.iter().position(|&it| stands_apart(it));
            odd[..count.map_or(0, |last| last + 1)].to_vec()
        }
    };
    for index in titles {
        let row = &mut rows[index];
        if row.kind == Kind::Word {
            let what = format!("{} was taken for a title", quoted(&row.cells.join(" ")));
            problems.warn("skipped-line", row.line, what);
        }
        row.kind = Kind::Metadata;
    }
    let header = rows.remove(header?);
    if !names_words_and_tags(&header, options) {
        let what = format!("{} was taken for a header", quoted(&header.cells.join(" ")));
        problems.warn("skipped-line", header.line, what);
    }
    Some(header)
}
