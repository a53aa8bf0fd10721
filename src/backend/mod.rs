//! Devices, and the fused operations that the models are made of.
//!
//! [`Kernels`] lists the operations. Each has a definition in plain Burn under `portable`, which
//! ndarray runs. The kernels under `cpu` and `gpu` are tested against it.
//! [`ops`] pairs each forward pass with its backward pass.

mod attention_mask;
mod autodiff;
mod cpu;
mod device;
mod dropout;
#[cfg(feature = "gpu")]
mod gpu;
mod kernels;
mod matmul;
pub mod ops;
mod packed_sequence;
mod portable;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod update;
mod weight_dropout;

pub use attention_mask::AttentionMask;
pub use autodiff::{Fused, graph_lock};
pub use cpu::{Activation, PackedLinear, keep_freed_memory};
pub use device::{Device, DeviceChoice, Job, cache};
pub use dropout::{Dropout, RowSeeds};
pub use kernels::{Kernels, Matrix};
use matmul::Matmul;
pub use update::{Gradient, Moments, StepSizes, Update, Updated};

use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor, TensorData};

/// The score of a masked key or a forbidden transition. Its exponential is exactly 0, and unlike −∞
/// it can be subtracted from itself and is defined in every shading language.
pub const IMPOSSIBLE: f32 = -1e30;

/// `values` in row order, as `[values.len() / columns, columns]`.
pub fn matrix<B: Backend>(values: Vec<f32>, columns: usize, device: &B::Device) -> Matrix<B> {
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub fn indices<B: Backend>(
    values: impl IntoIterator<Item = usize>,
    device: &B::Device,
) -> Tensor<B, 1, Int> {
    let values: Vec<i32> = values.into_iter().map(|index| index as i32).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// Reads a tensor back in row order. Every result must be read through this, because a GPU that
/// has failed returns garbage: see [`settle`].
pub fn to_host<B: Fused, const D: usize>(tensor: Tensor<B, D>) -> Vec<f32> {
    let device = tensor.device();
    let data = match B::Plain::IS_GPU {
        true => device::failure::check(|| tensor.try_into_data()),
        false => tensor.into_data(),
    };
    if B::Plain::read_hides_failures() {
        settle::<B::Plain>(&device);
    }
    let data = data.convert::<f32>();
    data.into_vec().expect("the data was just converted to f32")
}

/// Waits for a GPU's queued work, and unwinds to [`Device::enter`] if any of it failed.
pub fn settle<B: Kernels>(device: &B::Device) {
    if B::IS_GPU {
        device::failure::check(|| B::sync(device));
    }
}

/// Rounds a number of rows up to one that suits a GPU's fastest matmul kernels.
pub fn round_rows(rows: usize) -> usize {
    rows.next_multiple_of(64)
}
