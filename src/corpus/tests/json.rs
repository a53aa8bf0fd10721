use super::{codes, outline, parse, parse_with, refusal};

#[test]
fn words_with_tags_in_any_usual_shape() {
    let first = r#"{"tokens": ["Mira", "left"], "pos_tags": [1, 2], "ner_tags": ["B-PER", "O"]}"#;
    let second = r#"{"Labels": ["U-LOC"], "Words": ["Lima"], "text": "Lima"}"#;
    for text in [
        format!("{first}\n\n{second}"),
        format!("{first}\r{second}\r"),
        format!("[{first}, {second}]"),
        format!("[{first},\n{second}]"),
        format!("[\n{first},\n{second}\n]\n"),
        format!("{{\"data\": [{first}, {second}]}}"),
        format!("{first}\n{second}").replace(", ", ",\n  "),
    ] {
        assert_eq!(
            outline(&parse(&text)),
            "Mira/B-PER left | Lima/B-LOC",
            "{text}"
        );
    }
}

#[test]
fn documents_come_from_a_key_a_marker_or_nested_lists() {
    for text in [
        r#"{"doc_id": 7, "tokens": ["a"], "tags": ["O"]}
           {"doc_id": 7, "tokens": ["b"], "tags": ["O"]}
           {"doc_id": 8, "tokens": ["c"], "tags": ["O"]}"#,
        r#"{"tokens": ["a"], "tags": ["O"]} {"tokens": ["b"], "tags": ["O"]}
           {"tokens": ["-DOCSTART-"], "tags": ["O"]} {"tokens": ["c"], "tags": ["O"]}"#,
        r#"{"tokens": [["a"], ["b"]], "tags": [["O"], ["O"]]} {"tokens": [["c"]], "tags": [["O"]]}"#,
    ] {
        assert_eq!(outline(&parse(text)), "a | b || c");
    }
}

#[test]
fn integer_tags_need_their_names() {
    let text = r#"{"tokens": ["Mira", "left"], "tags": [2, 0]}"#;
    let asked = refusal("", text);
    assert!(asked.starts_with("a:1: the tags are numbers, up to 2, and need their names\nhint"));
    assert!(asked.contains("data.labels"));
    assert!(refusal(r#""labels": ["O", "B-X"]"#, text).contains("the tag 2 is past the 2 names"));
    let corpus = parse_with(r#""labels": ["O", "B-X", "B-PER"]"#, text).unwrap();
    assert_eq!(outline(&corpus), "Mira/B-PER left");
}

#[test]
fn spans_as_each_tool_writes_them() {
    let value = r#"{"start": 2, "end": 5, "text": "Zoë", "labels": ["PER"]}"#;
    let result = format!(r#"[{{"value": {{"choices": ["x"]}}}}, {{"value": {value}}}]"#);
    for record in [
        r#"[[TEXT, {"entities": [[2, 5, "PER"]]}]]"#.to_owned(),
        r#"[TEXT, {"entities": [[2.0, "5", "PER"]]}]"#.to_owned(),
        r#"{"classes": ["PER"], "annotations": [[TEXT, {"entities": [[2, 5, "PER"]]}]]}"#
            .to_owned(),
        r#"{"text": TEXT, "ents": [{"start": 2, "end": 5, "label": "PER"}]}"#.to_owned(),
        r#"{"text": TEXT, "tokens": [{"text": "x"}], "answer": "accept",
            "spans": [{"start": 2, "end": 5, "token_start": 1, "label": "PER"}]}"#
            .to_owned(),
        r#"{"data": TEXT, "label": [[2, 5, "PER"]], "Comments": []}"#.to_owned(),
        r#"{"text": TEXT, "label": ["news"], "relations": [],
            "entities": [{"start_offset": 2, "end_offset": 5, "label": "PER"}]}"#
            .to_owned(),
        format!(r#"[{{"text": TEXT, "people": [{value}]}}]"#),
        format!(r#"[{{"data": {{"body": TEXT}}, "annotations": [{{"result": {result}}}]}}]"#),
    ] {
        let corpus = parse(&record.replace("TEXT", "\"🙂 Zoë left\""));
        assert_eq!(outline(&corpus), "🙂 Zoë/B-PER left", "{record}");
        assert_eq!(corpus.warnings, []);
    }
}

#[test]
fn what_is_left_out_or_assumed_is_said() {
    let corpus = parse(
        r#"{"text": "a", "answer": "accept"}
           {"text": "b", "answer": "reject", "spans": []}
           {"text": " ", "spans": []}
           {"data": {"text": "e"}, "annotations": [{"was_cancelled": true, "result": []}]}
           {"data": {"text": "f"}, "annotations": [{"result": []}, {"result": []}]}
           {"text": "g", "spans": [[0, 1, "first name"]]}"#,
    );
    assert_eq!(outline(&corpus), "a || f || g/B-first_name");
    assert_eq!(
        codes(&corpus.warnings).join(" "),
        "skipped-record skipped-record skipped-record several-annotations renamed-type"
    );
}

#[test]
fn every_bad_record_is_listed() {
    let text = r#"{"tokens": ["a"], "tags": ["O"]}
{"tokens": ["a", "b"], "tags": ["O"]}
{"tokens": ["a"],
{"tokens": [null], "tags": ["O"]}
{"tokens": ["a"], "tags": ["O"], "labels": ["B-X"]}
{"id": 4}"#;
    assert_eq!(
        parse_with("", text).unwrap_err().to_string(),
        "a:2: has 2 words but 1 tag\n\
         a:3: is not JSON at column 17: EOF while parsing an object\n\
         a:4: has `null` for a word\n\
         a:5: both `tags` and `labels` hold labels\n\
         a:6: has no words or text among its keys: `id`"
    );
}

#[test]
fn records_on_one_line_are_numbered() {
    let text = r#"[["a", {"entities": []}], ["b", {"entities": [[0, 9, "X"]]}]]"#;
    assert!(refusal("", text).starts_with("a:1: record 2: the X span 0..9 runs past"));
}

#[test]
fn text_alone_is_no_corpus() {
    assert!(refusal("", r#"{"text": "Mira left"}"#).contains("no record has spans"));
}

#[test]
fn a_bracket_may_be_the_first_word_of_a_column_file() {
    assert_eq!(outline(&parse("[ O\n\" O\n")), "[ \"");
}
