//! Matrix products, by the fastest of CubeCL's kernels that is right for the shape.

mod routine;
mod small;
#[cfg(test)]
mod tests;
mod tuner;

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use cubecl::std::tensor::{MatrixBatchLayout, matrix_batch_layout};

use super::launch::empty;
use routine::{Product, Routine};

/// The last two dimensions are multiplied, and any before them are the same in both. The sums are
/// f32, and are stored as `dtype`.
pub fn multiply<R: CubeRuntime>(
    left: CubeTensor<R>,
    right: CubeTensor<R>,
    dtype: DType,
) -> CubeTensor<R> {
    let product = Product::new(left, right, dtype);
    if product.is_small() {
        product.make_small();
        return product.result;
    }
    let is_made = tuner::fastest(&product).is_some_and(|it| it.launch(&product).is_ok());
    if !is_made {
        product.make_safely();
    }
    product.result
}

impl<R: CubeRuntime> Product<R> {
    fn new(left: CubeTensor<R>, right: CubeTensor<R>, dtype: DType) -> Self {
        assert_eq!(left.dtype, right.dtype);
        let (mut shape, last) = (left.meta.shape().clone(), left.meta.rank() - 1);
        shape[last] = right.meta.shape()[last];
        let result = empty(&left, shape, dtype);
        let [left, right] =
            [left, right].map(|it| match matrix_batch_layout(it.meta.strides(), None) {
                MatrixBatchLayout::HighlyPermuted => into_contiguous(it),
                _ => it,
            });
        Self {
            left,
            right,
            result,
        }
    }

    /// Multiplies with a routine that takes any shape, and returns that routine.
    fn make_safely(&self) -> Routine {
        if Routine::Simple.launch(self).is_ok() {
            return Routine::Simple;
        }
        let launched = Routine::Unit.launch(self);
        launched.expect("every device has this routine");
        Routine::Unit
    }
}
