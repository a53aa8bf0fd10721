//! The one reader of files with a word a row: CoNLL columns, CSV and TSV.

mod header;
mod layers;
mod layout;
pub mod rows;
mod separator;

use std::borrow::Cow;
use std::collections::HashSet;

use super::Role;
use super::problems::{MOST_WORDS, Problems};
use super::spelling::{is_blank, is_o, is_tag, may_be_tag, names_a_type, whole_number};
use super::table::{Table, TableBuilder};
use crate::corpus::{Column, ReadOptions, counted, quoted};
use header::take_header;
use layout::{Layout, Sample};
use rows::{Kind, LONGEST_LINE_BYTES, MOST_COLUMNS, Row, Rows, Separator, rows};
use separator::commonest;

const SAMPLE_ROWS: usize = 20_000;

const LAYOUT_HINT: &str = "a column file has a word and its tag on each line, and JSON has \
    words with tags or text with spans; if the format was mistaken, name it with `--input-format`";

/// A column format with conventions of its own.
pub struct Dialect {
    pub signature: fn(&str) -> bool,
    /// `None` if its files differ in that.
    pub separator: fn(&str) -> Option<Separator>,
    /// The columns of tags that are read unless the user chooses, if the format says.
    pub tag_columns: fn(&str, Role) -> Option<Column>,
    /// Turns the rows of a text into those of a plain column file.
    pub plain_rows: for<'a> fn(&'a str, Rows<'a>, &ReadOptions) -> Rows<'a>,
}

pub fn read(
    text: &str,
    dialect: Option<&Dialect>,
    options: &ReadOptions,
    role: Role,
    problems: &mut Problems,
) -> Table {
    let mut table = None;
    if lines_are_within_limits(text, problems) {
        let separator = dialect.and_then(|dialect| (dialect.separator)(text));
        let separator = separator.unwrap_or_else(|| Separator::of(text, options));
        let text = without_spaces_before_quotes(text, separator);
        let mut rows = rows(&text, separator);
        if let Some(dialect) = dialect {
            rows = (dialect.plain_rows)(&text, rows, options);
        }
        let declared = dialect.and_then(|dialect| (dialect.tag_columns)(&text, role));
        table = read_rows(rows, separator, options, declared, role, problems);
    }
    table.unwrap_or_default().finish(options, problems)
}

fn lines_are_within_limits(text: &str, problems: &mut Problems) -> bool {
    // Counting lines is far quicker than reading up to the limit.
    let filled = text.lines().filter(|line| !line.trim().is_empty());
    if text.len() > MOST_WORDS && filled.take(MOST_WORDS + 1).count() > MOST_WORDS {
        problems.grow(MOST_WORDS + 1, 0);
        return false;
    }
    let long = text.lines().position(|it| it.len() > LONGEST_LINE_BYTES);
    if let Some(index) = long {
        let what = format!(
            "is over the limit of {} MiB a line",
            LONGEST_LINE_BYTES >> 20
        );
        problems.fault("too-large", index + 1, what, LAYOUT_HINT);
    }
    long.is_none()
}

/// In CSV a quote counts only straight after the delimiter, but people type `a, ","`.
fn without_spaces_before_quotes(text: &str, separator: Separator) -> Cow<'_, str> {
    let Separator::Delimiter {
        byte,
        quoting: true,
    } = separator
    else {
        return text.into();
    };
    let mark = char::from(byte);
    let first = text.lines().find(|line| line.contains(mark));
    if first.is_some_and(|line| line.split(mark).skip(1).all(|cell| cell.starts_with(' '))) {
        let (typed, strict) = (format!("{mark} \""), format!("{mark}\""));
        return text.replace(&typed, &strict).into();
    }
    text.into()
}

