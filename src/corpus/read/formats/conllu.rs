//! CoNLL-U: numbered words, lines for multiword tokens and empty nodes that are no words, and
//! tags in MISC or in a column of their own.

use std::borrow::Cow;

use crate::corpus::read::columns::Dialect;
use crate::corpus::read::columns::rows::{Kind, MOST_COLUMNS, Row, Rows, Separator};
use crate::corpus::read::names::{TAG_NAMES, is_named, names_an_inner_layer};
use crate::corpus::read::spelling::{is_tag, names_a_type};
use crate::corpus::{Column, ReadOptions};

const COLUMNS: usize = 10;
const MISC: usize = 9;

pub const DIALECT: Dialect = Dialect {
    signature: |sample| {
        has_all_columns(sample)
            || declared_names(sample).is_some()
            || has_lines_that_are_no_words(sample)
    },
    separator: |text| {
        (has_all_columns(text) || declared_names(text).is_some()).then_some(Separator::TABS)
    },
    tag_columns: |_, _| Ok(None),
    plain_rows,
};

/// The columns that a file in CoNLL-U Plus names on its first line, less prefixes such as `CONLL:`.
fn declared_names(text: &str) -> Option<Vec<&str>> {
    let names = text.lines().next()?.strip_prefix("# global.columns =")?;
    let names = names.split_whitespace().take(MOST_COLUMNS);
    Some(names.filter_map(|it| it.rsplit(':').next()).collect())
}

fn word_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| line.starts_with(|c: char| c.is_ascii_digit()))
}

fn id(line: &str) -> &str {
    line.split(['\t', ' ']).next().unwrap_or_default()
}

/// The first and last word of a multiword token such as `3-4`.
fn range(id: &str) -> Option<(usize, usize)> {
    let (first, last) = id.split_once('-')?;
    Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first < last)
}

fn has_all_columns(text: &str) -> bool {
    let first = text
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    first.is_some_and(|line| {
        let cells: Vec<&str> = line.split('\t').take(COLUMNS).collect();
        let has_head = || cells[6] == "_" || cells[6].parse::<usize>().is_ok();
        cells.len() == COLUMNS && (cells[0] == "1" || range(cells[0]).is_some()) && has_head()
    })
}

/// Files with only some of the columns show themselves by a range that its words follow, or an
/// empty node after its word.
fn has_lines_that_are_no_words(sample: &str) -> bool {
    let ids: Vec<&str> = word_lines(sample).map(id).collect();
    let is_numbered = ids.len() * 2
        > sample
            .lines()
            .filter(|it| !it.trim().is_empty() && !it.starts_with('#'))
            .count();
    let opens = |ids: &[&str]| {
        range(ids[0]).is_some_and(|(first, _)| {
            ids[1].parse() == Ok(first) && ids[2].parse() == Ok(first + 1)
        })
    };
    let is_node =
        |ids: &[&str]| ids[1].strip_suffix(".1") == Some(ids[0]) && range(ids[0]).is_none();
    let is_counted = ids.starts_with(&["1", "2"]);
    is_numbered && (ids.windows(3).any(opens) || (is_counted && ids.windows(2).any(is_node)))
}

/// The keys in MISC that hold tags, as `name` does in `SpaceAfter=No|name=B-PER`, and as `NER2` or
/// `NER_nested` may for a further layer. A key is empty where the tag stands alone.
fn tag_keys<'a>(text: &'a str, chosen: &Option<Column>) -> Vec<&'a str> {
    let names = [TAG_NAMES, &["name", "namedentity", ""]].concat();
    let is_wanted = |key: &str| match chosen {
        Some(_) => is_named(key, chosen, &[]),
        None => {
            is_named(key.trim_end_matches(char::is_numeric), &None, &names)
                || names_an_inner_layer(key)
        }
    };
    let miscs = word_lines(text).filter_map(|line| line.trim_end().split('\t').nth(MISC));
    let mut keys = Vec::new();
    for misc in miscs.filter(|misc| !is_tag(misc) || misc.contains('=')) {
        for (key, value) in attributes(misc) {
            if keys.len() < MOST_COLUMNS && !keys.contains(&key) && is_tag(value) && is_wanted(key)
            {
                keys.push(key);
            }
        }
    }
    keys
}

fn attributes(misc: &str) -> impl Iterator<Item = (&str, &str)> {
    misc.split('|')
        .map(|it| it.split_once('=').unwrap_or(("", it)))
}

fn plain_rows<'a>(text: &'a str, rows: Rows<'a>, options: &ReadOptions) -> Rows<'a> {
    // A number is a column, and says nothing of the key.

    let chosen = options.tag_column.clone().filter(Column::is_name);
    let keys = tag_keys(text, &chosen);
    // Each key gets a column in MISC's place, under a header by which the user can choose it.
    let usual = "id form lemma upos xpos feats head deprel deps".split(' ');
    let tag_names = keys
        .iter()
        .map(|&key| if chosen.is_some() { key } else { "ner" });
    let names = match keys.is_empty() {
        true => declared_names(text),
        false => Some(usual.chain(tag_names).collect()),
    };
    // Without a column of ids, a first cell such as `3-4` or `8.1` is a word.
    let has_ids = names
        .as_ref()
        .is_none_or(|it| it.first().is_some_and(|it| it.eq_ignore_ascii_case("id")));
    let header = names.map(|names| Row {
        cells: names.into_iter().map(Cow::Borrowed).collect(),
        ..Row::bare(0, Kind::Word)
    });
    let mut token: Option<Token<'a>> = None;
    let words = rows.filter_map(move |mut row| {
        if row.kind != Kind::Word || !has_ids {
            return Some(row);
        }
        if let Some(misc) = row.cells.get(MISC).filter(|_| !keys.is_empty()).cloned() {
            // Many treebanks mark only the words of entities.
            let tag = |key: &&str| {
                let found = attributes(&misc).find(|&(own, value)| own == *key && value != "_");
                found.map_or("O", |(_, tag)| tag).to_owned().into()
            };
            row.cells.splice(MISC..=MISC, keys.iter().map(tag));
        }
        if let Some((first, last)) = range(row.cell(0)) {
            token = Some(Token { first, last, row });
            return None;
        }
        let is_empty_node = row
            .cell(0)
            .split_once('.')
            .is_some_and(|(a, b)| [a, b].iter().all(|it| it.parse::<usize>().is_ok()));
        if is_empty_node {
            return None;
        }
        token.take_if(|token| token.hand_down(&mut row));
        Some(row)
    });
    Box::new(header.into_iter().chain(words))
}

/// A multiword token, which may have tags that its words do not repeat.
struct Token<'a> {
    first: usize,
    last: usize,
    row: Row<'a>,
}

impl Token<'_> {
    /// Tags a word that has no tags of its own. Returns whether it was the last.
    fn hand_down(&self, word: &mut Row) -> bool {
        let number = word.cell(0).parse().unwrap_or(self.last);
        for (cell, tag) in word.cells.iter_mut().zip(&self.row.cells).skip(2) {
            if *cell != "_" || !is_tag(tag) {
                continue;
            }
            let prefix = match &tag[..1] {
                _ if !names_a_type(tag) => "O",
                "B" | "S" | "U" if number == self.first => "B",
                "E" | "L" | "S" | "U" if number == self.last => "E",
                _ => "I",
            };
            *cell = format!("{prefix}{}", &tag[1..]).into();
        }
        number >= self.last
    }
}
