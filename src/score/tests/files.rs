use super::score_texts;
use crate::corpus::Scheme;
use crate::score::{Rule, Scores};

const GOLD: &str = "-DOCSTART- O\n\nMira B-PER\nleft O\n\nLima B-LOC\n";

fn score(gold: &str, predicted: Option<&str>) -> Result<Scores, String> {
    score_texts(gold, predicted, Scheme::Auto, Rule::Conlleval)
}

#[test]
fn one_file_and_two_files_agree() {
    let both = "Mira NNP B-PER B-PER\nleft VBD O O\n\nLima NNP B-LOC B-ORG\n";
    let scores = score(both, None).unwrap();
    assert_eq!(scores.overall.f1, 0.5);
    assert_eq!(score(GOLD, Some(both)), Ok(scores));
}

#[test]
fn an_entity_ends_with_its_sentence() {
    let scores = score("a I-LOC I-LOC\n\nb I-LOC O\n", None).unwrap();
    assert_eq!((scores.overall.gold, scores.overall.correct), (2, 1));
}

#[test]
fn one_file_needs_two_columns_of_tags() {
    assert_eq!(
        score("Mira B-PER\n", None).unwrap_err(),
        "gold:1: has 2 columns, and needs at least 3"
    );
    assert_eq!(
        score("Mira NNP B-PER\n", None).unwrap_err(),
        "gold:1: `NNP` is not a tag"
    );
}

#[test]
fn files_that_differ_are_an_error_with_both_lines() {
    for (predicted, message) in [
        (
            "Mira O\nleaves O\n",
            "predicted:2: has `leaves` where gold:4 has `left`",
        ),
        (
            "Mira O\nleft O\nLima O\n",
            "gold:6: `Lima` starts a sentence, but at predicted:3 it continues one",
        ),
        (
            "Mira O\n\nleft O\n",
            "predicted:3: `left` starts a sentence, but at gold:4 it continues one",
        ),
        (
            "Mira O\nleft O\n",
            "predicted:2: the words end here, but gold:6 goes on with `Lima`",
        ),
        (
            "Mira O\nleft O\n\nLima O\nnow O\n",
            "gold:6: the words end here, but predicted:5 goes on with `now`",
        ),
    ] {
        assert_eq!(score(GOLD, Some(predicted)).unwrap_err(), message);
    }
}

#[test]
fn files_of_spans_are_compared_by_characters() {
    let gold = r#"{"text": "Lima-based", "spans": [[0, 4, "LOC"], [0, 10, "MISC"]]}"#;
    let predicted = gold.replace('}', r#", "entities": [[0, 4, "LOC"], [5, 10, "LOC"]]}"#);
    let counts = score(gold, Some(&predicted)).unwrap().overall;
    assert_eq!((counts.gold, counts.predicted, counts.correct), (2, 2, 1));
    assert_eq!(
        score(gold, Some(&gold.replace("Lima", "Oslo"))).unwrap_err(),
        "predicted:1: its text is not that of gold:1"
    );
    assert!(score(GOLD, Some(gold)).is_err());
}

#[test]
fn poor_predictions_beside_gold_are_not_taken_for_an_inner_layer() {
    let predicted = "Mira B-PER O\nleft O O\n\nLima B-LOC O\n";
    let said = score(GOLD, Some(predicted)).unwrap_err();
    assert!(said.contains("could be poor predictions or an inner layer"));
}

#[test]
fn all_layers_of_both_files_count() {
    let nested = "Lima B-ORG B-LOC\nUnited I-ORG O\n\nAna B-PER O\n";
    let flat = "Lima B-LOC\nUnited O\n\nAna O\n";
    let broken = nested.replace("B-LOC", "I-LOC");
    for (gold, predicted, rule, expected) in [
        (nested, flat, Rule::Conlleval, (3, 1, 1)),
        (flat, nested, Rule::Conlleval, (1, 3, 1)),
        (nested, &broken, Rule::Conlleval, (3, 3, 3)),
        (nested, &broken, Rule::Strict, (3, 2, 2)),
    ] {
        let counts = score_texts(gold, Some(predicted), Scheme::Auto, rule)
            .unwrap()
            .overall;
        assert_eq!((counts.gold, counts.predicted, counts.correct), expected);
    }
    let unmarked = "Lima B-ORG B-LOC B-ORG B-LOC\nUnited I-ORG O I-ORG O\n\nAna B-PER O O O\n";
    assert!(
        score(nested, Some(unmarked))
            .unwrap_err()
            .contains("all hold tags")
    );
}

#[test]
fn gold_tags_that_passed_through_a_tagger_are_not_scored() {
    let gold = r#"{"text": "Lima", "tokens": ["Lima"], "ner_tags": ["B-LOC"]}"#;
    let with = |field: &str| score(gold, Some(&gold.replace('}', &format!(", {field}}}"))));
    assert_eq!(with(r#""predictions": ["O"]"#).unwrap().overall.f1, 0.0);
    assert!(
        with(r#""model": ["O"]"#)
            .unwrap_err()
            .contains("hold labels")
    );
    assert_eq!(with(r#""entities": []"#).unwrap().overall.f1, 0.0);
    let found = r#""entities": [{"label": "LOC", "token_start": 0, "token_end": 1}]"#;
    assert_eq!(with(found).unwrap().overall.f1, 1.0);
}
