//! The documents that `predict` is given.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use serde_json::json;
use serde_json::value::RawValue;

use crate::corpus::{Encoding, open_text};
use crate::error::{Error, ErrorKind, Result};

/// A document is held whole, since its result repeats it.
const MOST_DOCUMENT_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum InputFormat {
    /// jsonl if the input begins like JSON, and otherwise text
    Auto,
    /// Each file is one document
    Text,
    /// Each line is one document
    Lines,
    /// Each line is a JSON object with a `text` field
    Jsonl,
}

pub struct Input {
    pub text: String,
    pub origin: Origin,
}

pub enum Origin {
    /// With the file's name, for a whole file.
    Plain(Option<String>),
    /// The JSON object as it is to be written, up to its closing brace. It has no `entities`.
    Object(String),
}

impl Input {
    pub fn plain(text: String, file: Option<String>) -> Self {
        Self {
            text,
            origin: Origin::Plain(file),
        }
    }

    fn from_json(line: &str) -> Result<Self, String> {
        let not_json = |cause| format!("not a JSON object: {cause}").replace(" at line 1 ", " at ");
        // Values are passed on as they were written, so that no number is rounded on its way.
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(line).map_err(not_json)?;
        let text = fields.get("text").ok_or("the object has no `text` field")?;
        let text = serde_json::from_str(text.get())
            .map_err(|_| "`text` is not a string of valid Unicode")?;
        let mut object = line.to_owned();
        if fields.contains_key("entities") {
            let mut fields = Vec::from_iter(fields);
            fields.sort_by_key(|(_, value)| value.get().as_ptr());
            let renamed = fields.iter().map(|(name, value)| {
                let clashes = name.trim_start_matches("input_") == "entities";
                let prefix = if clashes { "input_" } else { "" };
                format!("{}:{value}", json!(format!("{prefix}{name}")))
            });
            object = format!("{{{}}}", Vec::from_iter(renamed).join(","));
        }
        object.pop();
        Ok(Self {
            text,
            origin: Origin::Object(object),
        })
    }
}

/// So that a mistyped name shows before any file is tagged.
pub fn check_readable(files: &[PathBuf]) -> Result<()> {
    for file in files.iter().filter(|file| *file != "-") {
        let cannot_read = |cause| Error::io("cannot read", file, cause);
        if file.metadata().map_err(cannot_read)?.is_dir() {
            return Err(cannot_read(std::io::ErrorKind::IsADirectory.into()));
        }
    }
    Ok(())
}

/// Stops early when `send` returns false.
pub fn read_all(
    files: &[PathBuf],
    format: InputFormat,
    encoding: Option<Encoding>,
    send: &mut impl FnMut(Input) -> bool,
) -> Result<()> {
    for file in files {
        let path = Some(file.as_path()).filter(|file| *file != "-");
        let mut source = Source {
            reader: open_text(path, encoding)?,
            path,
            encoding,
            line: 0,
        };
        if !source.read(format, send)? {
            break;
        }
    }
    Ok(())
}

struct Source<'a> {
    reader: Box<dyn BufRead>,
    path: Option<&'a Path>,
    encoding: Option<Encoding>,
    /// The last one read, from 1.
    line: usize,
}

impl Source<'_> {
    fn error(&self, what: impl std::fmt::Display) -> Error {
        let name = self.path.unwrap_or("standard input".as_ref()).display();
        Error::new(ErrorKind::Data, format!("{name}:{}: {what}", self.line))
    }

    fn undecodable(&self) -> Error {
        let name = self.encoding.map_or("UTF-8".to_owned(), String::from);
        self.error(format!("has bytes that are not {name}"))
            .with_hint("name its encoding with --encoding, such as windows-1252")
    }

    /// Adds a line to `text`. Returns false at the end.
    fn read_line(&mut self, text: &mut String) -> Result<bool> {
        self.line += 1;
        let (start, room) = (text.len(), MOST_DOCUMENT_BYTES + 1 - text.len() as u64);
        self.reader
            .by_ref()
            .take(room)
            .read_line(text)
            .map_err(|cause| match cause.kind() {
                std::io::ErrorKind::InvalidData => self.undecodable(),
                _ => self.error(cause),
            })?;
        if text.len() as u64 > MOST_DOCUMENT_BYTES {
            let error = self.error(format!(
                "a document is over the limit of {} MiB",
                MOST_DOCUMENT_BYTES >> 20
            ));
            return Err(error.with_hint("split it, or use --input-format lines"));
        }
        // A decoder leaves this where the bytes made no sense. UTF-8 is checked instead.
        let is_decoded = self.encoding.is_some_and(|it| String::from(it) != "utf-8");
        if is_decoded && text[start..].contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.undecodable());
        }
        if text[start..].contains('\0') {
            let error = self.error("this is not text: it holds a NUL byte");
            return Err(
                error.with_hint("export it as plain text; for UTF-16, use --encoding utf-16le")
            );
        }
        Ok(text.len() > start)
    }

    fn read(
        &mut self,
        mut format: InputFormat,
        send: &mut impl FnMut(Input) -> bool,
    ) -> Result<bool> {
        let mut text = String::new();
        let mut more = self.read_line(&mut text)?;
        if format == InputFormat::Auto {
            let mut checked = 0;
            while more && text[checked..].trim().is_empty() {
                checked = text.len();
                more = self.read_line(&mut text)?;
            }
            let start: String = text[checked..]
                .chars()
                .filter(|c| !c.is_whitespace())
                .take(3)
                .collect();
            // JSON in any other layout is refused below, rather than tagged as if it were prose.
            let is_json = ["{", "["].contains(&&*start)
                || start.starts_with("{\"")
                || start.starts_with("[{")
                || start.starts_with("[\"");
            format = if is_json {
                InputFormat::Jsonl
            } else {
                InputFormat::Text
            };
        }
        if format == InputFormat::Text {
            while more {
                more = self.read_line(&mut text)?;
            }
            return Ok(send(Input::plain(
                text,
                self.path.map(|path| path.display().to_string()),
            )));
        }
        while more {
            let input = match format {
                InputFormat::Lines => Some(Input::plain(
                    text.trim_end_matches(['\r', '\n']).to_owned(),
                    None,
                )),
                _ if text.trim().is_empty() => None,
                _ => Some(Input::from_json(text.trim()).map_err(|what| {
                    self.error(what).with_hint(
                        "write {\"text\": \"…\"} on each line, or use --input-format text",
                    )
                })?),
            };
            if input.is_some_and(|input| !send(input)) {
                return Ok(false);
            }
            text.clear();
            more = self.read_line(&mut text)?;
        }
        Ok(true)
    }
}
