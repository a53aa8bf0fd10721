//! Randomness that is a function of where it is used.
//!
//! Burn's generator is global to the process, so it would differ after a resume, in a recomputed
//! layer, and between tests that run side by side.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

#[derive(Clone, Copy, Debug)]
pub struct Seed(u64);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(0).at(seed as usize).at((seed >> 32) as usize)
    }

    /// An unrelated seed for each `index`, by SplitMix64.
    pub fn at(self, index: usize) -> Self {
        let steps = (index as u64).wrapping_add(1);
        let mut bits = self
            .0
            .wrapping_add(steps.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        Self(bits ^ (bits >> 31))
    }

    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self, |seed, byte| seed.at(byte.into()))
    }

    /// Uniform in `0..1`.
    pub fn fraction(self) -> f32 {
        (self.0 >> 40) as f32 / (1 << 24) as f32
    }

    /// Its low and its high bits, for a GPU to go on from.
    pub fn halves(self) -> [u32; 2] {
        [self.0 as u32, (self.0 >> 32) as u32]
    }

    pub fn rng(self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.0)
    }
}
