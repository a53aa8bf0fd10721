//! Copying f32 values into the layout that the kernels read, as f32 or rounded to bf16.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::kernel::Kernel;
use crate::backend::cpu::simd::vectorized;
use crate::backend::cpu::transpose::transpose;
use crate::backend::cpu::view::{Block, Rows};
use crate::config::Precision;

/// Columns in a panel, and words in a cache line.
pub const PANEL: usize = 16;

/// Words that start on a cache line, since a vector that straddles two costs two loads.
pub struct Words(Vec<Line>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; PANEL]);

impl Words {
    /// Rounded up to whole lines.
    pub fn zeros(count: usize) -> Self {
        Self(bytemuck::zeroed_vec(count.div_ceil(PANEL)))
    }
}

impl Deref for Words {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        cast_slice(&self.0)
    }
}

impl DerefMut for Words {
    fn deref_mut(&mut self) -> &mut [u32] {
        cast_slice_mut(&mut self.0)
    }
}

/// A right factor.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    pub(super) words: &'a [u32],
    pub(super) panel_stride: usize,
    pub(super) step_stride: usize,
}

impl<'a> Panels<'a> {
    /// Each panel lies together in memory.
    pub fn packed(words: &'a [u32], steps: usize) -> Self {
        Self {
            words,
            panel_stride: steps * PANEL,
            step_stride: PANEL,
        }
    }

    /// The same factor, from a later step and panel.
    #[inline(always)]
    pub fn at(self, step: usize, panel: usize) -> Self {
        let words = &self.words[step * self.step_stride + panel * self.panel_stride..];
        Self { words, ..self }
    }
}

/// The precisions that need no scales, so that a factor can be packed in any parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Float {
    F32,
    Bf16,
}

impl Float {
    pub fn of(precision: Precision) -> Option<Self> {
        match precision {
            Precision::F32 => Some(Self::F32),
            Precision::Bf16 => Some(Self::Bf16),
            Precision::Int8 => None,
        }
    }

