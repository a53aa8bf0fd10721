//! The product of two matrices of which neither was packed beforehand, as in training.
//!
//! A task packs one strip of the right factor into the L2 cache and runs rows of the left
//! factor past it, while prefetching the next strip. With a few hundred rows the weights come from
//! main memory for little arithmetic, and that overlap is what a general library lacks.

use super::left::LeftChunks;
use super::pack::{Float, PANEL, Words};
use super::product::{Product, Upcoming};
use super::tasks::{STRIP, Task, for_each_task};
use crate::backend::cpu::view::{Block, Scratch, Target, fill_new};

/// A multiple of every kernel's rows.
const CHUNK_ROWS: usize = 96;
const TASK_ROWS: usize = 1200;
/// A deeper strip is taken in parts.
const MOST_STEPS: usize = 768;

/// A matrix as it lies in memory: itself in row order, or its transpose in row order.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    pub stored: Block<'a>,
    pub transposed: bool,
}

impl<'a> Factor<'a> {
    fn dims(self) -> [usize; 2] {
        let Block { height, width, .. } = self.stored;
        match self.transposed {
            true => [width, height],
            false => [height, width],
        }
    }

    /// At most `size` from `corner`, as it lies in memory.
    fn part(self, corner: [usize; 2], size: [usize; 2]) -> Block<'a> {
        let (down, across) = if self.transposed { (1, 0) } else { (0, 1) };
        let rows = self.stored.part(corner[down], size[down]);
        rows.columns(corner[across], size[across])
    }
}

/// Returns the rows of the product, each padded with zeros to a multiple of [`PANEL`].
pub fn matmul(left: Factor, right: Factor, float: Float) -> Vec<f32> {
    let ([rows, depth], [right_depth, columns]) = (left.dims(), right.dims());
    assert_eq!(depth, right_depth);
    let chunk_count = rows.div_ceil(CHUNK_ROWS);
    let chunks = match (float, left.transposed) {
        (Float::F32, false) => LeftChunks::in_place(left.stored, CHUNK_ROWS),
        _ => LeftChunks::packed(chunk_count, float.steps(depth), |chunk| {
            let source = left.part([chunk * CHUNK_ROWS, 0], [CHUNK_ROWS, depth]);
            let mut words = Words::zeros(CHUNK_ROWS.min(rows) * float.steps(depth));
            match left.transposed {
                true => float.pack_left_transposed(source, &mut words),
                false => float.pack_left(source, &mut words),
            };
            words
        }),
    };
    let stride = columns.next_multiple_of(PANEL);
    let parts = float.steps(depth).div_ceil(MOST_STEPS);
    let fill = |slots: &mut _| {
        let job = Job {
            float,
            left,
            chunks,
            right,
            part_depth: depth.div_ceil(parts).next_multiple_of(2 * PANEL),
            output: Target::uninit(slots, stride),
        };
        let grid = [chunk_count, columns.div_ceil(STRIP)];
        for_each_task(grid, TASK_ROWS / CHUNK_ROWS, |task, scratch| {
            job.run(task, scratch)
        });
    };
    // SAFETY: the tasks cover the matrix, and each one's first part overwrites its block.
    unsafe { fill_new(rows * stride, fill) }
}

struct Job<'a> {
    float: Float,
    left: Factor<'a>,
    chunks: LeftChunks<'a>,
    right: Factor<'a>,
    part_depth: usize,
    output: Target<'a>,
}

impl Job<'_> {
    fn source(&self, strip: usize, start: usize) -> Block<'_> {
        self.right
            .part([start, strip * STRIP], [self.part_depth, STRIP])
    }

    fn run(&self, task: Task, scratch: &mut Scratch) {
        let ([rows, depth], float) = (self.left.dims(), self.float);
        let [room] = scratch.parts([float.right_words(self.part_depth, STRIP)]);
        let room = bytemuck::cast_slice_mut(room);
        let first_column = task.strip * STRIP;
        let columns = STRIP.min(self.right.dims()[1] - first_column);
        let panels = columns.div_ceil(PANEL);
        let task_rows = task.chunks.start * CHUNK_ROWS..rows.min(task.chunks.end * CHUNK_ROWS);
        let kernel = float.kernel();
        for start in (0..depth).step_by(self.part_depth) {
            let source = self.source(task.strip, start);
            let right = match self.right.transposed {
                true => float.pack_right_transposed(source, room),
                false => float.pack_right(source, room),
            };
            let steps = float.steps(self.part_depth.min(depth - start));
            let next = match start + self.part_depth {
                start if start < depth => Some(self.source(task.strip, start)),
                _ => task.next_strip.map(|strip| self.source(strip, 0)),
            };
            let mut upcoming = next.map_or(Upcoming::NOTHING, |next| {
                Upcoming::new(next, [task_rows.len(), steps, panels])
            });
            for row in task_rows.clone().step_by(kernel.rows) {
                let left = self.chunks.chunk(row / CHUNK_ROWS);
                let product = Product {
                    left: left.at(row % CHUNK_ROWS, float.steps(start)),
                    right,
                    output: self.output.at(row, first_column),
                    rows: kernel.rows.min(rows - row),
                    steps,
                    panels,
                    add: start > 0,
                };
                // SAFETY: each block is one task's, and its first part does not add.
                unsafe { kernel.run(product, &mut upcoming) };
            }
        }
    }
}
