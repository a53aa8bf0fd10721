//! Prints the speed of each precision's products, at ModernBERT-base's shapes. An argument, such as
//! `int8`, chooses one.

use std::time::Instant;

use kernels::backend::cpu::gemm::{Activation, Factor, Float, Kernel, PackedLinear, matmul};
use kernels::backend::cpu::view::Block;
use kernels::config::Precision;

const DEPTH: usize = 768;
const OUTPUTS: usize = 2304;
/// Enough that the weights come from main memory, as a model's do.
const LAYERS: usize = 24;

/// The median over the layers, in G operations a second.
fn rate(rows: usize, product: impl Fn(usize) -> Vec<f32> + Sync) -> f64 {
    let time = |layer: usize| {
        let started = Instant::now();
        std::hint::black_box(product(layer % LAYERS));
        started.elapsed()
    };
    let mut times = rayon::scope(|_| Vec::from_iter((0..2 * LAYERS).map(time)));
    times.sort();
    (2 * rows * DEPTH * OUTPUTS) as f64 / times[LAYERS].as_secs_f64() / 1e9
}

fn main() {
    let values = Vec::from_iter((0..OUTPUTS * DEPTH).map(|at| (at as f32).sin()));
    let weights = vec![values.clone(); LAYERS];
    let wanted = std::env::args().nth(1);
    for precision in [Precision::F32, Precision::Bf16, Precision::Int8] {
        if wanted
            .as_ref()
            .is_some_and(|it| *it != precision.to_string())
        {
            continue;
        }
        if Kernel::best(precision).is_plain() {
            println!("{precision} has only the plain loop");
            continue;
        }
        print!("{precision} ({}):", Kernel::best(precision).name);
        let pack = |weight: &Vec<f32>| {
            let sample = &values[..64 * DEPTH];
            PackedLinear::new(
                (weight, DEPTH),
                None,
                Activation::Identity,
                precision,
                sample,
            )
        };
        // Once untimed, so that the memory has been touched.
        drop(Vec::from_iter(weights.iter().map(pack)));
        let started = Instant::now();
        let layers = Vec::from_iter(weights.iter().map(pack));
        print!(
            " packed in {:.1?} a layer;",
            started.elapsed() / LAYERS as u32
        );
        for rows in [27, 350] {
            let rate = rate(rows, |at| layers[at].forward(&values[..rows * DEPTH]));
            print!(" {rate:.0} for {rows} rows;");
        }
        if let Some(float) = Float::of(precision) {
            let rows = 350;
            let factor = |values, width, transposed| Factor {
                stored: Block::of(values, width),
                transposed,
            };
            let input = factor(&values[..rows * DEPTH], DEPTH, false);
            let grad = |transposed| factor(&values[..rows * OUTPUTS], OUTPUTS, transposed);
            let weight = |at: usize, transposed| factor(&weights[at], DEPTH, transposed);
            print!(
                " in training {:.0} forward, {:.0} back, {:.0} for the weights' gradient",
                rate(rows, |at| matmul(input, weight(at, true), float)),
                rate(rows, |at| matmul(grad(false), weight(at, false), float)),
                rate(rows, |_| matmul(grad(true), input, float)),
            );
        }
        println!();
    }
}
