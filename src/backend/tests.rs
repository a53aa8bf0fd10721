//! Each fused operation, values and gradients, on seeded random shapes.
//!
//! The reference is the operation's plain definition on ndarray, differentiated by Burn, so it
//! checks the hand-written backward passes as well as the kernels.

use std::ops::Range;

use burn::backend::{Autodiff, Flex, NdArray};
use burn::tensor::activation::softmax;
use burn::tensor::backend::AutodiffBackend;
use burn::tensor::{Tensor, TensorData};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::testing::{assert_close, largest, on_every_backend, random, relative_error, tolerance};
use super::*;
use crate::config::Precision::{self, F32};
use crate::seed::Seed;

type Reference = Autodiff<NdArray>;

on_every_backend!(
    linear,
    layer_norm,
    gelu_and_geglu,
    rope,
    attention,
    pick_rows,
    log_partition,
    adamw,
    adamw_on_some_rows_is_adamw_with_zeros_in_the_others,
    a_long_sum_counts_each_value_once,
    layer_norm_is_precise_at_a_large_mean,
    a_broadcast_bias_gets_the_sum_of_its_rows,
    reciprocals_have_full_precision,
);

/// A generator for each random case. A GPU compiles for each shape, so it gets few.
fn cases<B: Kernels>() -> impl Iterator<Item = ChaCha8Rng> {
    (0..if B::IS_GPU { 2 } else { 12 }).map(|case| Seed::new(case).rng())
}

fn segments(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |length| {
        end += length;
        end - length..end
    };
    lengths.into_iter().map(next).collect()
}

/// The output, then each input's gradient, for random inputs and a random output gradient.
fn outcome<B: AutodiffBackend, const N: usize>(
    shapes: [[usize; 2]; N],
    device: &B::Device,
    operation: impl FnOnce([Matrix<B>; N]) -> Matrix<B>,
) -> Vec<Vec<f32>> {
    let _graph = graph_lock();
    let filled = |number: usize, [rows, columns]: [usize; 2]| {
        matrix::<B>(
            random(Seed::new(number as u64), rows * columns, 2.5),
            columns,
            device,
        )
    };
    let inputs = std::array::from_fn(|number| filled(number, shapes[number]).require_grad());
    let output = operation(inputs.clone());
    let grads = (output.clone() * filled(N, output.dims())).sum().backward();
    let grads = inputs
        .iter()
        .map(|input| to_host(input.grad(&grads).unwrap()));
    std::iter::once(to_host(output)).chain(grads).collect()
}

fn compare<B: Kernels, const N: usize>(
    shapes: [[usize; 2]; N],
    device: &B::Device,
    fused: impl FnOnce([Matrix<Autodiff<B>>; N]) -> Matrix<Autodiff<B>>,
    definition: impl FnOnce([Matrix<Reference>; N]) -> Matrix<Reference>,
) {
    let expected = outcome(shapes, &Default::default(), definition);
    for (number, (found, expected)) in outcome(shapes, device, fused)
        .iter()
        .zip(expected)
        .enumerate()
    {
        let tolerance = tolerance::<B>(device) * largest(&expected).max(1.0);
        assert_close(
            &format!("{shapes:?}: result {number}"),
            found,
            &expected,
            tolerance,
        );
    }
}

fn linear<B: Kernels>(device: &B::Device) {
    let random = cases::<B>().map(|mut rng| [(); 3].map(|()| rng.random_range(1..150)));
    // These pass the sizes at which the CPU kernel splits rows and depth.
    for [rows, inputs, outputs] in random.chain([[1, 1, 1], [1300, 9, 70], [7, 1601, 16]]) {
        compare::<B, 2>(
            [[rows, inputs], [outputs, inputs]],
            device,
            |[input, weight]| ops::linear(input, weight, F32),
            |[input, weight]| input.matmul(weight.transpose()),
        );
    }
}

fn layer_norm<B: Kernels>(device: &B::Device) {
    for mut rng in cases::<B>() {
        let (rows, width) = (rng.random_range(1..70), rng.random_range(3..100));
        compare::<B, 2>(
            [[rows, width], [1, width]],
            device,
            |[input, gain]| ops::layer_norm(input, gain.reshape([width]), 1e-3),
            |[input, gain]| portable::normalize(input, gain, 1e-3),
        );
    }
}

fn gelu_and_geglu<B: Kernels>(device: &B::Device) {
    for mut rng in cases::<B>() {
        let shape = [[rng.random_range(1..70), 2 * rng.random_range(1..50)]];
        compare::<B, 1>(
            shape,
            device,
            |[x]| ops::gelu(x * 3.0),
            |[x]| portable::gelu(x * 3.0),
        );
        compare::<B, 1>(shape, device, |[x]| ops::geglu(x), |[x]| portable::geglu(x));
    }
}

