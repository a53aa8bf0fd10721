//! The loop that the vector instruction sets share: a tile of sums stays in registers for the
//! whole loop over the depth.

use super::pack::PANEL;
use super::product::{Product, Upcoming};
use crate::backend::cpu::simd::prefetch;

pub trait Instructions {
    /// Registers that hold 16 words. Any bits are a valid value.
    type Line: Copy;
    /// The most panels that six rows of sums leave registers for.
    const PANELS: usize;

    /// Adds to each word of `sums` the dot product of `left` and that word of `right`.
    ///
    /// # Safety
    /// The instructions are present.
    unsafe fn multiply_add(sums: Self::Line, left: u32, right: Self::Line) -> Self::Line;

    /// # Safety
    /// As for [`multiply`], and the product holds this tile.
    #[inline(always)]
    unsafe fn tile<const ROWS: usize, const PANELS: usize>(
        product: &Product,
        [row, panel]: [usize; 2],
        upcoming: &mut Upcoming,
    ) {
        let slot = |down, across| product.output_at(row + down, panel + across);
        // SAFETY: the caller has checked the bounds. Checks here would halve the speed.
        unsafe {
            let mut sums = [[std::mem::zeroed::<Self::Line>(); PANELS]; ROWS];
            for (down, sums) in sums.iter_mut().enumerate() {
                for (across, sums) in sums.iter_mut().enumerate() {
                    match product.add {
                        true => *sums = slot(down, across).cast::<Self::Line>().read_unaligned(),
                        false => prefetch(slot(down, across)),
                    }
                }
            }
            let (mut lefts, mut rights) = (product.left_at(row, 0), product.right_at(panel, 0));
            let (row_stride, right) = (product.left.stride, product.right);
            let mut remaining = product.steps;
            while remaining > 0 {
                let steps = remaining.min(PANEL);
                upcoming.fetch(ROWS * PANELS);
                for _ in 0..steps {
                    let mut lines = [std::mem::zeroed::<Self::Line>(); PANELS];
                    for (across, line) in lines.iter_mut().enumerate() {
                        let start = rights.add(across * right.panel_stride);
                        *line = start.cast::<Self::Line>().read_unaligned();
                    }
                    for (down, sums) in sums.iter_mut().enumerate() {
                        let left = *lefts.add(down * row_stride);
                        for (sums, &line) in sums.iter_mut().zip(&lines) {
                            *sums = Self::multiply_add(*sums, left, line);
                        }
                    }
                    lefts = lefts.wrapping_add(1);
                    rights = rights.wrapping_add(right.step_stride);
                }
                remaining -= steps;
            }
            for (down, sums) in sums.iter().enumerate() {
                for (across, &sums) in sums.iter().enumerate() {
                    let slot = slot(down, across).cast::<Self::Line>();
                    slot.write_unaligned(sums);
                }
            }
        }
    }
}

/// Covers the product with tiles.
///
/// # Safety
/// As for [`Kernel::inner_loop`](super::Kernel::inner_loop). Call it from a function that enables
/// the instructions.
#[inline(always)]
pub unsafe fn multiply<I: Instructions>(product: &Product, upcoming: &mut Upcoming) {
    // A copy, so that the compiler knows that stores to the output do not change it.
    let product = &{ *product };
    let mut panel = 0;
    while panel < product.panels {
        // SAFETY: passed on to the caller; each strip lies within the panels.
        panel += unsafe {
            match (product.panels - panel).min(I::PANELS) {
                4 => strip::<I, 4>(product, panel, upcoming),
                2 | 3 => strip::<I, 2>(product, panel, upcoming),
                _ => strip::<I, 1>(product, panel, upcoming),
            }
        };
    }
}

/// Computes all the rows of some panels, and returns how many panels.
#[inline(always)]
unsafe fn strip<I: Instructions, const PANELS: usize>(
    product: &Product,
    panel: usize,
    upcoming: &mut Upcoming,
) -> usize {
    let mut row = 0;
    while row < product.rows {
        // A tile with few rows has too few sums to hide an instruction's latency, so 8 rows are two
        // of 4.
        let height = match product.rows - row {
            6 | 9.. => 6,
            4.. => 4,
            rest => rest,
        };
        // SAFETY: passed on to the caller; the tile lies within the rows.
        unsafe {
            match height {
                6 => I::tile::<6, PANELS>(product, [row, panel], upcoming),
                4 => I::tile::<4, PANELS>(product, [row, panel], upcoming),
                3 => I::tile::<3, PANELS>(product, [row, panel], upcoming),
                2 => I::tile::<2, PANELS>(product, [row, panel], upcoming),
                _ => I::tile::<1, PANELS>(product, [row, panel], upcoming),
            }
        }
        row += height;
    }
    PANELS
}
