//! The inner loop of every matrix product, on one thread, on operands that are in cache.

use pulp::{Arch, Simd, WithSimd};

use super::buffer::{Rows, Target};
use super::simd::{LANES, prefetch};

/// Rows of the output that are held in registers.
pub const TILE_ROWS: usize = 6;

/// A left factor. Its values are broadcast one at a time, so it may lie either way in memory.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    values: &'a [f32],
    row_stride: usize,
    depth_stride: usize,
}

impl<'a> Left<'a> {
    pub fn rows(rows: Rows<'a>) -> Self {
        Self {
            values: rows.values,
            row_stride: rows.stride,
            depth_stride: 1,
        }
    }

    pub fn transposed(rows: Rows<'a>) -> Self {
        Self {
            values: rows.values,
            row_stride: 1,
            depth_stride: rows.stride,
        }
    }
}

/// Memory that the caller needs next. It is fetched a line at a time during the product, so that
/// waiting for it overlaps with arithmetic.
#[derive(Clone, Copy)]
pub struct Upcoming {
    next: *const f32,
    run_start: *const f32,
    run: usize,
    stride: usize,
    runs_left: usize,
}

impl Upcoming {
    pub const NOTHING: Self = Self {
        next: std::ptr::null(),
        run_start: std::ptr::null(),
        run: 0,
        stride: 0,
        runs_left: 0,
    };

    pub fn block(source: Rows, rows: usize, columns: usize) -> Self {
        Self {
            next: source.values.as_ptr(),
            run_start: source.values.as_ptr(),
            run: columns,
            stride: source.stride,
            runs_left: rows,
        }
    }

    #[inline(always)]
    fn fetch_line(&mut self) {
        if self.runs_left > 0 {
            prefetch(self.next);
            self.next = self.next.wrapping_add(LANES);
            if self.next >= self.run_start.wrapping_add(self.run) {
                self.run_start = self.run_start.wrapping_add(self.stride);
                self.next = self.run_start;
                self.runs_left -= 1;
            }
        }
    }
}

/// `output = left × right`, or `output += left × right`.
pub struct Product<'a> {
    pub left: Left<'a>,
    pub right: Rows<'a>,
    pub output: Target<'a>,
    /// Rows, depth and columns, none of them 0. The columns are a multiple of [`LANES`].
    pub size: [usize; 3],
    pub add: bool,
    pub upcoming: Upcoming,
}

impl Product<'_> {
    /// # Safety
    /// No other thread touches the output block meanwhile. With `add`, it is initialised.
    pub unsafe fn run(self) {
        // SAFETY: passed on to the caller.
        unsafe { self.run_on(Arch::new()) }
    }

    /// # Safety
    /// As [`Self::run`].
    unsafe fn run_on(self, arch: Arch) {
        let ([rows, depth, columns], left) = (self.size, self.left);
        assert!(rows > 0 && depth > 0 && columns % LANES == 0);
        assert!((rows - 1) * left.row_stride + (depth - 1) * left.depth_stride < left.values.len());
        assert!((depth - 1) * self.right.stride + columns <= self.right.values.len());
        assert!(self.output.holds(rows, columns));
        arch.dispatch(Checked(self));
    }
}

/// `output = left × right`, or `+=`, into rows of `stride` that the caller owns.
pub fn multiply_into(
    (output, stride): (&mut [f32], usize),
    left: Left,
    right: Rows,
    size: [usize; 3],
    add: bool,
) {
    let product = Product {
        left,
        right,
        output: Target::new(output, stride),
        size,
        add,
        upcoming: Upcoming::NOTHING,
    };
    // SAFETY: the output is an exclusive, initialised slice.
    unsafe { product.run() }
}

/// A product whose operands are known to be in bounds.
struct Checked<'a>(Product<'a>);

impl WithSimd for Checked<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let columns = self.0.size[2];
        // 6 × 4 sums fill 32 registers, and 6 × 2 fill 16.
        let widest = if S::REGISTER_COUNT >= 32 { 4 } else { 2 };
        let mut column = 0;
        while column < columns {
            let vectors = ((columns - column) / S::F32_LANES).min(widest);
            match vectors {
                4 => self.strip::<S, 4>(simd, column),
                3 => self.strip::<S, 3>(simd, column),
                2 => self.strip::<S, 2>(simd, column),
                _ => self.strip::<S, 1>(simd, column),
            }
            column += vectors * S::F32_LANES;
        }
    }
}