fn rope<B: Kernels>(device: &B::Device) {
    for mut rng in cases::<B>() {
        let (rows, heads) = (rng.random_range(1..70), rng.random_range(1..4));
        let width = 2 * rng.random_range(1..35);
        let turns = random(Seed::new(9), rows * width, 1.0);
        compare::<B, 1>(
            [[rows, 3 * heads * width]],
            device,
            |[qkv]| ops::rope(qkv, matrix(turns.clone(), width, device)),
            |[qkv]| portable::rotate(qkv, matrix(turns.clone(), width, &Default::default()), 1.0),
        );
    }
}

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
    for ((lengths, heads, width, radius), rate) in
        random.chain(long).zip([0.0, 0.3].into_iter().cycle())
    {
        let segments = segments(lengths);
        let seeds = Vec::from_iter((0..segments.last().unwrap().end as u64).map(Seed::new));
        let reach = Reach::new(&segments, radius, heads).with_dropout(rate, &seeds, 0);
        compare::<B, 1>(
            [[segments.last().unwrap().end, 3 * heads * width]],
            device,
            |[qkv]| ops::attention(qkv, reach.clone(), F32),
            |[qkv]| {
                let alone = |rows: &Range<usize>| {
                    let factor = |head, query, key| match &reach.dropout {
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

fn pick_rows<B: Kernels>(device: &B::Device) {
    for mut rng in cases::<B>() {
        let shape @ [rows, _] = [rng.random_range(1..40), rng.random_range(1..40)];
        let picked: Vec<usize> = (0..30).map(|_| rng.random_range(0..rows)).collect();
        compare::<B, 1>(
            [shape],
            device,
            |[table]| ops::pick_rows(table, indices(picked.clone(), device)),
            |[table]| table.select(0, indices(picked.clone(), &Default::default())),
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
    for (lengths, tags) in random.chain([(vec![9, 1, 4], 133)]) {
        let chains = segments(lengths);
        // Bars some steps, but none from a tag to itself.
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

fn adamw<B: Kernels>(device: &B::Device) {
    fn two_updates<B: Kernels>(count: usize, device: &B::Device) -> [Vec<f32>; 4] {
        let filled = |seed| {
            let values = TensorData::new(random(Seed::new(seed), count, 1.0), [count]);
            Tensor::<B, 1>::from_data(values, device)
        };
        let mut weights = filled(0);
        let mut moments = Moments {
            first: weights.zeros_like(),
            second: weights.zeros_like(),
        };
        for update in 1..=2 {
            let (scale, step) = (
                Tensor::from_floats([0.3], device),
                AdamStep::new(0.1, 0.2, update),
            );
            (weights, moments) = B::adamw(weights, filled(update as u64), scale, moments, step);
        }
        let mean_square = B::sum_of_squares(weights.clone()) / count as f32;
        [weights, moments.first, moments.second * 1000.0, mean_square].map(to_host)
    }
    for count in [1, 37, 1 << 15, 70_001] {
        let expected = two_updates::<NdArray>(count, &Default::default());
        for (found, expected) in two_updates::<B>(count, device).iter().zip(expected) {
            assert_close("AdamW", found, &expected, 1e-5);
        }
    }
}

fn adamw_on_some_rows_is_adamw_with_zeros_in_the_others<B: Kernels>(device: &B::Device) {
    let (height, width) = (40, 7);
    let filled =
        |seed, rows| matrix::<B>(random(Seed::new(seed), rows * width, 1.0), width, device);
    let [sparse, dense] = [true, false].map(|is_sparse| {
        let mut table = filled(0, height).reshape([-1]);
        let mut moments = Moments {
            first: table.zeros_like(),
            second: table.zeros_like(),
        };
        // Row 3 has only its momentum in the second update, and most rows never have any.
        for (update, rows) in [(1, [3, 16, 39]), (2, [0, 16, 17])] {
            let (grad, step) = (filled(update as u64, 3), AdamStep::new(0.1, 0.2, update));
            let scale = Tensor::from_floats([0.3], device);
            (table, moments) = if is_sparse {
                B::adamw_rows(
                    table.reshape([height, width]),
                    (&rows, grad),
                    scale,
                    moments,
                    step,
                )
            } else {
                let grad = B::scatter_rows(grad, indices(rows, device), height);
                B::adamw(table, grad.reshape([-1]), scale, moments, step)
            };
        }
        [table, moments.first, moments.second].map(to_host)
    });
    assert_eq!(sparse, dense);
}

/// The last shape is that of the loss over the longest window, with CoNLL's nine tags.
fn a_long_sum_counts_each_value_once<B: Kernels>(device: &B::Device) {
    let _graph = graph_lock();
    for [rows, columns] in [[3, 5], [4096, 8], [8192, 9]] {
        // Sums of small whole numbers are exact in any order.
        let values: Vec<f32> = (0..rows * columns).map(|at| (at % 7 + 1) as f32).collect();
        let expected: f32 = values.iter().sum();
        let values = matrix::<Autodiff<B>>(values, columns, device).require_grad();
        let sum = long_sum(values.clone());
        let grad = to_host(values.grad(&sum.backward()).unwrap());
        assert_eq!(to_host(sum), [expected], "{rows} × {columns}");
        assert!(grad == vec![1.0; rows * columns], "{rows} × {columns}");
    }
}

/// Flex's own layer norm is off by 0.08 here.
fn layer_norm_is_precise_at_a_large_mean<B: Kernels>(device: &B::Device) {
    let input = matrix::<B>(random(Seed::new(1), 768, 1.0), 768, device);
    let normed = |input| {
        to_host(ops::layer_norm::<B>(
            input,
            Tensor::ones([768], device),
            1e-5,
        ))
    };
    assert_close(
        "shifted",
        &normed(input.clone() + 1000.0),
        &normed(input),
        2e-3,
    );
}

/// Burn 0.21 gets the gradient of `repeat_dim` wrong, and flex sums some views wrongly. A bias is
/// broadcast instead, onto the narrowed view that a product with few columns returns.
fn a_broadcast_bias_gets_the_sum_of_its_rows<B: Kernels>(device: &B::Device) {
    let _graph = graph_lock();
    let of = |values: &[f32], columns| matrix::<Autodiff<B>>(values.to_vec(), columns, device);
    let bias = of(&[0.0; 3], 3).require_grad();
    let output = ops::linear(of(&[1.0, 2.0], 1), of(&[1.0, 2.0, 3.0], 1), F32) + bias.clone();
    let grads = (output.square() / 2.0).sum().backward();
    assert_eq!(to_host(bias.grad(&grads).unwrap()), [3.0, 6.0, 9.0]);
}

/// The gradient of a division uses them. With its `simd` feature, ndarray's are good to 12 bits on
/// AVX2 and 14 on AVX-512, so that the other checks would fail on some processors only.
fn reciprocals_have_full_precision<B: Kernels>(device: &B::Device) {
    let values: Vec<f32> = (1024..2048u16).map(|n| f32::from(n) / 1024.0).collect();
    let expected: Vec<f32> = values.iter().map(|value| value.recip()).collect();
    let found = to_host(matrix::<B>(values, 32, device).recip());
    assert_close("reciprocals", &found, &expected, 1e-6);
}

/// Flex's `max` can swallow NaN, which would hide a run that has diverged.
#[test]
fn the_cpu_kernels_keep_nan() {
    let mut values = random(Seed::new(1), 5 * 6, 1.0);
    values[2] = f32::NAN;
    let input = matrix::<Flex>(values, 6, &Default::default());
    let ones = |shape| Matrix::<Flex>::ones(shape, &Default::default());
    let outputs = [
        ops::attention::<Flex>(input.clone(), Reach::new(&segments([5]), None, 1), F32),
        ops::log_partition(input.clone(), ones([6, 6]), &segments([5])),
        ops::layer_norm(input.clone(), ones([1, 6]).reshape([6]), 1e-5),
        ops::geglu(input),
    ];
    for output in outputs {
        assert!(to_host(output).iter().any(|value| value.is_nan()));
    }
}

/// Values and gradients, at sizes that are not whole pairs, panels or blocks.
#[test]
fn the_cpus_bf16_attention_is_near_its_f32() {
    for (lengths, width, radius) in [
        (vec![1, 33, 70], 64, None),
        (vec![131, 2], 9, Some(20)),
        (vec![601], 34, Some(300)),
    ] {
        let segments = segments(lengths);
        let shape = [[segments.last().unwrap().end, 3 * 2 * width]];
        let [rounded, exact] = [Precision::Bf16, F32].map(|precision| {
            outcome::<Autodiff<Flex>, 1>(shape, &Default::default(), |[qkv]| {
                ops::attention(qkv, Reach::new(&segments, radius, 2), precision)
            })
        });
        for (rounded, exact) in rounded.iter().zip(&exact) {
            let error = relative_error(rounded, exact);
            assert!((1e-4..0.015).contains(&error), "{shape:?}: {error}");
        }
    }
}

/// Flex is the only CPU backend that has bf16, so it stands in for CUDA here.
#[test]
fn bf16_attention_is_near_f32_and_returns_f32() {
    let device = Default::default();
    let qkv = matrix::<Flex>(random(Seed::new(1), 70 * 48, 1.0), 48, &device);
    let reach = Reach::new(&segments([30, 40]), Some(9), 2);
    let run = |precision| {
        let attended = portable::attend(qkv.clone(), &reach, precision);
        let grad = attended.output.clone();
        let grad = portable::attend_backward(qkv.clone(), &reach, precision, attended, grad);
        grad.into_data().into_vec::<f32>().unwrap()
    };
    let (rounded, exact) = (run(Precision::Bf16), run(F32));
    assert_close("gradient", &rounded, &exact, 0.02);
    assert_ne!(rounded, exact);
}

#[test]
fn buckets_are_few_and_waste_little() {
    let buckets: std::collections::BTreeSet<usize> = (1..=8192).map(bucket).collect();
    assert_eq!(buckets.len(), 24);
    assert!((256..=8192).all(|size| (size..=size + size / 4).contains(&bucket(size))));
}
