use std::fs;

use crate::corpus::{Corpus, ReadOptions, Scheme};
use crate::error::{Error, ErrorKind};

fn error(text: &str) -> Error {
    Corpus::parse("a.conll", text, &ReadOptions::default()).unwrap_err()
}

/// The message and the hint for a file of these bytes, which they call `a.conll`.
fn file_error(bytes: &[u8]) -> [String; 2] {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.conll");
    fs::write(&path, bytes).unwrap();
    let error = Corpus::read(&path, &ReadOptions::default()).unwrap_err();
    [&error.to_string(), error.hint().unwrap()]
        .map(|text| text.replace(path.to_str().unwrap(), "a.conll"))
}

#[test]
fn a_missing_tag() {
    let error = error("Lisbon\nis O\n");
    assert_eq!(error.kind(), ErrorKind::Data);
    assert_eq!(
        error.to_string(),
        "a.conll:1: `Lisbon` has no tag; the lines around it have 2 columns"
    );
    assert_eq!(
        error.hint(),
        Some("add the tag, or `O` if the word is not part of an entity")
    );
}

#[test]
fn every_malformed_line_is_listed() {
    let text = "a O\nNew York B-LOC\nb b-per\n\tO\n#Oslo\n# 0\nc B-\nd B-PER\u{a0}\ne\rf O\n";
    assert_eq!(
        error(text).to_string(),
        "a.conll:2: the line of `New` has 3 columns; the lines around it have 2\n\
         a.conll:3: `b-per` is not a tag\n\
         a.conll:4: the line of `O` has 1 column; the lines around it have 2\n\
         a.conll:5: `#Oslo` has no tag; the lines around it have 2 columns\n\
         a.conll:6: `0` is not a tag\n\
         a.conll:7: `B-` is not a tag\n\
         a.conll:8: `B-PER\\u{a0}` is not a tag\n\
         a.conll:9: has a carriage return inside the line"
    );
}

#[test]
fn mixed_line_ends_hide_no_words_behind_a_marker() {
    assert_eq!(
        error("-DOCSTART- O\rMira B-PER\nleft O\n").to_string(),
        "a.conll:1: has a carriage return inside the line"
    );
}

#[test]
fn past_twenty_lines_are_counted() {
    let message = error(&format!("a O\n{}", "b X\n".repeat(25))).to_string();
    assert!(message.ends_with("\na.conll:21: `X` is not a tag\nand 5 more malformed lines"));
}

#[test]
fn a_tag_outside_the_named_scheme() {
    for (scheme, tag) in [
        ("io", "B-X"),
        ("iob1", "E-X"),
        ("iob2", "S-X"),
        ("bioes", "U-X"),
        ("bilou", "E-X"),
    ] {
        let options = ReadOptions {
            scheme: scheme.parse().unwrap(),
            run_on: false,
        };
        let error = Corpus::parse("a.conll", &format!("a {tag}"), &options).unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("a.conll:1: `{tag}` is not a tag of the {scheme} scheme")
        );
    }
}

#[test]
fn an_unknown_scheme() {
    assert_eq!(
        "bmes".parse::<Scheme>().unwrap_err().to_string(),
        "unknown scheme `bmes`; the schemes are auto, io, iob1, iob2, bioes, bilou"
    );
}

#[test]
fn a_file_with_no_words() {
    for text in ["", "\u{feff}", " \n\n", "-DOCSTART- O\n\n# sent_id = 1\n"] {
        assert_eq!(error(text).to_string(), "a.conll: has no words");
    }
}

#[test]
fn word_numbers_are_not_read_as_words() {
    assert_eq!(
        error("1\tMira\tB-PER\n2\tleft\tO\n").to_string(),
        "a.conll:1: the first column holds numbers, not words"
    );
}

#[test]
fn other_formats_are_told_the_layout() {
    for text in [
        r#"{"tokens": ["a"], "tags": ["O"]}"#,
        "Word,Tag\nMira,B-PER\n",
        "B-PER Mira\n",
    ] {
        assert!(
            error(text)
                .hint()
                .unwrap()
                .starts_with("a column file has one word a line")
        );
    }
}

#[test]
fn another_encoding_is_listed_with_the_malformed_lines() {
    let [message, hint] = file_error(b"a O\nZo\xeb B-PER\nleft\n");
    assert_eq!(
        message,
        "a.conll:2: the file is not UTF-8; the first bad byte is 0xeb\n\
         a.conll:3: `left` has no tag; the lines around it have 2 columns"
    );
    assert!(hint.contains("`iconv -f WINDOWS-1252 -t UTF-8 a.conll > NEW_FILE`"));

    let [message, hint] = file_error(b"\xff\xfea\0 \0O\0");
    assert_eq!(
        message,
        "a.conll: holds zero bytes, so it is UTF-16, compressed, or not text"
    );
    assert!(hint.contains("`iconv -f UTF-16 -t UTF-8 a.conll > NEW_FILE`"));
}

#[test]
fn a_missing_file() {
    let dir = tempfile::tempdir().unwrap();
    let error = Corpus::read(&dir.path().join("absent"), &ReadOptions::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
}
