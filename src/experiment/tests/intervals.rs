//! The intervals, against textbook cases and on simulated studies whose truth is known.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand_distr::{Binomial, Distribution, LogNormal, StandardNormal, Uniform};

use crate::experiment::statistics::{Estimate, Lack, Score, Verdict, estimate, mean, variance};
use crate::score::Tally;
use crate::seed::Seed;

type Cell = BTreeMap<u64, Score>;

/// For each seed, how many of each document's 100 entities were right. F1 is then their share.
fn cell(seeds: &[&[usize]], test_set: &str) -> Cell {
    let score = |correct: &&[usize]| {
        let tallies = correct.iter().map(|&correct| Tally {
            gold: 100,
            predicted: 100,
            correct,
        });
        Score::new(&[&Vec::from_iter(tallies)], test_set)
    };
    (0..).zip(seeds.iter().map(score)).collect()
}

fn difference(after: &Cell, before: &Cell) -> Estimate {
    estimate(&[(1.0, after), (-1.0, before)]).unwrap()
}

#[track_caller]
fn assert_interval(estimate: Estimate, points: [f64; 2]) {
    let found = <[f64; 2]>::from(estimate.interval.unwrap()).map(|end| 100.0 * end);
    assert!(
        (0..2).all(|end| (found[end] - points[end]).abs() < 1e-4),
        "{found:?}"
    );
}

/// The expected ends are from SciPy's `ttest_rel(…).confidence_interval()`.
#[test]
fn with_one_kind_of_chance_it_is_the_paired_t_interval() {
    let before = cell(&[&[80; 12], &[83; 12], &[81; 12]], "a");
    let after = cell(&[&[82; 12], &[84; 12], &[87; 12]], "a");
    assert_interval(difference(&after, &before), [-3.57241, 9.57241]);

    let before = cell(&[&[70, 90, 85, 60, 95, 88, 72, 81, 77, 93][..]; 3], "a");
    let after = cell(&[&[75, 89, 88, 69, 95, 90, 71, 85, 80, 94][..]; 3], "a");
    assert_interval(difference(&after, &before), [0.30805, 4.69195]);
}

#[test]
fn cells_scored_on_other_documents_are_not_paired() {
    let scores = [&[70, 90, 85, 60, 95, 88, 72, 81, 77, 93][..]; 3];
    assert_eq!(
        difference(&cell(&scores, "a"), &cell(&scores, "a")).no_interval,
        Some(Lack::NoVariation)
    );
    let (low, high) = difference(&cell(&scores, "a"), &cell(&scores, "b"))
        .interval
        .unwrap();
    assert!(low < -0.1 && high > 0.1);
}

#[test]
fn too_few_seeds_or_documents_give_no_interval() {
    let three = cell(&[&[80; 12], &[83; 12], &[81; 12]], "a");
    let found = difference(&cell(&[&[82; 12], &[84; 12]], "a"), &three);
    assert_eq!(
        (found.seeds, found.interval, found.no_interval),
        (2, None, Some(Lack::TooFewSeeds))
    );
    assert!((found.value - 0.015).abs() < 1e-12);
    assert!(estimate(&[(1.0, &three), (-1.0, &Cell::new())]).is_none());

    let few = cell(&[&[80; 9], &[83; 9], &[81; 9]], "a");
    assert_eq!(
        estimate(&[(1.0, &few)]).unwrap().no_interval,
        Some(Lack::TooFewDocuments)
    );
    // One document holds nearly every entity.
    let mut tallies = vec![
        Tally {
            gold: 1,
            predicted: 1,
            correct: 1
        };
        50
    ];
    tallies[0] = Tally {
        gold: 500,
        predicted: 500,
        correct: 400,
    };
    let lopsided = Cell::from_iter((0..3).map(|seed| (seed, Score::new(&[&tallies], "a"))));
    assert_eq!(
        estimate(&[(1.0, &lopsided)]).unwrap().no_interval,
        Some(Lack::TooFewDocuments)
    );
}

#[test]
fn additive_needs_the_whole_interval_within_the_margin() {
    for (interval, verdict) in [
        ((-0.2, 0.3), Verdict::Additive),
        ((0.1, 0.2), Verdict::Additive),
        ((0.1, 0.4), Verdict::Synergistic),
        ((-0.4, -0.1), Verdict::Antagonistic),
        ((-0.1, 0.4), Verdict::CantTell),
        ((-0.4, 0.0), Verdict::CantTell),
    ] {
        assert_eq!(Verdict::of(interval, 0.3), verdict, "{interval:?}");
    }
}

/// A 2×2 whose cells find entities at the rates of [`RECALL`], give or take these deviations.
#[derive(Clone, Copy, Debug)]
struct World {
    seeds: u64,
    documents: usize,
    /// In a typical document. Their number is log-normal, as in news.
    entities: f64,
    /// Of a run.
    by_seed: f64,
    /// Of a document in a cell, whatever the seed.
    by_document: f64,
}

