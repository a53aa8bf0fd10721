//! GELU and its gated form.

use super::buffer::Dense;
use super::simd::normal;

pub fn gelu(input: &Dense) -> Dense {
    let (dims, input) = (input.dims(), input.rows());
    // SAFETY: an input row is as long as an output row, so the loop writes every value.
    unsafe {
        Dense::from_rows(
            dims,
            #[inline(always)]
            |row, output| {
                for (output, &x) in output.iter_mut().zip(input.row(row)) {
                    output.write(x * normal(x).0);
                }
            },
        )
    }
}

pub fn gelu_backward(input: &Dense, grad: Dense) -> Dense {
    let input = input.rows();
    grad.update_rows(
        #[inline(always)]
        |row, grad| {
            for (grad, &x) in grad.iter_mut().zip(input.row(row)) {
                let (below, density) = normal(x);
                *grad *= x.mul_add(density, below);
            }
        },
    )
}

pub fn geglu(input: &Dense) -> Dense {
    let ([rows, width], input) = (input.dims(), input.rows());
    // SAFETY: each half of an input row is as long as an output row, so the loop writes every
    // value.
    unsafe {
        Dense::from_rows(
            [rows, width / 2],
            #[inline(always)]
            |row, output| {
                let (values, gates) = input.row(row).split_at(output.len());
                for ((output, &x), &gate) in output.iter_mut().zip(values).zip(gates) {
                    output.write(x * normal(x).0 * gate);
                }
            },
        )
    }
}

/// Writes the gradient over the input, which nothing needs any more.
pub fn geglu_backward(input: Dense, grad: &Dense) -> Dense {
    let grad = grad.rows();
    input.update_rows(
        #[inline(always)]
        |row, input| {
            let (values, gates) = input.split_at_mut(grad.stride);
            for ((value, gate), &grad) in values.iter_mut().zip(gates).zip(grad.row(row)) {
                let x = *value;
                let (below, density) = normal(x);
                *value = grad * *gate * x.mul_add(density, below);
                *gate = grad * x * below;
            }
        },
    )
}
