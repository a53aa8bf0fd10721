//! The CoNLL column format: a word a line, its tags last, a blank line after each sentence.

use std::path::Path;

use super::line::{Fault, LAYOUT_HINT, Line, row_tags, usual_width};
use super::problems::Problems;
use super::text::{numbered_lines, read_text};
use super::{Scheme, Tag, Word};
use crate::error::{Error, ErrorKind, Result};

/// A column file's words, with its last `TAGS` columns of tags just as they were written.
pub struct Table<const TAGS: usize> {
    /// The path as the user gave it.
    pub name: String,
    /// Never empty.
    pub sentences: Vec<TaggedSentence<TAGS>>,
    pub has_document_markers: bool,
}

/// At least one word, and as many tags in each column.
pub struct TaggedSentence<const TAGS: usize> {
    pub words: Vec<Word>,
    pub tags: [Vec<Tag>; TAGS],
    pub follows_document_marker: bool,
}

impl<const TAGS: usize> Table<TAGS> {
    pub fn read(path: &Path, scheme: Scheme) -> Result<Self> {
        let mut problems = Problems::new(path.display().to_string());
        let text = read_text(path, &mut problems)?;
        Self::from_text(&text, scheme, problems)
    }

    pub fn parse(name: &str, text: &str, scheme: Scheme) -> Result<Self> {
        Self::from_text(text, scheme, Problems::new(name))
    }

    /// Each sentence's tags in one of the tag columns.
    pub fn column(&self, index: usize) -> impl Iterator<Item = &[Tag]> {
        self.sentences
            .iter()
            .map(move |sentence| sentence.tags[index].as_slice())
    }

    fn from_text(text: &str, scheme: Scheme, mut problems: Problems) -> Result<Self> {
        let width = usual_width(text, TAGS);
        let mut sentences: Vec<TaggedSentence<TAGS>> = Vec::new();
        let mut has_document_markers = false;
        let mut follows_document_marker = false;
        let mut in_sentence = false;

        for (number, line) in numbered_lines(text) {
            // Checked first, or the words behind a marker or a comment would vanish with it.
            if line.contains('\r') {
                let what = "has a carriage return inside the line".to_owned();
                problems.add(number, what, "save the file with one kind of line end");
                continue;
            }
            let cells = match Line::classify(line) {
                Line::Blank => {
                    in_sentence = false;
                    continue;
                }
                Line::DocumentMarker => {
                    (has_document_markers, follows_document_marker) = (true, true);
                    in_sentence = false;
                    continue;
                }
                Line::Metadata => continue,
                // Among words, and as wide as they are, it is the word `#` with a mistyped tag.
                Line::Remark(cells) if in_sentence && Some(cells.len()) == width => cells,
                Line::Remark(_) => continue,
                Line::Row(cells) => cells,
            };
            let tags = match row_tags(&cells, TAGS, width, scheme) {
                Ok(tags) => tags,
                Err(Fault { what, hint }) => {
                    problems.add(number, what, hint);
                    continue;
                }
            };
            if !in_sentence {
                sentences.push(TaggedSentence {
                    words: Vec::new(),
                    tags: std::array::from_fn(|_| Vec::new()),
                    follows_document_marker,
                });
                (in_sentence, follows_document_marker) = (true, false);
            }
            let last = sentences.len() - 1;
            sentences[last].push(cells[0], number, tags);
        }

        problems.check()?;
        let name = problems.file().to_owned();
        if sentences.is_empty() {
            let message = format!("{name}: has no words");
            return Err(Error::new(ErrorKind::Data, message).with_hint(LAYOUT_HINT));
        }
        let table = Self {
            name,
            sentences,
            has_document_markers,
        };
        if width > Some(TAGS + 1) {
            table.refuse_numbers_for_words()?;
        }
        Ok(table)
    }

    /// A file with a number before each word is well formed line by line, and would otherwise
    /// be read as a text made of those numbers.
    fn refuse_numbers_for_words(&self) -> Result<()> {
        let words = || self.sentences.iter().flat_map(|sentence| &sentence.words);
        let is_number = |word: &Word| word.text.bytes().all(|byte| byte.is_ascii_digit());
        if words().count() < 2 || !words().all(is_number) {
            return Ok(());
        }
        let (name, line) = (&self.name, self.sentences[0].words[0].line);
        let message = format!("{name}:{line}: the first column holds numbers, not words");
        Err(Error::new(ErrorKind::Data, message)
            .with_hint("remove that column; if tabs separate the columns, `cut -f 2-` does it"))
    }
}

impl<const TAGS: usize> TaggedSentence<TAGS> {
    fn push(&mut self, text: &str, line: usize, tags: Vec<Tag>) {
        let text = text.to_owned();
        self.words.push(Word { text, line });
        for (column, tag) in self.tags.iter_mut().zip(tags) {
            column.push(tag);
        }
    }
}
