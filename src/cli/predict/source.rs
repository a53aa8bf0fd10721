//! A file or standard input, as lines of text that arrive as soon as they are written.

use std::fmt::Display;
use std::io::{self, BufRead, Cursor, Read};
use std::path::Path;

use super::document::Rejected;
use crate::cli::wording::worded;
use crate::corpus::{Encoding, TextStream, open_text};
use crate::error::{Error, ErrorKind, Result};

/// A document is held whole, since its result repeats it.
const MOST_DOCUMENT_BYTES: usize = 256 << 20;

pub struct Source<'a> {
    /// `None` for standard input.
    pub path: Option<&'a Path>,
    pub stream: TextStream<'static>,
    /// The last one read, from 1.
    pub line: usize,
}

impl<'a> Source<'a> {
    pub fn open(path: Option<&'a Path>, encoding: Option<Encoding>) -> Result<Self> {
        let stream = open_text(path, encoding)?;
        Ok(Self {
            path,
            stream,
            line: 0,
        })
    }

    /// Adds a line to `bytes`. Returns false at the end.
    pub fn read_line(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        self.line += 1;
        let room = MOST_DOCUMENT_BYTES + 1 - bytes.len();
        let read = self
            .stream
            .reader
            .by_ref()
            .take(room as u64)
            .read_until(b'\n', bytes);
        let read = read.map_err(|cause| self.error(cause))?;
        if bytes.len() > MOST_DOCUMENT_BYTES {
            let limit = MOST_DOCUMENT_BYTES >> 20;
            let error = self.error(format!("a document is over the limit of {limit} MiB"));
            return Err(error.with_hint("split it, or use --input-format lines"));
        }
        Ok(read > 0)
    }

    /// Makes `bytes`, which were the last to be read, come again.
    pub fn put_back(&mut self, bytes: Vec<u8>) {
        let rest = std::mem::replace(&mut self.stream.reader, Box::new(io::empty()));
        self.stream.reader = Box::new(Cursor::new(bytes).chain(rest));
    }

    /// `bytes` begin on the line `first`.
    pub fn text<'b>(&self, bytes: &'b [u8], first: usize) -> Result<&'b str, Rejected> {
        self.stream.text(bytes).map_err(|damage| {
            let lines = bytes[..damage.byte].iter().filter(|&&byte| byte == b'\n');
            self.reject(first + lines.count(), damage.what, &worded(&damage.hint))
        })
    }

    pub fn reject(&self, line: usize, what: impl Display, hint: &str) -> Rejected {
        let message = format!("{}:{line}: {what}", name(self.path).display());
        let error = Error::new(ErrorKind::Data, message).with_hint(hint);
        Rejected { error, line }
    }

    /// About the last line read.
    pub fn error(&self, what: impl Display) -> Error {
        let message = format!("{}:{}: {what}", name(self.path).display(), self.line);
        Error::new(ErrorKind::Data, message)
    }
}

fn name(path: Option<&Path>) -> &Path {
    path.unwrap_or("standard input".as_ref())
}
