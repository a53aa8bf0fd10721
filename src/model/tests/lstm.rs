//! The BiLSTM against PyTorch's, on packed sequences of unequal lengths.

use burn::backend::{Autodiff, Flex, NdArray};
use burn::module::AutodiffModule;
use burn::optim::GradientsParams;

use crate::backend::testing::{F32_TOLERANCE, assert_close, on_every_backend, random};
use crate::backend::{Kernels, graph_lock, matrix, ops, to_host};
use crate::config::Precision;
use crate::model::lstm::{BiLstm, Input};
use crate::model::network::parameters;
use crate::model::{Loader, Start, WeightFile};
use crate::seed::Seed;
use crate::testing::fixture;

on_every_backend!(values_and_gradients_match_pytorch);

fn values_and_gradients_match_pytorch<B: Kernels>(device: &B::Device) {
    let _graph = graph_lock();
    let files = [WeightFile::open(&fixture("lstm.safetensors")).unwrap()];
    let rows = |name: &str, width| {
        matrix::<Autodiff<B>>(files[0].read(name, &[18, width]).unwrap(), width, device)
    };
    let check = |name: &str, shape: &[usize], found: Vec<f32>| {
        assert_close(
            name,
            &found,
            &files[0].read(name, shape).unwrap(),
            F32_TOLERANCE,
        );
    };
    let mut loader = Loader::new(&files, device);
    let lstm = BiLstm::<Autodiff<B>>::load(&mut loader, "lstm", 5, 7, Start::Trained).unwrap();
    let names = loader.finish().unwrap();
    let input = rows("input", 5).require_grad();
    for (given, is_learned) in [
        (Input::Learned(input.clone()), true),
        (Input::Constant(input.clone().inner()), false),
    ] {
        let output = lstm.forward(given, &[0..3, 3..4, 4..10, 10..12, 12..18], Precision::F32);
        check("output", &[18, 14], to_host(output.clone()));
        let grads = (output * rows("output_grad", 14)).sum().backward();
        if is_learned {
            check("grad.input", &[18, 5], to_host(input.grad(&grads).unwrap()));
        }
        let grads = GradientsParams::from_grads(grads, &lstm);
        assert_eq!(grads.len(), 8);
        for parameter in parameters(&lstm.valid(), &names) {
            let found = match parameter.tensor.shape.len() {
                1 => grads.get::<B, 1>(parameter.id).map(to_host),
                _ => grads.get::<B, 2>(parameter.id).map(to_host),
            };
            check(
                &format!("grad.{}", parameter.tensor.name),
                &parameter.tensor.shape,
                found.unwrap(),
            );
        }
    }
}

/// The output and the gradients, with gates that `spread` may saturate.
fn outcome<B: Kernels>(width: usize, lengths: &[usize], spread: f32) -> Vec<Vec<f32>> {
    let _graph = graph_lock();
    let rows = lengths.iter().sum();
    let filled = |seed, rows: usize, columns, spread| {
        matrix::<Autodiff<B>>(
            random(Seed::new(seed), rows * columns, spread),
            columns,
            &Default::default(),
        )
        .require_grad()
    };
    let inputs = [0, 1].map(|seed| filled(seed, rows, 4 * width, spread));
    let weights = [2, 3].map(|seed| filled(seed, 4 * width, width, 0.2));
    let ends = lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    });
    let output = ops::bilstm(inputs.clone(), weights.clone(), &Vec::from_iter(ends));
    let grads = (output.clone() * filled(4, rows, 2 * width, 1.0))
        .sum()
        .backward();
    let grads = inputs
        .iter()
        .chain(&weights)
        .map(|input| to_host(input.grad(&grads).unwrap()));
    grads.chain([to_host(output)]).collect()
}

#[test]
fn the_cpu_kernel_agrees_with_the_portable_one_across_panels_and_at_saturation() {
    for (width, lengths, spread) in [
        (1, &[1][..], 1.0),
        (16, &[1, 1, 1], 2.0),
        (70, &[9, 2, 30, 1, 9, 4, 7, 13], 2.0),
        (25, &[5, 3], 500.0),
    ] {
        let expected = outcome::<NdArray>(width, lengths, spread);
        for (found, expected) in outcome::<Flex>(width, lengths, spread).iter().zip(expected) {
            assert_close(&format!("width {width}"), found, &expected, 1e-4);
        }
    }
}
