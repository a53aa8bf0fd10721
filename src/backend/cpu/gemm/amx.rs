//! The kernels for Intel's matrix unit. Stable Rust has no intrinsics for it, but `asm!` assembles
//! its instructions, and the compiler never uses its tile registers between them.
//!
//! A tile register holds up to 16 rows of 16 words. Up to 32 rows and 2 panels are done at once:
//!
//! | | First panel, in `tmm6` | Second panel, in `tmm7` |
//! |---|---|---|
//! | Upper rows, in `tmm4` | `tmm0` | `tmm1` |
//! | Lower rows, in `tmm5` | `tmm2` | `tmm3` |

use std::arch::asm;
use std::arch::x86_64::{__cpuid, __cpuid_count};
use std::sync::LazyLock;

use super::kernel::Kernel;
use super::pack::PANEL;
use super::product::{Product, Upcoming};
use crate::config::Precision;

const TILE_ROWS: usize = 16;

pub static KERNELS: [Kernel; 2] = [
    kernel(Precision::Bf16, multiply::<false>),
    kernel(Precision::Int8, multiply::<true>),
];

const fn kernel(precision: Precision, inner_loop: unsafe fn(&Product, &mut Upcoming)) -> Kernel {
    Kernel {
        name: "AMX",
        precision,
        rows: 2 * TILE_ROWS,
        is_present: || *IS_GRANTED,
        inner_loop,
    }
}

/// Linux lets a process use the tile registers only once it has asked, for all its threads.
static IS_GRANTED: LazyLock<bool> = LazyLock::new(|| {
    const BF16_TILE_AND_INT8: u32 = 1 << 22 | 1 << 24 | 1 << 25;
    const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
    const XFEATURE_XTILEDATA: libc::c_long = 18;
    __cpuid(0).eax >= 7
        && __cpuid_count(7, 0).edx & BF16_TILE_AND_INT8 == BF16_TILE_AND_INT8
        // SAFETY: this request takes two integers, and touches none of our memory.
        && unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) } == 0
});

/// The tile registers' shapes, as `ldtilecfg` reads them.
#[derive(PartialEq)]
#[repr(C, align(64))]
struct Shapes([u8; 64]);

/// Shapes the registers for this many rows, so that none past the last is read or written.
///
/// # Safety
/// AMX has been granted.
unsafe fn shape_for(rows: usize) {
    // A register that is not used must still have a row.
    let (upper, lower) = (rows.min(TILE_ROWS), rows.saturating_sub(TILE_ROWS).max(1));
    let heights = [upper, upper, lower, lower, upper, lower, PANEL, PANEL];
    let mut wanted = Shapes([0; 64]);
    wanted.0[0] = 1; // The palette.
    for (register, height) in heights.into_iter().enumerate() {
        wanted.0[16 + 2 * register] = 64; // Bytes in a row.
        wanted.0[48 + register] = height as u8;
    }
    let mut current = Shapes([0; 64]);
    // SAFETY: both instructions touch just these 64 bytes. Loading is slow, and seldom needed.
    unsafe {
        asm!("sttilecfg [{}]", in(reg) &raw mut current, options(nostack, preserves_flags));
        if current != wanted {
            asm!("ldtilecfg [{}]", in(reg) &raw const wanted, options(nostack, preserves_flags));
        }
    }
}

unsafe fn multiply<const INT8: bool>(product: &Product, upcoming: &mut Upcoming) {
    for row in (0..product.rows).step_by(2 * TILE_ROWS) {
        let rows = (product.rows - row).min(2 * TILE_ROWS);
        // SAFETY: passed on to the caller; the registers are shaped to lie within the product.
        unsafe {
            shape_for(rows);
            for panel in (0..product.panels).step_by(2) {
                let tiles = match (rows > TILE_ROWS, panel + 1 < product.panels) {
                    (true, true) => tiles::<INT8, true, true>,
                    (true, false) => tiles::<INT8, true, false>,
                    (false, true) => tiles::<INT8, false, true>,
                    (false, false) => tiles::<INT8, false, false>,
                };
                tiles(product, [row, panel], rows, upcoming);
            }
        }
    }
}

/// `LOWER` and `SECOND` say whether there are lower rows and a second panel.
unsafe fn tiles<const INT8: bool, const LOWER: bool, const SECOND: bool>(
    product: &Product,
    [row, panel]: [usize; 2],
    rows: usize,
    upcoming: &mut Upcoming,
) {
    macro_rules! instruction {
        ($($text:expr),+ $(; $start:expr, $stride:expr)?) => {
            asm!(
                concat!($($text),+),
                $(in(reg) $start, in(reg) $stride * size_of::<u32>(),)?
                options(nostack, preserves_flags),
            )
        };
    }
    macro_rules! load {
        ($register:literal, $start:expr, $stride:expr) => {
            instruction!("tileloadd ", $register, ", [{} + {}]"; $start, $stride)
        };
    }
    macro_rules! multiply_add {
        ($registers:literal) => {
            match INT8 {
                true => instruction!("tdpbsud ", $registers),
                false => instruction!("tdpbf16ps ", $registers),
            }
        };
    }
    macro_rules! begin {
        ($register:literal, $slot:expr) => {
            match product.add {
                true => load!($register, $slot, product.output.stride),
                false => instruction!("tilezero ", $register),
            }
        };
    }
    macro_rules! store {
        ($register:literal, $slot:expr) => {
            instruction!("tilestored [{} + {}], ", $register; $slot, product.output.stride)
        };
    }
    macro_rules! for_each_sum {
        ($action:ident) => {
            $action!("tmm0", product.output_at(row, panel));
            if SECOND {
                $action!("tmm1", product.output_at(row, panel + 1));
            }
            if LOWER {
                $action!("tmm2", product.output_at(row + TILE_ROWS, panel));
            }
            if LOWER && SECOND {
                $action!("tmm3", product.output_at(row + TILE_ROWS, panel + 1));
            }
        };
    }

    let (row_stride, step_stride) = (product.left.stride, product.right.step_stride);
    // SAFETY: the caller has checked the bounds, and shaped the registers for `rows`.
    unsafe {
        for_each_sum!(begin);
        for step in (0..product.steps).step_by(PANEL) {
            load!("tmm4", product.left_at(row, step), row_stride);
            load!("tmm6", product.right_at(panel, step), step_stride);
            multiply_add!("tmm0, tmm4, tmm6");
            if SECOND {
                load!("tmm7", product.right_at(panel + 1, step), step_stride);
                multiply_add!("tmm1, tmm4, tmm7");
            }
            if LOWER {
                load!("tmm5", product.left_at(row + TILE_ROWS, step), row_stride);
                multiply_add!("tmm2, tmm5, tmm6");
            }
            if LOWER && SECOND {
                multiply_add!("tmm3, tmm5, tmm7");
            }
            upcoming.fetch(if SECOND { 2 * rows } else { rows });
        }
        for_each_sum!(store);
    }
}
