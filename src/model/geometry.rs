//! Where the subwords of a packed batch stand, for one kind of attention.

use std::ops::Range;

use super::Outline;
use crate::backend::{Kernels, Matrix, Reach, matrix};

#[derive(Clone, Copy, Debug)]
pub struct Attention {
    /// How far a subword sees on each side, if not to its example's ends.
    pub radius: Option<usize>,
    pub rope_theta: Option<f32>,
}

pub struct Geometry<K: Kernels> {
    /// RoPE's cosines, then its sines: `[rows, head width]`.
    pub turns: Option<Matrix<K>>,
    pub reach: Reach<K>,
}

impl<K: Kernels> Geometry<K> {
    /// For each of the outline's kinds of attention. Each segment counts its positions from 0.
    pub fn of(segments: &[Range<usize>], outline: &Outline, device: &K::Device) -> Vec<Self> {
        let width = outline.width / outline.heads;
        let longest = segments.iter().map(Range::len).max().unwrap_or(0);
        let turns_by_row = |theta| {
            let table = turns(longest, width, theta);
            let rows: Vec<&[f32]> = segments
                .iter()
                .map(|rows| &table[..rows.len() * width])
                .collect();
            matrix(rows.concat(), width, device)
        };
        let geometry = |attention: &Attention| Self {
            turns: attention.rope_theta.map(turns_by_row),
            reach: Reach::new(segments, attention.radius, outline.heads),
        };
        outline.attentions.iter().map(geometry).collect()
    }
}

/// Angles are rounded to f32 as transformers rounds them, since the weights were trained so.
fn turns(positions: usize, width: usize, theta: f32) -> Vec<f32> {
    let rates = (0..width)
        .step_by(2)
        .map(|at| theta.powf(at as f32 / width as f32).recip());
    let rates: Vec<f32> = rates.collect();
    let mut table = Vec::with_capacity(positions * width);
    for position in 0..positions {
        let angles = rates.iter().map(|rate| position as f32 * rate);
        table.extend(angles.clone().map(f32::cos).chain(angles.map(f32::sin)));
    }
    table
}
