//! Cross-entropy, and the CRF's sums.

use std::ops::Range;

use burn::tensor::Tensor;
use burn::tensor::activation::log_softmax;
use rand::RngExt;

use super::{Reference, cases, compare, segments};
use crate::backend::testing::on_every_backend;
use crate::backend::{IMPOSSIBLE, Kernels, Matrix, indices, matrix, ops};

on_every_backend!(cross_entropy, log_partition);

/// The last shape is that of the longest window, with CoNLL's nine tags.
fn cross_entropy<B: Kernels>(device: &B::Device) {
    for (rows, filler, tags, smoothing) in [(1, 0, 1, 0.0), (257, 63, 4, 0.1), (8192, 0, 9, 0.2)] {
        let gold = Vec::from_iter((0..rows).map(|row| row * row % tags));
        compare::<B, 1>(
            [[rows + filler, tags]],
            device,
            |[scores]| ops::cross_entropy(scores * 40.0, &gold, smoothing),
            |[scores]| {
                let logs = log_softmax(scores.narrow(0, 0, rows) * 40.0, 1);
                let gold = indices(gold.clone(), &Default::default()).unsqueeze_dim(1);
                let right = logs.clone().gather(1, gold) * (1.0 - smoothing);
                -(right + logs.mean_dim(1) * smoothing).sum_dim(0)
            },
        );
    }
}

/// The forward algorithm, a position at a time.
fn stepwise(emissions: Matrix<Reference>, transitions: &Matrix<Reference>) -> Matrix<Reference> {
    let log_sum = |scores: Matrix<Reference>| {
        let highest = scores.clone().detach().max_dim(0);
        (scores - highest.clone()).exp().sum_dim(0).log() + highest
    };
    let step =
        |before: Matrix<Reference>, next| log_sum(before.transpose() + transitions.clone()) + next;
    log_sum(emissions.iter_dim(0).reduce(step).unwrap().transpose())
}

fn log_partition<B: Kernels>(device: &B::Device) {
    let random = cases::<B>().map(|mut rng| {
        let lengths = (0..rng.random_range(1..8))
            .map(|_| rng.random_range(1..20))
            .collect();
        (lengths, rng.random_range(1..12))
    });
    let awkward = [
        (vec![2], 1),
        (vec![65, 1, 130], 9),
        (vec![9, 1, 4], 133),
        (vec![3], 257),
    ];
    for (lengths, tags) in random.chain(awkward) {
        let chains = segments(lengths);
        // Forbids some transitions, but none from a tag to itself.
        let barred = |at: usize| {
            if at % 3 == 1 && at / tags != at % tags {
                IMPOSSIBLE
            } else {
                0.0
            }
        };
        let barred: Vec<f32> = (0..tags * tags).map(barred).collect();
        compare::<B, 2>(
            [[chains.last().unwrap().end, tags], [tags, tags]],
            device,
            |[emissions, steps]| {
                ops::log_partition(
                    emissions,
                    steps + matrix(barred.clone(), tags, device),
                    &chains,
                )
            },
            |[emissions, steps]| {
                let steps = steps + matrix(barred.clone(), tags, &Default::default());
                let alone =
                    |rows: &Range<usize>| stepwise(emissions.clone().slice([rows.clone()]), &steps);
                Tensor::cat(chains.iter().map(alone).collect(), 0).sum_dim(0)
            },
        );
    }
}
