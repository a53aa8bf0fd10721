//! The number formats that matrix products are computed in.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The number format of the factors of a model's matrix products. Their sums are f32 or exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// The model as it is stored.
    F32,
    /// Factors are rounded to 8 significant bits, and summed in f32.
    Bf16,
    /// The encoder's weights and their inputs are rounded to bytes. It is for tagging on a CPU.
    Int8,
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
