//! The one reader of files with a word a row: CoNLL columns, CSV and TSV.

mod groups;
mod header;
mod layers;
mod layout;
pub mod rows;
mod separator;
mod words;

use std::borrow::Cow;

use super::problems::{MOST_WORDS, format_hint};
use super::spelling::may_be_tag;
use super::table::{Table, TableBuilder};
use super::{Reading, Refusal, Role};
use crate::corpus::{Column, ReadOptions, counted};
use header::take_header;
use layout::Sample;
use rows::{Kind, LONGEST_LINE_BYTES, MOST_COLUMNS, Row, Rows, Separator, rows};
use separator::commonest;
use words::WordReader;

const SAMPLE_ROWS: usize = 20_000;

/// A column format with conventions of its own.
pub struct Dialect {
    pub signature: fn(&str) -> bool,
    /// `None` if its files differ in that.
    pub separator: fn(&str) -> Option<Separator>,
    /// The columns of tags that are read unless the user chooses, if the format says.
    pub tag_columns: fn(&str, Role) -> Result<Option<Column>, Refusal>,
    /// Turns the rows of a text into those of a plain column file.
    pub plain_rows: for<'a> fn(&'a str, Rows<'a>, &ReadOptions) -> Rows<'a>,
}

/// With the line that it is about.
type PlacedRefusal = (Option<usize>, Refusal);

pub fn read(text: &str, dialect: Option<&Dialect>, reading: &mut Reading) -> Table {
    let table = read_words(text, dialect, reading).unwrap_or_else(|(line, refusal)| {
        reading.problems.refuse(line, refusal);
        TableBuilder::default()
    });
    table.finish(reading.options, &mut reading.problems)
}

fn read_words(
    text: &str,
    dialect: Option<&Dialect>,
    reading: &mut Reading,
) -> Result<TableBuilder, PlacedRefusal> {
    // Counting lines is far quicker than reading up to the limit.
    let mut filled = text.lines().filter(|line| !line.trim().is_empty());
    if text.len() > MOST_WORDS && filled.nth(MOST_WORDS).is_some() {
        reading.problems.grow(MOST_WORDS + 1, 0);
        return Ok(TableBuilder::default());
    }
    if let Some(index) = text.lines().position(|it| it.len() > LONGEST_LINE_BYTES) {
        return Err(too_large(
            index + 1,
            &format!("{} MiB a line", LONGEST_LINE_BYTES >> 20),
        ));
    }
    let separator = dialect.and_then(|dialect| (dialect.separator)(text));
    let separator = separator.unwrap_or_else(|| Separator::of(text, reading.options));
    let text = without_spaces_before_quotes(text, separator);
    let mut rows = rows(&text, separator);
    if let Some(dialect) = dialect {
        rows = (dialect.plain_rows)(&text, rows, reading.options);
    }
    let (mut top, is_spaced) = (first_rows(&mut rows)?, separator == Separator::Spaces);
    let sample = sample(&mut top, is_spaced, reading)?;
    let declared = dialect.map_or(Ok(None), |it| (it.tag_columns)(&text, reading.role));
    let declared = declared.map_err(|it| (Some(1), it))?;
    let line = sample.rows.first().map(|row| row.line);
    let mut reader = WordReader::new(&sample, declared, dialect.is_some(), is_spaced, reading)
        .map_err(|it| (line, it))?;
    for row in top.into_iter().chain(rows) {
        if reading.problems.is_full() {
            break;
        }
        reader.add(&row, &mut reading.problems);
    }
    Ok(reader.table)
}

fn too_large(line: usize, limit: &str) -> PlacedRefusal {
    let what = format!("is over the limit of {limit}");
    (Some(line), Refusal::new("too-large", what, format_hint()))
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

/// With one blank row for each run of them.
fn first_rows<'a>(rows: &mut Rows<'a>) -> Result<Vec<Row<'a>>, PlacedRefusal> {
    let mut top: Vec<Row> = Vec::new();
    while top.len() < SAMPLE_ROWS
        && let Some(row) = rows.next()
    {
        if row.cells.len() > MOST_COLUMNS && row.kind == Kind::Word {
            return Err(too_large(row.line, &format!("{MOST_COLUMNS} columns")));
        }
        if row.kind != Kind::Blank || top.last().is_none_or(|it| it.kind != Kind::Blank) {
            top.push(row);
        }
    }
    Ok(top)
}

/// Takes the header and any titles out of the `top` rows.
fn sample<'a>(
    top: &'a mut Vec<Row>,
    is_spaced: bool,
    reading: &mut Reading,
) -> Result<Sample<'a>, PlacedRefusal> {
    let words = || top.iter().filter(|row| row.kind == Kind::Word);
    let tagged = words().filter(|row| row.cells.len() > 1 && row.has(may_be_tag));
    let widths = commonest(tagged.map(|row| row.cells.len()))
        .or_else(|| commonest(words().map(|row| row.cells.len())));
    let width = widths.map_or(2, |(width, _)| width);
    if width < 2 {
        let refusal = Refusal::new("bad-line", "has one column, so no tags", format_hint());
        return Err((words().next().map(|row| row.line), refusal));
    }
    let (written, _) = commonest(words().map(|row| row.written)).unwrap_or_default();
    let header = take_header(top, width, is_spaced, reading);
    if let Some(header) = header
        .as_ref()
        .filter(|it| is_spaced && it.cells.len() != width)
    {
        let found = counted(header.cells.len(), "column");
        let what = format!("the header has {found}; the lines below it have {width}");
        return Err((
            Some(header.line),
            Refusal::new("bad-line", what, "remove it, or mend it"),
        ));
    }
    let width = header
        .as_ref()
        .map_or(width, |it| it.cells.len().max(width));
    let words = top.iter().filter(|row| row.kind == Kind::Word);
    let (rows, lone): (Vec<&Row>, _) = words.partition(|row| row.cells.len() > 1);
    Ok(Sample {
        header,
        rows,
        lone_words: lone.len(),
        blank_lines: top
            .iter()
            .rev()
            .skip(1)
            .filter(|it| it.kind == Kind::Blank)
            .count(),
        width,
        most_cells: written.max(width),
    })
}
