//! Flex tensors as slices, and output that several threads write at once.

use std::marker::PhantomData;

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::{Tensor, TensorData, TensorPrimitive};
use rayon::prelude::*;

use super::simd::vectorized;

/// Rows to a task: enough to outweigh handing it to a thread.
pub const ROWS_PER_TASK: usize = 16;

/// An f32 tensor in row order with no gaps. Writing to it copies it first if it is shared.
pub struct Dense(FlexTensor);

impl<const D: usize> From<Tensor<Flex, D>> for Dense {
    fn from(tensor: Tensor<Flex, D>) -> Self {
        Self(tensor.into_primitive().tensor().to_contiguous())
    }
}

impl<const D: usize> From<Dense> for Tensor<Flex, D> {
    fn from(dense: Dense) -> Self {
        Tensor::from_primitive(TensorPrimitive::Float(dense.0))
    }
}

impl Dense {
    pub fn new<const D: usize>(values: Vec<f32>, shape: [usize; D]) -> Self {
        Self(FlexTensor::from_data(TensorData::new(values, shape)))
    }

    /// A matrix that is not cleared, since clearing every output would cost a pass over memory on
    /// one thread. Debug builds fill it with NaN, so that tests see any value left unwritten.
    ///
    /// # Safety
    /// The caller writes every value before any is read.
    pub unsafe fn unwritten(rows: usize, columns: usize) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        if cfg!(debug_assertions) {
            values.resize(rows * columns, f32::NAN);
        }
        // SAFETY: the capacity is there, and the caller initialises it.
        unsafe { values.set_len(rows * columns) };
        Self::new(values, [rows, columns])
    }

    pub fn dims(&self) -> [usize; 2] {
        self.0.layout().shape().dims()
    }

    pub fn values(&self) -> &[f32] {
        self.0.storage()
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        self.0.storage_mut()
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows {
            values: self.values(),
            stride: self.dims()[1],
        }
    }

    /// Runs `body(row number, row)` on every row, on all threads. Mark it `#[inline(always)]`.
    pub fn update_rows(mut self, body: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let [_, columns] = self.dims();
        let tasks = self.values_mut().par_chunks_mut(ROWS_PER_TASK * columns);
        tasks.enumerate().for_each(|(task, rows)| {
            vectorized(
                #[inline(always)]
                || {
                    for (offset, row) in rows.chunks_exact_mut(columns).enumerate() {
                        body(task * ROWS_PER_TASK + offset, row);
                    }
                },
            )
        });
        self
    }
}

/// Rows that begin `stride` values apart.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub stride: usize,
}

impl<'a> Rows<'a> {
    /// The same rows, seen from another corner.
    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> Self {
        let values = &self.values[row * self.stride + column..];
        Self { values, ..self }
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.stride..][..self.stride]
    }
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

    pub fn of(matrix: &'a mut Dense) -> Self {
        let [_, stride] = matrix.dims();
        Self::new(matrix.values_mut(), stride)
    }

    /// The same matrix, seen from another corner.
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

    /// Copies a block from `source` to this corner.
    ///
    /// # Safety
    /// No other thread touches that block meanwhile.
    #[inline(always)]
    pub unsafe fn write(self, source: Rows, rows: usize, columns: usize) {
        assert!(self.holds(rows, columns));
        for row in 0..rows {
            let values = &source.at(row, 0).values[..columns];
            // SAFETY: in bounds by the assertion, and ours alone by the caller's promise.
            unsafe {
                let start = self.start.add(row * self.stride);
                start.copy_from_nonoverlapping(values.as_ptr(), columns);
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
