//! Where the subwords of a packed batch stand, for one kind of attention.

use std::ops::Range;

use super::Outline;
use crate::backend::{Kernels, Matrix, Reach};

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
        let whole = Reach::new(segments, outline.heads);
        let turns = |theta: f32| {
            let exponents = (0..width).step_by(2).map(|at| at as f32 / width as f32);
            let rates = Vec::from_iter(exponents.map(|it| theta.powf(it).recip()));
            K::turns(&whole, &rates, device)
        };
        let geometry = |attention: &Attention| Self {
            turns: attention.rope_theta.map(turns),
            reach: whole.within(attention.radius),
        };
        outline.attentions.iter().map(geometry).collect()
    }
}
