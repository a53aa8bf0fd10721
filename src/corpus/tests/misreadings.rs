//! Files that invite a wrong reading with no error.

use std::fs;

use super::{codes, options, outline, parse, parse_with, refusal};
use crate::corpus::{Corpus, Splitter};

#[test]
fn ids_are_not_words() {
    for text in [
        "s1_t1\tMira\tB-PER\ns1_t2\tleft\tO\n",
        "1:1 Mira B-PER\n1:2 left O\n",
    ] {
        assert_eq!(outline(&parse(text)), "Mira/B-PER left");
    }
}

#[test]
fn a_column_that_cannot_be_the_words_is_refused() {
    let text = "sentence_id,text,term,label\n1,Mira left,Mira,B-PER\n1,Mira left,left,O\n";
    assert!(refusal("", text).contains("column 2 repeats whole sentences"));
    assert!(refusal(r#""word_column": 2, "tag_column": 2"#, "a O\n").contains("cannot hold both"));
}

#[test]
fn sentences_and_documents_are_parted_without_blank_lines() {
    let counted = "1 Mira B-PER\n2 left O\n3 Oslo I-LOC\n1 Lima I-LOC\n2 won O\n";
    assert_eq!(
        outline(&parse(counted)),
        "Mira/B-PER left Oslo/B-LOC | Lima/B-LOC won"
    );
    let files = "file,sentence_id,word,tag\na.txt,1,Oslo,I-LOC\nb.txt,1,Lima,I-LOC\n";
    assert_eq!(outline(&parse(files)), "Oslo/B-LOC || Lima/B-LOC");
    let numbered = ["d0 1", "d0 2", "d1 1", "d1 2"].map(|ids| format!("{ids} a O\n{ids} b O\n"));
    assert_eq!(
        outline(&parse(&numbered.concat())),
        "a b | a b || a b | a b"
    );
    assert!(codes(&parse(&"a O\n".repeat(201)).warnings).contains(&"long-sentence"));
}

#[test]
fn a_comment_among_bare_tags_is_no_entity() {
    let corpus = parse("Mira PER\nleft O\n\n# reviewed\nOslo LOC\n\n# LOC\n");
    assert_eq!(outline(&corpus), "Mira/B-PER left | Oslo/B-LOC | #/B-LOC");
}

#[test]
fn a_header_with_unusual_names_is_found() {
    for header in ["sentence,word,gold_label,notes", "Satz,Wort,Etikett"] {
        let text = format!("{header}\n1,Mira,B-PER,\n1,left,O,\n2,It,O,\n2,rained,O,\n");
        assert_eq!(outline(&parse(&text)), "Mira/B-PER left | It rained");
    }
    let titled = "My corpus\n{\"text\": \"a b\", \"spans\": []}\n";
    assert!(refusal("", titled).starts_with("a:1: is not JSON"));
}

#[test]
fn a_span_is_never_added_or_lost_in_silence() {
    for (record, code, expected) in [
        (
            r#"{"text": "Ana", "spans": [{"start": 0, "end": 3, "label": "X", "answer": "reject"}]}"#,
            "skipped-span",
            "Ana",
        ),
        (
            r#"{"data": {"text": "Ana"}, "annotations": [{"result": [{"value": {"start": 0, "end": 3}}]}]}"#,
            "skipped-span",
            "Ana",
        ),
        (
            r#"{"text": "Ana", "label": [[0, 3, 7]]}"#,
            "odd-type",
            "Ana/B-7",
        ),
    ] {
        let corpus = parse(record);
        assert_eq!(
            (codes(&corpus.warnings), &*outline(&corpus)),
            (vec![code], expected)
        );
    }
    for second in [
        r#""places": [{"start": 0, "end": 3, "labels": ["LOC"]}]"#,
        r#""entities": []"#,
    ] {
        let record = format!(r#"{{"text": "Ana", "label": [[0, 3, "PER"]], {second}}}"#);
        assert!(refusal("", &record).contains("hold labels"), "{second}");
    }
}

#[test]
fn parts_of_speech_are_not_words() {
    for text in [
        "sentence_id,pos,lexeme,tag\n1,N,Mira,B-PER\n1,V,left,O\n",
        "lemma,surface,tag\nmira,Mira,B-PER\nleave,left,O\n",
        "NNP Mira B-PER\nVBD left O\n",
    ] {
        assert_eq!(outline(&parse(text)), "Mira/B-PER left");
    }
    let unknown = "Satz,Art,Wort,Etikett\n1,N,Mira,B-PER\n1,N,Okafor,I-PER\n1,V,ging,O\n";
    assert!(refusal("", unknown).contains("data.word_column"));
}

#[test]
fn an_affix_on_every_word_is_not_part_of_it() {
    for (words, affix, stripped) in [
        (
            ["de:Mira", "de:ging", "de::", "en:out"],
            "`de:`",
            "Mira/B-PER ging : out",
        ),
        (["岚0", "去0", "了1", "70"], "`0`", "岚/B-PER 去 了 7"),
        (
            ["Mira/NNP", "left/VBD", "1/2/CD", "./."],
            "`/NNP`",
            "Mira/B-PER left 1/2 .",
        ),
    ] {
        let [a, b, c, d] = words;
        let text = format!("{a} B-PER\n{b} O\n{c} O\n{d} O\n");
        assert!(refusal("", &text).contains(affix), "{text}");
        let read =
            |choice| outline(&parse_with(&format!(r#""word_affix": "{choice}""#), &text).unwrap());
        assert_eq!(read("strip"), stripped);
        assert!(read("keep").starts_with(a));
    }
}

#[test]
fn a_folder_of_splits_is_not_one_corpus() {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in [("train.txt", "a O\n"), ("empty.txt", "")] {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let read = || Corpus::read(dir.path(), &options(""));
    assert_eq!(codes(&read().unwrap().warnings), ["skipped-file"]);
    fs::write(dir.path().join("test.txt"), "b O\n").unwrap();
    assert!(
        read()
            .unwrap_err()
            .to_string()
            .contains("holds splits (train.txt, test.txt)")
    );
}

#[test]
fn words_of_a_script_without_spaces_are_also_cut_as_raw_text_is() {
    let recut = |text| Splitter::default().recut_unspaced(&parse(text));
    let corpus = recut("喜欢 O\n北京 B-LOC\nU.S.-led O\n").unwrap();
    assert_eq!(outline(&corpus), "喜 欢 北/B-LOC 京/I-LOC U.S.-led");
    assert!(recut("北 B-LOC\n京 I-LOC\nLima-based O\n").is_none());
}

#[test]
fn neither_a_name_nor_a_suggestion_is_taken_for_a_label() {
    let text =
        r#"{"text": "Ana left Lima", "label": [[0, 3, "Ana", "PER"], [9, 13, "Lima", "LOC"]]}"#;
    assert!(refusal("", text).contains("has its own text for a type"));
    let suggested = r#"{"text": "Ana", "annotation": [[0, 3, "PER"]]}
        {"text": "Lima", "annotation": null, "prediction": [[0, 4, "PER"]]}"#;
    assert!(refusal("", suggested).starts_with("a:2: has no list of spans"));
}
