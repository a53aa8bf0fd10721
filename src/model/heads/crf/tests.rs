//! The CRF against enumeration of every path.

use burn::backend::{Autodiff, NdArray};

use super::CrfHead;
use crate::backend::testing::{F32_TOLERANCE, assert_close, on_every_backend, random};
use crate::backend::{Fused, Kernels, graph_lock, matrix, to_host};
use crate::encode::{Chain, TagSet};
use crate::model::heads::marginals::PathWeights;
use crate::model::heads::{Head, PathScores};
use crate::seed::Seed;
use crate::testing::Tiny;

on_every_backend!(loss_and_gradient_equal_enumeration);

const TAGS: usize = 9;

fn crf<B: Fused>(tiny: &Tiny, device: &B::Device) -> CrfHead<B> {
    let Head::Crf(crf) = tiny.network(device).head else {
        panic!("it has another head")
    };
    crf
}

/// The tiny model's CRF, written out from its file with no use of the product's constraints.
struct Enumeration {
    names: Vec<String>,
    transitions: Vec<f32>,
    edges: Vec<f32>,
}

impl Enumeration {
    fn new(tiny: &Tiny) -> Self {
        let file = &crate::tagger::open_weights(&tiny.files, true).unwrap()[1];
        Self {
            names: tiny.spec.tags().unwrap().names(),
            transitions: file.read("crf.transitions", &[TAGS, TAGS]).unwrap(),
            edges: file.read("crf.edges", &[2, TAGS]).unwrap(),
        }
    }

    fn score(&self, path: &[usize], emissions: &[f32], chain: &Chain) -> Option<f64> {
        let legal = |before: &str, tag: usize| {
            let name = &self.names[tag];
            !name.starts_with("I-") || before.get(2..) == name.get(2..)
        };
        let steps = path.windows(2);
        let is_legal = (!chain.opens || legal("O", path[0]))
            && steps
                .clone()
                .all(|step| legal(&self.names[step[0]], step[1]));
        let emitted = path
            .iter()
            .zip(chain.rows.clone())
            .map(|(tag, row)| emissions[row * TAGS + tag]);
        let terms = emitted
            .chain(steps.map(|step| self.transitions[step[0] * TAGS + step[1]]))
            .chain(chain.opens.then(|| self.edges[path[0]]))
            .chain(
                chain
                    .closes
                    .then(|| self.edges[TAGS + path[path.len() - 1]]),
            );
        is_legal.then(|| terms.map(f64::from).sum())
    }

    fn paths(&self, emissions: &[f32], chain: &Chain) -> Vec<(Vec<usize>, f64)> {
        let length = chain.rows.len() as u32;
        let path = |number: usize| (0..length).map(|at| number / TAGS.pow(at) % TAGS).collect();
        let scored = |path: Vec<usize>| {
            self.score(&path, emissions, chain)
                .map(|score| (path, score))
        };
        (0..TAGS.pow(length)).map(path).filter_map(scored).collect()
    }
}

fn loss_and_gradient_equal_enumeration<B: Kernels>(device: &B::Device) {
    let tiny = Tiny::new("crf", &[]);
    let (crf, all) = (crf::<Autodiff<B>>(&tiny, device), Enumeration::new(&tiny));
    // `B-PER O` beside `B-LOC`, then a sentence cut inside an entity, then two rows of filler.
    let gold = [7, 0, 1, 0, 5, 6, 6, 6, 0, 3];
    let chains = [
        (0..2, true, true),
        (2..3, true, true),
        (3..6, true, false),
        (6..10, false, true),
    ];
    let chains = chains.map(|(rows, opens, closes)| Chain {
        rows,
        opens,
        closes,
    });
    // The wider spread favours illegal paths by more than an exponential can hold.
    for spread in [2.0, 150.0] {
        let emissions = random(Seed::new(3), 12 * TAGS, spread);
        let (mut loss, mut gradient) = (0.0, vec![0.0; emissions.len()]);
        for chain in &chains {
            let paths = all.paths(&emissions, chain);
            let best = paths
                .iter()
                .map(|(_, score)| *score)
                .fold(f64::MIN, f64::max);
            let log_z = best
                + paths
                    .iter()
                    .map(|(_, score)| (score - best).exp())
                    .sum::<f64>()
                    .ln();
            loss += log_z
                - all
                    .score(&gold[chain.rows.clone()], &emissions, chain)
                    .unwrap();
            for (path, score) in paths {
                for (row, tag) in chain.rows.clone().zip(path) {
                    gradient[row * TAGS + tag] += (score - log_z).exp() as f32;
                }
            }
            chain
                .rows
                .clone()
                .for_each(|row| gradient[row * TAGS + gold[row]] -= 1.0);
        }

        let _graph = graph_lock();
        let emissions = matrix(emissions, TAGS, device).require_grad();
        let found = crf.path_loss(emissions.clone(), &gold, &chains);
        let found_gradient = to_host(emissions.grad(&found.backward()).unwrap());
        assert_close(
            "loss",
            &to_host(found),
            &[loss as f32],
            F32_TOLERANCE * spread,
        );
        assert_close("gradient", &found_gradient, &gradient, F32_TOLERANCE);
    }
}

#[test]
fn the_best_path_equals_enumeration() {
    let tiny = Tiny::new("crf", &[]);
    let crf = crf::<NdArray>(&tiny, &Default::default());
    let (scores, all) = (crf.path_scores(), Enumeration::new(&tiny));
    for case in 0..40 {
        let length = 1 + case % 4;
        let emissions = random(Seed::new(case as u64), length * TAGS, 2.0);
        let paths = all.paths(
            &emissions,
            &Chain {
                rows: 0..length,
                opens: true,
                closes: true,
            },
        );
        let (best, _) = paths
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap();
        assert_eq!(scores.best_path(&emissions), best);
    }
}

#[test]
fn an_illegal_path_is_never_emitted_however_much_it_is_favoured() {
    let tags = TagSet::of_types(["LOC", "PER"].map(str::to_owned));
    // O, I-LOC and I-PER lead by far more than the −10,000 that some libraries call impossible.
    let emissions = [
        [1e6, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.0, 9e5, 0.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 1e6],
    ];
    let path = PathScores::constraints(&tags).best_path(emissions.as_flattened());
    let names: Vec<String> = path.iter().map(|&tag| tags.tag(tag).to_string()).collect();
    assert_eq!(names, ["O", "B-PER", "I-PER"]);
}

#[test]
fn the_probability_of_a_stretch_equals_enumeration() {
    let tiny = Tiny::new("crf", &[]);
    let crf = crf::<NdArray>(&tiny, &Default::default());
    let (weights, all) = (
        PathWeights::new(&crf.path_scores()),
        Enumeration::new(&tiny),
    );
    let emissions = random(Seed::new(5), 4 * TAGS, 2.0);
    let paths = all.paths(
        &emissions,
        &Chain {
            rows: 0..4,
            opens: true,
            closes: true,
        },
    );
    let fits = |position: usize, tag: usize| (position + tag) % 3 != 1;
    let weight = |positions: std::ops::Range<usize>| {
        let fitting = paths
            .iter()
            .filter(|(path, _)| positions.clone().all(|at| fits(at, path[at])));
        fitting.map(|(_, score)| score.exp()).sum::<f64>()
    };
    for positions in [0..1, 0..4, 1..3, 3..4] {
        let found = weights
            .marginals(&emissions)
            .probability(positions.clone(), fits);
        assert_close(
            "probability",
            &[found],
            &[(weight(positions) / weight(0..0)) as f32],
            1e-5,
        );
    }
}
