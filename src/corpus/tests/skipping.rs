//! Going on without the sentences that have a fault.

use super::{outline, parse_with, refusal};

const SKIP: &str = r#""skip_bad_lines": true"#;

#[test]
fn a_bad_line_takes_its_whole_sentence_and_no_other() {
    for (text, expected, lines) in [
        (
            "a O\n\n-DOCSTART-\nb\nc O\n\nd O\n\ne\n\nf O\n\ng O\nh Q-X\ni B-X\n",
            "a || d | f",
            vec![4, 9, 14],
        ),
        (
            concat!(
                r#"{"tokens": ["a"], "tags": ["O"]}"#,
                "\n",
                r#"{"tokens": ["b"], "tags": []"#,
                "\n",
                r#"{"tokens": ["c", "d"], "tags": ["O"]}"#,
                "\n",
                r#"{"tokens": ["e"], "tags": ["O"]}"#
            ),
            "a | e",
            vec![2, 3],
        ),
        (
            "{\"text\": \"a b\", \"label\": [[0, 1, \"X\"], [2, 9, \"X\"]]}\n{\"text\": \"c\", \"label\": []}",
            "c",
            vec![1],
        ),
    ] {
        assert!(refusal("", text).contains("data.skip_bad_lines"));
        let corpus = parse_with(SKIP, text).unwrap();
        assert_eq!(outline(&corpus), expected);
        let skipped = corpus
            .warnings
            .iter()
            .filter(|it| it.code == "skipped-sentence");
        assert_eq!(Vec::from_iter(skipped.filter_map(|it| it.line)), lines);
    }
}

#[test]
fn what_may_hide_other_lines_is_never_skipped() {
    for (text, cause) in [
        (
            "word,tag\nMira,B-PER\n\",O\nrain,O\n".to_owned(),
            "a quote opens here",
        ),
        (
            "a B-X\n\n".to_owned() + &"some words here\n".repeat(20),
            "may be in another format",
        ),
    ] {
        assert!(refusal(SKIP, &text).contains(cause), "{text}");
    }
}
