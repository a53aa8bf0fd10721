//! From a file's bytes to its text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_8, WINDOWS_1252};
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
const BYTES_FOR_A_GUESS: usize = 1 << 16;

const ENCODING_HINT: &str = "save the file as UTF-8, or name its encoding with `--encoding`, \
    such as `windows-1252` or `utf-16le`";

/// A file, or stdin for `None`, as a stream of UTF-8 with its line ends as they are.
///
/// Gzip is unpacked. A byte order mark decides the encoding and is dropped; without one it is
/// `encoding`. With neither, the bytes come as they are, and reading them as text fails with
/// [`io::ErrorKind::InvalidData`] unless they are UTF-8.
pub fn open_text(path: Option<&Path>, encoding: Option<Encoding>) -> Result<Box<dyn BufRead>> {
    let encoding = encoding.map(|named| named.0).filter(|&it| it != UTF_8);
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(encoding.is_none())
        .strip_bom(true)
        .build(open_bytes(path)?);
    Ok(Box::new(BufReader::new(decoded)))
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

/// The whole text of a file. Doubtful bytes go into `problems` and do not stop the reading, so
/// that one error can tell of them and of the malformed lines too.
pub fn read_text(
    path: &Path,
    encoding: Option<Encoding>,
    most_bytes: usize,
    problems: &mut Problems,
) -> Result<String> {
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

    let marked = encoding_rs::Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    let encoding = match marked.or(encoding.map(|named| named.0)) {
        Some(encoding) => encoding,
        None if bytes.contains(&0) => UTF_8,
        None => unnamed_encoding(&bytes, problems),
    };
    let (text, _, is_damaged) = encoding.decode(&bytes);
    if let Some(zero) = text.find('\0') {
        let what = "holds a zero byte, so the file is UTF-16 with no byte order mark, or not text";
        let hint = "for UTF-16, use `--encoding utf-16le` or `utf-16be`; unpack an archive; \
            save a workbook as CSV, and a `.spacy` file as JSON";
        let line = line_at(text.as_bytes(), zero);
        problems.fault("bad-encoding", line, what, hint);
        return Ok(String::new());
    }
    if is_damaged {
        let first = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        let what = format!("has bytes that are not {}", encoding.name());
        let line = line_at(text.as_bytes(), first);
        problems.fault("bad-encoding", line, what, ENCODING_HINT);
    }
    Ok(text.into_owned())
}

/// UTF-8 or Windows-1252, which covers Latin-1. Other encodings are too alike to be guessed.
fn unnamed_encoding(bytes: &[u8], problems: &mut Problems) -> &'static encoding_rs::Encoding {
    let Err(error) = str::from_utf8(bytes) else {
        return UTF_8;
    };
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        bad += chunk.invalid().len();
    }
    // Other encodings seldom spell UTF-8 by chance, so this is UTF-8 with damage.
    if good * 2 >= bad {
        return UTF_8;
    }

    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let telling = lines.filter(|line| !line.is_ascii()).flatten();
    let sample: Vec<u8> = telling.copied().take(BYTES_FOR_A_GUESS).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    let guess = detector.guess(None, Utf8Detection::Deny);

    let line = line_at(bytes, error.valid_up_to());
    let is_unassigned = |byte: &u8| matches!(byte, 0x81 | 0x8d | 0x8f | 0x90 | 0x9d);
    // A few accents in English text are too little to guess from, and too few to do much harm.
    let is_rare = bad <= 2 || bad * 300 < bytes.len();
    if !is_rare && guess.decode(&sample).0 != WINDOWS_1252.decode(&sample).0 {
        let what = format!(
            "the encoding is in doubt: it is not UTF-8, and looks less like Windows-1252 than {}",
            guess.name()
        );
        problems.fault("bad-encoding", line, what, ENCODING_HINT);
    } else if let Some(place) = bytes.iter().position(is_unassigned) {
        let what = format!(
            "the encoding is in doubt: the byte {:#04x} is neither UTF-8 nor Windows-1252",
            bytes[place]
        );
        problems.fault("bad-encoding", line_at(bytes, place), what, ENCODING_HINT);
    } else {
        let what = "is not UTF-8, and was read as Windows-1252; `--encoding` names another";
        problems.warn("guessed-encoding", line, what);
    }
    WINDOWS_1252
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
