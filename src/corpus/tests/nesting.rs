//! Entities inside one another, in each format that can hold them.

use serde_json::json;

use super::{outline, parse, parse_with, read_among, refusal};
use crate::corpus::{Corpus, Overlaps, to_conll};

const BOTH: [&str; 2] = ["Lima United/ORG", "Lima/LOC"];

fn entities(corpus: &Corpus) -> Vec<String> {
    let mut shown = Vec::new();
    for sentence in corpus.sentences() {
        for entity in sentence.entities() {
            let words = sentence.words()[entity.words()].iter();
            let words = Vec::from_iter(words.map(|word| &*word.text));
            shown.push(format!("{}/{}", words.join(" "), entity.label));
        }
    }
    shown
}

#[test]
fn every_layer_is_read() {
    let conllu = |[first, second, third]: [&str; 3]| {
        let rest = "_\tX\t_\t_\t0\tdep\t_";
        format!("1\tLima\t{rest}\t{first}\n2\tUnited\t{rest}\t{second}\n3\twon\t{rest}\t{third}\n")
    };
    for text in [
        "1 Lima B-ORG B-LOC\n2 United I-ORG O\n3 won O O\n",
        "Lima B-LOC B-ORG O\nUnited O I-ORG O\nwon O O O\n",
        "Lima NNP B-NP B-ORG B-LOC\nUnited NNP I-NP I-ORG O\nwon VBD B-VP O O\n",
        "Lima B-NNP B-ORG B-LOC\nUnited B-NNP I-ORG _\nwon B-VBD O _\n",
        "Lima\tB-ORG\tB-LOC\nUnited\tI-ORG\t\nwon\tO\t\n",
        "word,tag,sub\nLima,B-ORG,B-LOC\nUnited,I-ORG,O\nwon,O,O\n",
        "word,ner,fine,ner_nested\nLima,B-ORG,B-club,B-LOC\nUnited,I-ORG,I-club,O\nwon,O,O,O\n",
        "TOKEN\tNE-COARSE-LIT\tNE-FINE-LIT\tNE-NESTED\tMISC\n\
         Lima\tB-ORG\tB-ORG.ent\tB-LOC.adm.town\t_\nUnited\tI-ORG\tI-ORG.ent\tO\t_\nwon\tO\tO\t_\t_\n",
        &conllu(["_\tB-ORG\tB-LOC", "_\tI-ORG\tO", "_\tO\tO"]),
        &conllu(["NER=B-ORG|NER2=B-LOC", "NER=I-ORG", "_"]),
        r#"{"tokens": ["Lima", "United"], "ner_tags": ["B-ORG", "I-ORG"], "nested_ner_tags": ["B-LOC", "O"]}"#,
        r#"{"tokenized_text": ["Lima", "United"], "ner": [[0, 0, "LOC"], [0, 1, "ORG"]]}"#,
        r#"{"text": "Lima United won", "label": [[0, 4, "LOC"], [0, 11, "ORG"]]}"#,
    ] {
        assert_eq!(entities(&parse(text)), BOTH, "{text}");
    }
}

#[test]
fn the_user_can_pick_one_column_or_several() {
    let text = "Lima B-ORG B-LOC B-ORG\nUnited I-ORG O I-ORG\nwon O O O\n";
    let read =
        |columns| entities(&parse_with(&format!(r#""tag_column": {columns}"#), text).unwrap());
    assert_eq!(read("3"), ["Lima/LOC"]);
    assert_eq!(read(r#""2,3,4""#), BOTH);
}

#[test]
fn columns_that_are_no_layers_are_refused() {
    let chunks = "Lima B-GN B-LOC\nUnited I-GN O\nwon B-GV O\n\n".repeat(70);
    for text in [
        "Ana B-PER B-PER\nleft O O\nPort B-LOC B-LOC\nVell I-LOC O\n",
        "Ana B-PER B-artist\nleft O O\nPort B-LOC B-town\nVell I-LOC I-town\n",
        "Ana B-PER O\nleft O O\nPort B-LOC B-town\nVell I-LOC I-town\n",
        "Ana B-PER O\nleft O O\nLima O B-LOC\n",
        "Ana B-PER _\nleft O _\nLima B-ORG B-LOC\nFC I-ORG _\nwon O _\nOslo O B-LOC\n",
        &chunks,
    ] {
        assert!(refusal("", text).contains("2,3"), "{text}");
    }
    let record =
        |key: &str| json!({"tokens": ["Lima"], "tags": ["B-ORG"], key: ["B-LOC"]}).to_string();
    assert!(refusal("", &record("tags_2")).contains("both `tags` and `tags_2`"));
    assert_eq!(entities(&parse(&record("winner"))), ["Lima/ORG"]);
    let named = "word,label,prediction\nLima,B-ORG,B-LOC\nUnited,I-ORG,O\n";
    assert_eq!(entities(&parse(named)), ["Lima United/ORG"]);
}

#[test]
fn inner_spans_cut_words_and_crossing_spans_join_sentences() {
    let spans = json!([[4, 19, "A"], [4, 8, "B"], [14, 23, "C"]]);
    let corpus =
        parse(&json!({"text": "The Limabased Stop! Go! Rain fell.", "spans": spans}).to_string());
    assert_eq!(
        entities(&corpus),
        ["Lima based Stop !/A", "Lima/B", "Stop ! Go !/C"]
    );
    assert!(outline(&corpus).ends_with("Go ! | Rain fell ."));
    assert_eq!(
        corpus.overlaps(),
        Overlaps {
            nested: 1,
            depth: 2,
            crossing: 2
        }
    );
}

#[test]
fn brat_may_nest_long_entities_deeply() {
    let text = "the friend of ".repeat(20) + "Ana left .\n";
    let end = text.len() - " left .\n".len();
    let line = |at: usize| format!("T{at}\tPER {} {end}\t{}\n", at * 14, &text[at * 14..end]);
    let annotations = String::from_iter((0..=20).map(line));
    let files = [
        ("a.ann", annotations.as_bytes()),
        ("a.txt", text.as_bytes()),
    ];
    let corpus = read_among(&files, "", "").unwrap();
    assert_eq!((corpus.overlaps().depth, &*corpus.warnings), (21, &[][..]));
    let columns = to_conll(&corpus).unwrap();
    assert!(columns.starts_with("-DOCSTART- O O"));
    assert_eq!(entities(&parse(&columns)), entities(&corpus));
}

#[test]
fn overlapping_has_a_limit() {
    let spans = Vec::from_iter((0..101).map(|it| json!([0, 3, format!("T{it}")])));
    let text = json!({"text": "Ana", "spans": spans}).to_string();
    assert!(refusal("", &text).contains("limit of 100 spans that overlap"));
}
