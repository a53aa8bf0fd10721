//! A file or standard input, as lines of text that arrive as soon as they are written.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::document::Rejected;
use crate::corpus::Encoding;
use crate::error::{Error, ErrorKind, Result};

/// A document is held whole, since its result repeats it.
const MOST_DOCUMENT_BYTES: usize = 256 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// That of UTF-8, the longest.
const MARK_BYTES: usize = 3;

pub struct Source<'a> {
    /// `None` for standard input.
    pub path: Option<&'a Path>,
    /// UTF-8, but not yet checked, so that bad bytes spoil only their own record.
    pub reader: Box<dyn BufRead>,
    /// The one that `--encoding` named, unless that is UTF-8 or a byte order mark overruled it.
    named: Option<&'static encoding_rs::Encoding>,
    /// The last one read, from 1.
    pub line: usize,
}

impl<'a> Source<'a> {
    /// Gzip is unpacked. A byte order mark decides the encoding, or else `encoding`, or it is UTF-8.
    pub fn open(path: Option<&'a Path>, encoding: Option<Encoding>) -> Result<Self> {
        let open = || {
            let mut bytes = Peeked::new(match path {
                Some(path) => Box::new(File::open(path)?),
                None => Box::new(io::stdin()),
            })?;
            if bytes.start.get_ref().starts_with(&GZIP_MAGIC) {
                bytes.pauses = false;
                bytes = Peeked::new(Box::new(MultiGzDecoder::new(bytes)))?;
            }
            Ok(bytes)
        };
        let bytes = open().map_err(|cause| Error::io("cannot read", name(path), cause))?;
        let is_marked = encoding_rs::Encoding::for_bom(bytes.start.get_ref()).is_some();
        let named = encoding
            .and_then(|named| encoding_rs::Encoding::for_label(String::from(named).as_bytes()))
            .filter(|&named| named != UTF_8 && !is_marked);
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(named)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self {
            path,
            reader: Box::new(BufReader::new(decoded)),
            named,
            line: 0,
        })
    }

    /// Adds a line to `bytes`. Returns false at the end.
    pub fn read_line(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        self.line += 1;
        let room = MOST_DOCUMENT_BYTES + 1 - bytes.len();
        let read = self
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
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        self.reader = Box::new(Cursor::new(bytes).chain(rest));
    }

    /// `bytes` begin on the line `first`.
    pub fn text<'b>(&self, bytes: &'b [u8], first: usize) -> Result<&'b str, Rejected> {
        let reject = |at: usize, what: &str, hint: &str| {
            let lines = bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
            self.reject(first + lines, what, hint)
        };
        let undecodable = |at: usize| {
            let name = self.named.unwrap_or(UTF_8).name();
            let hint = "name its encoding with --encoding, such as windows-1252";
            reject(at, &format!("has bytes that are not {name}"), hint)
        };
        let text = str::from_utf8(bytes).map_err(|cause| undecodable(cause.valid_up_to()))?;
        // A decoder leaves this where the bytes made no sense.
        if let Some(at) = self
            .named
            .and_then(|_| text.find(char::REPLACEMENT_CHARACTER))
        {
            return Err(undecodable(at));
        }
        if let Some(at) = text.find('\0') {
            let hint = "export it as plain text; for UTF-16, use --encoding utf-16le";
            return Err(reject(at, "this is not text: it holds a NUL byte", hint));
        }
        Ok(text)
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

/// A stream whose first bytes have been looked at.
struct Peeked {
    start: Cursor<Vec<u8>>,
    /// The decoder reads until it has a byte order mark's worth or the stream ends. After a first
    /// line that is shorter than that, it is told once that there is no more, and so passes it on.
    pauses: bool,
    rest: BufReader<Box<dyn Read>>,
}

impl Peeked {
    fn new(stream: Box<dyn Read>) -> io::Result<Self> {
        let (mut rest, mut start) = (BufReader::new(stream), Vec::new());
        let mut first = rest.by_ref().take(MARK_BYTES as u64);
        first.read_until(b'\n', &mut start)?;
        Ok(Self {
            pauses: start.len() < MARK_BYTES,
            start: Cursor::new(start),
            rest,
        })
    }
}

impl Read for Peeked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.start.read(buffer)? {
            0 if !std::mem::take(&mut self.pauses) => self.rest.read(buffer),
            read => Ok(read),
        }
    }
}
