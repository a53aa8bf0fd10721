//! A corpus with its words and subwords numbered.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use super::{FeatureFile, Gold};
use crate::config::Unit;
use crate::corpus::{Document, Entity, Sentence};
use crate::error::Result;

/// A document: its sentences, none empty, and their words.
pub type Words<'a> = Vec<Vec<&'a str>>;

pub fn words_of<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Vec<Words<'a>> {
    let of_sentence =
        |sentence: &'a Sentence| sentence.words().iter().map(|word| &*word.text).collect();
    let of_document = |document: &'a Document| document.sentences.iter().map(of_sentence).collect();
    documents.into_iter().map(of_document).collect()
}

/// A corpus as subwords.
#[derive(Clone, Debug)]
pub struct Encoded {
    pub(super) ids: Vec<u32>,
    /// Where each word begins in `ids`, and where the last one ends.
    pub(super) offsets: Vec<usize>,
    /// Ranges of words.
    pub sentences: Vec<Range<usize>>,
    pub documents: Vec<Range<usize>>,
    pub(super) frame: [u32; 2],
    pub(super) words: Vec<Arc<str>>,
    /// Each sentence's gold entities, if it is for training.
    pub(super) entities: Vec<Vec<Entity>>,
    /// A frozen encoder's vector for each word, where those have been computed.
    pub features: Option<Arc<FeatureFile>>,
}

impl Encoded {
    /// `split` is asked once for each different word, and gives at least one subword.
    pub(super) fn new(
        documents: &[Words],
        frame: [u32; 2],
        split: impl Fn(&str) -> Result<Vec<u32>>,
    ) -> Result<Self> {
        let mut known: HashMap<&str, (Arc<str>, Vec<u32>)> = HashMap::new();
        let mut encoded = Self {
            ids: Vec::new(),
            offsets: vec![0],
            sentences: Vec::new(),
            documents: Vec::new(),
            frame,
            words: Vec::new(),
            entities: Vec::new(),
            features: None,
        };
        for document in documents {
            let document_start = encoded.word_count();
            for sentence in document {
                let sentence_start = encoded.word_count();
                for &word in sentence {
                    let (text, ids) = match known.entry(word) {
                        Entry::Occupied(entry) => entry.into_mut(),
                        Entry::Vacant(entry) => entry.insert((word.into(), split(word)?)),
                    };
                    encoded.words.push(text.clone());
                    encoded.ids.extend(&*ids);
                    encoded.offsets.push(encoded.ids.len());
                }
                encoded.sentences.push(sentence_start..encoded.word_count());
            }
            encoded.documents.push(document_start..encoded.word_count());
        }
        Ok(encoded)
    }

    /// For a model that reads no subwords: each word counts as one.
    pub fn whole_words(documents: &[Words]) -> Result<Self> {
        Self::new(documents, [0; 2], |_| Ok(vec![0]))
    }

    /// `documents` are those that were encoded.
    pub fn with_gold(mut self, documents: &[&Document]) -> Self {
        let sentences = documents.iter().flat_map(|document| &document.sentences);
        self.entities = sentences.map(|it| it.entities().to_vec()).collect();
        self
    }

    /// The targets for some `words` of a `sentence`, if there are gold entities.
    pub(super) fn gold(
        &self,
        sentence: &Range<usize>,
        words: &Range<usize>,
        unit: Unit,
    ) -> Option<Gold> {
        let number = self
            .sentences
            .partition_point(|it| it.start < sentence.start);
        let place = |word: usize| self.positions(&(sentence.start..word), unit).len();
        let entities = self.entities.get(number)?.iter().map(|entity| Entity {
            start: place(sentence.start + entity.start),
            end: place(sentence.start + entity.end),
            label: entity.label.clone(),
        });
        Some(Gold {
            entities: entities.collect(),
            part: place(words.start)..place(words.end),
        })
    }

    /// The words of each gold entity.
    pub fn gold_words(&self) -> impl Iterator<Item = Range<usize>> {
        self.sentences
            .iter()
            .zip(&self.entities)
            .flat_map(|(words, entities)| {
                entities
                    .iter()
                    .map(|it| words.start + it.start..words.start + it.end)
            })
    }

    pub fn word_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn subwords(&self, words: &Range<usize>) -> Range<usize> {
        self.offsets[words.start]..self.offsets[words.end]
    }

    /// The numbers of what is scored for these words: of the words, or of their subwords.
    pub fn positions(&self, words: &Range<usize>, unit: Unit) -> Range<usize> {
        match unit {
            Unit::Words => words.clone(),
            Unit::Subwords => self.subwords(words),
        }
    }

    /// The sentences that have a word in `words`.
    pub fn sentences_in(&self, words: &Range<usize>) -> &[Range<usize>] {
        let first = self
            .sentences
            .partition_point(|sentence| sentence.end <= words.start);
        let end = self
            .sentences
            .partition_point(|sentence| sentence.start < words.end);
        &self.sentences[first..end]
    }
}
