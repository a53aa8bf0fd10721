//! Dropout, with the masks that the CPU would make. They are never stored: the backward pass makes
//! them again.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{array, count, cube_dim, cubes_for, dims, empty_like, vector_size};

/// A [`Dropout`](crate::backend::Dropout) on its device.
pub struct Noise<R: CubeRuntime> {
    /// `[rows, 2]`: the low and the high half of each row's seed.
    pub seeds: CubeTensor<R>,
    pub rate: f32,
    pub site: u32,
}

/// [`crate::seed::Seed`] in two halves, because WGSL has no 64-bit integers.
#[derive(CubeType, Clone, Copy)]
struct Seed {
    low: u32,
    high: u32,
}

#[cube]
fn times(bits: Seed, #[comptime] factor: u64) -> Seed {
    let (low, high) = (comptime!(factor as u32), comptime!((factor >> 32) as u32));
    Seed {
        low: bits.low * low,
        high: bits.low.mul_hi(low.runtime()) + bits.low * high + bits.high * low,
    }
}

#[cube]
fn xor_shift(bits: Seed, #[comptime] by: u32) -> Seed {
    Seed {
        low: bits.low ^ ((bits.low >> by) | (bits.high << comptime!(32 - by))),
        high: bits.high ^ (bits.high >> by),
    }
}

#[cube]
fn at(seed: Seed, index: u32) -> Seed {
    let steps = Seed {
        low: index + 1,
        high: 0u32.runtime(),
    };
    let step = times(steps, 0x9E37_79B9_7F4A_7C15u64);
    let low = seed.low + step.low;
    let high = seed.high + step.high + u32::cast_from(low < step.low);
    let bits = times(
        xor_shift(Seed { low, high }, 30u32),
        0xBF58_476D_1CE4_E5B9u64,
    );
    let bits = times(xor_shift(bits, 27u32), 0x94D0_49BB_1331_11EBu64);
    xor_shift(bits, 31u32)
}

#[cube]
fn at_site(seeds: &Array<u32>, row: usize, site: u32) -> Seed {
    let (low, high) = (seeds[2 * row], seeds[2 * row + 1]);
    at(Seed { low, high }, site)
}

#[cube]
fn fraction(seed: Seed) -> f32 {
    f32::cast_from(seed.high >> 8) * comptime!(1.0f32 / 16_777_216.0)
}

/// The number in `0..1` that `row` draws for `index`.
#[cube]
pub fn draw(seeds: &Array<u32>, row: usize, site: u32, index: usize) -> f32 {
    fraction(at(at_site(seeds, row, site), index as u32))
}

/// Dropout's multiplier, 0 or 1 / (1 − rate), for a value whose random number is `number`.
#[cube]
pub fn factor(number: f32, rate: f32) -> f32 {
    f32::cast_from(number >= rate) / (1.0f32 - rate)
}

#[cube(launch)]
fn dropout_kernel<T: Float, N: Size>(
    input: &Array<Vector<T, N>>,
    seeds: &Array<u32>,
    output: &mut Array<Vector<T, N>>,
    vectors: usize,
    rate: f32,
    site: u32,
    #[define(T)] _type: StorageType,
) {
    if ABSOLUTE_POS < input.len() {
        let (seed, size) = (at_site(seeds, ABSOLUTE_POS / vectors, site), N::value());
        let mut values = Vector::<f32, N>::cast_from(input[ABSOLUTE_POS]);
        #[unroll]
        for place in 0..size {
            let column = ABSOLUTE_POS % vectors * size + place;
            values[place] = values[place] * factor(fraction(at(seed, column as u32)), rate);
        }
        output[ABSOLUTE_POS] = Vector::cast_from(values);
    }
}

pub fn apply<R: CubeRuntime>(input: CubeTensor<R>, noise: Noise<R>) -> CubeTensor<R> {
    let [_, width] = dims(&input);
    let (output, size) = (empty_like(&input, input.dtype), vector_size(width));
    dropout_kernel::launch(
        &input.client,
        cubes_for(&input, count(&input) / size),
        cube_dim(),
        size,
        array(&input),
        array(&noise.seeds),
        array(&output),
        width / size,
        noise.rate,
        noise.site,
        input.dtype.into(),
    );
    output
}
