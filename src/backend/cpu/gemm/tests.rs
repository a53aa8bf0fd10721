//! Every kernel that this processor has, and the products built on the best, against arithmetic in
//! f64. These need no Burn, and `tests/kernels` runs them on emulated processors too.

use half::bf16;

use super::int8::{self, Channels};
use super::pack::{Words, to_bf16};
use super::product::{Product, Upcoming};
use super::select::choose;
use super::*;
use crate::backend::cpu::view::{Block, Rows};
use crate::config::Precision::{self, Bf16, F32, Int8};

/// Uniform in `-1..1`.
fn random(seed: u64, count: usize) -> Vec<f32> {
    let mut state = seed;
    let mut next = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    (0..=count).map(|_| next()).skip(1).collect()
}

fn transposed(values: &[f32], width: usize) -> Vec<f32> {
    let column = |at: usize| values.iter().skip(at).step_by(width).copied();
    (0..width).flat_map(column).collect()
}

/// `left`: `[rows, depth]`, `right`: `[columns, depth]`. In bf16 each factor is rounded first.
fn schoolbook(left: &[f32], right: &[f32], depth: usize, precision: Precision) -> Vec<f32> {
    let [left, right] = [left, right].map(|values| {
        Vec::from_iter(values.iter().map(|&value| match precision {
            Bf16 => bf16::from_f32(value).to_f64(),
            _ => f64::from(value),
        }))
    });
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() as f32;
    let row = |row| right.chunks(depth).map(move |column| dot(row, column));
    left.chunks(depth).flat_map(row).collect()
}

/// The length of the difference, over that of `expected`.
fn error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let pairs = found.iter().zip(expected);
    let wrong: f32 = pairs.map(|(a, b)| (a - b) * (a - b)).sum();
    (wrong / expected.iter().map(|b| b * b).sum::<f32>()).sqrt()
}

fn plain_layer(weight: &[f32], depth: usize, precision: Precision, sample: &[f32]) -> PackedLinear {
    PackedLinear::new(
        (weight, depth),
        None,
        Activation::Identity,
        precision,
        sample,
    )
}

#[test]
fn every_kernel_gives_the_plain_loops_sums() {
    for precision in [F32, Bf16, Int8] {
        for kernel in Kernel::present(precision) {
            println!("{precision}: {}", kernel.name);
            let odd_steps = if precision == F32 { 19 } else { 64 };
            let by_rows = (1..=18).chain(31..=34).map(|rows| [rows, 32, 3]);
            for size in by_rows.chain((1..=9).map(|panels| [7, odd_steps, panels])) {
                assert!(kernel.agrees_with_plain_loop(size), "{kernel:?} {size:?}");
            }
        }
        assert_eq!(faulty_kernels(precision), [""; 0]);
    }
    println!("bf16 is faster: {}", bf16_is_faster());
}

#[test]
fn a_kernel_that_fails_its_proof_is_passed_over() {
    unsafe fn skips_a_step(product: &Product, upcoming: &mut Upcoming) {
        let steps = product.steps - 1;
        // SAFETY: it is a part of the product that the caller checked.
        unsafe { (plain::KERNELS[0].inner_loop)(&Product { steps, ..*product }, upcoming) }
    }
    static FAULTY: Kernel = Kernel {
        name: "faulty",
        inner_loop: skips_a_step,
        ..plain::KERNELS[0]
    };
    let (chosen, faulty) = choose([&FAULTY].into_iter().chain(Kernel::present(F32)));
    assert_eq!(chosen.name, Kernel::best(F32).name);
    assert_eq!(Vec::from_iter(faulty.iter().map(|it| it.name)), ["faulty"]);
}

#[test]
fn bf16_rounds_as_the_half_crate_does() {
    let ties = [0x3f80_8000, 0x3f81_8000, 0x7f7f_ffff, 0x8000_0001].map(f32::from_bits);
    for value in random(1, 5000)
        .into_iter()
        .chain(ties)
        .chain([f32::INFINITY])
    {
        assert_eq!(to_bf16(value), u32::from(bf16::from_f32(value).to_bits()));
    }
    for nan in [0x7f80_0001, 0xffff_ffff].map(f32::from_bits) {
        assert!(bf16::from_bits(to_bf16(nan) as u16).is_nan());
    }
}

#[test]
fn a_product_is_the_schoolbook_one_however_its_factors_lie() {
    // These pass the sizes of a panel, a strip, a chunk, a task and a part of the depth.
    let sizes = [
        [1, 1, 1],
        [5, 33, 17],
        [97, 70, 65],
        [1301, 9, 3],
        [7, 1601, 18],
    ];
    for [rows, depth, columns] in sizes {
        let (left, right) = (random(1, rows * depth), random(2, columns * depth));
        let (left_across, right_across) = (transposed(&left, depth), transposed(&right, depth));
        let factor = |values, width, transposed| Factor {
            stored: Block::of(values, width),
            transposed,
        };
        let lefts = [
            factor(&left, depth, false),
            factor(&left_across, rows, true),
        ];
        let rights = [
            factor(&right, depth, true),
            factor(&right_across, columns, false),
        ];
        for (precision, float) in [(F32, Float::F32), (Bf16, Float::Bf16)] {
            let expected = schoolbook(&left, &right, depth, precision);
            for (left, right) in lefts
                .into_iter()
                .flat_map(|it| rights.map(|right| (it, right)))
            {
                let padded = matmul(left, right, float);
                let found = Block::of(&padded, columns.next_multiple_of(PANEL)).columns(0, columns);
                let found = Vec::from_iter(found.each_row().flatten().copied());
                assert!(
                    error(&found, &expected) < 1e-5,
                    "{precision} {rows}×{depth}"
                );
            }
        }
    }
}

