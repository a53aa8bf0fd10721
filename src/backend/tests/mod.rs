//! Each fused operation, values and gradients, on awkward shapes and seeded random ones.
//!
//! The reference is the operation's plain definition on ndarray, differentiated by Burn, so it
//! checks the hand-written backward passes as well as the kernels.

mod attention;
mod layers;
mod losses;
mod optimizer;
mod traps;

use std::ops::Range;

use burn::backend::{Autodiff, NdArray};
use burn::tensor::backend::AutodiffBackend;
use rand::rngs::ChaCha8Rng;

use super::testing::{F32_TOLERANCE, assert_close, largest, random};
use super::{Kernels, Matrix, RowSeeds, graph_lock, matrix, to_host};
use crate::seed::Seed;

type Reference = Autodiff<NdArray>;

/// A generator for each random case. A GPU compiles for each width, so it gets few.
fn cases<B: Kernels>() -> impl Iterator<Item = ChaCha8Rng> {
    (0..if B::IS_GPU { 1 } else { 12 }).map(|case| Seed::new(case).rng())
}

fn segments(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |length| {
        end += length;
        end - length..end
    };
    lengths.into_iter().map(next).collect()
}

fn row_seeds<B: Kernels>(rows: usize) -> RowSeeds<B> {
    RowSeeds::new(Vec::from_iter((0..rows as u64).map(Seed::new)))
}

/// The output, then each input's gradient, for random inputs and a random output gradient.
fn outcome<B: AutodiffBackend + super::Fused, const N: usize>(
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
        .map(|input| input.grad(&grads).unwrap())
        .map(|grad| to_host(Matrix::<B>::from_inner(grad)));
    std::iter::once(to_host(output)).chain(grads).collect()
}

/// For an operation with no matrix product, which is exact to f32 on every device.
fn compare<B: Kernels, const N: usize>(
    shapes: [[usize; 2]; N],
    device: &B::Device,
    fused: impl FnOnce([Matrix<Autodiff<B>>; N]) -> Matrix<Autodiff<B>>,
    definition: impl FnOnce([Matrix<Reference>; N]) -> Matrix<Reference>,
) {
    compare_within::<B, N>(F32_TOLERANCE, shapes, device, fused, definition);
}

fn compare_within<B: Kernels, const N: usize>(
    tolerance: f32,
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
        let tolerance = tolerance * largest(&expected).max(1.0);
        assert_close(
            &format!("{shapes:?}: result {number}"),
            found,
            &expected,
            tolerance,
        );
    }
}
