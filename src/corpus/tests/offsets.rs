//! Spans that miss their words because they were counted another way.

use serde_json::json;

use super::{codes, outline, parse, parse_with, refusal};

fn record(text: &str, spans: &[[usize; 2]]) -> String {
    let spans = Vec::from_iter(spans.iter().map(|[start, end]| json!([start, end, "X"])));
    format!("{}\n", json!({"text": text, "label": spans}))
}

#[test]
fn a_reading_that_fits_far_better_is_named_and_can_be_chosen() {
    let plain = "So Mira left Quito today";
    for (text, spans, fields) in [
        (plain, [[3, 6], [13, 17]], r#""span_ends": "inclusive""#),
        (plain, [[4, 7], [14, 18]], r#""span_ends": "one-based""#),
        (plain, [[1, 2], [3, 4]], r#""offsets": "words""#),
        (
            "🙂 Mira left Quito today",
            [[3, 7], [13, 18]],
            r#""offsets": "utf16""#,
        ),
        (
            "Öö Mira left Quito today",
            [[5, 9], [15, 20]],
            r#""offsets": "bytes""#,
        ),
        (
            "So\r\nMira left\r\nQuito",
            [[3, 7], [13, 18]],
            r#""line_ends": "lf""#,
        ),
        (
            "So\nMira left\nQuito today",
            [[4, 8], [15, 20]],
            r#""line_ends": "crlf""#,
        ),
        (
            "🙂🙂\r\nMira left Quito today",
            [[5, 9], [15, 20]],
            r#""offsets": "utf16", "line_ends": "lf""#,
        ),
    ] {
        let text = record(text, &spans);
        let said = refusal("", &text);
        for setting in fields.split(", ") {
            let (key, value) = setting.split_once(": ").unwrap();
            let named = format!("`data.{} = {value}`", key.trim_matches('"'));
            assert!(said.contains(&named) && said.lines().count() == 2, "{said}");
        }
        let read = outline(&parse_with(fields, &text).unwrap());
        assert!(
            read.contains("Mira/B-X left") && read.contains("Quito/B-X"),
            "{read}"
        );
    }
}

#[test]
fn word_spans_with_inclusive_ends_are_not_read_short() {
    let text =
        r#"{"tokens": ["Mira", "Okafor", "left", "Lima"], "ner": [[0, 1, "PER"], [3, 3, "LOC"]]}"#;
    assert!(refusal("", text).contains("inclusive"));
    let corpus = parse_with(r#""span_ends": "inclusive""#, text).unwrap();
    assert_eq!(outline(&corpus), "Mira/B-PER Okafor/I-PER left Lima/B-LOC");
}

#[test]
fn labels_that_leave_out_an_ending_are_no_miscount() {
    let (short, long) = (
        record("Miras hat", &[[0, 4]]),
        record("Limassa on", &[[0, 4]]),
    );
    let corpus = parse(&[short, long].concat().repeat(6));
    assert_eq!(codes(&corpus.warnings), ["span-cuts-word"; 12]);
}

#[test]
fn spans_that_fit_no_reading_are_refused_unless_trusted() {
    let text = record("Yesterday Okafor departed", &[[13, 20]]).repeat(10);
    assert!(refusal("", &text).contains("10 of 10 spans start inside a word"));
    let corpus = parse_with(r#""trust_offsets": true"#, &text).unwrap();
    assert_eq!(corpus.entity_counts()["X"], 10);
}

#[test]
fn one_span_is_enough_to_show_inclusive_ends() {
    for (text, span) in [("Mira Okafor left", [0, 10]), ("Plan B failed", [5, 5])] {
        assert!(refusal("", &record(text, &[span])).contains("the ends are inclusive"));
    }
    let among_right_ones = record("Miras hat lay in Lima today", &[[0, 4], [17, 21]]);
    assert_eq!(
        codes(&parse(&among_right_ones).warnings),
        ["span-cuts-word"]
    );
}
