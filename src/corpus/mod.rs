//! Labelled text: documents, sentences and entities, and the files they come from.
//!
//! `read` turns a file of any format into a [`Corpus`]. Past that point nothing depends on the
//! file's layout or tagging scheme, only on whether it gave words or raw text.

mod canonical;
mod check;
mod convert;
mod document;
mod hold_out;
mod nesting;
mod options;
mod prediction;
mod raw_text;
mod read;
mod repeats;
mod scheme;
mod sentence;
mod splits;
mod splitter;
mod tag;
mod warning;
mod write;

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

pub use canonical::canonical_name;
pub use check::{check_corpus, check_splits};
pub use convert::{conll_losses, to_conll, to_jsonl};
pub use document::Document;
pub use nesting::{layers, outer_layer};
pub use options::{
    Column, Encoding, InputFormat, LineEnds, OffsetUnit, ReadOptions, SpanEnds, Unlabelled,
    WordAffix,
};
pub use prediction::Prediction;
pub use raw_text::Span;
pub(crate) use read::{Contents, Layer, Source, Table};
pub use read::{Inspection, open_text};
pub use scheme::Scheme;
pub use sentence::{Entity, Sentence, Word};
pub use splits::Splits;
pub use splitter::Splitter;
pub use tag::{Tag, entities_from_tags};
pub(crate) use warning::quoted;
pub use warning::{Warning, summarize};
pub use write::write_predictions;

/// The labelled documents of one file or folder.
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
        for (label, _) in self.documents.iter().flat_map(Document::mentions) {
            *counts.entry(label.to_owned()).or_default() += 1;
        }
        counts
    }

    /// The file that one of its documents was read from.
    pub fn file_of<'a>(&'a self, document: &'a Document) -> &'a str {
        document.file.as_deref().unwrap_or(&self.name)
    }

    /// Whether it was given as text with character spans, so that the split into words is ours.
    pub fn has_raw_text(&self) -> bool {
        self.documents.iter().any(|document| document.raw.is_some())
    }

    /// The corpus as a model would meet it. As read, raw text is cut at the edges of its
    /// entities, which gives them away; here it is split by `splitter` alone.
    pub fn for_evaluation(&self, splitter: &Splitter) -> Cow<'_, Self> {
        if !self.has_raw_text() {
            return Cow::Borrowed(self);
        }
        let mut corpus = self.clone();
        for document in &mut corpus.documents {
            let Some(raw) = &document.raw else { continue };
            let words = splitter.sentences(&raw.text).collect();
            let (text, spans) = (raw.text.clone(), raw.spans.clone());
            if let Some(split) = Document::from_text(text, spans, words, document.line()) {
                (document.sentences, document.raw) = (split.sentences, split.raw);
            }
        }
        Cow::Owned(corpus)
    }

    /// Each document with its sentences' predictions. Panics unless each sentence has a list.
    pub(crate) fn documents_with<'a>(
        &'a self,
        mut predicted: &'a [Vec<Prediction>],
    ) -> impl Iterator<Item = (&'a Document, &'a [Vec<Prediction>])> {
        assert_eq!(self.sentences().count(), predicted.len());
        self.documents.iter().map(move |document| {
            let own;
            (own, predicted) = predicted.split_at(document.sentences.len());
            (document, own)
        })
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
            if let Some(raw) = &document.raw {
                string(&mut hash, &raw.text);
                number(&mut hash, raw.spans.len());
                for span in &raw.spans {
                    number(&mut hash, span.bytes.start);
                    number(&mut hash, span.bytes.end);
                    string(&mut hash, &span.label);
                }
            }
        }
        hex::encode(hash.finalize())
    }
}

/// "1 line", "2 lines".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}