fn read_rows(
    mut rows: Rows,
    separator: Separator,
    options: &ReadOptions,
    declared: Option<Column>,
    role: Role,
    problems: &mut Problems,
) -> Option<TableBuilder> {
    let mut top: Vec<Row> = Vec::new();
    while top.len() < SAMPLE_ROWS
        && let Some(row) = rows.next()
    {
        if row.cells.len() > MOST_COLUMNS && row.kind == Kind::Word {
            let what = format!("is over the limit of {MOST_COLUMNS} columns");
            problems.fault("too-large", row.line, what, LAYOUT_HINT);
            return None;
        }
        let is_break = |row: &Row| row.kind == Kind::Blank;
        if !(is_break(&row) && top.last().is_some_and(is_break)) {
            top.push(row);
        }
    }

    let words = || top.iter().filter(|row| row.kind == Kind::Word);
    let has = |row: &Row, test: fn(&str) -> bool| row.cells.iter().any(|cell| test(cell));
    let tagged = words().filter(|row| row.cells.len() > 1 && has(row, may_be_tag));
    let widths = commonest(tagged.map(|row| row.cells.len()))
        .or_else(|| commonest(words().map(|row| row.cells.len())));
    let mut width = widths.map_or(2, |(width, _)| width);
    if width < 2 {
        let what = "has one column, so no tags";
        problems.fault("bad-line", words().next()?.line, what, LAYOUT_HINT);
        return None;
    }
    let written = commonest(words().map(|row| row.written)).map_or(0, |(written, _)| written);
    let tags_are_plain = words().any(|row| has(row, names_a_type));
    let is_spaced = separator == Separator::Spaces;
    let header = take_header(&mut top, width, is_spaced, options, problems);
    match &header {
        Some(header) if is_spaced && header.cells.len() != width => {
            let found = counted(header.cells.len(), "column");
            let what = format!("the header has {found}; the lines below it have {width}");
            problems.fault("bad-line", header.line, what, "remove it, or mend it");
            return None;
        }
        Some(header) => width = width.max(header.cells.len()),
        None => {}
    }

    let most_cells = written.max(width);
    let sample = Sample::new(header.as_ref(), &top, width, most_cells);
    let layout = sample.layout(options, declared, role, problems)?;
    let cells = |column: usize| {
        let words = top.iter().filter(|row| row.kind == Kind::Word);
        words.map(move |row| row.cell(column))
    };
    let tags = Vec::from_iter(cells(layout.tags[0]));
    let lacks_o = |&column: &usize| {
        layout.tags.len() > 1 && options.labels.is_none() && !cells(column).any(is_o)
    };
    let mut table = TableBuilder::default();
    table.are_layers_guessed = layout.are_layers_guessed;
    let empty = tags.iter().filter(|tag| tag.is_empty()).count();
    let mut reader = RowReader {
        known_tags: tags.iter().map(|&tag| tag.to_owned()).collect(),
        empty_is_outside: empty * 4 > tags.len()
            && tags.iter().filter(|tag| may_be_tag(tag)).count() * 2 > tags.len() - empty
            && !tags.iter().any(|tag| is_o(tag)),
        sparse_layers: layout.tags.iter().copied().filter(lacks_o).collect(),
        layout,
        width,
        most_cells,
        is_spaced,
        tags_are_plain,
        table,
        sentence: String::new(),
        document: String::new(),
        past_sentences: HashSet::new(),
    };
    for row in top.into_iter().chain(rows) {
        if problems.is_full() {
            break;
        }
        reader.add(&row, problems);
    }
    Some(reader.table)
}

struct RowReader {
    layout: Layout,
    width: usize,
    /// With any last columns that are mostly empty.
    most_cells: usize,
    /// Whether only entities have tags. Beside `O`, an empty cell is a tag that was forgotten.
    empty_is_outside: bool,
    /// Those of several columns of tags that have something else in place of `O`.
    sparse_layers: Vec<usize>,
    /// Then no cell is empty, so a row with too few has lost its alignment.
    is_spaced: bool,
    tags_are_plain: bool,
    /// Those of the first rows.
    known_tags: HashSet<String>,
    table: TableBuilder,
    /// The last values seen in the sentence and document columns.
    sentence: String,
    document: String,
    past_sentences: HashSet<String>,
}

