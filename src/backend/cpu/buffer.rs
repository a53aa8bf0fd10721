//! Flex tensors as slices.

use std::mem::MaybeUninit;

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::{Tensor, TensorData, TensorPrimitive};
use rayon::prelude::*;

use super::simd::vectorized;
use super::view::{Block, Rows, Target, fill_new};

/// The rows in a parallel task: enough to outweigh the cost of scheduling it.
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

    /// A new matrix, whose rows `body(row number, row)` writes on all threads. Mark it
    /// `#[inline(always)]`.
    ///
    /// # Safety
    /// `body` initialises the whole of the row that it is given.
    pub unsafe fn from_rows(
        [rows, columns]: [usize; 2],
        body: impl Fn(usize, &mut [MaybeUninit<f32>]) + Sync,
    ) -> Self {
        // SAFETY: every row is given to `body`, which initialises it.
        let values =
            unsafe { fill_new(rows * columns, |slots| for_each_row(slots, columns, body)) };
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

    pub fn block(&self) -> Block<'_> {
        Block::of(self.values(), self.dims()[1])
    }

    pub fn target(&mut self) -> Target<'_> {
        let [_, stride] = self.dims();
        Target::new(self.values_mut(), stride)
    }

    /// Runs `body(row number, row)` on every row, on all threads. Mark it `#[inline(always)]`.
    pub fn update_rows(mut self, body: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let [_, columns] = self.dims();
        for_each_row(self.values_mut(), columns, body);
        self
    }
}

fn for_each_row<T: Send>(values: &mut [T], columns: usize, body: impl Fn(usize, &mut [T]) + Sync) {
    let tasks = values.par_chunks_mut(ROWS_PER_TASK * columns);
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
}
