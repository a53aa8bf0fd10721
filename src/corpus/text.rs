//! From a file's bytes to its lines.

use std::fs;
use std::path::Path;

use super::problems::Problems;
use crate::error::{Error, ErrorKind, Result};

pub(super) const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of the file at `path`. Bytes that are not UTF-8 go into `problems` and do not stop
/// the reading, so that one error can tell of them and of the malformed lines too.
pub(super) fn read_text(path: &Path, problems: &mut Problems) -> Result<String> {
    let bytes = fs::read(path).map_err(|cause| Error::io("cannot read", path, cause))?;
    let name = path.display();
    if bytes.contains(&0) {
        let message = format!("{name}: holds zero bytes, so it is UTF-16, compressed, or not text");
        return Err(Error::new(ErrorKind::Data, message).with_hint(format!(
            "unpack it, or convert it to UTF-8: `iconv -f UTF-16 -t UTF-8 {name} > NEW_FILE`"
        )));
    }
    String::from_utf8(bytes).or_else(|error| {
        let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        problems.add(
            1 + valid.iter().filter(|&&byte| byte == b'\n').count(),
            format!(
                "the file is not UTF-8; the first bad byte is {:#04x}",
                rest[0]
            ),
            format!(
                "convert it from its encoding, which may be Windows-1252: \
                 `iconv -f WINDOWS-1252 -t UTF-8 {name} > NEW_FILE`"
            ),
        );
        Ok(String::from_utf8_lossy(error.as_bytes()).into_owned())
    })
}

/// Each line with its number, from 1, and without its LF, CRLF or CR.
pub(super) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    // Beside LF, a CR ends no line: CR CR LF would put a sentence break after every word.
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    (1..).zip(text.split(line_end).map(|line| line.trim_matches('\r')))
}
