//! Transposing a block of 32-bit words.

use super::view::Block;

/// `target[column, row] = source[row, column]`, where the target's rows are `stride` apart.
pub fn transpose(source: Block<u32>, target: &mut [u32], stride: usize) {
    let (rows, height, width) = (source.rows, source.height, source.width);
    assert!((height - 1) * rows.stride + width <= rows.values.len());
    assert!(height <= stride && (width - 1) * stride + height <= target.len());
    #[allow(unused_mut, reason = "only x86 has a faster way")]
    let (mut done_rows, mut done_columns) = (0, 0);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        (done_rows, done_columns) = (height / 8 * 8, width / 4 * 4);
        // SAFETY: AVX is present, and the assertions bound both blocks.
        unsafe { transpose_avx(rows.block(done_rows, done_columns), target, stride) };
    }
    let first_column = if done_rows == height { done_columns } else { 0 };
    for column in first_column..width {
        let first_row = if column < done_columns { done_rows } else { 0 };
        for row in first_row..height {
            target[column * stride + row] = rows.values[row * rows.stride + column];
        }
    }
}

/// # Safety
/// Both blocks are in bounds. The height is a multiple of 8, and the width of 4.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn transpose_avx(source: Block<u32>, target: &mut [u32], stride: usize) {
    use std::arch::x86_64::*;

    let (start, source_stride) = (
        source.rows.values.as_ptr().cast::<f32>(),
        source.rows.stride,
    );
    let target = target.as_mut_ptr().cast::<f32>();
    // Bands of 16 rows fill whole cache lines of the target while reading few streams.
    for band in (0..source.height).step_by(16) {
        for column in (0..source.width).step_by(4) {
            for row in (band..source.height.min(band + 16)).step_by(8) {
                // SAFETY: rows `row..row + 8` and columns `column..column + 4` are in both blocks.
                unsafe {
                    let from = start.add(row * source_stride + column);
                    let pair = |at: usize| {
                        let low = from.add(at * source_stride);
                        _mm256_loadu2_m128(low.add(4 * source_stride), low)
                    };
                    let (a, b, c, d) = (pair(0), pair(1), pair(2), pair(3));
                    let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
                    let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
                    let to = |at: usize| target.add((column + at) * stride + row);
                    _mm256_storeu_ps(to(0), _mm256_shuffle_ps::<0x44>(ab_low, cd_low));
                    _mm256_storeu_ps(to(1), _mm256_shuffle_ps::<0xEE>(ab_low, cd_low));
                    _mm256_storeu_ps(to(2), _mm256_shuffle_ps::<0x44>(ab_high, cd_high));
                    _mm256_storeu_ps(to(3), _mm256_shuffle_ps::<0xEE>(ab_high, cd_high));
                }
            }
        }
    }
}
