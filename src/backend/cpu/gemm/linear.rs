//! A linear layer whose weights no longer change, so that they are packed once.
//!
//! A few rows of sums at a time go through the L1 cache, where they get their scales, bias,
//! activation and residual before they are stored.

use std::fmt;

use rayon::prelude::*;

use super::int8::{self, Channels, Trailer};
use super::kernel::Kernel;
use super::left::LeftChunks;
use super::pack::{Float, PANEL, Panels, Words};
use super::product::{Product, Upcoming};
use super::tasks::{STRIP, STRIP_PANELS, Task, for_each_task};
use crate::backend::cpu::simd::{normal, vectorized};
use crate::backend::cpu::view::{Block, Scratch, Target, fill_new};
use crate::config::Precision;

/// About how many words of the left factor a task takes. They stay in the L2 cache, beside
/// this strip of weights and the next.
const TASK_WORDS: usize = 48 << 10;
/// With fewer rows than this, the weights would be read again for too little arithmetic.
const LEAST_TASK_ROWS: usize = 192;

/// What a linear layer applies to its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Identity,
    Gelu,
    /// The GELU of the first half of the outputs, times the second half.
    Geglu,
}

enum Format {
    Float(Float),
    Int8(Channels),
}

/// [`STRIP`] rows of the weight. For GeGLU, half are values and half are their gates.
struct Strip {
    words: Words,
    scales: [f32; STRIP],
    biases: [f32; STRIP],
}

pub struct PackedLinear {
    kernel: &'static Kernel,
    format: Format,
    activation: Activation,
    strips: Vec<Strip>,
    depth: usize,
    steps: usize,
    /// The output's width, after the activation.
    width: usize,
}

impl PackedLinear {
    /// `weight`: `[outputs, depth]` in row order. `sample` is rows of typical input, which int8 needs.
    pub fn new(
        (weight, depth): (&[f32], usize),
        bias: Option<&[f32]>,
        activation: Activation,
        precision: Precision,
        sample: &[f32],
    ) -> Self {
        let weight = Block::of(weight, depth);
        let (format, steps) = match Float::of(precision) {
            Some(float) => (Format::Float(float), float.steps(depth)),
            None => {
                let channels = Channels::calibrated(weight, Block::of(sample, depth));
                (Format::Int8(channels), int8::steps(depth))
            }
        };
        let halves = if activation == Activation::Geglu {
            2
        } else {
            1
        };
        let (width, panels_a_half) = (weight.height / halves, STRIP_PANELS / halves);
        let pack = |number: usize| {
            let mut strip = Strip {
                words: Words::zeros(steps * STRIP),
                scales: [1.0; STRIP],
                biases: [0.0; STRIP],
            };
            for (panel, words) in strip.words.chunks_exact_mut(steps * PANEL).enumerate() {
                let half = panel / panels_a_half;
                let column = (number * panels_a_half + panel % panels_a_half) * PANEL;
                if column >= width {
                    continue;
                }
                let first = half * width + column;
                let rows = weight.part(first, PANEL.min(width - column));
                let biases = &mut strip.biases[panel * PANEL..][..rows.height];
                if let Some(bias) = bias {
                    biases.copy_from_slice(&bias[first..][..rows.height]);
                }
                match &format {
                    Format::Float(float) => _ = float.pack_right_transposed(rows, words),
                    Format::Int8(channels) => {
                        let slots = strip.scales[panel * PANEL..].iter_mut().zip(biases);
                        for ((scale, bias), found) in slots.zip(channels.pack_panel(rows, words)) {
                            (*scale, *bias) = (found.0, *bias + found.1);
                        }
                    }
                }
            }
            strip
        };
        let strips = (0..width.div_ceil(STRIP / halves)).into_par_iter();
        Self {
            kernel: Kernel::best(precision),
            strips: strips.map(pack).collect(),
            format,
            activation,
            depth,
            steps,
            width,
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// From `[rows, depth]` to `[rows, width]`.
    pub fn forward(&self, input: &[f32]) -> Vec<f32> {
        let input = Block::of(input, self.depth);
        let fill = |slots: &mut _| self.run(input, Target::uninit(slots, self.width), false);
        // SAFETY: the tasks cover the matrix, and each overwrites its block.
        unsafe { fill_new(input.height * self.width, fill) }
    }

    /// Adds [`Self::forward`] to `residual`.
    pub fn add_to(&self, residual: &mut [f32], input: &[f32]) {
        let input = Block::of(input, self.depth);
        assert_eq!(residual.len(), input.height * self.width);
        self.run(input, Target::new(residual, self.width), true);
    }

    /// With `add`, `output` is initialised.
    fn run(&self, input: Block, output: Target, add: bool) {
        let chunk_rows = self.kernel.rows;
        let count = input.height.div_ceil(chunk_rows);
        let rows_of = |chunk: usize| input.part(chunk * chunk_rows, chunk_rows);
        let chunks = match &self.format {
            Format::Float(Float::F32) => LeftChunks::in_place(input, chunk_rows),
            Format::Float(float) => LeftChunks::packed(count, self.steps, |chunk| {
                let rows = rows_of(chunk);
                let mut words = Words::zeros(rows.height * self.steps);
                float.pack_left(rows, &mut words);
                words
            }),
            Format::Int8(channels) => {
                let stride = int8::row_words(self.steps);
                LeftChunks::packed(count, stride, |chunk| channels.pack_left(rows_of(chunk)))
            }
        };
        let job = Job {
            layer: self,
            input,
            chunks,
            output,
            add,
        };
        let task_rows = (TASK_WORDS / self.steps).max(LEAST_TASK_ROWS);
        let grid = [count, self.strips.len()];
        for_each_task(grid, task_rows / chunk_rows, |task, scratch| {
            job.run(task, scratch)
        });
    }
}

impl fmt::Debug for PackedLinear {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { depth, width, .. } = self;
        write!(formatter, "PackedLinear({depth} to {width})")
    }
}

struct Job<'a> {
    layer: &'a PackedLinear,
    input: Block<'a>,
    chunks: LeftChunks<'a>,
    output: Target<'a>,
    add: bool,
}

