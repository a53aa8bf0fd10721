//! AdamW and SGD against PyTorch's, and the sum of squares that gradient clipping needs.

use burn::tensor::{Tensor, TensorData};
use serde::Deserialize;

use crate::backend::testing::{assert_close, on_every_backend, random};
use crate::backend::{Gradient, Kernels, Moments, StepSizes, Update, Updated, to_host};
use crate::seed::Seed;

on_every_backend!(
    adamw_and_sgd_match_pytorch,
    the_sum_of_squares_covers_every_tensor,
    a_sparse_gradient_updates_as_its_dense_form_does,
);

/// What `tests/fixtures/optimizer/make.py` recorded.
#[derive(Deserialize)]
struct Reference {
    weight_decay: f64,
    grad_scale: f32,
    start: Vec<f32>,
    /// One for each step.
    grads: Vec<Vec<f32>>,
    adamw: Vec<Run>,
    sgd: Vec<Run>,
}

/// PyTorch's state after the last step at one learning rate.
#[derive(Deserialize)]
struct Run {
    rate: f64,
    weights: Vec<f32>,
    /// The first and the second for AdamW, and none for SGD.
    moments: Vec<Vec<f32>>,
}

/// More parameters than a GPU takes in one launch, some of them just longer than a chunk.
fn parameter_sizes() -> Vec<usize> {
    [&[1, 37, 2049, 8196, 70_001][..], &[12; 33]].concat()
}

fn tensor<B: Kernels>(values: Vec<f32>, device: &B::Device) -> Tensor<B, 1> {
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}

fn zero_moments<B: Kernels>(count: usize, device: &B::Device) -> Moments<B> {
    let [first, second] = [(); 2].map(|()| Tensor::zeros([count], device));
    Moments { first, second }
}

fn adamw_and_sgd_match_pytorch<B: Kernels>(device: &B::Device) {
    let reference = include_str!("../../../tests/fixtures/optimizer/reference.json");
    let reference: Reference = serde_json::from_str(reference).unwrap();
    let sizes = parameter_sizes();
    // Updates are elementwise, so each parameter repeats the recorded values from its own offset.
    let repeated = |values: &[f32], at: usize| {
        Vec::from_iter(values.iter().copied().cycle().skip(at).take(sizes[at]))
    };
    for (runs, is_adamw) in [(&reference.adamw, true), (&reference.sgd, false)] {
        let run_of = |at: usize| &runs[at % runs.len()];
        let start = |at: usize| {
            let weights = tensor(repeated(&reference.start, at), device);
            (weights, is_adamw.then(|| zero_moments(sizes[at], device)))
        };
        let mut state: Vec<Updated<B>> = (0..sizes.len()).map(start).collect();
        for (grad, number) in reference.grads.iter().zip(1..) {
            let update = |(at, (weights, moments))| Update {
                weights,
                grad: Gradient::Whole(tensor(repeated(grad, at), device)),
                moments,
                step: match is_adamw {
                    true => StepSizes::adamw(run_of(at).rate, reference.weight_decay, number),
                    false => StepSizes::sgd(run_of(at).rate, reference.weight_decay),
                },
            };
            let updates = state.into_iter().enumerate().map(update).collect();
            state = B::update(updates, tensor(vec![reference.grad_scale], device));
        }
        for (at, (weights, moments)) in state.into_iter().enumerate() {
            let expected = run_of(at);
            assert_close(
                "weights",
                &to_host(weights),
                &repeated(&expected.weights, at),
                1e-5,
            );
            let moments = Vec::from_iter(moments.into_iter().flat_map(|it| [it.first, it.second]));
            assert_eq!(moments.len(), expected.moments.len());
            for (found, expected) in moments.into_iter().zip(&expected.moments) {
                // Moments span many orders of magnitude, so they are compared as ratios.
                let pairs = to_host(found).into_iter().zip(repeated(expected, at));
                let ratios = Vec::from_iter(pairs.map(|(found, expected)| found / expected));
                assert_close("moments", &ratios, &vec![1.0; sizes[at]], 1e-4);
            }
        }
    }
}

fn the_sum_of_squares_covers_every_tensor<B: Kernels>(device: &B::Device) {
    // Each tensor adds about as much as any other, so that even the shortest would be missed.
    let values = |(size, seed)| random(Seed::new(seed), size, (size as f32).sqrt().recip());
    let values = Vec::from_iter(parameter_sizes().into_iter().zip(0..).map(values));
    let expected: f64 = values.iter().flatten().map(|&x| f64::from(x * x)).sum();
    let tensors = values.into_iter().map(|values| tensor(values, device));
    let found = to_host(B::sum_of_squares(tensors.collect()));
    assert_close("the sum", &found, &[expected as f32], 1e-4);
}

fn a_sparse_gradient_updates_as_its_dense_form_does<B: Kernels>(device: &B::Device) {
    let (height, width) = (40, 7);
    let filled =
        |seed: usize, count| tensor::<B>(random(Seed::new(seed as u64), count, 1.0), device);
    let two_updates = |is_sparse: bool| {
        let mut weights = filled(0, height * width);
        let mut moments = Some(zero_moments(height * width, device));
        // Row 3 has only its momentum in the second update, and most rows never have any.
        for (rows, number) in [[3, 16, 39], [0, 16, 17]].into_iter().zip(1..) {
            let grad = Gradient::Rows(rows.into(), filled(number, 3 * width).reshape([3, width]));
            let update = Update {
                weights,
                grad: match is_sparse {
                    true => grad,
                    false => Gradient::Whole(grad.whole(height * width)),
                },
                moments,
                step: StepSizes::adamw(0.1, 0.2, number),
            };
            (weights, moments) = B::update(vec![update], tensor(vec![0.3], device)).remove(0);
        }
        let Moments { first, second } = moments.unwrap();
        [weights, first, second].map(to_host)
    };
    assert_eq!(two_updates(true), two_updates(false));
}
