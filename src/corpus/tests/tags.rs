//! The spellings of tags, and what must not become a type.

use super::{outline, parse, refusal};

fn tagged(tags: [&str; 5]) -> String {
    let words = ["Mira", "van", "Okafor", "left", "Lima"]
        .into_iter()
        .zip(tags);
    words
        .map(|(word, tag)| format!("{word}\t{tag}\n"))
        .collect()
}

#[test]
fn every_spelling_gives_the_same_entities() {
    for tags in [
        ["B-PER", "M-PER", "E-PER", "O", "S-LOC"],
        ["B-PER", "M-PER", "E-PER", "O", "W-LOC"],
        ["B_PER", "I_PER", "I_PER", "O", "B_LOC"],
        ["b_PER", "i_PER", "i_PER", "o", "b_LOC"],
        ["B PER", "I PER", "I PER", "O", "B LOC"],
        ["B:PER", "I:PER", "I:PER", "O", "B:LOC"],
        ["PER-B", "PER-I", "PER-I", "O", "LOC-B"],
        ["PER_B", "PER_I", "PER_E", "-", "LOC_S"],
        ["B-PER", "I", "I", "O", "B-LOC"],
        ["B-PER", "I-PER", "I-PER", "0", "B-LOC"],
        ["B-PER", "I-PER", "I-PER", "_", "B-LOC"],
        ["B-PER", "I-PER", "I-PER", "B-O", "B-LOC"],
        ["PER", "PER", "PER", "0", "LOC"],
    ] {
        assert_eq!(
            outline(&parse(&tagged(tags))),
            "Mira/B-PER van/I-PER Okafor/I-PER left Lima/B-LOC",
            "{tags:?}"
        );
    }
}

#[test]
fn a_spelling_does_not_hide_its_column() {
    assert_eq!(
        outline(&parse("Mira NNP B-NP PER-B\nleft VBD B-VP O\n")),
        "Mira/B-PER left"
    );
    let spaced = "Port\tB-Home Town\nVell\tI-Home Town\nwon\tO\n";
    assert_eq!(
        outline(&parse(spaced)),
        "Port/B-Home_Town Vell/I-Home_Town won"
    );
}

#[test]
fn unusual_types_stay_types() {
    for (first, last, expected) in [
        ("B-Home Town", "B-LOC", ["Home_Town", "LOC"]),
        ("B-B-cell", "B-T-cell", ["B-cell", "T-cell"]),
        ("B-P", "B-O", ["O", "P"]),
        ("E_MAIL", "PER", ["E_MAIL", "PER"]),
    ] {
        let counts = parse(&tagged([first, "O", "O", "O", last])).entity_counts();
        assert_eq!(Vec::from_iter(counts.keys()), expected);
    }
}

#[test]
fn nothing_odd_becomes_a_type() {
    for (tag, cause) in [
        ("B-ORG|B-LOC", "`B-ORG|B-LOC` is two tags on one word"),
        ("B-ORG+B-LOC", "two tags on one word"),
        ("B-ORG,I-LOC", "two tags on one word"),
        ("B-ORG#O", "two tags on one word"),
        ("B-B-PER", "`B-B-PER` has a doubled prefix"),
        ("B-nan", "has no proper type"),
        ("B-_", "has no proper type"),
        ("I", "continues no entity"),
        ("_", "`_` is not a tag"),
    ] {
        let said = refusal("", &tagged(["B-PER", "O", "O", "O", tag]));
        assert!(said.starts_with("a:5: ") && said.contains(cause), "{said}");
    }
    let missing = r#"{"text": "Lima", "label": [[0, 4, "nan"]]}"#;
    assert!(refusal("", missing).contains("has a missing value for its type"));
    let glued = tagged(["BPER", "IPER", "IPER", "O", "O"]);
    assert!(refusal("", &glued).contains("`BPER` is not a tag"));
}

#[test]
fn spans_labelled_with_tags_are_joined() {
    let text = r#"{"text": "Mira Okafor left Lima",
        "label": [[0, 4, "B-PER"], [5, 11, "I-PER"], [12, 16, "O"], [17, 21, "B-LOC"]]}"#;
    assert_eq!(
        outline(&parse(text)),
        "Mira/B-PER Okafor/I-PER left Lima/B-LOC"
    );
}
