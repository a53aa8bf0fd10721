//! Taggers without a neural network, which show what the neural ones add.

mod dictionary;
mod feature_crf;
mod features;
mod likelihood;

pub use dictionary::Dictionary;
pub use feature_crf::{FeatureCrf, Fitting};