#[test]
fn a_packed_layer_applies_its_bias_activation_and_residual() {
    let gelu = |x: f32| x * crate::backend::cpu::simd::normal(x).0;
    for [rows, depth, outputs] in [[4, 3, 6], [13, 130, 70], [35, 64, 198], [1700, 16, 4]] {
        let (input, bias) = (random(1, rows * depth), random(2, outputs));
        let weight = random(3, outputs * depth);
        for (precision, tolerance) in [(F32, 1e-5), (Bf16, 1e-5), (Int8, 0.04)] {
            let mut sums = schoolbook(&input, &weight, depth, precision);
            for (sum, bias) in sums.iter_mut().zip(bias.iter().cycle()) {
                *sum += bias;
            }
            let gated = sums.chunks(outputs).flat_map(|row| {
                let (values, gates) = row.split_at(outputs / 2);
                values.iter().zip(gates).map(|(&x, gate)| gelu(x) * gate)
            });
            for (activation, expected) in [
                (Activation::Identity, sums.clone()),
                (Activation::Gelu, sums.iter().map(|&x| gelu(x)).collect()),
                (Activation::Geglu, gated.collect()),
            ] {
                let layer =
                    PackedLinear::new((&weight, depth), Some(&bias), activation, precision, &input);
                let found = layer.forward(&input);
                let error = error(&found, &expected);
                assert!(
                    error < tolerance,
                    "{precision} {activation:?} {rows}: {error}"
                );

                let mut residual = vec![2.0; found.len()];
                layer.add_to(&mut residual, &input);
                assert_eq!(residual, Vec::from_iter(found.iter().map(|x| x + 2.0)));
            }
        }
    }
}

#[test]
fn a_rows_result_depends_on_neither_its_batch_nor_the_threads() {
    let (depth, outputs) = (200, 150);
    let (input, weight) = (random(1, 45 * depth), random(2, outputs * depth));
    for precision in [F32, Bf16, Int8] {
        let on_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.unwrap().install(|| {
                let layer = plain_layer(&weight, depth, precision, &input);
                let alone = input.chunks(depth).flat_map(|row| layer.forward(row));
                [layer.forward(&input), alone.collect()]
            })
        };
        let [together, alone] = on_threads(1);
        assert_eq!(alone, together, "{precision}");
        assert_eq!(on_threads(5)[0], together, "{precision}");
    }
}

/// Rows that are the same in both factors meet the bound on a group's sum, and a single spike is
/// rotated into a row whose values are all at the limit.
#[test]
fn int8_sums_are_exact_for_factors_that_line_up() {
    let depth = 256;
    let mut values = random(1, PANEL * depth);
    for (row, values) in values.chunks_mut(depth).enumerate().skip(4) {
        values[row * 15] = if row % 2 == 0 { 1e4 } else { -1e4 };
    }
    let (channels, steps) = (Channels::uncalibrated(depth), int8::steps(depth));
    let (mut right, values) = (Words::zeros(steps * PANEL), Block::of(&values, depth));
    channels.pack_panel(values, &mut right);
    let left = Rows {
        values: &channels.pack_left(values),
        stride: int8::row_words(steps),
    };
    let sums = Vec::from_iter(Kernel::present(Int8).map(|kernel| {
        let (mut sums, right) = (vec![0.0; PANEL * PANEL], Panels::packed(&right, steps));
        kernel.multiply_into((&mut sums, PANEL), left, right, [PANEL, steps, 1], false);
        Vec::from_iter(sums.into_iter().map(|sum| sum.to_bits() as i32))
    }));
    assert!(sums.iter().all(|found| Some(found) == sums.last()));
    // The spike's four groups are each within a tenth of what 16 bits hold.
    let spike = sums[0][4 * PANEL + 4] - left.row(4)[steps + int8::Trailer::EXCESS] as i32;
    assert!(spike > 4 * 29_500, "{spike}");
}

#[test]
fn int8_survives_outlying_channels_and_rows() {
    let (rows, depth, outputs) = (40, 384, 64);
    let (mut input, mut weight) = (random(1, 2 * rows * depth), random(2, outputs * depth));
    for (row, values) in input.chunks_mut(depth).enumerate() {
        values[7] += 300.0;
        values[200] *= 50.0;
        if row % rows == 0 {
            values[99] = 1e4;
        }
    }
    // Were their weights as large as the others, those channels would hide any error in the rest.
    for values in weight.chunks_mut(depth) {
        values[7] /= 300.0;
        values[200] /= 50.0;
    }
    let (sample, input) = input.split_at(rows * depth);
    let found = plain_layer(&weight, depth, Int8, sample).forward(input);
    let expected = schoolbook(input, &weight, depth, F32);
    for (found, expected) in found.chunks(outputs).zip(expected.chunks(outputs)) {
        assert!(error(found, expected) < 0.06, "{}", error(found, expected));
    }
}

#[test]
fn a_nan_spoils_its_own_row_and_no_other() {
    let (mut input, weight) = (random(1, 3 * 40), random(2, 5 * 40));
    let sample = input.clone();
    input[47] = f32::NAN;
    input[80..].fill(0.0);
    for precision in [F32, Bf16, Int8] {
        let found = plain_layer(&weight, 40, precision, &sample).forward(&input);
        let spoilt = Vec::from_iter(found.iter().map(|value| value.is_nan()));
        assert_eq!(spoilt, [[false; 5], [true; 5], [false; 5]].concat());
    }
}
