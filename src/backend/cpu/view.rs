//! Views of matrices in plain memory, output that several threads write at once, and working space.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use bytemuck::Pod;

use super::simd::{LANES, prefetch};

/// Rows that begin `stride` values apart.
#[derive(Clone, Copy)]
pub struct Rows<'a, T = f32> {
    pub values: &'a [T],
    pub stride: usize,
}

impl<'a, T: Pod> Rows<'a, T> {
    /// A view that starts at this row and column.
    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> Self {
        let values = &self.values[row * self.stride + column..];
        Self { values, ..self }
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [T] {
        &self.values[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn block(self, height: usize, width: usize) -> Block<'a, T> {
        Block {
            rows: self,
            height,
            width,
        }
    }

    /// The values' bits.
    #[inline(always)]
    pub fn cast(self) -> Rows<'a, u32> {
        Rows {
            values: bytemuck::cast_slice(self.values),
            stride: self.stride,
        }
    }
}

/// The first `width` values of each of the first `height` rows.
#[derive(Clone, Copy)]
pub struct Block<'a, T = f32> {
    pub rows: Rows<'a, T>,
    pub height: usize,
    pub width: usize,
}

impl<'a, T: Pod> Block<'a, T> {
    /// All of `values`, in row order.
    #[inline(always)]
    pub fn of(values: &'a [T], width: usize) -> Self {
        let stride = width;
        Rows { values, stride }.block(values.len() / width, width)
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [T] {
        &self.rows.at(row, 0).values[..self.width]
    }

    #[inline(always)]
    pub fn each_row(self) -> impl Iterator<Item = &'a [T]> {
        (0..self.height).map(move |row| self.row(row))
    }

    /// At most `most` rows, from `first`.
    #[inline(always)]
    pub fn part(self, first: usize, most: usize) -> Self {
        let height = most.min(self.height - first);
        self.rows.at(first, 0).block(height, self.width)
    }

    /// At most `most` columns, from `first`.
    #[inline(always)]
    pub fn columns(self, first: usize, most: usize) -> Self {
        let width = most.min(self.width - first);
        self.rows.at(0, first).block(self.height, width)
    }

    /// The values' bits.
    #[inline(always)]
    pub fn cast(self) -> Block<'a, u32> {
        self.rows.cast().block(self.height, self.width)
    }
}

/// Allocates `len` values without zeroing them, which would cost a pass over memory on one thread,
/// and has `fill` write them. Debug builds start them as NaN, so that tests see any that it misses.
///
/// # Safety
/// Unless it panics, `fill` initialises every slot.
pub unsafe fn fill_new(len: usize, fill: impl FnOnce(&mut [MaybeUninit<f32>])) -> Vec<f32> {
    let mut values = Vec::with_capacity(len);
    let slots = &mut values.spare_capacity_mut()[..len];
    if cfg!(debug_assertions) {
        slots.fill(MaybeUninit::new(f32::NAN));
    }
    fill(slots);
    // SAFETY: the capacity is there, and `fill` has initialised it.
    unsafe { values.set_len(len) };
    values
}

/// A matrix whose blocks are written by different threads. Blocks of columns interleave in
/// memory, so they cannot be handed out as slices.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub start: *mut f32,
    pub stride: usize,
    len: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: every write through a `Target` is unsafe, and its caller keeps the threads apart.
unsafe impl Sync for Target<'_> {}

impl<'a> Target<'a> {
    pub fn new(values: &'a mut [f32], stride: usize) -> Self {
        Self {
            start: values.as_mut_ptr(),
            stride,
            len: values.len(),
            borrow: PhantomData,
        }
    }

    /// Memory from [`fill_new`]. A value must be written before anything is added to it.
    pub fn uninit(slots: &'a mut [MaybeUninit<f32>], stride: usize) -> Self {
        Self {
            start: slots.as_mut_ptr().cast(),
            stride,
            len: slots.len(),
            borrow: PhantomData,
        }
    }

    /// A view that starts at this row and column.
    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> Self {
        let offset = row * self.stride + column;
        assert!(offset <= self.len);
        Self {
            start: self.start.wrapping_add(offset),
            len: self.len - offset,
            ..self
        }
    }

    #[inline(always)]
    pub fn holds(self, rows: usize, columns: usize) -> bool {
        (rows - 1) * self.stride + columns <= self.len
    }

    /// Prefetches the block at the view's start, before it is written.
    #[inline(always)]
    pub fn prefetch(self, rows: usize, columns: usize) {
        for row in 0..rows {
            for column in (0..columns).step_by(LANES) {
                prefetch(self.start.wrapping_add(row * self.stride + column));
            }
        }
    }

    /// Copies a block to the view's start.
    ///
    /// # Safety
    /// No other thread touches that block meanwhile.
    #[inline(always)]
    pub unsafe fn write(self, source: Block) {
        assert!(self.holds(source.height, source.width));
        for (row, values) in source.each_row().enumerate() {
            // SAFETY: in bounds by the assertion, and ours alone by the caller's promise.
            unsafe {
                let start = self.start.add(row * self.stride);
                start.copy_from_nonoverlapping(values.as_ptr(), values.len());
            }
        }
    }

    /// Adds a block to the one at the view's start.
    ///
    /// # Safety
    /// That block is initialised, and no other thread touches it meanwhile.
    #[inline(always)]
    pub unsafe fn add(self, source: Block) {
        assert!(self.holds(source.height, source.width));
        for (row, values) in source.each_row().enumerate() {
            // SAFETY: in bounds by the assertion, and ours alone by the caller's promise.
            let totals = unsafe {
                std::slice::from_raw_parts_mut(self.start.add(row * self.stride), values.len())
            };
            for (total, value) in totals.iter_mut().zip(values) {
                *total += value;
            }
        }
    }
}

/// Working space that starts on a cache line, since a vector that straddles two costs two loads.
#[derive(Default)]
pub struct Scratch(Vec<f32>);

impl Scratch {
    /// Parts of the given lengths. They hold whatever was last left there.
    pub fn parts<const N: usize>(&mut self, lengths: [usize; N]) -> [&mut [f32]; N] {
        const LINE: usize = 16;
        let needed = lengths.iter().map(|length| length + LINE).sum::<usize>() + LINE;
        if self.0.len() < needed {
            self.0.resize(needed, 0.0);
        }
        let skip = self.0.as_ptr().align_offset(LINE * size_of::<f32>());
        let mut rest = &mut self.0[skip.min(LINE)..];
        lengths.map(|length| {
            let (part, after) =
                std::mem::take(&mut rest).split_at_mut(length.next_multiple_of(LINE));
            rest = after;
            &mut part[..length]
        })
    }

    /// Lends this thread's working space. `body` must not start parallel work.
    pub fn with<T>(body: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static SCRATCH: std::cell::RefCell<Scratch> = Default::default());
        SCRATCH.with_borrow_mut(body)
    }
}