    pub fn kernel(self) -> &'static Kernel {
        Kernel::best(match self {
            Self::F32 => Precision::F32,
            Self::Bf16 => Precision::Bf16,
        })
    }

    /// The steps that hold `depth` values. In bf16, zeros fill them up to a multiple of 16.
    #[inline(always)]
    pub fn steps(self, depth: usize) -> usize {
        match self {
            Self::F32 => depth,
            Self::Bf16 => depth.div_ceil(2).next_multiple_of(PANEL),
        }
    }

    /// The words that a right factor takes.
    pub fn right_words(self, depth: usize, columns: usize) -> usize {
        self.steps(depth) * columns.next_multiple_of(PANEL)
    }

    /// `source`: `[rows, depth]`
    pub fn pack_left<'a>(self, source: Block, words: &'a mut [u32]) -> Rows<'a, u32> {
        let stride = self.steps(source.width);
        vectorized(
            #[inline(always)]
            || {
                let rows = words[..source.height * stride].chunks_exact_mut(stride);
                for (row, words) in rows.enumerate() {
                    self.convert(source.row(row), words);
                }
            },
        );
        Rows {
            values: words,
            stride,
        }
    }

    /// As [`Self::pack_left`], but f32 is read in place, not copied.
    pub fn as_left<'a>(self, source: Block<'a>, words: &'a mut [u32]) -> Rows<'a, u32> {
        match self {
            Self::F32 => source.rows.cast(),
            Self::Bf16 => self.pack_left(source, words),
        }
    }

    /// `source`: `[depth, rows]`
    pub fn pack_left_transposed<'a>(self, source: Block, words: &'a mut [u32]) -> Rows<'a, u32> {
        let stride = self.steps(source.height);
        match self {
            Self::F32 => transpose(source.cast(), words, stride),
            Self::Bf16 => {
                let mut square = [0; PANEL * PANEL];
                for step in (0..stride).step_by(PANEL) {
                    for row in (0..source.width).step_by(PANEL) {
                        let part = source.part(2 * step, 2 * PANEL).columns(row, PANEL);
                        self.pack_right(part, &mut square);
                        let square = Block::of(&square, PANEL).columns(0, part.width);
                        transpose(square, &mut words[row * stride + step..], stride);
                    }
                }
            }
        }
        Rows {
            values: words,
            stride,
        }
    }

    /// `source`: `[depth, columns]`. Zeros fill the last panel.
    pub fn pack_right<'a>(self, source: Block, words: &'a mut [u32]) -> Panels<'a> {
        let steps = self.steps(source.height);
        vectorized(
            #[inline(always)]
            || {
                // Along the source's rows, which is how they come from memory.
                for step in 0..steps {
                    for panel in 0..source.width.div_ceil(PANEL) {
                        let line = &mut words[(panel * steps + step) * PANEL..][..PANEL];
                        match self {
                            Self::F32 => {
                                line.copy_from_slice(cast_slice(&line_of(source, step, panel)));
                            }
                            Self::Bf16 => {
                                let lows = line_of(source, 2 * step, panel);
                                let highs = line_of(source, 2 * step + 1, panel);
                                for lane in 0..PANEL {
                                    line[lane] = to_bf16(lows[lane]) | to_bf16(highs[lane]) << 16;
                                }
                            }
                        }
                    }
                }
            },
        );
        Panels::packed(words, steps)
    }

    /// As [`Self::pack_right`], but f32 is read in place, not copied. Its rows are whole panels.
    pub fn as_right<'a>(self, source: Block<'a>, words: &'a mut [u32]) -> Panels<'a> {
        match self {
            Self::F32 => Panels {
                words: cast_slice(source.rows.values),
                panel_stride: PANEL,
                step_stride: source.rows.stride,
            },
            Self::Bf16 => self.pack_right(source, words),
        }
    }

    /// `source`: `[columns, depth]`, as PyTorch stores a weight. Zeros fill the last panel.
    pub fn pack_right_transposed<'a>(self, source: Block, words: &'a mut [u32]) -> Panels<'a> {
        /// Steps that are rounded at a time, to stay in the L1 cache.
        const RUN: usize = 128;
        let steps = self.steps(source.width);
        let panels =
            words[..self.right_words(source.width, source.height)].chunks_mut(steps * PANEL);
        for (panel, words) in panels.enumerate() {
            let part = source.part(panel * PANEL, PANEL);
            if part.height < PANEL {
                words.fill(0);
            }
            match self {
                Self::F32 => transpose(part.cast(), words, PANEL),
                Self::Bf16 => {
                    let mut rounded = [0; PANEL * RUN];
                    for (run, words) in words.chunks_mut(RUN * PANEL).enumerate() {
                        let rows =
                            self.pack_left(part.columns(2 * RUN * run, 2 * RUN), &mut rounded);
                        transpose(rows.block(part.height, rows.stride), words, PANEL);
                    }
                }
            }
        }
        Panels::packed(words, steps)
    }

    #[inline(always)]
    fn convert(self, values: &[f32], words: &mut [u32]) {
        match self {
            Self::F32 => words.copy_from_slice(cast_slice(values)),
            Self::Bf16 => {
                let (halves, padding) = cast_slice_mut::<_, u16>(words).split_at_mut(values.len());
                for (half, &value) in halves.iter_mut().zip(values) {
                    *half = to_bf16(value) as u16;
                }
                if !padding.is_empty() {
                    padding.fill(0);
                }
            }
        }
    }
}

/// A panel's part of a row, with zeros past the block's edges.
#[inline(always)]
fn line_of(source: Block, row: usize, panel: usize) -> [f32; PANEL] {
    if row >= source.height {
        return [0.0; PANEL];
    }
    let values = &source.row(row)[panel * PANEL..];
    if let Some(line) = values.first_chunk() {
        return *line;
    }
    let mut line = [0.0; PANEL];
    line[..values.len()].copy_from_slice(values);
    line
}

/// The nearest bf16, with ties to even, in the low half. Unlike `half`'s, a loop of it vectorizes.
#[inline(always)]
pub(super) fn to_bf16(value: f32) -> u32 {
    const NAN: u32 = 0x7fc0;
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16;
    if value.is_nan() { NAN } else { rounded }
}