impl RowReader {
    fn add(&mut self, row: &Row, problems: &mut Problems) {
        match row.kind {
            Kind::Blank if self.layout.sentence.is_none() => self.table.end_sentence(),
            Kind::DocumentMarker => self.end_document(),
            Kind::Broken(what, hint) => problems.fault("bad-line", row.line, what, hint),
            Kind::Remark if !self.is_the_word_hash(row) => {}
            Kind::Blank | Kind::Metadata => {}
            Kind::Word | Kind::Remark => {
                self.follow_ids(row, problems);
                let (word, tags) = (row.cell(self.layout.word), self.tags(row));
                problems.tried += 1;
                match self.fault(row, &tags) {
                    Some((what, hint)) => {
                        problems.bad_line("bad-line", row.line, what, hint);
                        self.table.spoil();
                    }
                    None => self.table.push(word, &tags, row.line, problems),
                }
            }
        }
    }

    fn tags<'a>(&self, row: &'a Row) -> Vec<&'a str> {
        let tag = |column: &usize| match row.cell(*column) {
            cell if is_blank(cell) && self.sparse_layers.contains(column) => "O",
            cell => cell,
        };
        self.layout.tags.iter().map(tag).collect()
    }

    fn is_the_word_hash(&self, row: &Row) -> bool {
        let tag = row.cell(self.layout.tags[0]);
        let fits = row.cells.len() == self.width || (!self.is_spaced && !tag.is_empty());
        // Any cell may be a bare tag, so `# note` is a comment unless other words are tagged `note`.
        let may_be_bare = self.known_tags.contains(tag) || whole_number(tag).is_some();
        let has_tag = is_tag(tag) || (!self.tags_are_plain && may_be_bare);
        fits && row.cell(0) == "#" && (has_tag || self.table.in_sentence())
    }

    fn end_document(&mut self) {
        self.table.end_document();
        self.past_sentences.clear();
    }

    /// An empty cell continues the sentence or document above it.
    fn follow_ids(&mut self, row: &Row, problems: &mut Problems) {
        let changed = |column: Option<usize>, last: &str| {
            let id = row.cell(column?);
            (!id.is_empty() && id != last).then(|| id.to_owned())
        };
        if let Some((column, first)) = self.layout.counter
            && whole_number(row.cell(column)) == Some(first)
        {
            self.table.end_sentence();
        }
        if let Some(id) = changed(self.layout.document, &self.document) {
            self.document = id;
            self.end_document();
        }
        if let Some(id) = changed(self.layout.sentence, &self.sentence) {
            if !self.past_sentences.insert(id.clone()) {
                let what = format!(
                    "the sentence id {} was used above, and here starts another sentence; \
                     if ids restart in each document, name `--document-column`",
                    quoted(&id)
                );
                problems.warn("repeated-id", row.line, what);
            }
            self.sentence = id;
            self.table.end_sentence();
        }
    }

    fn fault(&self, row: &Row, tags: &[&str]) -> Option<(String, &'static str)> {
        let (found, width) = (row.cells.len(), self.width);
        let word = row.cell(self.layout.word);
        let tag = if tags.contains(&"") { "" } else { tags[0] };
        let is_outside =
            self.empty_is_outside && tag.is_empty() && !may_be_tag(row.cell(found - 1));
        let is_short = self.is_spaced && found + usize::from(is_outside) < width;
        let is_misaligned = found > self.most_cells || is_short;
        if !is_misaligned && !word.is_empty() && (is_outside || !tag.is_empty()) {
            return None;
        }
        let shown = quoted(if word.is_empty() { row.cell(0) } else { word });
        Some(
            if found <= width && tag.is_empty() && !is_tag(row.cell(found - 1)) {
                (
                    format!("{shown} has no tag; the lines around it have {width} columns"),
                    "add the tag, or `O` if the word is not part of an entity",
                )
            } else if is_misaligned || tag.is_empty() {
                let found = counted(found, "column");
                (
                    format!("the line of {shown} has {found}; the lines around it have {width}"),
                    "give every line the same columns; a word holds a space only with \
                 `--input-format tsv` or `csv`, and a comment starts with `#` and a space",
                )
            } else {
                (
                    "has a tag but no word".to_owned(),
                    "add the word, or remove the row; data frames drop the words `NA`, `None` and `null`",
                )
            },
        )
    }
}
