//! Reads a word and its tags from each row of a table.

use std::collections::HashSet;

use super::groups::Groups;
use super::layout::{Layout, Sample};
use super::rows::{Kind, Row};
use crate::corpus::read::problems::Problems;
use crate::corpus::read::spelling::{
    is_blank, is_o, is_tag, may_be_tag, names_a_type, whole_number,
};
use crate::corpus::read::table::TableBuilder;
use crate::corpus::read::{Reading, Refusal};
use crate::corpus::{Column, InputFormat, counted, keys, quoted};
use crate::message::message;

pub struct WordReader {
    pub table: TableBuilder,
    layout: Layout,
    groups: Groups,
    width: usize,
    most_cells: usize,
    /// Then no cell is empty, so a row with too few has lost its alignment.
    is_spaced: bool,
    /// Whether only entities have tags. Beside `O`, an empty cell is a tag that was forgotten.
    empty_is_outside: bool,
    /// Those of several columns of tags that have something else in place of `O`.
    sparse_layers: Vec<usize>,
    /// Those of the first rows, if no tag there has a prefix.
    bare_tags: Option<HashSet<String>>,
}

impl WordReader {
    pub fn new(
        sample: &Sample,
        declared: Option<Column>,
        is_known_format: bool,
        is_spaced: bool,
        reading: &Reading,
    ) -> Result<Self, Refusal> {
        let layout = sample.layout(declared, reading)?;
        let lacks_o = |&column: &usize| !sample.cells(column).any(is_o);
        let (empty, tags): (Vec<&str>, _) =
            sample.cells(layout.tags[0]).partition(|it| it.is_empty());
        let has_layers = layout.tags.len() > 1 && reading.options.labels.is_none();
        let mut table = TableBuilder::default();
        table.are_layers_guessed = layout.are_layers_guessed;
        Ok(Self {
            table,
            groups: Groups::find(sample, &layout, reading.options, is_known_format)?,
            width: sample.width,
            most_cells: sample.most_cells,
            is_spaced,
            empty_is_outside: (empty.len() + sample.lone_words) * 3 > tags.len()
                && tags.iter().filter(|tag| may_be_tag(tag)).count() * 2 > tags.len()
                && lacks_o(&layout.tags[0]),
            sparse_layers: layout
                .tags
                .iter()
                .copied()
                .filter(|it| has_layers && lacks_o(it))
                .collect(),
            bare_tags: (!sample.rows.iter().any(|row| row.has(names_a_type)))
                .then(|| tags.iter().map(|&it| it.to_owned()).collect()),
            layout,
        })
    }

    pub fn add(&mut self, row: &Row, problems: &mut Problems) {
        match row.kind {
            Kind::Blank if self.groups.sentence.is_none() => self.table.end_sentence(),
            Kind::DocumentMarker => {
                self.table.end_document();
                self.groups.sentence_ids.clear();
            }
            Kind::Broken(what, hint) => problems.fault("bad-line", row.line, what, hint),
            Kind::Remark if !self.is_the_word_hash(row) => {}
            Kind::Blank | Kind::Metadata => {}
            Kind::Word | Kind::Remark => {
                self.groups.follow(row, &mut self.table, problems);
                problems.tried += 1;
                match self.word_and_tags(row) {
                    Ok((word, tags)) => self.table.push(word, &tags, row.line, problems),
                    Err(refusal) => {
                        problems.bad_line(row.line, refusal);
                        self.table.spoil();
                    }
                }
            }
        }
    }

    fn is_the_word_hash(&self, row: &Row) -> bool {
        let tag = row.cell(self.layout.tags[0]);
        let fits = row.cells.len() == self.width || (!self.is_spaced && !tag.is_empty());
        // Any cell may be a bare tag, so `# note` is a comment unless other words are tagged `note`.
        let is_bare = |known: &HashSet<String>| known.contains(tag) || whole_number(tag).is_some();
        let has_tag = is_tag(tag) || self.bare_tags.as_ref().is_some_and(is_bare);
        fits && row.cell(0) == "#" && (has_tag || self.table.in_sentence())
    }

    fn word_and_tags<'a>(&self, row: &'a Row) -> Result<(&'a str, Vec<&'a str>), Refusal> {
        let tag = |column: &usize| match row.cell(*column) {
            cell if is_blank(cell) && self.sparse_layers.contains(column) => "O",
            cell => cell,
        };
        let (word, tags) = (
            row.cell(self.layout.word),
            Vec::from_iter(self.layout.tags.iter().map(tag)),
        );
        let (found, width, lacks_tag) = (row.cells.len(), self.width, tags.contains(&""));
        let is_outside = self.empty_is_outside && lacks_tag && !may_be_tag(row.last());
        let is_short = self.is_spaced && found + usize::from(is_outside) < width;
        let is_misaligned = found > self.most_cells || is_short;
        if !is_misaligned && !word.is_empty() && (is_outside || !lacks_tag) {
            return Ok((word, tags));
        }
        let shown = quoted(if word.is_empty() { row.cell(0) } else { word });
        let (what, hint) = if found <= width && lacks_tag && !is_tag(row.last()) {
            let hint = "add the tag, or `O` if the word is not part of an entity";
            (
                format!("{shown} has no tag; the lines around it have {width} columns"),
                hint.into(),
            )
        } else if is_misaligned || lacks_tag {
            let hint = message![
                "give every line the same columns; a word holds a space only with ",
                keys::INPUT_FORMAT.to(InputFormat::Tsv),
                " or `csv`, and a comment starts with `#` and a space",
            ];
            let found = counted(found, "column");
            (
                format!("the line of {shown} has {found}; the lines around it have {width}"),
                hint,
            )
        } else {
            let hint = "add the word, or remove the row; data frames drop the words `NA`, `None` and `null`";
            ("has a tag but no word".to_owned(), hint.into())
        };
        Err(Refusal::new("bad-line", what, hint))
    }
}
