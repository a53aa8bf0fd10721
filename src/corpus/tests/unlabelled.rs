//! Records that nobody annotated in full.

use super::{codes, outline, parse, parse_with, refusal};

const DONE: &str = "{\"text\": \"Mira\", \"label\": [[0, 4, \"PER\"]]}\n";
const EMPTY: &str = "{\"text\": \"Rain\", \"label\": []}\n";

fn documents(choice: &str, text: &str) -> usize {
    let fields = format!(r#""unlabelled": "{choice}""#);
    parse_with(&fields, text).unwrap().documents.len()
}

#[test]
fn an_export_that_was_left_half_done_is_refused() {
    let text = DONE.repeat(4) + &EMPTY.repeat(6);
    assert!(
        refusal("", &text).starts_with("a:5: from here on, the last 6 of 10 texts have no spans")
    );
    assert_eq!(
        [documents("skip", &text), documents("keep", &text)],
        [4, 10]
    );
}

#[test]
fn texts_with_no_entities_among_others_are_read() {
    let text = (DONE.to_owned() + &EMPTY.repeat(5)).repeat(4);
    assert_eq!(parse(&text).documents.len(), 24);
}

#[test]
fn a_record_with_no_list_of_spans_is_refused() {
    for unlisted in [r#"{"text": "Lima"}"#, r#"{"text": "Lima", "label": null}"#] {
        let text = format!("{DONE}{unlisted}");
        assert!(refusal("", &text).starts_with("a:2: has no list of spans"));
        assert_eq!([documents("skip", &text), documents("keep", &text)], [1, 2]);
    }
}

#[test]
fn a_binary_answer_is_never_a_whole_annotation() {
    let span = r#"{"start": 0, "end": 3, "label": "PER", "score": 0.5, "source": "model"}"#;
    for view in [r#""_view_id": "ner","#, ""] {
        let text = format!(
            r#"{DONE}{{"text": "Ana left Lima", {view} "spans": [{span}], "answer": "accept"}}"#
        );
        assert!(refusal(r#""unlabelled": "keep""#, &text).starts_with("a:2: is a binary answer"));
        assert_eq!(documents("skip", &text), 1);
    }
}

#[test]
fn what_a_tool_marks_as_not_annotated_is_left_out() {
    for record in [
        r#"{"data": {"text": "Lima"}, "completions": [{"result": [], "skipped": true}]}"#,
        r#"{"text": "Lima", "id": 2, "annotator": null, "annotation_id": null}"#,
        r#"{"content": "Lima", "annotation": null}"#,
    ] {
        let corpus = parse(&format!("{DONE}{record}"));
        assert_eq!(
            (&*outline(&corpus), codes(&corpus.warnings)),
            ("Mira/B-PER", vec!["skipped-record"])
        );
    }
}

#[test]
fn a_task_is_read_once_however_many_annotated_it() {
    let corpus = parse(
        r#"{"text": "Rain", "id": 1, "annotator": 1, "annotation_id": 5}
           {"text": "Rain", "id": 1, "annotator": 2, "annotation_id": 6}
           {"text": "Rain", "id": 2, "annotator": 1, "annotation_id": 7}"#,
    );
    assert_eq!(
        (&*outline(&corpus), codes(&corpus.warnings)),
        ("Rain || Rain", vec!["several-annotations"])
    );
}

#[test]
fn the_path_of_an_upload_is_not_its_text() {
    let task = r#"{"data": {"text": "/data/upload/1/a.txt"},
        "annotations": [{"result": [{"value": {"start": 0, "end": 5, "labels": ["PER"]}}]}]}"#;
    assert!(refusal("", task).contains("is the path of a file that is not in the export"));
}

#[test]
fn texts_that_were_passed_over_show_by_their_names() {
    let idle = |text: &str| EMPTY.replace("Rain", text);
    let text = [
        DONE,
        &idle("Ask Mira"),
        DONE,
        EMPTY,
        &idle("Mira left"),
        DONE,
    ]
    .concat();
    let said = refusal("", &text);
    assert!(
        said.starts_with("a:2: has no spans, though `Mira` is an entity elsewhere; 2 of the 3")
    );
    assert_eq!([documents("skip", &text), documents("keep", &text)], [3, 6]);

    // A word that is as often no entity in the annotated texts shows nothing.
    let mixed = DONE.replace("Mira", "Mira saw the Mira");
    assert_eq!(parse(&text.replace(DONE, &mixed)).documents.len(), 6);
}
