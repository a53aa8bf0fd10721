//! Flex tensors as slices.

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::{Tensor, TensorData, TensorPrimitive};
use rayon::prelude::*;

use super::simd::vectorized;
use super::view::{Block, Rows, Target};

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
