//! The Burn modules, generic over the backend, and their weights.

mod crf;
mod design;
mod embedding;
mod encoders;
mod feed;
mod frozen;
mod geometry;
mod layers;
mod loader;
mod loss;
mod lstm;
mod marginals;
mod network;
mod pass;
mod projection;
mod rounding;
#[cfg(test)]
mod tests;
mod viterbi;
mod weights;
mod word_embeddings;

pub use crf::PREFIX as CRF_PREFIX;
pub use design::Design;
pub use encoders::{Encoder, EncoderConfig, Outline};
pub use feed::Feed;
pub use frozen::Frozen;
pub use loader::{Freezing, Loader};
pub use loss::Objective;
pub use marginals::PathWeights;
pub use network::{Network, Parameter, Start, WORDS_PREFIX};
pub use pass::Pass;
pub use viterbi::PathScores;
pub use weights::{NamedTensor, WeightFile};
