//! Devices, and the fused operations that the models are made of.
//!
//! [`Kernels`] lists the operations. Each has a definition in plain Burn under `portable`, which
//! GPUs and ndarray run, and a threaded SIMD kernel under `cpu`, which is tested against it.
//! [`ops`] pairs each forward pass with its backward pass.

mod autodiff;
mod cpu;
mod device;
mod kernels;
mod matmul;
pub mod ops;
mod portable;
mod reach;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod timeline;
mod weight_dropout;

pub use autodiff::{Fused, graph_lock};
pub use cpu::{Activation, PackedLinear, keep_freed_memory};
pub use device::{Device, DeviceChoice, Job};
pub use kernels::{AdamStep, Kernels, Matrix, Moments};
use matmul::Matmul;
pub use portable::long_sum;
pub use reach::Reach;

use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor, TensorData};

/// The score of what must not happen. Its exponential is exactly 0, and unlike −∞ it can be
/// subtracted from itself and is defined in every shading language.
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

/// Reads a tensor back in row order. On a GPU this waits for all the work queued before it.
pub fn to_host<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Vec<f32> {
    let data = tensor.into_data().convert::<f32>();
    data.into_vec().expect("the data was just converted to f32")
}

/// Rounds a size up by at most a quarter, to one of few values, so that a GPU sees few shapes.
pub fn bucket(size: usize) -> usize {
    size.next_multiple_of((size.next_power_of_two() / 8).max(64))
}
