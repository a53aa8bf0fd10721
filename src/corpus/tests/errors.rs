use crate::corpus::{Corpus, ReadOptions, Scheme};
use crate::error::{Error, ErrorKind};

fn error(text: &str) -> Error {
    Corpus::parse("a.conll", text, &ReadOptions::default()).unwrap_err()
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
        Some(
            "add the tag, or `O` if the word is not part of an entity\n\
 `data.skip_bad_lines = true` goes on without the sentences or records that are named"
        )
    );
}

#[test]
fn every_malformed_line_is_listed() {
    let text = "a O\nNew York B-LOC\nb X-PER\n\tO\n#Oslo\n# Q\nc B-\nd B-PER\u{a0}\ne\rf O\ng O\n";
    assert_eq!(
        error(text).to_string(),
        "a.conll:2: the line of `New` has 3 columns; the lines around it have 2\n\
         a.conll:3: `X-PER` is not a tag\n\
         a.conll:4: the line of `O` has 1 column; the lines around it have 2\n\
         a.conll:5: `#Oslo` has no tag; the lines around it have 2 columns\n\
         a.conll:6: `Q` is not a tag\n\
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
    let message = error(&format!("a B-X\n{}", "b\nc O\nd O\n".repeat(25))).to_string();
    assert!(message.ends_with("have 2 columns\nand 5 more faults"));
}

#[test]
fn a_wrong_format_is_one_message() {
    let prose = "It rained all day.\nThe ferry was late again today.\nNobody came at all.\n";
    for text in [
        prose.to_owned(),
        prose.repeat(500),
        "{\"id\": 1}\n".repeat(30),
    ] {
        let message = error(&text).to_string();
        assert_eq!(message.lines().count(), 1, "{message}");
        assert!(message.ends_with("may be in another format"));
    }
}

#[test]
fn a_frequent_bad_tag_is_one_message() {
    assert_eq!(
        error(&"a B-X\nb O\nc X\n".repeat(12)).to_string(),
        "a.conll:3: `X` is not a tag, here and in 11 more places"
    );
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
            ..ReadOptions::default()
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
fn a_missing_file() {
    let dir = tempfile::tempdir().unwrap();
    let error = Corpus::read(&dir.path().join("absent"), &ReadOptions::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
}
