//! Large matrix products.
//!
//! A task copies one panel of the right factor into the second-level cache and runs a block of
//! the left factor's rows past it, while fetching the panel after it. With a few hundred rows the
//! weights come from main memory for little arithmetic, and that overlap is what a general
//! library lacks.

use std::sync::atomic::{AtomicUsize, Ordering};

use burn::backend::Flex;
use rayon::prelude::*;

use super::buffer::{Dense, Rows, Scratch, Target};
use super::simd::{LANES, vectorized};
use super::tile::{Left, Product, TILE_ROWS, Upcoming};
use super::transpose::{copy_padded, transpose_padded};
use crate::backend::Matrix;

const PANEL_COLUMNS: usize = 64;
const PANEL_DEPTH: usize = 768;
const BLOCK_ROWS: usize = 1200;

/// A factor as it lies in memory: itself in row order, or its transpose in row order.
struct Stored {
    dense: Dense,
    transposed: bool,
}

impl Stored {
    fn new(matrix: Matrix<Flex>) -> Self {
        let is_dense = |matrix: Matrix<Flex>| matrix.into_primitive().tensor().is_contiguous();
        let transposed = !is_dense(matrix.clone()) && is_dense(matrix.clone().transpose());
        let dense = if transposed {
            matrix.transpose()
        } else {
            matrix
        }
        .into();
        Self { dense, transposed }
    }

    fn into_row_order(self) -> Dense {
        const BAND: usize = 64;
        if !self.transposed {
            return self.dense;
        }
        let ([columns, rows], source) = (self.dense.dims(), self.dense.rows());
        // SAFETY: the bands cover the matrix, and each is written whole.
        let mut target = unsafe { Dense::unwritten(rows, columns) };
        let bands = target.values_mut().par_chunks_mut(BAND * columns);
        bands.enumerate().for_each(|(band, target)| {
            let height = target.len() / columns;
            transpose_padded(source.at(0, band * BAND), columns, height, target, columns);
        });
        target
    }

    /// The block of `size` at `corner`, as it lies in memory: its rows, height and width.
    fn block(&self, corner: [usize; 2], size: [usize; 2]) -> (Rows<'_>, usize, usize) {
        let (down, across) = if self.transposed { (1, 0) } else { (0, 1) };
        let rows = self.dense.rows().at(corner[down], corner[across]);
        (rows, size[down], size[across])
    }
}

/// The size of the parts when `total` is cut evenly into parts of at most about `most`.
fn even_part(total: usize, most: usize, multiple: usize) -> usize {
    total
        .div_ceil(total.div_ceil(most))
        .next_multiple_of(multiple)
}

pub fn multiply(left: Matrix<Flex>, right: Matrix<Flex>) -> Matrix<Flex> {
    let ([rows, depth], [right_depth, columns]) = (left.dims(), right.dims());
    assert_eq!(depth, right_depth);
    let padded = columns.next_multiple_of(LANES);
    // SAFETY: the tasks cover the matrix, and each one's first product overwrites its block.
    let mut output = unsafe { Dense::unwritten(rows, padded) };
    let panels = columns.div_ceil(PANEL_COLUMNS);
    let threads = rayon::current_num_threads();
    let blocks_wanted = (2 * threads).div_ceil(panels);
    let job = Job {
        left: &Stored::new(left).into_row_order(),
        right: &Stored::new(right),
        output: Target::of(&mut output),
        size: [rows, depth, columns],
        block_rows: even_part(
            rows,
            BLOCK_ROWS.min(rows.div_ceil(blocks_wanted)),
            TILE_ROWS,
        ),
        panel_depth: even_part(depth, PANEL_DEPTH, LANES),
        panels,
        claimed: AtomicUsize::new(0),
    };
    let workers = (0..threads).into_par_iter();
    workers.for_each(|_| Scratch::with(|scratch| job.work(scratch)));
    Matrix::from(output).narrow(1, 0, columns)
}

struct Job<'a> {
    left: &'a Dense,
    right: &'a Stored,
    output: Target<'a>,
    size: [usize; 3],
    block_rows: usize,
    panel_depth: usize,
    panels: usize,
    claimed: AtomicUsize,
}

/// The corner of a task's block of the output.
#[derive(Clone, Copy)]
struct Task {
    row: usize,
    column: usize,
}

impl Job<'_> {
    fn claim(&self) -> Option<Task> {
        let number = self.claimed.fetch_add(1, Ordering::Relaxed);
        let task = Task {
            row: number / self.panels * self.block_rows,
            column: number % self.panels * PANEL_COLUMNS,
        };
        (task.row < self.size[0]).then_some(task)
    }

    fn panel_size(&self, task: Task, start: usize) -> [usize; 2] {
        let [_, depth, columns] = self.size;
        let width = PANEL_COLUMNS.min(columns - task.column);
        [self.panel_depth.min(depth - start), width]
    }

    fn panel_source(&self, task: Task, start: usize) -> (Rows<'_>, usize, usize) {
        self.right
            .block([start, task.column], self.panel_size(task, start))
    }

    fn work(&self, scratch: &mut Scratch) {
        let [panel] = scratch.parts([self.panel_depth * PANEL_COLUMNS]);
        let mut current = self.claim().map(|task| (task, 0));
        while let Some((task, start)) = current {
            let [depth, columns] = self.panel_size(task, start);
            let stride = columns.next_multiple_of(LANES);
            let (source, height, width) = self.panel_source(task, start);
            if self.right.transposed {
                transpose_padded(source, height, width, panel, stride);
            } else {
                vectorized(
                    #[inline(always)]
                    || copy_padded(source, height, width, panel, stride),
                );
            }

            current = if start + depth < self.size[1] {
                Some((task, start + depth))
            } else {
                self.claim().map(|task| (task, 0))
            };
            let upcoming = current.map_or(Upcoming::NOTHING, |(task, start)| {
                let (source, height, width) = self.panel_source(task, start);
                Upcoming::block(source, height, width)
            });
            let product = Product {
                left: Left::rows(self.left.rows().at(task.row, start)),
                right: Rows {
                    values: panel,
                    stride,
                },
                output: self.output.at(task.row, task.column),
                size: [self.block_rows.min(self.size[0] - task.row), depth, stride],
                add: start > 0,
                upcoming,
            };
            // SAFETY: each block is claimed once, and its first product does not add.
            unsafe { product.run() };
        }
    }
}
