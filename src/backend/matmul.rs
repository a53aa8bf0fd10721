//! Matrix products that keep away from `Tensor::matmul` on a GPU.
//!
//! If any crate in the build turns on Burn's autotune, that may pick a kernel that is wrong for some
//! shapes. `gpu/matmul/routine.rs` says which.

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

pub trait Matmul: Backend {
    /// Use this, never `Tensor::matmul`, in code that may run on a GPU.
    fn matmul<const D: usize>(left: Tensor<Self, D>, right: Tensor<Self, D>) -> Tensor<Self, D> {
        left.matmul(right)
    }
}

impl Matmul for burn::backend::Flex {}

#[cfg(any(test, feature = "ndarray"))]
impl Matmul for burn::backend::NdArray {}

/// Tests differentiate the portable definitions, to check the hand-written backward passes.
#[cfg(test)]
impl Matmul for burn::backend::Autodiff<burn::backend::NdArray> {}
