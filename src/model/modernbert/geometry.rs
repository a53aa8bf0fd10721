//! Where the subwords of a packed batch stand, for one kind of attention.

use std::ops::Range;

use super::EncoderConfig;
use crate::backend::{Kernels, Matrix, Reach, matrix};

pub struct Geometry<K: Kernels> {
    /// RoPE's cosines, then its sines: `[rows, head width]`.
    pub turns: Matrix<K>,
    pub reach: Reach<K>,
}

impl<K: Kernels> Geometry<K> {
    /// For global and for local layers. Each segment counts its positions from 0.
    pub fn of(segments: &[Range<usize>], config: &EncoderConfig, device: &K::Device) -> [Self; 2] {
        let width = config.head_width();
        let longest = segments.iter().map(Range::len).max().unwrap_or(0);
        let [global, local] = config.thetas();
        [(global, None), (local, Some(config.local_attention / 2))].map(|(theta, radius)| {
            let table = turns(longest, width, theta);
            let rows: Vec<&[f32]> = segments
                .iter()
                .map(|rows| &table[..rows.len() * width])
                .collect();
            Self {
                turns: matrix(rows.concat(), width, device),
                reach: Reach::new(segments, radius, config.num_attention_heads),
            }
        })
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
