use super::{parse, parse_as, shown};
use crate::corpus::{canonical_name, check_corpus, check_splits};

/// A file with the given counts and no real text. Entities are LOC, MISC, ORG and PER.
fn file_with(documents: usize, sentences: usize, words: usize, entities: [usize; 4]) -> String {
    let mut tags = Vec::new();
    for (tag, count) in ["B-LOC", "B-MISC", "B-ORG", "B-PER"]
        .into_iter()
        .zip(entities)
    {
        tags.extend(std::iter::repeat_n(tag, count));
    }
    tags.resize(words, "O");
    let mut text = String::new();
    for (index, tag) in tags.into_iter().enumerate() {
        let sentence = index * sentences / words;
        if index == 0 || sentence != (index - 1) * sentences / words {
            text += if sentence < documents {
                "-DOCSTART-\n"
            } else {
                "\n"
            };
        }
        text += &format!("w {tag}\n");
    }
    text
}

const TEST_ENTITIES: [usize; 4] = [1668, 702, 1661, 1617];

#[test]
fn a_canonical_copy_is_named() {
    let corpus = parse(&file_with(231, 3453, 46_435, TEST_ENTITIES));
    assert_eq!(canonical_name(&corpus), Some("CoNLL-2003 English test"));
    assert_eq!(check_corpus(&corpus), []);
}

#[test]
fn an_altered_copy_is_told_how_it_differs() {
    let corpus = parse(&file_with(230, 3684, 46_666, [1668, 702, 1661, 1610]));
    assert_eq!(canonical_name(&corpus), None);
    assert_eq!(
        shown(&check_corpus(&corpus)),
        [
            "[not-canonical] a.conll: looks like CoNLL-2003 English test, but has 230 documents, \
          not 231; 3684 sentences, not 3453; 46666 words, not 46435; 1610 PER entities, not 1617; \
          its scores may not be comparable with published ones"
        ]
    );
}

#[test]
fn a_copy_without_markers_is_not_canonical() {
    let corpus = parse(&file_with(0, 3453, 46_435, TEST_ENTITIES));
    assert_eq!(canonical_name(&corpus), None);
    let warnings = check_corpus(&corpus);
    assert_eq!(warnings[0].code, "no-documents");
    assert!(
        warnings[1]
            .message
            .contains("but has none of its 231 -DOCSTART- lines; its scores")
    );
}

#[test]
fn conllpp_is_not_taken_for_a_damaged_copy() {
    let corpus = parse(&file_with(231, 3453, 46_435, [1646, 723, 1715, 1618]));
    assert_eq!(canonical_name(&corpus), Some("CoNLL++ test"));
    let codes: Vec<_> = check_corpus(&corpus)
        .iter()
        .map(|warning| warning.code)
        .collect();
    assert_eq!(codes, ["conllpp"]);
}

#[test]
fn german_dev_is_not_taken_for_english_dev() {
    let corpus = parse(&file_with(201, 2867, 51_444, [1181, 1010, 1241, 1401]));
    assert_eq!(check_corpus(&corpus), []);
}

#[test]
fn a_type_only_in_dev_is_reported() {
    let train = parse_as("train", "Mira B-PER\n");
    let dev = parse_as("dev", "Ana B-PER\ntook O\nZolex B-DRUG\n\nZolex B-DRUG\n");
    assert_eq!(
        shown(&check_splits(&train, Some(&dev), Some(&train))),
        ["[unseen-type] dev:3: the type `DRUG` is not in train, \
          so its 2 mentions here will count as missed"]
    );
    assert_eq!(check_splits(&train, None, Some(&dev)).len(), 1);
}

#[test]
fn a_dev_with_no_entities_cannot_pick_a_checkpoint() {
    let train = parse_as("train", "Mira B-PER\n");
    let dev = parse_as("dev", "-DOCSTART-\nrain O\n");
    assert_eq!(
        shown(&check_splits(&train, Some(&dev), None)),
        [
            "[dev-without-entities] dev: with no entities, dev F1 is always 0 \
          and cannot pick a checkpoint"
        ]
    );
    assert_eq!(
        serde_json::to_value(check_corpus(&dev)).unwrap(),
        serde_json::json!([{
            "code": "no-entities",
            "file": "dev",
            "line": null,
            "message": "has no entities: every tag in its last column is `O`",
        }])
    );
}
