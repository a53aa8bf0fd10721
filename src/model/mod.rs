//! The Burn modules, generic over the backend, and their weights.

mod crf;
mod layers;
mod loader;
mod loss;
mod marginals;
mod modernbert;
mod network;
mod pass;
#[cfg(test)]
mod tests;
mod viterbi;
mod weights;

pub use crf::PREFIX as CRF_PREFIX;
pub use loader::Loader;
pub use loss::Objective;
pub use marginals::PathWeights;
pub use modernbert::EncoderConfig;
pub use network::{Network, Parameter, Start};
pub use pass::Pass;
pub use viterbi::PathScores;
pub use weights::{NamedTensor, WeightFile};
