//! A hash by which a run's record knows its data again. Records store it, so it must stay stable.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::{Corpus, Document, Entity, outer_layer};

/// Each list and string follows its length, so two corpora never give the same bytes.
#[derive(Default)]
struct Hasher(Sha256);

impl Hasher {
    fn number(&mut self, number: usize) {
        self.0.update((number as u64).to_le_bytes());
    }

    fn string(&mut self, string: &str) {
        self.number(string.len());
        self.0.update(string);
    }

    fn span(&mut self, start: usize, end: usize, label: &str) {
        self.number(start);
        self.number(end);
        self.string(label);
    }

    fn document(&mut self, document: &Document) {
        let spans = document.raw_text().map_or(&[][..], |raw| raw.spans());
        let outer = outer_layer(spans, |span| span.bytes.clone()).into_iter();
        let outer: HashSet<_> = outer.map(|it| (it.bytes.clone(), &it.label)).collect();
        self.number(document.sentences.len());
        for (index, sentence) in document.sentences.iter().enumerate() {
            self.number(sentence.words().len());
            for word in sentence.words() {
                self.string(&word.text);
            }
            // The inner entities of raw text count once, among its spans below.
            let is_hashed = |entity: &&Entity| {
                let raw = document.raw_text();
                raw.is_none_or(|raw| outer.contains(&(raw.bytes_of(index, entity), &entity.label)))
            };
            let entities = Vec::from_iter(sentence.entities().iter().filter(is_hashed));
            self.number(entities.len());
            for entity in entities {
                self.span(entity.start, entity.end, &entity.label);
            }
        }
        if let Some(raw) = document.raw_text() {
            self.string(raw.text());
            self.number(spans.len());
            for span in spans {
                self.span(span.bytes.start, span.bytes.end, &span.label);
            }
        }
    }
}

impl Corpus {
    /// SHA-256, in hex, of all that a model sees: words, entities, and the edges of sentences
    /// and documents. The path, the tagging scheme and the file's layout play no part.
    pub fn fingerprint(&self) -> String {
        let mut hasher = Hasher::default();
        hasher.number(self.documents.len());
        for document in &self.documents {
            hasher.document(document);
        }
        hex::encode(hasher.0.finalize())
    }
}
