//! The product of two flex tensors, either of which may be a transposed view.

use burn::backend::Flex;

use super::buffer::Dense;
use super::gemm::{Factor, Float, PANEL, matmul};
use crate::backend::Matrix;

/// The matrix as it lies in memory, and whether that is its transpose.
fn stored(matrix: Matrix<Flex>) -> (Dense, bool) {
    let is_dense = |matrix: Matrix<Flex>| matrix.into_primitive().tensor().is_contiguous();
    match !is_dense(matrix.clone()) && is_dense(matrix.clone().transpose()) {
        true => (matrix.transpose().into(), true),
        false => (matrix.into(), false),
    }
}

pub fn multiply(left: Matrix<Flex>, right: Matrix<Flex>, float: Float) -> Matrix<Flex> {
    let ([rows, _], [_, columns]) = (left.dims(), right.dims());
    let factors = [left, right].map(stored);
    let [left, right] = factors.each_ref().map(|(dense, transposed)| Factor {
        stored: dense.block(),
        transposed: *transposed,
    });
    let padded = [rows, columns.next_multiple_of(PANEL)];
    Matrix::from(Dense::new(matmul(left, right, float), padded)).narrow(1, 0, columns)
}
