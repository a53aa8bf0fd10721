//! The Burn modules, generic over the backend, and their weights.

mod attention_inputs;
mod crf;
mod device_batch;
mod embedding;
mod encoder_inputs;
mod encoders;
mod frozen;
mod layers;
mod loader;
mod loss;
mod lstm;
mod marginals;
mod network;
mod projection;
mod rounding;
mod spec;
#[cfg(test)]
mod tests;
mod viterbi;
mod weights;
mod word_embeddings;

pub use crf::PREFIX as CRF_PREFIX;
pub use device_batch::DeviceBatch;
pub use encoder_inputs::EncoderInputs;
pub use encoders::{Encoder, EncoderConfig, EncoderInfo};
pub use frozen::Frozen;
pub use loader::{Freezing, Loader};
pub use loss::Objective;
pub use marginals::PathWeights;
pub use network::{Network, Parameter, Start, WORDS_PREFIX};
pub use spec::NetworkSpec;
pub use viterbi::PathScores;
pub use weights::{NamedTensor, WeightFile};
