use super::{codes, outline, parse, parse_with, refusal, shown};
use crate::corpus::{Splitter, conll_losses, to_conll, to_jsonl};

fn firm(spans: &str) -> String {
    format!(r#"{{"text": "a Lima-based firm", "spans": [{spans}]}}"#)
}

#[test]
fn a_span_inside_a_word_cuts_it_for_training_only() {
    let corpus = parse(r#"{"text": "a Limabased firm", "spans": [[2, 6, "LOC"]]}"#);
    assert_eq!(outline(&corpus), "a Lima/B-LOC based firm");
    assert_eq!(codes(&corpus.warnings), ["span-cuts-word"]);
    let unseen = corpus.for_evaluation(&Splitter::default());
    assert_eq!(outline(&unseen), "a Limabased firm");
    assert_eq!(unseen.entity_counts(), corpus.entity_counts());
}

#[test]
fn no_sentence_ends_inside_a_span() {
    let corpus = parse(r#"{"text": "See Stop! Go now", "spans": [[4, 12, "FILM"]]}"#);
    assert_eq!(outline(&corpus), "See Stop/B-FILM !/I-FILM Go/I-FILM now");
    let unseen = corpus.for_evaluation(&Splitter::default());
    assert_eq!(outline(&unseen), "See Stop ! | Go now");
}

#[test]
fn spans_that_miss_word_edges() {
    let exact = parse(&firm(r#"[2, 6, "LOC"]"#));
    assert!(outline(&exact).starts_with("a Lima/B-LOC -"));

    let spaced = parse(&firm(r#"[1, 6, "LOC"]"#));
    assert_eq!(spaced.fingerprint(), exact.fingerprint());
    assert_eq!(
        shown(&spaced.warnings)[0],
        "[trimmed-span] a.conll:1: the LOC span 1..6 has space at an edge; read as `Lima`"
    );

    assert!(
        refusal("", &firm(r#"[2, 99, "LOC"]"#))
            .starts_with("a:1: the LOC span 2..99 runs past the text, which ends at 17\n")
    );

    let nested = parse(&firm(
        r#"[2, 6, "LOC"], [2, 12, "LOC"], [2, 6, "LOC"], [1, 2, "LOC"]"#,
    ));
    assert_eq!(nested.entity_counts()["LOC"], 2);
    assert_eq!(
        shown(&nested.warnings),
        [
            "[empty-span] a.conll:1: the LOC span 1..2 covers no word; left out",
            "[repeated-span] a.conll:1: the LOC span `Lima` is given twice; read once",
        ]
    );
    assert_eq!(conll_losses(&nested).unwrap().code, "text-not-kept");
}

#[test]
fn offsets_in_other_units_name_their_setting() {
    for (unit, start) in [("utf16", 3), ("bytes", 5)] {
        let end = start + 3;
        let text = format!(
            r#"{{"text": "🙂 Ana left us",
                "spans": [{{"start": {start}, "end": {end}, "label": "PER", "text": "Ana"}}]}}"#
        );
        assert!(refusal("", &text).contains(&format!("data.offsets = \"{unit}\"")));
        let corpus = parse_with(&format!(r#""offsets": "{unit}""#), &text).unwrap();
        assert_eq!(outline(&corpus), "🙂 Ana/B-PER left us");
    }
}

#[test]
fn a_word_that_columns_cannot_hold_is_an_error() {
    let corpus = parse(r#"{"tokens": ["New York"], "tags": ["B-LOC"]}"#);
    assert_eq!(
        to_conll(&corpus).unwrap_err().to_string(),
        "a.conll:1: a CoNLL file cannot hold the word `New York`"
    );
    assert_eq!(
        to_jsonl(&corpus).unwrap(),
        "{\"tokens\":[\"New York\"],\"tags\":[\"B-LOC\"]}\n"
    );
}
