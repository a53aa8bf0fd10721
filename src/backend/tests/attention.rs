//! Attention, against the whole matrix of scores.

use std::ops::Range;

use burn::backend::{Autodiff, Flex};
use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use rand::RngExt;

use super::{Reference, cases, compare_within, outcome, row_seeds, segments};
use crate::backend::testing::{on_every_backend, relative_error, tensor_core_tolerance};
use crate::backend::{
    AttentionMask, Device, DeviceChoice, IMPOSSIBLE, Job, Kernels, Matrix, matrix, ops,
};
use crate::config::Precision::{Bf16, F32};
use crate::error::Result;

on_every_backend!(attention);

/// Attention as a textbook has it: one segment at a time, with the whole matrix of scores.
fn whole_attention(
    qkv: Matrix<Reference>,
    heads: usize,
    radius: Option<usize>,
    dropout_factor: impl Fn(usize, usize, usize) -> f32,
) -> Matrix<Reference> {
    let [rows, columns] = qkv.dims();
    let width = columns / 3 / heads;
    let parts = qkv.reshape([rows, 3 * heads, width]).swap_dims(0, 1);
    let [queries, keys, values] =
        [0, 1, 2].map(|part| parts.clone().narrow(0, part * heads, heads));
    let hidden = |at: usize| radius.is_some_and(|radius| (at / rows).abs_diff(at % rows) > radius);
    let bias = (0..rows * rows).map(|at| if hidden(at) { IMPOSSIBLE } else { 0.0 });
    let bias = matrix::<Reference>(bias.collect(), rows, &Default::default()).unsqueeze();
    let scores = queries.matmul(keys.transpose()) / (width as f32).sqrt() + bias;
    let factors = (0..heads * rows * rows)
        .map(|at| dropout_factor(at / rows / rows, at / rows % rows, at % rows));
    let factors = matrix::<Reference>(factors.collect(), rows, &Default::default());
    (softmax(scores, 2) * factors.reshape([heads, rows, rows]))
        .matmul(values)
        .swap_dims(0, 1)
        .reshape([rows, heads * width])
}

fn attention<B: Kernels>(device: &B::Device) {
    let random = cases::<B>().map(|mut rng| {
        let lengths = (0..rng.random_range(1..5))
            .map(|_| rng.random_range(1..110))
            .collect();
        let radius = rng.random_bool(0.6).then(|| rng.random_range(0..40));
        (
            lengths,
            rng.random_range(1..4),
            rng.random_range(1..70),
            radius,
        )
    });
    // More keys than are scored at once, with and without a window that hides some stretches.
    let long = [None, Some(300)].map(|radius| (vec![1, 1030, 2], 1, 4, radius));
    // For a GPU: one row; just past a tile; a window wider than its segment, and one of no width;
    // a real head; an odd one; and a head too wide for shared memory.
    let awkward = [
        (vec![1], 1, 4, None),
        (vec![65], 1, 4, None),
        (vec![5, 17, 1, 1], 1, 4, Some(64)),
        (vec![33], 1, 4, Some(0)),
        (vec![1, 129, 16], 2, 64, Some(64)),
        (vec![9, 30], 3, 17, None),
        (vec![3, 6], 1, 1000, Some(2)),
    ];
    let random = random.filter(|_| !B::IS_GPU);
    let all = long.into_iter().chain(awkward).chain(random);
    for ((lengths, heads, width, radius), rate) in all.zip([0.0, 0.3].into_iter().cycle()) {
        let segments = segments(lengths);
        let dropout = row_seeds(segments.last().unwrap().end).dropout(rate, 7);
        let mask = AttentionMask::new(&segments, heads)
            .within(radius)
            .with_dropout(dropout);
        let dropout = mask.weight_dropout();
        compare_within::<B, 1>(
            tensor_core_tolerance::<B>(device),
            [[segments.last().unwrap().end, 3 * heads * width]],
            device,
            |[qkv]| ops::attention(qkv, mask.clone(), F32),
            |[qkv]| {
                let alone = |rows: &Range<usize>| {
                    let factor = |head, query, key| match &dropout {
                        Some(dropout) => dropout
                            .factors(head, rows.start + query, rows.start + key)
                            .next()
                            .unwrap(),
                        None => 1.0,
                    };
                    whole_attention(qkv.clone().slice([rows.clone()]), heads, radius, factor)
                };
                Tensor::cat(segments.iter().map(alone).collect(), 0)
            },
        );
    }
}

/// Values and gradients, at sizes that are not whole pairs, panels or tiles.
struct Bf16IsNearF32;

impl Job for Bf16IsNearF32 {
    type Output = ();

    fn run<B: Kernels>(self, device: &B::Device) -> Result<()> {
        for (lengths, width, radius) in [
            (vec![1, 33, 70], 64, None),
            (vec![131, 2], 9, Some(20)),
            (vec![601], 34, Some(300)),
        ] {
            let segments = segments(lengths);
            let rows = segments.last().unwrap().end;
            let mask = AttentionMask::new(&segments, 2).within(radius);
            let mask = mask.with_dropout(row_seeds(rows).dropout(0.1, 0));
            let [rounded, exact] = [Bf16, F32].map(|precision| {
                outcome::<Autodiff<B>, 1>([[rows, 3 * 2 * width]], device, |[qkv]| {
                    let qkv = ops::as_factor(qkv, precision);
                    ops::as_factor(ops::attention(qkv, mask.clone(), precision), F32)
                })
            });
            for (rounded, exact) in rounded.iter().zip(&exact) {
                let error = relative_error(rounded, exact);
                assert!((1e-4..0.015).contains(&error), "{rows} × {width}: {error}");
            }
        }
        Ok(())
    }
}

#[test]
fn bf16_is_near_f32_on_the_cpu() {
    let device = Device::open(DeviceChoice::Cpu, None).unwrap();
    device.run(Bf16IsNearF32).unwrap();
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn bf16_is_near_f32_on_cuda() {
    let device = Device::open(DeviceChoice::Cuda(0), None).unwrap();
    if device.has_bf16_cores() {
        device.run(Bf16IsNearF32).unwrap();
    }
}

/// The CPU's kernel would leave the rows of a gap uninitialised, and race on those of an overlap.
#[test]
fn segments_that_do_not_cover_the_rows_once_are_refused() {
    let is_refused = |segments: [Range<usize>; 2]| {
        std::panic::catch_unwind(|| drop(AttentionMask::<Flex>::new(&segments, 1))).is_err()
    };
    assert!(!is_refused([0..2, 2..5]));
    for segments in [
        [1..2, 2..5],
        [0..2, 3..5],
        [0..3, 2..5],
        [0..0, 0..5],
        [2..5, 0..2],
    ] {
        assert!(is_refused(segments.clone()), "{segments:?}");
    }
}

#[test]
#[should_panic(expected = "is_multiple_of")]
fn columns_that_do_not_divide_into_heads_are_refused() {
    let qkv = Matrix::<Flex>::zeros([4, 15], &Default::default());
    Flex::attend(qkv, &AttentionMask::new(&segments([4]), 2), F32);
}
