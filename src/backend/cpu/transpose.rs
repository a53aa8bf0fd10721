//! Copying blocks into the layout that the product's inner loop reads.

use super::buffer::{Rows, Target};

/// `target[row, column] = source[row, column]`, and 0 up to the target's `stride`.
#[inline(always)]
pub fn copy_padded(source: Rows, rows: usize, columns: usize, target: &mut [f32], stride: usize) {
    for (row, target) in target[..rows * stride].chunks_exact_mut(stride).enumerate() {
        let (values, padding) = target.split_at_mut(columns);
        let source = &source.at(row, 0).values[..columns];
        // A panel's rows and a head's are this wide. A known size is copied without a call.
        match (values.as_mut_array::<64>(), source.as_array()) {
            (Some(values), Some(source)) => *values = *source,
            _ => values.copy_from_slice(source),
        }
        if !padding.is_empty() {
            padding.fill(0.0);
        }
    }
}

/// `target[column, row] = source[row, column]`, and 0 up to the target's `stride`.
pub fn transpose_padded(
    source: Rows,
    rows: usize,
    columns: usize,
    target: &mut [f32],
    stride: usize,
) {
    let target = &mut target[..columns * stride];
    assert!(rows <= stride && (rows - 1) * source.stride + columns <= source.values.len());
    // SAFETY: the assertion and the slice above bound both blocks.
    let (done_rows, done_columns) =
        unsafe { transpose_blocks(source, rows, columns, Target::new(target, stride)) };
    for (column, target) in target.chunks_exact_mut(stride).enumerate() {
        let first = if column < done_columns { done_rows } else { 0 };
        for (row, target) in target.iter_mut().enumerate().skip(first) {
            let inside = row < rows;
            *target = if inside {
                source.values[row * source.stride + column]
            } else {
                0.0
            };
        }
    }
}

/// Transposes the whole 8 × 8 blocks where there are instructions for it, and returns how many
/// rows and columns that covered.
///
/// # Safety
/// `source` holds `[rows, columns]` and `target` holds `[columns, rows]`.
unsafe fn transpose_blocks(
    source: Rows,
    rows: usize,
    columns: usize,
    target: Target,
) -> (usize, usize) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        let (rows, columns) = (rows / 8 * 8, columns / 8 * 8);
        // SAFETY: AVX is present, and the blocks lie within the caller's.
        unsafe { transpose_avx(source, rows, columns, target) };
        return (rows, columns);
    }
    let _ = (source, rows, columns, target);
    (0, 0)
}

/// # Safety
/// As [`transpose_blocks`], with sizes that are multiples of 8.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn transpose_avx(source: Rows, rows: usize, columns: usize, target: Target) {
    use std::arch::x86_64::*;

    // Bands of 16 rows fill whole cache lines of the target while reading few streams.
    for band in (0..rows).step_by(16) {
        for column in (0..columns).step_by(4) {
            for row in (band..rows.min(band + 16)).step_by(8) {
                // SAFETY: rows `row..row + 8` and columns `column..column + 4` are in both blocks.
                unsafe {
                    let from = source.values.as_ptr().add(row * source.stride + column);
                    let pair = |at: usize| {
                        let low = from.add(at * source.stride);
                        _mm256_loadu2_m128(low.add(4 * source.stride), low)
                    };
                    let (a, b, c, d) = (pair(0), pair(1), pair(2), pair(3));
                    let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
                    let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
                    let to = |at: usize| target.start.add((column + at) * target.stride + row);
                    _mm256_storeu_ps(to(0), _mm256_shuffle_ps::<0x44>(ab_low, cd_low));
                    _mm256_storeu_ps(to(1), _mm256_shuffle_ps::<0xEE>(ab_low, cd_low));
                    _mm256_storeu_ps(to(2), _mm256_shuffle_ps::<0x44>(ab_high, cd_high));
                    _mm256_storeu_ps(to(3), _mm256_shuffle_ps::<0xEE>(ab_high, cd_high));
                }
            }
        }
    }
}
