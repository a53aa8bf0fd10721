//! The loops that any processor runs, and that every other kernel is checked against.

use super::kernel::Kernel;
use super::pack::PANEL;
use super::product::{Product, Upcoming};
use crate::backend::cpu::simd::vectorized;
use crate::config::Precision;

pub const NAME: &str = "plain loop";

pub static KERNELS: [Kernel; 3] = [
    kernel(Precision::F32, in_f32),
    kernel(Precision::Bf16, in_bf16),
    kernel(Precision::Int8, in_int8),
];

const fn kernel(precision: Precision, inner_loop: unsafe fn(&Product, &mut Upcoming)) -> Kernel {
    Kernel {
        name: NAME,
        precision,
        rows: 12,
        is_present: || true,
        inner_loop,
    }
}

unsafe fn in_f32(product: &Product, _: &mut Upcoming) {
    let step = |sum: f32, left, right| sum + f32::from_bits(left) * f32::from_bits(right);
    // SAFETY: passed on to the caller.
    unsafe { multiply(product, step) }
}

/// The product of two bf16 values is exact in f32, so only the additions round. They are in the
/// order of AVX512-BF16.
unsafe fn in_bf16(product: &Product, _: &mut Upcoming) {
    let high = |word: u32| f32::from_bits(word & 0xffff_0000);
    let low = |word: u32| f32::from_bits(word << 16);
    let step = |sum: f32, left, right| sum + high(left) * high(right) + low(left) * low(right);
    // SAFETY: passed on to the caller.
    unsafe { multiply(product, step) }
}

/// The left factor's bytes are signed, and the right factor's are below 128.
unsafe fn in_int8(product: &Product, _: &mut Upcoming) {
    let step = |sum: i32, left: u32, right: u32| {
        let term = |shift: u32| i32::from((left >> shift) as i8) * (right >> shift & 0xff) as i32;
        sum + term(0) + term(8) + term(16) + term(24)
    };
    // SAFETY: passed on to the caller.
    unsafe { multiply(product, step) }
}

/// # Safety
/// As for [`Kernel::inner_loop`]. `Sum` is 32 bits wide.
#[inline(always)]
unsafe fn multiply<Sum: Copy + Default>(product: &Product, step: impl Fn(Sum, u32, u32) -> Sum) {
    vectorized(
        #[inline(always)]
        || {
            for panel in 0..product.panels {
                for row in 0..product.rows {
                    let slot = product.output_at(row, panel).cast::<[Sum; PANEL]>();
                    // SAFETY: the caller has checked that all three blocks are in bounds.
                    unsafe {
                        let mut sums = match product.add {
                            true => *slot,
                            false => [Sum::default(); PANEL],
                        };
                        for at in 0..product.steps {
                            let left = *product.left_at(row, at);
                            let right = *product.right_at(panel, at).cast::<[u32; PANEL]>();
                            for lane in 0..PANEL {
                                sums[lane] = step(sums[lane], left, right[lane]);
                            }
                        }
                        slot.write(sums);
                    }
                }
            }
        },
    )
}
