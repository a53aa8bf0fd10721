use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{codes, options, outline, refusal};
use crate::corpus::{Corpus, Inspection, Splits, open_text};
use crate::error::Result;

const TEXT: &str = "Begoña B-PER\r\nsalió O\r\nde O\r\nLeón B-LOC\r\n";
const LATIN_1: &[u8] = b"Bego\xf1a B-PER\r\nsali\xf3 O\r\nde O\r\nLe\xf3n B-LOC\r\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn with_file<T>(bytes: &[u8], act: impl FnOnce(&Path) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), bytes).unwrap();
    act(file.path())
}

fn inspect(fields: &str, bytes: &[u8]) -> Result<Inspection> {
    with_file(bytes, |path| Corpus::inspect(path, &options(fields)))
}

#[test]
fn every_encoding_gives_the_same_corpus_and_the_same_stream() {
    let marked = format!("\u{feff}{TEXT}");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    for (fields, bytes) in [
        ("", TEXT.as_bytes().to_vec()),
        ("", marked.as_bytes().to_vec()),
        ("", utf16(&marked, u16::to_le_bytes)),
        ("", gzip(&utf16(&marked, u16::to_be_bytes))),
        (r#""encoding": "utf_16_le""#, utf16(TEXT, u16::to_le_bytes)),
        (r#""encoding": "latin-1""#, gzip(LATIN_1)),
        (r#""encoding": "latin-1""#, marked.as_bytes().to_vec()),
    ] {
        let read = inspect(fields, &bytes).unwrap();
        assert_eq!(read.faults, []);
        assert_eq!(outline(&read.corpus), "Begoña/B-PER salió de León/B-LOC");
        let mut stream = with_file(&bytes, |path| {
            open_text(Some(path), options(fields).encoding)
        });
        let mut text = String::new();
        stream
            .as_mut()
            .unwrap()
            .reader
            .read_to_string(&mut text)
            .unwrap();
        assert_eq!(text, TEXT);
    }
}

#[test]
fn bytes_outside_the_named_encoding_are_refused() {
    let read = inspect(r#""encoding": "shift_jis""#, b"a O\n\x81 O\n").unwrap();
    assert_eq!(&*read.faults[0].message, "has bytes that are not Shift_JIS");
    assert_eq!(read.faults[0].line, Some(2));
}

#[test]
fn no_encoding_is_guessed() {
    let cyrillic = encoding_rs::WINDOWS_1251
        .encode("Мира B-PER\nуехала O\nдомой O\n")
        .0;
    let mixed = [TEXT.as_bytes(), b"Le\xf3n B-LOC\n"].concat();
    for bytes in [
        &cyrillic[..],
        &mixed,
        LATIN_1,
        b"Zo\x81E B-PER\n",
        b"a\0 \0O\0",
    ] {
        let read = inspect("", bytes).unwrap();
        assert_eq!(codes(&read.faults), ["bad-encoding"]);
        assert!(
            read.refusal
                .unwrap()
                .hint()
                .unwrap()
                .contains("data.encoding")
        );
    }
}

#[test]
fn inspection_lists_every_fault_beside_what_could_be_read() {
    let bytes = [b"Zo\x81E B-PER\nin O\n", "Lima\n".repeat(8).as_bytes()].concat();
    let read = inspect("", &bytes).unwrap();
    let lines: Vec<_> = read.faults.iter().filter_map(|fault| fault.line).collect();
    assert_eq!(lines, [vec![1], (3..=10).collect()].concat());
    assert_eq!(read.corpus.word_count(), 2);
}

#[test]
fn a_cut_archive_is_an_error() {
    let whole = gzip(TEXT.as_bytes());
    assert!(inspect("", &whole[..whole.len() - 4]).is_err());
}

#[test]
fn limits_are_named() {
    let bomb = gzip(&[b'\n'; 1 << 20]).repeat(4096);
    let error = inspect("", &bomb).unwrap_err();
    assert!(error.to_string().contains("limit of 256 MiB"));

    let record = |field: String| format!(r#"{{"text": "a", "spans": [], "meta": {field}}}"#);
    for (text, limit) in [
        (
            format!("a O\n{} O\n", "a".repeat(1 << 20)),
            "a:2: is over the limit of 1 MiB a line",
        ),
        ("a ".repeat(1001), "limit of 1000 columns"),
        (
            record("[".repeat(50_000) + &"]".repeat(50_000)),
            "limit of 127 levels",
        ),
        (
            record(format!("\"{}\"", "a".repeat(16 << 20))),
            "limit of 16 MiB a record",
        ),
    ] {
        assert!(refusal("", &text).contains(limit), "{limit}");
    }
}

#[test]
fn a_folder_has_a_document_in_each_file() {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("b.conll", "Rain O\n"),
        ("a.txt", "Mira B-PER\n\nleft O\n"),
        ("README.txt", "Notes"),
        (".hidden", ""),
    ] {
        fs::write(dir.path().join(name), text).unwrap();
    }
    assert_eq!(Splits::find(dir.path()).unwrap().train.unwrap(), dir.path());
    let corpus = Corpus::read(dir.path(), &options("")).unwrap();
    assert_eq!(outline(&corpus), "Mira/B-PER | left || Rain");
    assert_eq!(codes(&corpus.warnings), ["skipped-file"]);
    assert!(corpus.file_of(&corpus.documents[1]).ends_with("b.conll"));
}
