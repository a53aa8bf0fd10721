//! Compares with seqeval and conlleval, as `tests/fixtures/scoring/make.py` recorded them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{column_file, score_texts};
use crate::corpus::{Corpus, Prediction, ReadOptions, Scheme, write_predictions};
use crate::score::{Counts, Rule, Scores, score_corpus};

#[derive(Deserialize)]
struct Case {
    scheme: Scheme,
    gold: Vec<String>,
    predicted: Vec<String>,
    seqeval_default: Seqeval,
    seqeval_strict: Seqeval,
    /// Gold, predicted and correct entities, by type.
    conlleval: BTreeMap<String, [usize; 3]>,
}

/// Each array is precision, recall, F1 and the number of gold entities.
#[derive(Deserialize)]
struct Seqeval {
    micro: [f64; 4],
    macro_f1: f64,
    types: BTreeMap<String, [f64; 4]>,
}

fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!(
        "../../../tests/fixtures/scoring/reference.json"
    ))
    .unwrap()
}

impl Case {
    fn score(&self, scheme: Scheme, rule: Rule) -> Scores {
        let predicted = column_file(&self.predicted);
        score_texts(&column_file(&self.gold), Some(&predicted), scheme, rule).unwrap()
    }
}

fn assert_agrees(scores: &Scores, expected: &Seqeval) {
    let close = |ours: f64, theirs: f64| (ours - theirs).abs() < 1e-9;
    let assert_close = |counts: &Counts, expected: [f64; 4]| {
        let ours = [
            counts.precision,
            counts.recall,
            counts.f1,
            counts.gold as f64,
        ];
        let agrees = ours
            .into_iter()
            .zip(expected)
            .all(|(ours, theirs)| close(ours, theirs));
        assert!(agrees, "{ours:?} is not {expected:?}");
    };
    assert_close(&scores.overall, expected.micro);
    assert!(close(scores.macro_f1, expected.macro_f1));
    assert!(scores.types.keys().eq(expected.types.keys()));
    for (label, counts) in &scores.types {
        assert_close(counts, expected.types[label]);
    }
}

#[test]
fn agrees_with_seqeval_in_both_modes() {
    for case in cases() {
        for scheme in [case.scheme, Scheme::Auto] {
            assert_agrees(&case.score(scheme, Rule::Conlleval), &case.seqeval_default);
            assert_agrees(&case.score(scheme, Rule::Strict), &case.seqeval_strict);
        }
    }
}

#[test]
fn agrees_with_conlleval() {
    for case in cases() {
        let types = case.score(Scheme::Auto, Rule::Conlleval).types.into_iter();
        let counts =
            types.map(|(label, counts)| (label, [counts.gold, counts.predicted, counts.correct]));
        assert_eq!(counts.collect::<BTreeMap<_, _>>(), case.conlleval);
    }
}

#[test]
fn a_corpus_and_its_written_predictions_score_alike() {
    for case in cases().iter().filter(|case| case.scheme == Scheme::Iob2) {
        // Every word is `#`, which the written file must not turn into a comment.
        let text = format!(
            "-DOCSTART-\n{}",
            column_file(&case.gold).replace("w ", "#\t")
        );
        let corpus = Corpus::parse("gold", &text, &ReadOptions::default()).unwrap();
        let parse = |tags: &String| {
            Prediction::from_tags(&Vec::from_iter(
                tags.split(' ').map(|tag| tag.parse().unwrap()),
            ))
        };
        let predicted = Vec::from_iter(case.predicted.iter().map(parse));
        let written = write_predictions(&corpus, &predicted);
        for (rule, expected) in [
            (Rule::Conlleval, &case.seqeval_default),
            (Rule::Strict, &case.seqeval_strict),
        ] {
            let scores = score_corpus(&corpus, &predicted, rule);
            assert_agrees(&scores, expected);
            assert_eq!(score_texts(&written, None, Scheme::Auto, rule), Ok(scores));
        }
    }
}
