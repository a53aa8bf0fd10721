//! Updates, and the sum of squares that clipping needs.

use burn::backend::NdArray;
use burn::tensor::{Tensor, TensorData};

use crate::backend::testing::{assert_close, on_every_backend, random};
use crate::backend::{Gradient, Kernels, Moments, StepSizes, Update, Updated, to_host};
use crate::seed::Seed;

on_every_backend!(
    many_parameters_are_updated_together,
    a_gradient_in_some_rows_is_one_with_zeros_in_the_others,
);

fn filled<B: Kernels>(seed: usize, count: usize, device: &B::Device) -> Tensor<B, 1> {
    let values = random(Seed::new(seed as u64), count, 1.0);
    Tensor::from_data(TensorData::new(values, [count]), device)
}

/// Each parameter's weights and scaled moments after two updates, and then their mean square.
fn two_updates<B: Kernels>(
    counts: &[usize],
    has_moments: bool,
    grad: impl Fn(usize, usize) -> Gradient<B>,
    device: &B::Device,
) -> Vec<Vec<f32>> {
    let start = |(at, &count): (usize, &usize)| {
        let [first, second] = [(); 2].map(|()| Tensor::zeros([count], device));
        (
            filled(at, count, device),
            has_moments.then_some(Moments { first, second }),
        )
    };
    let mut state: Vec<Updated<B>> = counts.iter().enumerate().map(start).collect();
    for number in 1..=2 {
        let updates = state
            .into_iter()
            .enumerate()
            .map(|(at, (weights, moments))| Update {
                weights,
                grad: grad(number, at),
                moments,
                step: StepSizes::adamw(0.1 / (1 + at) as f64, 0.2, number),
            });
        state = B::update(updates.collect(), Tensor::from_floats([0.3], device));
    }
    let squares = B::sum_of_squares(state.iter().map(|it| it.0.clone()).collect());
    let tensors = state.into_iter().flat_map(|(weights, moments)| {
        let moments = moments
            .into_iter()
            .flat_map(|it| [it.first, it.second * 1000.0]);
        [weights].into_iter().chain(moments)
    });
    let mean_square = squares / counts.iter().sum::<usize>() as f32;
    tensors.chain([mean_square]).map(to_host).collect()
}

/// There are more than a GPU takes in one launch, and some are just past a chunk.
fn many_parameters_are_updated_together<B: Kernels>(device: &B::Device) {
    fn run<B: Kernels>(has_moments: bool, device: &B::Device) -> Vec<Vec<f32>> {
        let counts = [&[1, 37, 2049, 8196, 70_001][..], &[12; 33]].concat();
        let grad =
            |number, at: usize| Gradient::Whole(filled(100 * number + at, counts[at], device));
        two_updates::<B>(&counts, has_moments, grad, device)
    }
    for has_moments in [true, false] {
        let expected = run::<NdArray>(has_moments, &Default::default());
        for (found, expected) in run::<B>(has_moments, device).iter().zip(expected) {
            assert_close("the update", found, &expected, 1e-5);
        }
    }
}

fn a_gradient_in_some_rows_is_one_with_zeros_in_the_others<B: Kernels>(device: &B::Device) {
    let (height, width) = (40, 7);
    // Row 3 has only its momentum in the second update, and most rows never have any.
    let some_rows = |number: usize, _| {
        let rows = [[3, 16, 39], [0, 16, 17]][number - 1];
        Gradient::<B>::Rows(
            rows.into(),
            filled(number, 3 * width, device).reshape([3, width]),
        )
    };
    let all_rows = |number, at| Gradient::Whole(some_rows(number, at).whole(height * width));
    assert_eq!(
        two_updates(&[height * width], true, some_rows, device),
        two_updates(&[height * width], true, all_rows, device)
    );
}
