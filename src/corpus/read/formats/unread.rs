//! Formats that people bring and that are not read, each with a way on.

use std::path::Path;

use crate::corpus::read::records::fields::{Fields, Refusal};
use crate::corpus::read::records::{Example, Reading, RecordFormat, usual};
use crate::corpus::read::spelling::is_tag;

/// What a format is called, and what to do about it.
type Unread = (&'static str, &'static str);

const UNPACK: &str = "unpack it first; only gzip is unpacked while reading";
const AS_CSV: &str = "save the sheet as CSV";
const AS_JSONL: &str = "convert it to JSON Lines, with `text` and `spans` or `tokens` and `tags`";
const FROM_SPACY: &str = "write each `Doc.to_json()` on a line of a JSON Lines file";
const FROM_DATASETS: &str = "save the data set with `to_parquet` or `to_json`";
const FROM_INCEPTION: &str = "from INCEpTION, export WebAnno TSV 3 or CoNLL 2002";

const BY_EXTENSION: [(&str, Unread); 4] = [
    ("spacy", ("spaCy's binary format", FROM_SPACY)),
    ("xlsx", ("an Excel workbook", AS_CSV)),
    ("ods", ("an OpenDocument spreadsheet", AS_CSV)),
    ("docx", ("a Word document", AS_JSONL)),
];

const BY_FIRST_BYTES: [(&[u8], Unread); 15] = [
    (b"PK\x03\x04", ("a ZIP archive", UNPACK)),
    (b"BZh91AY", ("a bzip2 archive", UNPACK)),
    (b"\xfd7zXZ", ("an xz archive", UNPACK)),
    (b"\x28\xb5\x2f\xfd", ("a Zstandard archive", UNPACK)),
    (b"7z\xbc\xaf", ("a 7-Zip archive", UNPACK)),
    (b"\xd0\xcf\x11\xe0", ("an Excel or Word file", AS_CSV)),
    (b"ARROW1", ("an Arrow file", FROM_DATASETS)),
    (b"\xff\xff\xff\xff", ("an Arrow stream", FROM_DATASETS)),
    (b"\x80\x03", ("a Python pickle", AS_JSONL)),
    (b"\x80\x04", ("a Python pickle", AS_JSONL)),
    (b"\x80\x05", ("a Python pickle", AS_JSONL)),
    (
        b"#begin document",
        (
            "the bracketed format of CoNLL-2012",
            "convert its column of entities to `B-` and `I-` tags",
        ),
    ),
    (b"%PDF-", ("a PDF document", AS_JSONL)),
    (
        b"SQLite format 3",
        (
            "an SQLite database",
            "export the annotations from their tool",
        ),
    ),
    (
        b"version https://git-lfs",
        (
            "a Git LFS pointer",
            "fetch the file itself with `git lfs pull`",
        ),
    ),
];

/// Markup, by something near its start.
const BY_MARKUP: [(&str, Unread); 7] = [
    ("<xmi:xmi", ("UIMA CAS XMI", FROM_INCEPTION)),
    (
        "bioc.dtd",
        ("BioC XML", "download the PubTator format instead"),
    ),
    ("<enamex", ("SGML with ENAMEX tags", AS_JSONL)),
    ("<start:", ("OpenNLP's inline format", AS_JSONL)),
    (
        "<!doctype html",
        (
            "a web page",
            "download the raw file, not the page that shows it",
        ),
    ),
    (
        "<html",
        (
            "a web page",
            "download the raw file, not the page that shows it",
        ),
    ),
    ("<?xml", ("XML", AS_JSONL)),
];

const BY_KEYS: [(&[&str], Unread); 5] = [
    (
        &["id", "paragraphs"],
        (
            "spaCy 2's training JSON",
            "run `spacy convert`, then write each `Doc.to_json()` on a line",
        ),
    ),
    (&["%FEATURE_STRUCTURES"], ("UIMA CAS JSON", FROM_INCEPTION)),
    (&["_referenced_fss"], ("UIMA CAS JSON", FROM_INCEPTION)),
    (
        &["passages", "infons"],
        ("BioC JSON", "download the PubTator format instead"),
    ),
    (&["sents", "vertexSet"], ("DocRED's JSON", AS_JSONL)),
];

pub fn file(path: &Path, bytes: &[u8]) -> Option<Unread> {
    const TAR_MARK: std::ops::Range<usize> = 257..263;
    const MARKUP_BYTES: usize = 2000;

    let extension = path.extension().unwrap_or_default();
    let by_extension = BY_EXTENSION
        .iter()
        .find(|(own, _)| extension.eq_ignore_ascii_case(own));
    let by_bytes = BY_FIRST_BYTES
        .iter()
        .find(|(start, _)| bytes.starts_with(start));
    let is_tar = bytes
        .get(TAR_MARK)
        .is_some_and(|mark| mark.starts_with(b"ustar") && bytes[..257].contains(&0));
    let by_markup = || {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(MARKUP_BYTES)]);
        // A corpus may have markup among its words.
        let is_corpus =
            start.contains("\":") || start.split_whitespace().any(is_tag) || start.contains(",O");
        let start = start.to_lowercase();
        let found = BY_MARKUP.iter().find(|(mark, _)| start.contains(mark));
        found.filter(|_| !is_corpus).map(|it| it.1)
    };
    (by_extension.map(|it| it.1))
        .or(by_bytes.map(|it| it.1))
        .or(is_tar.then_some(("a tar archive", UNPACK)))
        .or_else(by_markup)
}

pub const RECORDS: RecordFormat = RecordFormat {
    signature: |fields| record(fields).is_some(),
    read: refuse,
    ..usual::FORMAT
};

fn record(fields: &Fields) -> Option<Unread> {
    let has_keys = |keys: &[&str]| keys.iter().all(|&key| fields.contains_key(key));
    let found = BY_KEYS.iter().find(|(keys, _)| has_keys(keys));
    found
        .filter(|_| !has_keys(&["text"]) && !has_keys(&["tokens"]))
        .map(|it| it.1)
}

fn refuse<'a>(fields: &'a Fields, _: &mut Reading) -> Result<Example<'a>, Refusal> {
    let (name, hint) = record(fields).expect("the signature has checked");
    Err((
        "unread-format",
        format!("is {name}, which is not read"),
        hint,
    ))
}
