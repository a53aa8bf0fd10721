//! The one way from a file's bytes to text: gzip is unpacked, and a byte order mark decides the
//! encoding, or else the one that was named, or else it is UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::corpus::{Encoding, keys};
use crate::error::{Error, Result};
use crate::message::{Message, message};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// That of UTF-8, the longest.
const MARK_BYTES: usize = 3;

/// Text with its line ends as they are. Each line comes as soon as it has been written.
pub struct TextStream<'a> {
    /// UTF-8 with no byte order mark, but not yet checked, so that bad bytes spoil only their part.
    pub reader: Box<dyn BufRead + 'a>,
    /// The encoding that was named, if it is in force and cannot itself spell U+FFFD.
    legacy: Option<&'static encoding_rs::Encoding>,
}

/// Bytes that are not text.
pub struct Damage {
    /// Where they start.
    pub byte: usize,
    pub what: String,
    pub hint: Message,
}

/// A file, or standard input for `None`.
pub fn open_text(path: Option<&Path>, encoding: Option<Encoding>) -> Result<TextStream<'static>> {
    let name = path.unwrap_or("standard input".as_ref());
    let stream = unpacked(path).and_then(|bytes| TextStream::new(bytes, encoding));
    stream.map_err(|cause| Error::io("cannot read", name, cause))
}

pub(super) fn unpacked(path: Option<&Path>) -> io::Result<Box<dyn Read>> {
    let (start, rest) = peek(match path {
        Some(path) => Box::new(File::open(path)?) as Box<dyn Read>,
        None => Box::new(io::stdin()),
    })?;
    let is_gzip = start.starts_with(&GZIP_MAGIC);
    let bytes = Cursor::new(start).chain(rest);
    Ok(match is_gzip {
        true => Box::new(MultiGzDecoder::new(bytes)),
        false => Box::new(bytes),
    })
}

/// Enough bytes to show a mark, and the rest. It never waits for more than the first line.
fn peek<R: Read>(stream: R) -> io::Result<(Vec<u8>, BufReader<R>)> {
    let (mut start, mut rest) = (Vec::new(), BufReader::new(stream));
    rest.by_ref()
        .take(MARK_BYTES as u64)
        .read_until(b'\n', &mut start)?;
    Ok((start, rest))
}

impl<'a> TextStream<'a> {
    pub(super) fn new(bytes: impl Read + 'a, encoding: Option<Encoding>) -> io::Result<Self> {
        let (start, rest) = peek(bytes)?;
        let is_marked = encoding_rs::Encoding::for_bom(&start).is_some();
        let named = encoding
            .map(|it| it.0)
            .filter(|&it| it != UTF_8 && !is_marked);
        let bytes = Pausing {
            pauses: start.len() < MARK_BYTES,
            start: Cursor::new(start),
            rest,
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(named)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self {
            reader: Box::new(BufReader::new(decoded)),
            legacy: named.filter(|it| it.output_encoding() != UTF_8),
        })
    }

    /// Checks `bytes` that came from the reader.
    pub fn text<'b>(&self, bytes: &'b [u8]) -> Result<&'b str, Damage> {
        if let Some(byte) = bytes.iter().position(|&byte| byte == 0) {
            let what =
                "holds a NUL byte, so this is not text, or is UTF-16 with no byte order mark";
            let hint = message![
                "save it as plain text; for UTF-16, use ",
                keys::ENCODING.to("utf-16le"),
                " or `utf-16be`"
            ];
            return Err(Damage {
                byte,
                what: what.to_owned(),
                hint,
            });
        }
        let undecodable = |byte: usize| Damage {
            byte,
            what: format!(
                "has bytes that are not {}",
                self.legacy.unwrap_or(UTF_8).name()
            ),
            hint: message![
                "save the file as UTF-8, or name its encoding with ",
                keys::ENCODING,
                ", such as `windows-1252` (Western Europe), `iso-8859-2` (Central Europe), `gbk` or `utf-16le`",
            ],
        };
        let text = str::from_utf8(bytes).map_err(|cause| undecodable(cause.valid_up_to()))?;
        // The decoder writes U+FFFD where the bytes made no sense.
        match self
            .legacy
            .and_then(|_| text.find(char::REPLACEMENT_CHARACTER))
        {
            Some(byte) => Err(undecodable(byte)),
            None => Ok(text),
        }
    }
}

/// The decoder reads until it has a byte order mark's worth or the stream ends. After a first line
/// that is shorter than that, it is told once that there is no more, and so passes the line on.
struct Pausing<R> {
    start: Cursor<Vec<u8>>,
    pauses: bool,
    rest: R,
}

impl<R: Read> Read for Pausing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.start.read(buffer)? {
            0 if !std::mem::take(&mut self.pauses) => self.rest.read(buffer),
            read => Ok(read),
        }
    }
}
