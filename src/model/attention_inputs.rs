//! Where the subwords of a packed batch stand, for one kind of attention.

use std::ops::Range;

use super::EncoderInfo;
use crate::backend::{AttentionMask, Kernels, Matrix};

#[derive(Clone, Copy, Debug)]
pub struct Attention {
    /// How far a subword sees on each side, if not to its example's ends.
    pub radius: Option<usize>,
    pub rope_theta: Option<f32>,
}

pub struct AttentionInputs<K: Kernels> {
    /// RoPE's cosines, then its sines: `[rows, head width]`.
    pub cos_sin: Option<Matrix<K>>,
    pub mask: AttentionMask<K>,
}

impl<K: Kernels> AttentionInputs<K> {
    /// For each of the outline's kinds of attention. Each segment counts its positions from 0.
    pub fn of(segments: &[Range<usize>], info: &EncoderInfo, device: &K::Device) -> Vec<Self> {
        let width = info.width / info.heads;
        let whole = AttentionMask::new(segments, info.heads);
        let cos_sin = |theta: f32| {
            let exponents = (0..width).step_by(2).map(|at| at as f32 / width as f32);
            let rates = Vec::from_iter(exponents.map(|it| theta.powf(it).recip()));
            K::rope_cos_sin(&whole, &rates, device)
        };
        let attention = |attention: &Attention| Self {
            cos_sin: attention.rope_theta.map(cos_sin),
            mask: whole.within(attention.radius),
        };
        info.attentions.iter().map(attention).collect()
    }
}
