//! Arithmetic written so that the compiler turns loops over it into vector instructions.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

/// The widest vector, in floats. Sums keep this many partial results.
pub const LANES: usize = 16;

/// Runs `body` compiled for the best instruction set present. That applies only to inlined code,
/// so `body` and all that it calls are `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(body: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(body)
}

/// Σ `term(left[i], right[i])`
#[inline(always)]
pub fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let (left_chunks, left_rest) = left.as_chunks::<LANES>();
    let (right_chunks, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left_chunks.iter().zip(right_chunks) {
        for lane in 0..LANES {
            sums[lane] += term(left[lane], right[lane]);
        }
    }
    let rest = left_rest.iter().zip(right_rest);
    fold_lanes(sums, |a, b| a + b) + rest.map(|(&a, &b)| term(a, b)).sum::<f32>()
}

#[inline(always)]
pub fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    sum_pairs(values, values, |value, _| term(value))
}

#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn largest(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut best = [f32::MIN; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            best[lane] = larger(best[lane], chunk[lane]);
        }
    }
    rest.iter().copied().fold(fold_lanes(best, larger), larger)
}

#[inline(always)]
fn fold_lanes(lanes: [f32; LANES], join: impl Fn(f32, f32) -> f32) -> f32 {
    // Without this barrier the compiler narrows the loop that filled the lanes to suit the fold.
    let lanes = std::hint::black_box(lanes);
    let quarter = |at: usize| {
        join(
            join(lanes[at], lanes[at + 4]),
            join(lanes[at + 8], lanes[at + 12]),
        )
    };
    join(join(quarter(0), quarter(1)), join(quarter(2), quarter(3)))
}

/// eˣ for x < 88, to about 2e-7 of its value. It keeps NaN, and gives 0 below e⁻⁶⁰, well before
/// products of it turn subnormal, which many processors are slow at.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds to an integer n, and leaves n in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let n = shifted - ROUNDER;
    let rest = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    let taylor = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = horner(1.0 / 720.0, taylor, rest);
    let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -60.0 { 0.0 } else { series * power }
}

#[inline(always)]
fn horner<const N: usize>(leading: f32, others: [f32; N], x: f32) -> f32 {
    let mut sum = leading;
    for coefficient in others {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// The standard normal distribution function and density at `x`, within 1e-7, by formula 7.1.26
/// of Abramowitz and Stegun.
#[inline(always)]
pub fn normal(x: f32) -> (f32, f32) {
    const DENSITY_AT_0: f32 = 0.398_942_3;
    let bell = exp(-0.5 * x * x);
    let t = 1.0 / x.abs().mul_add(0.327_591_1 * FRAC_1_SQRT_2, 1.0);
    let series = [-1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let tail = 0.5 * horner(1.061_405_4, series, t) * t * bell;
    (if x < 0.0 { tail } else { 1.0 - tail }, DENSITY_AT_0 * bell)
}

/// Prefetches the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
