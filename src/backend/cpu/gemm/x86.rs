//! The kernels for AVX-512 and AVX2.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::int8::Trailer;
use super::kernel::Kernel;
use super::pack::PANEL;
use super::product::{Product, Upcoming};
use super::tile::{self, Instructions};
use crate::config::Precision;

/// The best of each precision comes first.
pub static KERNELS: [Kernel; 5] = [
    kernel!("AVX-512", F32, Avx512, "avx512f"),
    kernel!("AVX2", F32, Avx2, "avx2", "fma"),
    kernel!("AVX512-BF16", Bf16, Avx512Bf16, "avx512f", "avx512bf16"),
    kernel!("AVX-512 VNNI", Int8, Avx512Vnni, "avx512f", "avx512vnni"),
    kernel!("AVX2", Int8, Avx2Int8, "avx2"),
];

macro_rules! kernel {
    ($name:literal, $precision:ident, $instructions:ty, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        unsafe fn inner_loop(product: &Product, upcoming: &mut Upcoming) {
            // SAFETY: passed on to the caller.
            unsafe { tile::multiply::<$instructions>(product, upcoming) }
        }
        Kernel {
            name: $name,
            precision: Precision::$precision,
            rows: 12,
            is_present: || $(is_x86_feature_detected!($feature))&&+,
            inner_loop,
        }
    }};
}
use kernel;

struct Avx512;

impl Instructions for Avx512 {
    type Line = __m512;
    const PANELS: usize = 4;

    #[inline(always)]
    unsafe fn multiply_add(sums: __m512, left: u32, right: __m512) -> __m512 {
        // SAFETY: the caller has checked for the instructions.
        unsafe { _mm512_fmadd_ps(_mm512_set1_ps(f32::from_bits(left)), right, sums) }
    }
}

struct Avx512Bf16;

impl Instructions for Avx512Bf16 {
    type Line = __m512;
    const PANELS: usize = 4;

    #[inline(always)]
    unsafe fn multiply_add(sums: __m512, left: u32, right: __m512) -> __m512 {
        // SAFETY: the caller has checked for the instructions, and any bits are valid bf16.
        unsafe {
            let left = transmute::<__m512i, __m512bh>(_mm512_set1_epi32(left as i32));
            _mm512_dpbf16_ps(sums, transmute::<__m512, __m512bh>(right), left)
        }
    }
}

struct Avx512Vnni;

impl Instructions for Avx512Vnni {
    type Line = __m512i;
    const PANELS: usize = 4;

    #[inline(always)]
    unsafe fn multiply_add(sums: __m512i, left: u32, right: __m512i) -> __m512i {
        // SAFETY: the caller has checked for the instructions.
        unsafe { _mm512_dpbusd_epi32(sums, right, _mm512_set1_epi32(left as i32)) }
    }
}

struct Avx2;

impl Instructions for Avx2 {
    type Line = [__m256; 2];
    const PANELS: usize = 1;

    #[inline(always)]
    unsafe fn multiply_add(sums: Self::Line, left: u32, right: Self::Line) -> Self::Line {
        // SAFETY: the caller has checked for the instructions.
        unsafe {
            let left = _mm256_set1_ps(f32::from_bits(left));
            [
                _mm256_fmadd_ps(left, right[0], sums[0]),
                _mm256_fmadd_ps(left, right[1], sums[1]),
            ]
        }
    }
}

/// AVX2 multiplies bytes only into 16-bit sums. Widening each of those at once takes a second
/// multiplication, which on some processors leaves int8 no faster than f32. So this widens once in
/// 16 steps. [`int8`](super::int8) scales the factors so that those sums are still exact.
struct Avx2Int8;

impl Instructions for Avx2Int8 {
    type Line = [__m256i; 2];
    const PANELS: usize = 1;

    /// Each word of `sums` is two 16-bit sums, which wrap.
    #[inline(always)]
    unsafe fn multiply_add(sums: Self::Line, left: u32, right: Self::Line) -> Self::Line {
        // SAFETY: the caller has checked for the instructions.
        unsafe {
            let left = _mm256_set1_epi32(left as i32);
            [
                opaque(_mm256_add_epi16(
                    sums[0],
                    _mm256_maddubs_epi16(right[0], left),
                )),
                opaque(_mm256_add_epi16(
                    sums[1],
                    _mm256_maddubs_epi16(right[1], left),
                )),
            ]
        }
    }

    #[inline(always)]
    unsafe fn tile<const ROWS: usize, const PANELS: usize>(
        product: &Product,
        [row, panel]: [usize; 2],
        upcoming: &mut Upcoming,
    ) {
        let slot = |down| product.output_at(row + down, panel).cast::<Self::Line>();
        // SAFETY: the caller has checked for the instructions, and the bounds of the rows with
        // their trailers.
        unsafe {
            let trailer = |down, at| *product.left_at(row + down, product.steps + at) as i32;
            // The registers are full of 16-bit sums, so the 32-bit ones stay in the output.
            for down in 0..ROWS {
                slot(down).write_unaligned([_mm256_set1_epi32(trailer(down, Trailer::EXCESS)); 2]);
            }
            let (mut lefts, mut rights) = (product.left_at(row, 0), product.right_at(panel, 0));
            for block in 0..product.steps / PANEL {
                upcoming.fetch(ROWS);
                let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
                for (down, sums) in sums.iter_mut().enumerate() {
                    *sums = [_mm256_set1_epi32(trailer(down, Trailer::STARTS + block)); 2];
                }
                for _ in 0..PANEL {
                    let line = rights.cast::<Self::Line>().read_unaligned();
                    for (down, sums) in sums.iter_mut().enumerate() {
                        let left = *lefts.add(down * product.left.stride);
                        *sums = Self::multiply_add(*sums, left, line);
                    }
                    lefts = lefts.wrapping_add(1);
                    rights = rights.wrapping_add(product.right.step_stride);
                }
                for (down, sums) in sums.iter().enumerate() {
                    let mut totals = slot(down).read_unaligned();
                    for (total, &sums) in totals.iter_mut().zip(sums) {
                        let widened = _mm256_madd_epi16(sums, _mm256_set1_epi16(1));
                        *total = _mm256_add_epi32(*total, widened);
                    }
                    slot(down).write_unaligned(totals);
                }
            }
        }
    }
}

/// Does nothing, out of the compiler's sight. It would otherwise regroup the additions of several
/// steps, which spills them out of the registers.
#[inline]
#[target_feature(enable = "avx2")]
fn opaque(mut sums: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe {
        asm!("/* {} */", inout(ymm_reg) sums, options(pure, nomem, nostack, preserves_flags))
    };
    sums
}
