//! The kernels for 64-bit Arm.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use super::kernel::Kernel;
use super::product::{Product, Upcoming};
use super::tile::{self, Instructions};
use crate::config::Precision;

pub static KERNELS: [Kernel; 2] = [
    Kernel {
        name: "NEON",
        precision: Precision::F32,
        rows: 12,
        is_present: || true,
        inner_loop: tile::multiply::<Neon>,
    },
    Kernel {
        name: "NEON dot product",
        precision: Precision::Int8,
        rows: 12,
        is_present: || is_aarch64_feature_detected!("dotprod"),
        inner_loop: in_int8,
    },
];

#[target_feature(enable = "dotprod")]
unsafe fn in_int8(product: &Product, upcoming: &mut Upcoming) {
    // SAFETY: passed on to the caller.
    unsafe { tile::multiply::<DotProduct>(product, upcoming) }
}

struct Neon;

impl Instructions for Neon {
    type Line = [float32x4_t; 4];
    const PANELS: usize = 1;

    #[inline(always)]
    unsafe fn multiply_add(mut sums: Self::Line, left: u32, right: Self::Line) -> Self::Line {
        for (sums, right) in sums.iter_mut().zip(right) {
            // SAFETY: every 64-bit Arm has NEON.
            *sums = unsafe { vfmaq_n_f32(*sums, right, f32::from_bits(left)) };
        }
        sums
    }
}

struct DotProduct;

impl Instructions for DotProduct {
    type Line = [uint32x4_t; 4];
    const PANELS: usize = 1;

    #[inline(always)]
    unsafe fn multiply_add(mut sums: Self::Line, left: u32, right: Self::Line) -> Self::Line {
        for (sums, right) in sums.iter_mut().zip(right) {
            // SAFETY: the caller has checked for the instruction.
            *sums = unsafe { signed_dot(*sums, vdupq_n_u32(left), right) };
        }
        sums
    }
}

/// `sdot`, whose intrinsic is not stable. The right factor's bytes are below 128, so they read the
/// same as signed ones.
#[inline]
#[target_feature(enable = "dotprod")]
fn signed_dot(mut sums: uint32x4_t, left: uint32x4_t, right: uint32x4_t) -> uint32x4_t {
    // SAFETY: it touches only these registers.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {left:v}.16b, {right:v}.16b",
            sums = inout(vreg) sums,
            left = in(vreg) left,
            right = in(vreg) right,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
