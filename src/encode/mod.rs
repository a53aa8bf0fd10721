//! From words to packed batches of subwords.
//!
//! Words and subwords are numbered through the whole corpus, so an example is just two ranges of
//! words, and results from different windows meet again by those numbers.

mod batch;
mod context;
mod encoded;
mod features;
mod lexicon;
mod subwords;
mod tags;
#[cfg(test)]
mod tests;
mod tokenizer;
mod vectors;

pub use batch::{Batch, Chain, Gold, group};
pub use context::{Context, Example};
pub use encoded::{Encoded, Words, words_of};
pub use features::FeatureFile;
pub use lexicon::Lexicon;
pub use subwords::Subworder;
pub use tags::TagSet;
pub use vectors::Vectors;
