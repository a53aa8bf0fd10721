//! What a kernel is given: one block of a product, and the memory to fetch meanwhile.

use super::pack::{PANEL, Panels};
use crate::backend::cpu::simd::prefetch;
use crate::backend::cpu::view::{Block, Rows, Target};

/// `output = left × right`, or `output += left × right`.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub left: Rows<'a, u32>,
    pub right: Panels<'a>,
    /// In int8 it gets the bits of i32 sums.
    pub output: Target<'a>,
    pub rows: usize,
    pub steps: usize,
    pub panels: usize,
    /// Whether to add to the output. It is never set in int8.
    pub add: bool,
}

impl Product<'_> {
    /// A word of the left factor, with no check of its bounds.
    #[inline(always)]
    pub fn left_at(&self, row: usize, step: usize) -> *const u32 {
        let start = self.left.values.as_ptr();
        start.wrapping_add(row * self.left.stride + step)
    }

    /// A line of the right factor, likewise.
    #[inline(always)]
    pub fn right_at(&self, panel: usize, step: usize) -> *const u32 {
        let start = self.right.words.as_ptr();
        start.wrapping_add(panel * self.right.panel_stride + step * self.right.step_stride)
    }

    /// A line of the output, likewise.
    #[inline(always)]
    pub fn output_at(&self, row: usize, panel: usize) -> *mut f32 {
        let start = self.output.start;
        start.wrapping_add(row * self.output.stride + panel * PANEL)
    }
}

/// Memory that the caller needs next. Kernels prefetch it a little at a time, so that waiting for
/// it overlaps with arithmetic.
pub struct Upcoming {
    next: *const f32,
    row_start: *const f32,
    width: usize,
    stride: usize,
    rows_left: usize,
    /// The cache lines to prefetch for each unit of work, and those that are due. Both are
    /// fixed-point numbers, in which `LINE` is 1.
    pace: usize,
    owed: usize,
}

impl Upcoming {
    const LINE: usize = 1 << 16;

    pub const NOTHING: Self = Self {
        next: std::ptr::null(),
        row_start: std::ptr::null(),
        width: 0,
        stride: 0,
        rows_left: 0,
        pace: 0,
        owed: 0,
    };

    /// Spreads `block` over products that come to these rows, steps and panels.
    pub fn new(block: Block, [rows, steps, panels]: [usize; 3]) -> Self {
        let lines = block.height * block.width.div_ceil(PANEL);
        let work = rows * panels * steps.div_ceil(PANEL);
        Self {
            next: block.rows.values.as_ptr(),
            row_start: block.rows.values.as_ptr(),
            width: block.width,
            stride: block.rows.stride,
            rows_left: block.height,
            pace: (lines * Self::LINE).div_ceil(work),
            owed: 0,
        }
    }

    /// Call this for each 16 steps of a tile, with the tile's rows times its panels.
    #[inline(always)]
    pub fn fetch(&mut self, work: usize) {
        self.owed += work * self.pace;
        while self.owed >= Self::LINE && self.rows_left > 0 {
            self.owed -= Self::LINE;
            prefetch(self.next);
            self.next = self.next.wrapping_add(PANEL);
            if self.next >= self.row_start.wrapping_add(self.width) {
                self.row_start = self.row_start.wrapping_add(self.stride);
                self.next = self.row_start;
                self.rows_left -= 1;
            }
        }
    }
}