const RECALL: [f64; 4] = [0.78, 0.79, 0.81, 0.84];
/// Spurious predictions for each gold entity.
const SPURIOUS: f64 = 0.08;
const CONTRASTS: [[f64; 4]; 2] = [[1.0, -1.0, -1.0, 1.0], [-0.5, -0.5, 0.5, 0.5]];
const STUDIES: usize = 1000;

impl World {
    fn study(self, rng: &mut ChaCha8Rng) -> [Cell; 4] {
        let sizes = LogNormal::new(self.entities.ln(), 0.7).unwrap();
        let sizes = Vec::from_iter((0..self.documents).map(|_| sizes.sample(rng).ceil() as u64));
        // Bounded, so that the rates need next to no clamping.
        let unit = Uniform::new(-3_f64.sqrt(), 3_f64.sqrt()).unwrap();
        let difficulty = Vec::from_iter(sizes.iter().map(|_| 0.02 * unit.sample(rng)));
        RECALL.map(|recall| {
            let rates = Vec::from_iter(
                difficulty
                    .iter()
                    .map(|shared| recall + shared + self.by_document * unit.sample(rng)),
            );
            let run = |seed| {
                let luck: f64 = StandardNormal.sample(rng);
                let tally = |(&gold, rate): (&u64, &f64)| {
                    let mut draw = |rate: f64| {
                        Binomial::new(gold, rate.min(1.0)).unwrap().sample(rng) as usize
                    };
                    let correct = draw(rate + self.by_seed * luck);
                    Tally {
                        gold: gold as usize,
                        predicted: correct + draw(SPURIOUS),
                        correct,
                    }
                };
                (
                    seed,
                    Score::new(
                        &[&Vec::from_iter(sizes.iter().zip(&rates).map(tally))],
                        "test",
                    ),
                )
            };
            (0..self.seeds).map(run).collect()
        })
    }

    /// The share of intervals that hold the truth: ours, and those of `other`, which is given each
    /// seed's estimate and returns half a width.
    fn coverage(self, other: impl Fn(&[f64]) -> f64) -> [f64; 2] {
        let truth = RECALL.map(|recall| 2.0 * recall / (1.0 + recall + SPURIOUS));
        let (mut rng, mut covered, mut given) = (Seed::new(7).rng(), [0; 2], 0);
        for _ in 0..STUDIES {
            let cells = self.study(&mut rng);
            for weights in CONTRASTS {
                let sum = |values: [f64; 4]| {
                    values
                        .iter()
                        .zip(weights)
                        .map(|(value, weight)| value * weight)
                        .sum::<f64>()
                };
                let terms = Vec::from_iter(weights.into_iter().zip(&cells));
                let Some((low, high)) = estimate(&terms).unwrap().interval else {
                    continue;
                };
                let by_seed = Vec::from_iter(
                    (0..self.seeds).map(|seed| sum(cells.each_ref().map(|cell| cell[&seed].value))),
                );
                given += 1;
                covered[0] += usize::from((low..high).contains(&sum(truth)));
                covered[1] += usize::from((mean(&by_seed) - sum(truth)).abs() < other(&by_seed));
            }
        }
        assert!(given > STUDIES, "{self:?}");
        let shares = covered.map(|count| count as f64 / given as f64);
        println!("{self:?}: {shares:?} of {given}");
        shares
    }
}

fn standard_error(values: &[f64]) -> f64 {
    (variance(values) / values.len() as f64).sqrt()
}

const NEWS: World = World {
    seeds: 3,
    documents: 200,
    entities: 20.0,
    by_seed: 0.004,
    by_document: 0.03,
};

#[test]
fn intervals_cover_the_truth_where_seeds_matter_most_and_a_normal_interval_does_not() {
    let world = World {
        by_seed: 0.03,
        by_document: 0.0,
        ..NEWS
    };
    let [ours, normal] = world.coverage(|seeds| 1.96 * standard_error(seeds));
    assert!(
        (0.93..0.98).contains(&ours) && normal < 0.88,
        "{ours} {normal}"
    );
}

#[test]
fn intervals_cover_the_truth_where_documents_matter_most_and_a_t_interval_over_seeds_does_not() {
    for documents in [18, 100] {
        let world = World {
            documents,
            entities: 2000.0,
            by_seed: 0.0,
            by_document: 0.06,
            ..NEWS
        };
        let [ours, over_seeds] = world.coverage(|seeds| 4.303 * standard_error(seeds));
        assert!(
            (0.93..0.98).contains(&ours) && over_seeds < 0.5,
            "{documents}: {ours} {over_seeds}"
        );
    }
}

#[test]
fn intervals_cover_the_truth_where_both_matter() {
    for world in [
        NEWS,
        World {
            seeds: 5,
            documents: 30,
            by_seed: 0.02,
            by_document: 0.06,
            ..NEWS
        },
    ] {
        let [ours, normal] = world.coverage(|seeds| 1.96 * standard_error(seeds));
        assert!(ours >= 0.93 && normal < 0.88, "{world:?}: {ours} {normal}");
    }
}
