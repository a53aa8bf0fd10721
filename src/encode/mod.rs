//! From words to packed batches of subwords.
//!
//! Words and subwords are numbered through the whole corpus, so an example is just two ranges of
//! words, and results from different windows meet again by those numbers.

mod batch;
mod context;
mod subwords;
mod tags;
#[cfg(test)]
mod tests;
mod tokenizer;
mod vectors;

pub use batch::{Batch, Chain, group};
pub use context::{Context, Example};
pub use subwords::{Encoded, Subworder, Words, words_of};
pub use tags::TagSet;
pub use tokenizer::read_tokenizer;
pub use vectors::Vectors;
