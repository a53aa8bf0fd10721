//! From a file's bytes to its text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::problems::Problems;
use crate::corpus::Encoding;
use crate::error::{Error, ErrorKind, Result};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Of a file once it is unpacked, or of a folder's files together.
pub const MOST_BYTES: usize = 256 << 20;

const SMALL_BYTES: usize = 16 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

const ENCODING_HINT: &str = "save the file as UTF-8, or name its encoding with `--encoding`, \
    such as `windows-1252` (Western Europe), `iso-8859-2` (Central Europe), `gbk` or `utf-16le`";

/// A file, or stdin for `None`, as a stream of UTF-8 with its line ends as they are.
///
/// Gzip is unpacked. A byte order mark decides the encoding and is dropped; without one it is
/// `encoding`. With neither, the bytes come as they are, and reading them as text fails with
/// [`io::ErrorKind::InvalidData`] unless they are UTF-8.
pub fn open_text(path: Option<&Path>, encoding: Option<Encoding>) -> Result<Box<dyn BufRead>> {
    let decoded = decoder(open_bytes(path)?, encoding);
    Ok(Box::new(BufReader::new(decoded)))
}

fn decoder<R: Read>(bytes: R, encoding: Option<Encoding>) -> impl Read {
    let encoding = encoding.map(|named| named.0).filter(|&it| it != UTF_8);
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(encoding.is_none())
        .strip_bom(true)
        .build(bytes)
}

fn open_bytes(path: Option<&Path>) -> Result<Box<dyn Read>> {
    let unreadable = |cause| Error::io("cannot read", path.unwrap_or(Path::new("stdin")), cause);
    let mut input: Box<dyn Read> = match path {
        Some(path) => Box::new(File::open(path).map_err(unreadable)?),
        None => Box::new(io::stdin()),
    };
    let mut start = Vec::new();
    let mut magic = input.by_ref().take(GZIP_MAGIC.len() as u64);
    magic.read_to_end(&mut start).map_err(unreadable)?;
    let is_gzip = start == GZIP_MAGIC;
    let input = Cursor::new(start).chain(input);
    Ok(if is_gzip {
        Box::new(MultiGzDecoder::new(input))
    } else {
        Box::new(input)
    })
}

/// A whole file, unpacked.
pub fn read_bytes(path: &Path, most_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut input = open_bytes(Some(path))?.take(most_bytes as u64 + 1);
    let unreadable = |cause| Error::io("cannot read", path, cause);
    let mut start = input.by_ref().take(SMALL_BYTES as u64);
    if start.read_to_end(&mut bytes).map_err(unreadable)? == SMALL_BYTES {
        // Growing by doubling would touch three times the limit before refusing.
        bytes.reserve_exact((most_bytes + 1).saturating_sub(SMALL_BYTES));
        input.read_to_end(&mut bytes).map_err(unreadable)?;
    }
    if bytes.len() > most_bytes {
        let (name, limit) = (path.display(), MOST_BYTES >> 20);
        let message = format!("{name}: takes the corpus past the limit of {limit} MiB, unpacked");
        return Err(Error::new(ErrorKind::Data, message).with_hint("use a part of it"));
    }
    Ok(bytes)
}

/// Bad bytes go into `problems` and do not stop the reading, so that one error can tell of them
/// and of the malformed lines too.
pub fn decode(bytes: &[u8], encoding: Option<Encoding>, problems: &mut Problems) -> String {
    let mut decoded = Vec::with_capacity(bytes.len());
    decoder(bytes, encoding)
        .read_to_end(&mut decoded)
        .expect("bytes in memory can be read");
    if let Some(zero) = decoded.iter().position(|&byte| byte == 0) {
        let what = "holds a zero byte, so the file is UTF-16 with no byte order mark, or not text";
        let hint = "for UTF-16, use `--encoding utf-16le` or `utf-16be`";
        problems.fault("bad-encoding", line_at(&decoded, zero), what, hint);
        return String::new();
    }
    let (text, name, damage) = match (String::from_utf8(decoded), encoding) {
        (Err(error), _) => {
            let text = String::from_utf8_lossy(error.as_bytes()).into_owned();
            (text, UTF_8.name(), Some(error.utf8_error().valid_up_to()))
        }
        // The decoder writes U+FFFD for bad bytes. Only Unicode's encodings can spell it themselves.
        (Ok(text), Some(Encoding(named)))
            if named.output_encoding() != UTF_8
                && encoding_rs::Encoding::for_bom(bytes).is_none() =>
        {
            let damage = text.find(char::REPLACEMENT_CHARACTER);
            (text, named.name(), damage)
        }
        (Ok(text), _) => return text,
    };
    if let Some(place) = damage {
        let (line, what) = (
            line_at(text.as_bytes(), place),
            format!("has bytes that are not {name}"),
        );
        problems.fault("bad-encoding", line, what, ENCODING_HINT);
    }
    text
}

fn line_at(bytes: &[u8], place: usize) -> usize {
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    1 + bytes[..place].iter().filter(|&&it| it == line_end).count()
}

/// The text without a byte order mark, and with an LF at each line's end.
pub fn with_line_feeds(text: &str) -> String {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    // Beside LF, a CR ends no line: CR CR LF would put a sentence break after every word.
    if text.contains('\n') {
        text.to_owned()
    } else {
        text.replace('\r', "\n")
    }
}

/// Gives the lines of places in a text, which must be asked for in order.
pub struct LineCounter<'a> {
    text: &'a str,
    byte: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        let (byte, line) = (0, 1);
        Self { text, byte, line }
    }

    pub fn line_at(&mut self, byte: usize) -> usize {
        let passed = self
            .text
            .as_bytes()
            .get(self.byte..byte)
            .unwrap_or_default();
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count();
        self.byte = self.byte.max(byte);
        self.line
    }
}
