//! Products, norms, activations, RoPE, dropout and embeddings.

use burn::backend::NdArray;
use burn::tensor::Tensor;
use rand::RngExt;

use super::{cases, compare, compare_within, row_seeds, segments};
use crate::backend::testing::{assert_close, on_every_backend, random, tensor_core_tolerance};
use crate::backend::{AttentionMask, Kernels, indices, matrix, ops, portable, to_host};
use crate::config::Precision::F32;
use crate::seed::Seed;

on_every_backend!(
    linear,
    a_bias_and_a_residual,
    layer_norm,
    gelu_and_geglu,
    rope,
    ropes_angles_are_the_hosts,
    dropout,
    pick_rows,
);

fn linear<B: Kernels>(device: &B::Device) {
    let random = cases::<B>().map(|mut rng| [(); 3].map(|()| rng.random_range(1..150)));
    // These pass the sizes at which the CPU kernel splits rows and depth, and a GPU takes tiles.
    for [rows, inputs, outputs] in
        random.chain([[1, 1, 1], [1300, 9, 70], [7, 1601, 16], [201, 203, 207]])
    {
        compare_within::<B, 2>(
            tensor_core_tolerance::<B>(device),
            [[rows, inputs], [outputs, inputs]],
            device,
            |[input, weight]| ops::linear(input, weight, F32),
            |[input, weight]| input.matmul(weight.transpose()),
        );
    }
}

/// On a GPU, the bias gradient of the tallest input is summed in two launches.
fn a_bias_and_a_residual<B: Kernels>(device: &B::Device) {
    for shape @ [_, width] in [[1, 1], [5, 33], [513, 36]] {
        compare::<B, 3>(
            [shape, shape, [1, width]],
            device,
            |[rows, change, bias]| ops::add_to(rows, ops::add_bias(change, bias.reshape([width]))),
            |[rows, change, bias]| rows + change + bias,
        );
    }
}

/// On a GPU, 32 units share a row, and the tallest gives each team several rows.
fn layer_norm<B: Kernels>(device: &B::Device) {
    let random = cases::<B>().map(|mut rng| [rng.random_range(1..70), rng.random_range(3..100)]);
    for shape @ [_, width] in random.chain([[1, 1], [4099, 3], [9, 33], [2, 132]]) {
        compare::<B, 2>(
            [shape, [1, width]],
            device,
            |[input, gain]| {
                let [_, normed] = ops::layer_norm(input, None, gain.reshape([width]), 1e-1, F32);
                normed
            },
            |[input, gain]| portable::layer_norm(input, gain, 1e-1),
        );
        compare::<B, 3>(
            [shape, shape, [1, width]],
            device,
            |[input, change, gain]| {
                let both = ops::layer_norm(input, Some(change), gain.reshape([width]), 1e-1, F32);
                Tensor::cat(both.into(), 0)
            },
            |[input, change, gain]| {
                let sum = input + change;
                Tensor::cat(vec![sum.clone(), portable::layer_norm(sum, gain, 1e-1)], 0)
            },
        );
    }
}

fn gelu_and_geglu<B: Kernels>(device: &B::Device) {
    let random = cases::<B>().map(|mut rng| [rng.random_range(1..70), 2 * rng.random_range(1..50)]);
    for shape in random.chain([[1, 2], [257, 6], [3, 40]]) {
        compare::<B, 1>(
            [shape],
            device,
            |[x]| ops::gelu(x * 3.0),
            |[x]| portable::gelu(x * 3.0),
        );
        compare::<B, 1>(
            [shape],
            device,
            |[x]| ops::geglu(x),
            |[x]| portable::geglu(x),
        );
    }
}

fn rope<B: Kernels>(device: &B::Device) {
    let shapes = cases::<B>().map(|mut rng| [70, 4, 35].map(|end| rng.random_range(1..end)));
    for [rows, heads, half] in shapes.chain([[1, 1, 1], [33, 3, 8]]) {
        let width = 2 * half;
        let cos_sin = random(Seed::new(9), rows * width, 1.0);
        compare::<B, 1>(
            [[rows, 3 * heads * width]],
            device,
            |[qkv]| ops::rope(qkv, matrix(cos_sin.clone(), width, device)),
            |[qkv]| {
                portable::apply_rope(
                    qkv,
                    matrix(cos_sin.clone(), width, &Default::default()),
                    1.0,
                )
            },
        );
    }
}

/// At the longest window an angle is rounded to 5e-4 in f32, and some GPUs lose as much again.
fn ropes_angles_are_the_hosts<B: Kernels>(device: &B::Device) {
    let (segments, rates) = (segments([1, 8192, 3]), [1.0, 0.687, 1e-5]);
    let found = B::rope_cos_sin(&AttentionMask::new(&segments, 1), &rates, device);
    let expected = portable::rope_cos_sin::<NdArray>(&segments, &rates, &Default::default());
    let (found, expected) = (to_host(found), to_host(expected));
    assert_close("the first positions", &found[..600], &expected[..600], 2e-5);
    assert_close("all positions", &found, &expected, 1e-3);
}

/// A GPU makes its own masks, and they must be the host's.
fn dropout<B: Kernels>(device: &B::Device) {
    for (shape @ [rows, width], site) in [([1, 1], 0), ([37, 9], 5), ([70, 64], 1 << 30)] {
        let expected = row_seeds::<NdArray>(rows).dropout(0.3, site).unwrap();
        let mask = Tensor::from_inner(expected.mask(width, &Default::default()));
        compare::<B, 1>(
            [shape],
            device,
            |[x]| ops::dropout(x, row_seeds(rows).dropout(0.3, site)),
            |[x]| x * mask,
        );
    }
}

fn pick_rows<B: Kernels>(device: &B::Device) {
    let shapes = cases::<B>().map(|mut rng| [(); 3].map(|()| rng.random_range(1..40)));
    for [rows, width, picks] in shapes.chain([[1, 1, 1], [3, 8, 257], [300, 5, 17]]) {
        let (shape, mut rng) = ([rows, width], Seed::new(0).rng());
        let picked: Vec<usize> = (0..picks).map(|_| rng.random_range(0..rows)).collect();
        compare::<B, 1>(
            [shape],
            device,
            |[table]| ops::pick_rows(table, indices(picked.clone(), device)),
            |[table]| table.select(0, indices(picked.clone(), &Default::default())),
        );
    }
}