impl Job<'_> {
    fn run(&self, task: Task, scratch: &mut Scratch) {
        let (layer, steps) = (self.layer, self.layer.steps);
        let (strip, chunk_rows) = (&layer.strips[task.strip], layer.kernel.rows);
        let end = self.input.height.min(task.chunks.end * chunk_rows);
        let mut upcoming = task.next_strip.map_or(Upcoming::NOTHING, |next| {
            let words = bytemuck::cast_slice(&layer.strips[next].words);
            let size = [end - task.chunks.start * chunk_rows, steps, STRIP_PANELS];
            Upcoming::new(Block::of(words, words.len()), size)
        });
        let [sums] = scratch.parts([chunk_rows * STRIP]);
        let strip_width = match layer.activation {
            Activation::Geglu => STRIP / 2,
            _ => STRIP,
        };
        let column = task.strip * strip_width;
        let width = strip_width.min(layer.width - column);
        let panels = match layer.activation {
            Activation::Geglu => STRIP_PANELS / 2 + width.div_ceil(PANEL),
            _ => width.div_ceil(PANEL),
        };
        for chunk in task.chunks {
            let (left, first_row) = (self.chunks.chunk(chunk), chunk * chunk_rows);
            let rows = chunk_rows.min(end - first_row);
            let output = self.output.at(first_row, column);
            output.prefetch(rows, width);
            let product = Product {
                left,
                right: Panels::packed(&strip.words, steps),
                output: Target::new(sums, STRIP),
                rows,
                steps,
                panels,
                add: false,
            };
            // SAFETY: the sums are this thread's own.
            unsafe { layer.kernel.run(product, &mut upcoming) };
            vectorized(
                #[inline(always)]
                || {
                    for (row, sums) in sums.as_chunks_mut().0[..rows].iter_mut().enumerate() {
                        self.finish(strip, left.at(row, 0).values, sums);
                    }
                    let results = Block::of(sums, STRIP).rows.block(rows, width);
                    // SAFETY: each block is one task's, and with `add` it is initialised.
                    unsafe {
                        match self.add {
                            true => output.add(results),
                            false => output.write(results),
                        }
                    }
                },
            );
        }
    }

    /// Turns the sums of one row of the left factor into outputs.
    #[inline(always)]
    fn finish(&self, strip: &Strip, left: &[u32], sums: &mut [f32; STRIP]) {
        if let Format::Int8(_) = self.layer.format {
            let trailer = &left[self.layer.steps..];
            let scale = f32::from_bits(trailer[Trailer::SCALE]);
            for (sum, weight_scale) in sums.iter_mut().zip(&strip.scales) {
                let exact = sum.to_bits().wrapping_sub(trailer[Trailer::EXCESS]) as i32;
                *sum = exact as f32 * scale * weight_scale;
            }
        }
        for (sum, bias) in sums.iter_mut().zip(&strip.biases) {
            *sum += bias;
        }
        match self.layer.activation {
            Activation::Identity => {}
            Activation::Gelu => {
                for x in sums {
                    *x *= normal(*x).0;
                }
            }
            Activation::Geglu => {
                let (values, gates) = sums.split_at_mut(STRIP / 2);
                for (x, gate) in values.iter_mut().zip(gates) {
                    *x = *x * normal(*x).0 * *gate;
                }
            }
        }
    }
}
