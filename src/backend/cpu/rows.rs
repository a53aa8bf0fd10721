//! Kernels on whole rows: RoPE, the gradient of an embedding, and sums in a fixed order.

use std::mem::MaybeUninit;

use super::buffer::Dense;

pub fn apply_rope(qkv: Dense, cos_sin: &Dense, direction: f32) -> Dense {
    let (cos_sin, half) = (cos_sin.rows(), cos_sin.dims()[1] / 2);
    qkv.update_rows(
        #[inline(always)]
        |row, qkv| {
            let (cosines, sines) = cos_sin.row(row).split_at(half);
            let queries_and_keys = qkv.len() / 3 * 2;
            for head in qkv[..queries_and_keys].chunks_exact_mut(2 * half) {
                let (lows, highs) = head.split_at_mut(half);
                rotate_head(lows, highs, cosines, sines, direction);
            }
        },
    )
}

#[inline(always)]
fn rotate_head(
    lows: &mut [f32],
    highs: &mut [f32],
    cosines: &[f32],
    sines: &[f32],
    direction: f32,
) {
    for (((low, high), cos), sin) in lows.iter_mut().zip(highs).zip(cosines).zip(sines) {
        let sin = sin * direction;
        (*low, *high) = (*low * cos - *high * sin, *high * cos + *low * sin);
    }
}

pub fn scatter(grad: &Dense, picked: impl Iterator<Item = usize>, rows: usize) -> Dense {
    let [_, width] = grad.dims();
    // SAFETY: every row is filled.
    let mut table =
        unsafe { Dense::from_rows([rows, width], |_, row| row.fill(MaybeUninit::new(0.0))) };
    let values = table.values_mut();
    for (row, grad) in picked.zip(grad.values().chunks_exact(width)) {
        add_to(&mut values[row * width..][..width], grad);
    }
    table
}

/// Adds the threads' shares in a fixed order, unlike a parallel reduction.
pub fn add_in_order(shares: Vec<Vec<f32>>, len: usize) -> Vec<f32> {
    let mut total = vec![0.0; len];
    for share in shares {
        add_to(&mut total, &share);
    }
    total
}

fn add_to(total: &mut [f32], values: &[f32]) {
    for (total, value) in total.iter_mut().zip(values) {
        *total += value;
    }
}
