//! Matrix products that keep away from CubeCL's double-buffered kernels.
//!
//! Those read the inner dimension two stages at a time, but check its bound only if it is not a
//! multiple of one stage. With an odd number of stages they read past each row's end. Autotune
//! picks them whenever they happen to be fastest, so `Tensor::matmul` is wrong on some runs only.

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

#[cfg(any(feature = "wgpu", feature = "cuda"))]
impl<R: burn_cubecl::CubeRuntime, Bool: burn_cubecl::BoolElement> Matmul
    for burn_cubecl::CubeBackend<R, f32, i32, Bool>
{
    /// The fixed strategy is single-buffered, and uses tensor cores where there are any.
    fn matmul<const D: usize>(left: Tensor<Self, D>, right: Tensor<Self, D>) -> Tensor<Self, D> {
        use burn_cubecl::kernel::matmul::{MatmulStrategy, matmul};

        let dtype = left.dtype();
        let [left, right] = [left, right].map(|factor| factor.into_primitive().tensor());
        let product = matmul(left, right, None, MatmulStrategy::Cube, dtype);
        let product = product.expect("the strategy falls back to a kernel that every device has");
        Tensor::from_primitive(burn::tensor::TensorPrimitive::Float(product))
    }
}
