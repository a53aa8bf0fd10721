use super::{outline, parse, parse_as, shown};
use crate::corpus::{Corpus, Warning, canonical_name, check_corpus, check_splits, summarize};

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
        text += &format!("w{index} {tag}\n");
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
            "message": "has no entities",
        }])
    );
}

#[test]
fn types_that_differ_only_in_case() {
    let train = parse_as("train", "-DOCSTART-\nAna B-Per\nMira B-PER\nLi B-PER\n");
    assert_eq!(
        shown(&check_corpus(&train)),
        [
            "[type-case] train:2: the type `Per` (1 mention) differs from `PER` only in case; \
          they count as two"
        ]
    );
    let warnings = check_splits(&train, Some(&parse("Ana B-per\n")), None);
    assert!(
        warnings[0]
            .message
            .ends_with("`PER` there differs from it only in case")
    );
}

#[test]
fn repeated_sentences_are_reported_with_both_places() {
    let (person, place) = (
        "Jordan B-PER\nwon O\nit O\n\n",
        "Jordan B-LOC\nwon O\nit O\n\n",
    );
    let train = parse_as("train", &format!("-DOCSTART-\n{person}{person}{place}"));
    assert_eq!(
        shown(&check_corpus(&train)),
        ["[conflicting-labels] train:10: `Jordan won it` has other entities at train:2"]
    );
    let test = parse_as("test", &format!("{person}{person}"));
    assert_eq!(
        shown(&check_splits(&train, None, Some(&test))),
        ["[shared-sentence] test:1: `Jordan won it` is in another split too, at train:2"]
    );
}

#[test]
fn a_fault_in_every_file_of_a_folder_is_counted() {
    let warning = |file: usize| Warning::about_file("bare-tags", &file.to_string(), "");
    let summary = summarize(&(0..100).map(warning).collect::<Vec<_>>());
    assert_eq!(
        shown(&summary[12..]),
        ["[bare-tags] 12: `bare-tags` in 88 more places, from this file on"]
    );
}

#[test]
fn dev_is_held_out_by_whole_documents() {
    let text: String = (0..20)
        .map(|it| format!("-DOCSTART-\na{it} O\n\nb{it} O\n"))
        .collect();
    let corpus = parse(&text);
    let cut = |share, seed| corpus.clone().hold_out(share, seed).unwrap();
    let (train, dev) = cut(0.25, 1);
    assert_eq!((train.documents.len(), dev.documents.len()), (15, 5));
    let parts = [&train, &dev].map(|part: &Corpus| &part.documents);
    for document in &corpus.documents {
        let copies = parts.iter().copied().flatten();
        assert_eq!(
            copies
                .filter(|it| it.sentences == document.sentences)
                .count(),
            1
        );
    }
    assert_eq!(dev.file_of(&dev.documents[0]), "a.conll");
    assert_eq!(outline(&cut(0.25, 1).1), outline(&dev));
    assert_ne!(outline(&cut(0.25, 2).1), outline(&dev));
    assert_eq!(cut(0.001, 1).1.documents.len(), 1);
    assert!(corpus.clone().hold_out(f64::NAN, 1).is_err());
    assert!(parse("-DOCSTART-\na O\n\nb O\n").hold_out(0.5, 1).is_err());
}
