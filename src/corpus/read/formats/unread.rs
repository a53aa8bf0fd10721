//! Formats that people bring and that are not read, each with a way on.

use std::path::Path;

use crate::corpus::read::Refusal;
use crate::corpus::read::records::fields::Fields;
use crate::corpus::read::records::{RecordFormat, usual};
use crate::corpus::read::spelling::is_tag;

/// How a format shows itself, what it is called, and what to do about it.
type Unread<Sign> = (Sign, &'static str, &'static str);

const UNPACK: &str = "unpack it first; only gzip is unpacked while reading";
const AS_CSV: &str = "save the sheet as CSV";
const AS_JSONL: &str = "convert it to JSON Lines, with `text` and `spans` or `tokens` and `tags`";
const FROM_SPACY: &str = "write each `Doc.to_json()` on a line of a JSON Lines file";
const FROM_DATASETS: &str = "save the data set with `to_parquet` or `to_json`";
const FROM_INCEPTION: &str = "from INCEpTION, export WebAnno TSV 3 or CoNLL 2002";
const AS_TAGS: &str = "convert its column of entities to `B-` and `I-` tags";
const AS_PUBTATOR: &str = "download the PubTator format instead";
const AS_RAW_FILE: &str = "download the raw file, not the page that shows it";
const FROM_TOOL: &str = "export the annotations from their tool";
const FROM_LFS: &str = "fetch the file itself with `git lfs pull`";
const FROM_SPACY_2: &str = "run `spacy convert`, then write each `Doc.to_json()` on a line";

const BY_EXTENSION: &[Unread<&str>] = &[
    ("spacy", "spaCy's binary format", FROM_SPACY),
    ("xlsx", "an Excel workbook", AS_CSV),
    ("ods", "an OpenDocument spreadsheet", AS_CSV),
    ("docx", "a Word document", AS_JSONL),
];

const BY_FIRST_BYTES: &[Unread<&[u8]>] = &[
    (b"PK\x03\x04", "a ZIP archive", UNPACK),
    (b"BZh91AY", "a bzip2 archive", UNPACK),
    (b"\xfd7zXZ", "an xz archive", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive", UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (b"\xd0\xcf\x11\xe0", "an Excel or Word file", AS_CSV),
    (b"ARROW1", "an Arrow file", FROM_DATASETS),
    (b"\xff\xff\xff\xff", "an Arrow stream", FROM_DATASETS),
    (b"\x80\x03", "a Python pickle", AS_JSONL),
    (b"\x80\x04", "a Python pickle", AS_JSONL),
    (b"\x80\x05", "a Python pickle", AS_JSONL),
    (b"#begin document", "the CoNLL-2012 format", AS_TAGS),
    (b"%PDF-", "a PDF document", AS_JSONL),
    (b"SQLite format 3", "an SQLite database", FROM_TOOL),
    (b"version https://git-lfs", "a Git LFS pointer", FROM_LFS),
];

/// Markup, by something near its start.
const BY_MARKUP: &[Unread<&str>] = &[
    ("<xmi:xmi", "UIMA CAS XMI", FROM_INCEPTION),
    ("bioc.dtd", "BioC XML", AS_PUBTATOR),
    ("<enamex", "SGML with ENAMEX tags", AS_JSONL),
    ("<start:", "OpenNLP's inline format", AS_JSONL),
    ("<!doctype html", "a web page", AS_RAW_FILE),
    ("<html", "a web page", AS_RAW_FILE),
    ("<?xml", "XML", AS_JSONL),
];

/// With a space between the keys.
const BY_KEYS: &[Unread<&str>] = &[
    ("id paragraphs", "spaCy 2's training JSON", FROM_SPACY_2),
    ("%FEATURE_STRUCTURES", "UIMA CAS JSON", FROM_INCEPTION),
    ("_referenced_fss", "UIMA CAS JSON", FROM_INCEPTION),
    ("passages infons", "BioC JSON", AS_PUBTATOR),
    ("sents vertexSet", "DocRED's JSON", AS_JSONL),
];

fn refusal<Sign: Copy>(formats: &[Unread<Sign>], shows: impl Fn(Sign) -> bool) -> Option<Refusal> {
    let &(_, name, hint) = formats.iter().find(|format| shows(format.0))?;
    let what = format!("is {name}, which is not read");
    Some(Refusal::new("unread-format", what, hint))
}

pub fn file(path: &Path, bytes: &[u8]) -> Option<Refusal> {
    const TAR_HEADER_BYTES: usize = 257;
    const MARKUP_BYTES: usize = 2000;

    let extension = path.extension().unwrap_or_default();
    let (header, rest) = bytes.split_at(bytes.len().min(TAR_HEADER_BYTES));
    let tar: Unread<&[u8]> = (b"ustar", "a tar archive", UNPACK);
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(MARKUP_BYTES)]);
    // A corpus may have markup among its words.
    let is_corpus =
        start.contains("\":") || start.split_whitespace().any(is_tag) || start.contains(",O");
    refusal(BY_EXTENSION, |own| extension.eq_ignore_ascii_case(own))
        .or(refusal(BY_FIRST_BYTES, |own| bytes.starts_with(own)))
        .or(refusal(&[tar], |own| {
            rest.starts_with(own) && header.contains(&0)
        }))
        .or(refusal(BY_MARKUP, |own| {
            !is_corpus && start.to_lowercase().contains(own)
        }))
}

pub const RECORDS: RecordFormat = RecordFormat {
    signature: |fields| record(fields).is_some(),
    read: |fields, _| Err(record(fields).expect("the signature has checked")),
    ..usual::FORMAT
};

fn record(fields: &Fields) -> Option<Refusal> {
    let has = |keys: &str| keys.split(' ').all(|key| fields.contains_key(key));
    refusal(BY_KEYS, has).filter(|_| !has("text") && !has("tokens"))
}
