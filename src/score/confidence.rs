//! Whether predictions' scores mean what they say, and what a threshold on them would give.

use serde::Serialize;

use super::eval_record::{gold_of, place};
use super::{Counts, Rule, Tally};
use crate::corpus::{Corpus, Prediction};

/// F1 is highest at about half its own value, so a weak model needs the first.
const THRESHOLDS: [f64; 7] = [0.35, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99];
/// For the calibration error, scores from 0 to 1 are put in this many bins of equal width.
const BINS: usize = 10;

/// A prediction's score, and whether it is a gold entity.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub score: f32,
    pub is_correct: bool,
}

/// One for each prediction that `rule` counts. `predicted` has a list for each sentence.
pub fn outcomes(corpus: &Corpus, predicted: &[Vec<Prediction>], rule: Rule) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for (number, (document, predicted)) in corpus.documents_with(predicted).enumerate() {
        let gold = gold_of(number, document);
        let entities = predicted
            .iter()
            .map(|it| rule.counted(it).map(|it| &it.entity));
        let counted = predicted.iter().flat_map(|it| rule.counted(it));
        outcomes.extend(counted.zip(place(number, document, entities)).map(
            |(prediction, mention)| Outcome {
                score: prediction.score,
                is_correct: gold.contains(&mention),
            },
        ));
    }
    outcomes
}

/// The scores of the predictions whose own score is at least `threshold`.
#[derive(Clone, Debug, Serialize)]
pub struct AtThreshold {
    pub threshold: f64,
    #[serde(flatten)]
    pub counts: Counts,
}

/// `gold` is the number of gold entities.
pub fn by_threshold(outcomes: &[Outcome], gold: usize) -> Vec<AtThreshold> {
    let at = |threshold: f64| {
        let kept = outcomes.iter().filter(|it| it.score >= threshold as f32);
        let tally = Tally {
            gold,
            predicted: kept.clone().count(),
            correct: kept.filter(|it| it.is_correct).count(),
        };
        AtThreshold {
            threshold,
            counts: tally.counts(),
        }
    };
    THRESHOLDS.map(at).into()
}

/// The expected calibration error: the gap between a bin's mean score and the share of it that is
/// correct, averaged over the bins in proportion to their sizes.
pub fn calibration_error(outcomes: &[Outcome]) -> f64 {
    let mut gaps = [0.0; BINS];
    for outcome in outcomes {
        let bin = ((outcome.score * BINS as f32) as usize).min(BINS - 1);
        gaps[bin] += f64::from(outcome.score) - f64::from(outcome.is_correct);
    }
    super::ratio(gaps.into_iter().map(f64::abs).sum(), outcomes.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::corpus;

    #[test]
    fn thresholds_and_the_calibration_error_follow_each_predictions_score() {
        let gold = corpus("a/B-X b/B-X | c/B-X d || e/B-X f/B-X");
        let predicted = corpus("a/B-X b/B-Y | c/B-X d/B-X || e/B-X f");
        let mut scores = [0.95, 0.95, 0.75, 0.25, 1.0].into_iter();
        let predicted = predicted.sentences().map(|sentence| {
            let mut found = Prediction::from_tags(&sentence.tags());
            found
                .iter_mut()
                .for_each(|it| it.score = scores.next().unwrap());
            found
        });
        let outcomes = outcomes(&gold, &Vec::from_iter(predicted), Rule::Conlleval);
        let counts = by_threshold(&outcomes, 5).into_iter();
        let counts = Vec::from_iter(counts.map(|it| (it.counts.predicted, it.counts.correct)));
        assert_eq!(
            counts,
            [(4, 3), (4, 3), (4, 3), (3, 2), (3, 2), (3, 2), (1, 1)]
        );
        // The top bin claims 2.9 and has 2, and each of the other two is out by 0.25.
        assert!((calibration_error(&outcomes) - 1.4 / 5.0).abs() < 1e-6);
    }
}
