//! A whole file as text, and the lines of places in it.

use std::io::Read;
use std::path::Path;

use super::problems::Problems;
use super::stream::{Damage, TextStream, unpacked};
use crate::corpus::Encoding;
use crate::error::{Error, ErrorKind, Result};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Of a file once it is unpacked, or of a folder's files together.
pub const MOST_BYTES: usize = 256 << 20;

const SMALL_BYTES: usize = 16 << 20;

/// A whole file, unpacked.
pub fn read_bytes(path: &Path, most_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let unreadable = |cause| Error::io("cannot read", path, cause);
    let mut input = unpacked(Some(path))
        .map_err(unreadable)?
        .take(most_bytes as u64 + 1);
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
    let in_memory = "bytes in memory can be read";
    let mut stream = TextStream::new(bytes, encoding).expect(in_memory);
    stream.reader.read_to_end(&mut decoded).expect(in_memory);
    if let Err(Damage { byte, what, hint }) = stream.text(&decoded) {
        problems.fault("bad-encoding", line_at(&decoded, byte), what, hint);
        // Nothing that could be said of its lines would be true.
        if decoded[byte] == 0 {
            return String::new();
        }
    }
    String::from_utf8(decoded)
        .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned())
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

/// As much of a text as its format is judged from.
pub fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(1 << 18)]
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
