//! Writing results as their sentences arrive.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::document::{Document, Input, Origin, Rejected};
use crate::cli::output::harmless;
use crate::corpus::Prediction;
use crate::tagger::{CharCounter, TaggedSentence};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The text, with its entities marked
    Pretty,
    /// A line for each document, with offsets in Unicode code points
    Jsonl,
    /// A word and its tag on each line
    Conll,
}

#[derive(Serialize)]
struct JsonEntity<'a> {
    start: usize,
    end: usize,
    label: &'a str,
    text: &'a str,
    score: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    token_start: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token_end: Option<usize>,
}

/// Writes every one of `inputs`, those with no sentence too.
pub struct Writer<'a, W> {
    out: W,
    inputs: &'a [Input],
    format: Format,
    has_colour: bool,
    /// How many of the inputs have been begun. The last of those is open.
    begun: usize,
    /// Where the open text's last entity ended, in bytes.
    written: usize,
    chars: CharCounter,
}

impl<'a, W: Write> Writer<'a, W> {
    pub fn new(out: W, inputs: &'a [Input], format: Format, has_colour: bool) -> Self {
        Self {
            out,
            inputs,
            format,
            has_colour,
            begun: 0,
            written: 0,
            chars: CharCounter::default(),
        }
    }

    /// `sentence` is of `document`, which is the input at `at`.
    pub fn add(
        &mut self,
        at: usize,
        document: &Document,
        sentence: &TaggedSentence,
    ) -> io::Result<()> {
        self.begin_up_to(at + 1)?;
        let (text, tokens) = (&document.text, document.tokens.as_ref());
        if self.format == Format::Conll {
            return self.columns(sentence, text);
        }
        for Prediction { entity, score, .. } in &sentence.entities {
            let bytes = sentence.bytes(entity);
            if self.format == Format::Pretty {
                self.harmless(&text[self.written..bytes.start])?;
                self.marked(&text[bytes.clone()], &entity.label)?;
            } else {
                self.out
                    .write_all(if self.written > 0 { b"," } else { b"" })?;
                let chars = self.chars.range(text, &bytes);
                let (label, text) = (&entity.label, &text[bytes.clone()]);
                let entity = JsonEntity {
                    start: chars.start,
                    end: chars.end,
                    label,
                    text,
                    score: *score,
                    token_start: tokens.map(|tokens| tokens.places[entity.start]),
                    token_end: tokens.map(|tokens| tokens.places[entity.end - 1] + 1),
                };
                serde_json::to_writer(&mut self.out, &entity)?;
            }
            self.written = bytes.end;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.begin_up_to(self.inputs.len())?;
        self.close()?;
        self.out.flush()
    }

    fn begin_up_to(&mut self, count: usize) -> io::Result<()> {
        while self.begun < count {
            self.close()?;
            self.begin(&self.inputs[self.begun])?;
            (self.begun, self.written, self.chars) = (self.begun + 1, 0, CharCounter::default());
        }
        Ok(())
    }

    fn begin(&mut self, input: &Input) -> io::Result<()> {
        match (self.format, input) {
            (Format::Pretty, _) | (_, Input::File(_)) => Ok(()),
            // A bad record leaves an empty document, so that the others keep their places.
            (Format::Conll, _) => self.out.write_all(b"-DOCSTART- O\n\n"),
            (Format::Jsonl, Input::Record(Rejected { error, line })) => {
                let hint = error.hint().map(|hint| format!("; {hint}"));
                let message = json_name(&format!("{error}{}", hint.unwrap_or_default()));
                writeln!(self.out, "{{\"error\":{message},\"line\":{line}}}")
            }
            (Format::Jsonl, Input::Document(document)) => {
                match &document.origin {
                    Origin::Object(object) => self.out.write_all(object.as_bytes())?,
                    Origin::Plain(file) => {
                        let file = file
                            .as_ref()
                            .map(|file| format!("\"file\":{},", json_name(file)));
                        write!(self.out, "{{{}\"text\":", file.unwrap_or_default())?;
                        serde_json::to_writer(&mut self.out, &document.text)?;
                    }
                }
                self.out.write_all(b",\"entities\":[")
            }
        }
    }

    fn close(&mut self) -> io::Result<()> {
        let Some(document) = self.inputs[..self.begun].last().and_then(Input::document) else {
            return Ok(());
        };
        match self.format {
            Format::Conll => Ok(()),
            Format::Jsonl => self.out.write_all(b"]}\n"),
            Format::Pretty => {
                self.harmless(document.text[self.written..].trim_end())?;
                writeln!(self.out)
            }
        }
    }

    fn columns(&mut self, sentence: &TaggedSentence, text: &str) -> io::Result<()> {
        let mut entities = sentence.entities.iter().map(|it| &it.entity).peekable();
        for (at, bytes) in sentence.words.iter().enumerate() {
            entities.next_if(|entity| entity.end <= at);
            // Only a record's own tokens can hold a space.
            let word = text[bytes.clone()].replace(char::is_whitespace, "_");
            match entities.peek().filter(|entity| entity.start <= at) {
                Some(entity) if entity.start == at => {
                    writeln!(self.out, "{word} B-{}", entity.label)?
                }
                Some(entity) => writeln!(self.out, "{word} I-{}", entity.label)?,
                None => writeln!(self.out, "{word} O")?,
            }
        }
        writeln!(self.out)
    }

    fn marked(&mut self, text: &str, label: &str) -> io::Result<()> {
        // One of the six ANSI colours, the same for a type in every run.
        let colour = 31 + label.bytes().fold(0, |sum, byte| (sum * 5 + byte % 6) % 6);
        let [on, dim, off] = match self.has_colour {
            true => [
                format!("\x1b[1;{colour}m"),
                "\x1b[22m".to_owned(),
                "\x1b[0m".to_owned(),
            ],
            false => Default::default(),
        };
        write!(self.out, "{on}[")?;
        self.harmless(text)?;
        write!(self.out, "]{dim}(")?;
        self.harmless(label)?;
        write!(self.out, "){off}")
    }

    fn harmless(&mut self, text: &str) -> io::Result<()> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.out.write_all(harmless(&text).as_bytes())
    }
}

/// A JSON string that has a file's name in it. JSON itself lets the control characters from DEL on
/// stand, and a terminal obeys some of them.
fn json_name(name: &str) -> String {
    let escape = |next: char| match next.is_control() {
        true => format!("\\u{:04x}", u32::from(next)),
        false => next.to_string(),
    };
    json!(name).to_string().chars().map(escape).collect()
}
