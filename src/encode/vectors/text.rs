//! Reads word vectors from text: a word and its numbers on each line. fastText and word2vec put
//! a header of "count width" first, and GloVe does not.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io::{BufRead, Cursor, Read};
use std::path::Path;

use super::Vectors;
use crate::corpus::{open_text, quoted};
use crate::error::{Error, ErrorKind, Result};

/// Enough raw floats that one of their bytes is all but sure to be zero.
const BYTES_TO_TELL_BINARY: u64 = 1 << 13;
const LONGEST_LINE_BYTES: usize = 1 << 20;

const FORMAT_HINT: &str = "give a text file with a word and its numbers on each line, \
    such as GloVe's `.txt` or fastText's `.vec`";
const BINARY_HINT: &str = "unpack an archive; for fastText, use the `.vec` file; convert word2vec's \
    `.bin` with gensim's `save_word2vec_format(path, binary=False)`";
const ROW_HINT: &str = "mend or delete the line; if it is the last, download the file again";

/// What is wrong with a line, and how to mend it.
struct Fault(String, &'static str);

pub fn read(path: &Path) -> Result<Vectors> {
    let unreadable = |cause| Error::io("cannot read", path, cause);
    let refusal = |line: Option<usize>, Fault(what, hint)| {
        let line = line.map_or(String::new(), |line| format!(":{line}"));
        Error::new(ErrorKind::Data, format!("{}{line}: {what}", path.display())).with_hint(hint)
    };

    if path
        .metadata()
        .is_ok_and(|file| !file.is_file() && !file.is_dir())
    {
        let hint = "save it first: a run reads it again to hash it, and to resume";
        return Err(refusal(
            None,
            Fault("is not an ordinary file".to_owned(), hint),
        ));
    }
    let mut input = open_text(Some(path), None)?.reader;
    let mut start = Vec::new();
    input
        .by_ref()
        .take(BYTES_TO_TELL_BINARY)
        .read_to_end(&mut start)
        .map_err(unreadable)?;
    if start.contains(&0) {
        return Err(refusal(
            None,
            Fault("is a binary file, not text".to_owned(), BINARY_HINT),
        ));
    }
    let mut input = Cursor::new(start).chain(input);

    let mut table = Table::default();
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        let mut limited = input.by_ref().take(LONGEST_LINE_BYTES as u64);
        if limited.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
            break;
        }
        table
            .add_line(&line)
            .map_err(|fault| refusal(Some(number), fault))?;
    }
    table.finish().map_err(|fault| refusal(None, fault))
}

#[derive(Default)]
struct Table {
    /// Known from the first line on.
    width: Option<usize>,
    count_in_header: Option<usize>,
    /// With the words that came twice.
    count: usize,
    values: Vec<f32>,
    rows: HashMap<Box<str>, u32>,
    row_by_hash: HashMap<u64, u32>,
    /// The current line's numbers.
    vector: Vec<f32>,
}

impl Table {
    fn add_line(&mut self, line: &[u8]) -> Result<(), Fault> {
        if line.len() == LONGEST_LINE_BYTES {
            let what = format!("the line is longer than {} MiB", LONGEST_LINE_BYTES >> 20);
            return Err(Fault(what, FORMAT_HINT));
        }
        let Ok(line) = str::from_utf8(line.trim_ascii_end()) else {
            let hint = "convert it with `iconv -f ENCODING -t UTF-8`; if only a few words are cut short, \
                as word2vec cuts long ones, use `iconv -c -f UTF-8 -t UTF-8`";
            return Err(Fault("the line is not UTF-8".to_owned(), hint));
        };
        if line.is_empty() {
            return Ok(());
        }
        if self.width.is_none()
            && let Some((count, width)) = header(line)
        {
            (self.count_in_header, self.width) = (Some(count), Some(width));
            return Ok(());
        }
        let width = *self.width.get_or_insert_with(|| count_numbers(line));
        if width == 0 {
            return Err(Fault("the vectors have no numbers".to_owned(), FORMAT_HINT));
        }
        let word = parse_row(line, width, &mut self.vector)?;
        self.count += 1;
        if !self.rows.contains_key(word) {
            let row = self.store_vector();
            self.rows.insert(word.into(), row);
        }
        Ok(())
    }

    /// The row that holds the current vector.
    fn store_vector(&mut self) -> u32 {
        let width = self.vector.len();
        let hash = self
            .row_by_hash
            .hasher()
            .hash_one(bytemuck::cast_slice::<f32, u8>(&self.vector));
        let next = (self.values.len() / width) as u32;
        let row = *self.row_by_hash.entry(hash).or_insert(next);
        if self.values[row as usize * width..].starts_with(&self.vector) {
            return row;
        }
        self.values.extend(&self.vector);
        next
    }

    fn finish(mut self) -> Result<Vectors, Fault> {
        if let Some(promised) = self.count_in_header.filter(|&it| it != self.count) {
            let what = format!(
                "the first line gives the count of words as {promised}, but it is {}",
                self.count
            );
            let hint = "download the file again; if you cut it on purpose, delete its first line";
            return Err(Fault(what, hint));
        }
        let Some(width) = self.width.filter(|_| self.count > 0) else {
            return Err(Fault("holds no vectors".to_owned(), FORMAT_HINT));
        };
        self.values.shrink_to_fit();
        Ok(Vectors {
            width,
            values: self.values,
            rows: self.rows,
        })
    }
}

/// The count of words and the width.
fn header(line: &str) -> Option<(usize, usize)> {
    let (count, width) = line.trim_ascii_start().split_once([' ', '\t'])?;
    Some((count.parse().ok()?, width.trim_ascii().parse().ok()?))
}

/// How many fields there are from the first number on. The first field is always of the word.
fn count_numbers(line: &str) -> usize {
    let fields = line.split_ascii_whitespace().skip(1);
    fields
        .skip_while(|field| field.parse::<f32>().is_err())
        .count()
}

/// Fills `vector` from the end of the line and returns the rest, since a word may hold spaces.
fn parse_row<'a>(line: &'a str, width: usize, vector: &mut Vec<f32>) -> Result<&'a str, Fault> {
    let ragged = || {
        let what = format!(
            "expected {width} numbers after the word, but found {}",
            count_numbers(line)
        );
        Fault(what, ROW_HINT)
    };
    vector.clear();
    let mut rest = line;
    for _ in 0..width {
        let (before, field) = split_last_field(rest).ok_or_else(ragged)?;
        match field.parse::<f32>() {
            Ok(value) if value.is_finite() => vector.push(value),
            Ok(_) => {
                return Err(Fault(
                    format!("{} is not a finite number", quoted(field)),
                    ROW_HINT,
                ));
            }
            Err(_) => {
                return Err(Fault(
                    format!("{} is not a number", quoted(field)),
                    ROW_HINT,
                ));
            }
        }
        rest = before;
    }
    vector.reverse();
    // A row that is too long would otherwise pass for a word with spaces.
    match split_last_field(rest) {
        Some((_, last)) if last.parse().is_ok_and(f32::is_finite) => Err(ragged()),
        _ => Ok(rest),
    }
}

/// Only ASCII separates fields: a no-break space is a word, or part of one, in published files.
fn split_last_field(text: &str) -> Option<(&str, &str)> {
    let gap = text.bytes().rposition(|byte| byte.is_ascii_whitespace())?;
    Some((text[..gap].trim_ascii_end(), &text[gap + 1..]))
}
