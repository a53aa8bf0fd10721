//! Labelled text: documents, sentences and entities, and the files they come from.
//!
//! A file goes from bytes to text (`text`), to words with tags (`columns`), to a [`Corpus`]
//! (`read`). Past that point nothing depends on the file's layout or tagging scheme.

mod canonical;
mod check;
mod columns;
mod line;
mod problems;
mod read;
mod scheme;
mod sentence;
mod splits;
mod tag;
mod text;
mod warning;
mod write;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

pub use canonical::canonical_name;
pub use check::{check_corpus, check_splits};
pub use columns::{Table, TaggedSentence};
pub use problems::quoted;
pub use read::ReadOptions;
pub use scheme::Scheme;
pub use sentence::{Entity, Sentence, Word};
pub use splits::Splits;
pub use tag::{Tag, entities_from_tags};
pub use warning::Warning;
pub use write::write_predictions;

/// Sentences that follow each other in one text. Never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    pub sentences: Vec<Sentence>,
}

/// The labelled documents of one file.
#[derive(Clone, Debug)]
pub struct Corpus {
    /// The path as the user gave it.
    pub name: String,
    pub documents: Vec<Document>,
    /// False when nothing said where documents begin, so that each sentence stands alone.
    pub documents_known: bool,
    /// What the reader repaired or had to assume.
    pub warnings: Vec<Warning>,
}

impl Corpus {
    /// Every sentence, in the order of the file.
    pub fn sentences(&self) -> impl Iterator<Item = &Sentence> {
        self.documents
            .iter()
            .flat_map(|document| &document.sentences)
    }

    pub fn word_count(&self) -> usize {
        self.sentences()
            .map(|sentence| sentence.words().len())
            .sum()
    }

    /// How many entities there are of each type.
    pub fn entity_counts(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for entity in self.sentences().flat_map(Sentence::entities) {
            *counts.entry(entity.label.clone()).or_default() += 1;
        }
        counts
    }

    /// SHA-256, in hex, of all that a model sees: words, entities, and the edges of sentences
    /// and documents. The path, the tagging scheme and the file's layout play no part.
    pub fn fingerprint(&self) -> String {
        // Each list and string follows its length, so two corpora never give the same bytes.
        fn number(hash: &mut Sha256, number: usize) {
            hash.update((number as u64).to_le_bytes());
        }
        fn string(hash: &mut Sha256, string: &str) {
            number(hash, string.len());
            hash.update(string);
        }

        let mut hash = Sha256::new();
        number(&mut hash, self.documents.len());
        for document in &self.documents {
            number(&mut hash, document.sentences.len());
            for sentence in &document.sentences {
                number(&mut hash, sentence.words().len());
                for word in sentence.words() {
                    string(&mut hash, &word.text);
                }
                number(&mut hash, sentence.entities().len());
                for entity in sentence.entities() {
                    number(&mut hash, entity.start);
                    number(&mut hash, entity.end);
                    string(&mut hash, &entity.label);
                }
            }
        }
        hex::encode(hash.finalize())
    }
}

/// "1 line", "2 lines".
fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}
