//! Taggers without a neural network, which show what the neural ones add.

mod dictionary;
mod feature_crf;
mod features;
mod likelihood;

pub use dictionary::Dictionary;
pub use feature_crf::{FeatureCrf, Fitting};

use serde::{Deserialize, Serialize};

use crate::encode::TagSet;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Baseline {
    Dictionary(Dictionary),
    FeatureCrf(FeatureCrf),
}

impl Baseline {
    /// Whether one that was read from a file can score these tags.
    pub fn fits(&self, tags: &TagSet) -> bool {
        match self {
            Self::Dictionary(dictionary) => dictionary.fits(tags),
            Self::FeatureCrf(crf) => crf.fits(tags),
        }
    }
}