impl Checked<'_> {
    #[inline(always)]
    fn strip<S: Simd, const VECTORS: usize>(&mut self, simd: S, column: usize) {
        let rows = self.0.size[0];
        let mut row = 0;
        while row < rows {
            row += match rows - row {
                TILE_ROWS.. => self.tile::<S, TILE_ROWS, VECTORS>(simd, row, column),
                4.. => self.tile::<S, 4, VECTORS>(simd, row, column),
                2.. => self.tile::<S, 2, VECTORS>(simd, row, column),
                _ => self.tile::<S, 1, VECTORS>(simd, row, column),
            };
        }
    }

    /// Computes one tile in registers, and returns its height.
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
    ) -> usize {
        const STEPS_PER_FETCH: usize = 8;
        let Product {
            left,
            right,
            output,
            size: [_, depth, _],
            add,
            ..
        } = self.0;
        let mut upcoming = self.0.upcoming;
        // SAFETY: `Product::run_on` checked that all three blocks hold this tile, and its caller
        // promised that the output is ours. Bounds checks here would halve the speed.
        unsafe {
            let slot = |at: usize, vector: usize| {
                let start = output.start.add((row + at) * output.stride + column);
                start.cast::<S::f32s>().add(vector)
            };
            for at in 0..ROWS {
                for vector in 0..VECTORS {
                    prefetch(slot(at, vector).cast());
                }
            }
            let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
            let mut lefts = left.values.as_ptr().add(row * left.row_stride);
            let mut rights = right.values.as_ptr().add(column);
            let mut remaining = depth;
            while remaining > 0 {
                let steps = remaining.min(STEPS_PER_FETCH);
                upcoming.fetch_line();
                for _ in 0..steps {
                    let vectors = rights.cast::<[S::f32s; VECTORS]>().read_unaligned();
                    for (at, sums) in sums.iter_mut().enumerate() {
                        let factor = simd.splat_f32s(*lefts.add(at * left.row_stride));
                        for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                            *sum = simd.mul_add_e_f32s(factor, vector, *sum);
                        }
                    }
                    lefts = lefts.wrapping_add(left.depth_stride);
                    rights = rights.wrapping_add(right.stride);
                }
                remaining -= steps;
            }
            for (at, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    let slot = slot(at, vector);
                    let before = if add {
                        slot.read_unaligned()
                    } else {
                        simd.splat_f32s(0.0)
                    };
                    slot.write_unaligned(simd.add_f32s(before, sum));
                }
            }
        }
        self.0.upcoming = upcoming;
        ROWS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_schoolbook_product() {
        let mut sets = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
        // Small integers make every sum exact.
        let values: Vec<f32> = (0..4000).map(|at| (at * 7 % 11 - 5) as f32).collect();
        let view = |stride| Rows {
            values: &values,
            stride,
        };
        // These reach every height and width of tile, and a second fetch.
        let sizes = [[1, 1, 16], [11, 19, 112], [9, 8, 96], [6, 39, 80]];
        for arch in sets {
            for size @ [rows, depth, columns] in sizes {
                for left in [Left::rows(view(depth)), Left::transposed(view(rows))] {
                    let mut output = vec![1.0; rows * columns];
                    let product = Product {
                        left,
                        right: view(columns),
                        output: Target::new(&mut output, columns),
                        size,
                        add: true,
                        upcoming: Upcoming::block(view(columns), depth, columns),
                    };
                    // SAFETY: the output is an exclusive, initialised slice.
                    unsafe { product.run_on(arch) };
                    for (at, &found) in output.iter().enumerate() {
                        let (row, column) = (at / columns, at % columns);
                        let terms = (0..depth).map(|k| {
                            values[row * left.row_stride + k * left.depth_stride]
                                * values[k * columns + column]
                        });
                        assert_eq!(found, 1.0 + terms.sum::<f32>(), "{arch:?} {size:?}");
                    }
                }
            }
        }
    }
}
