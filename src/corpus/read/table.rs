//! Words with their tags, whichever format they came in.

use std::collections::{HashMap, HashSet};
use std::mem;

use super::affixes;
use super::problems::Problems;
use super::spelling::{Spelt, read_tags};
use crate::corpus::{
    Document, ReadOptions, Scheme, Sentence, Tag, Word, entities_from_tags, quoted,
};

/// Above the longest sentence in the CoNLL-2002 and CoNLL-2003 corpora, which has 1,238 words.
const LONG_SENTENCE_WORDS: usize = 2000;
const LONG_ONLY_SENTENCE_WORDS: usize = 200;

/// A file's words, with their tags in the scheme they were written in.
pub struct Table {
    /// The path as the user gave it.
    pub name: String,
    pub sentences: Vec<TaggedSentence<Tag>>,
    pub marks_documents: bool,
}

/// At least one word, and as many tags.
pub struct TaggedSentence<T> {
    pub words: Vec<Word>,
    pub tags: Vec<T>,
    pub(super) starts_document: bool,
}

/// Holds tags as text until the end, when the whole file shows how they are spelt.
#[derive(Default)]
pub struct TableBuilder {
    /// A tag is its place in `spellings`.
    sentences: Vec<TaggedSentence<usize>>,
    spellings: Vec<String>,
    places: HashMap<String, usize>,
    marks_documents: bool,
    document_is_due: bool,
    in_sentence: bool,
    /// The places in `sentences` of those that have a bad line.
    spoilt: HashSet<usize>,
}

impl TableBuilder {
    pub fn push(&mut self, word: &str, tag: &str, line: usize, problems: &mut Problems) {
        problems.grow(1, usize::from(!self.in_sentence));
        if !mem::replace(&mut self.in_sentence, true) {
            self.sentences.push(TaggedSentence {
                words: Vec::new(),
                tags: Vec::new(),
                starts_document: mem::take(&mut self.document_is_due),
            });
        }
        let place = self.places.get(tag).copied().unwrap_or_else(|| {
            self.places.insert(tag.to_owned(), self.spellings.len());
            self.spellings.push(tag.to_owned());
            self.spellings.len() - 1
        });
        let (last, text) = (self.sentences.len() - 1, word.to_owned());
        self.sentences[last].words.push(Word { text, line });
        self.sentences[last].tags.push(place);
    }

    /// Notes that the sentence being read has a bad line.
    pub fn spoil(&mut self) {
        let current = self.sentences.len() - usize::from(self.in_sentence);
        self.spoilt.insert(current);
    }

    pub fn end_sentence(&mut self) {
        // A sentence of nothing but bad lines was never started.
        self.spoilt.remove(&self.sentences.len());
        self.in_sentence = false;
    }

    pub fn end_document(&mut self) {
        (self.marks_documents, self.document_is_due) = (true, true);
        self.end_sentence();
    }

    pub fn in_sentence(&self) -> bool {
        self.in_sentence
    }

    pub fn is_empty(&self) -> bool {
        self.sentences.is_empty()
    }

    /// A bad tag is a fault, and stands as `O` so that the other checks can run.
    pub fn finish(mut self, options: &ReadOptions, problems: &mut Problems) -> Table {
        if problems.is_full() {
            self.sentences = Vec::new();
        }
        let first_line = |place: usize| {
            let mut words = self
                .sentences
                .iter()
                .flat_map(|it| it.tags.iter().zip(&it.words));
            words
                .find(|(tag, _)| **tag == place)
                .map(|(_, word)| word.line)
        };
        let spelt = read_tags(&self.spellings, options, first_line, problems);

        let mut sentences = Vec::with_capacity(self.sentences.len());
        let mut starts_document = false;
        for (index, sentence) in self.sentences.into_iter().enumerate() {
            let mut is_spoilt = self.spoilt.contains(&index);
            let mut tags: Vec<Tag> = Vec::with_capacity(sentence.tags.len());
            for (&place, word) in sentence.tags.iter().zip(&sentence.words) {
                let tag = Spelt::after(&spelt[place], tags.last());
                tags.push(tag.unwrap_or_else(|(what, hint)| {
                    problems.bad_line("bad-tag", word.line, what, hint);
                    is_spoilt = true;
                    Tag::Outside
                }));
            }
            starts_document |= sentence.starts_document;
            if !(is_spoilt && problems.skips_bad_lines) {
                sentences.push(TaggedSentence {
                    words: sentence.words,
                    tags,
                    starts_document: mem::take(&mut starts_document),
                });
            }
        }
        Table::new(sentences, self.marks_documents, options, problems)
    }
}

impl Table {
    pub(super) fn new(
        mut sentences: Vec<TaggedSentence<Tag>>,
        marks_documents: bool,
        options: &ReadOptions,
        problems: &mut Problems,
    ) -> Self {
        affixes::settle(&mut sentences, options.word_affix, problems);
        let name = problems.file.clone();
        Self {
            name,
            sentences,
            marks_documents,
        }
    }

    /// Each sentence's tags.
    pub fn tags(&self) -> Vec<&[Tag]> {
        self.sentences.iter().map(|it| it.tags.as_slice()).collect()
    }

    pub(super) fn note_doubts(
        &self,
        documents_known: bool,
        named: Scheme,
        problems: &mut Problems,
    ) {
        if !documents_known && !self.sentences.is_empty() {
            let what = "does not mark its documents, so each sentence stands alone; \
                if the sentences run on, set `data.run_on = true`";
            problems.warn("no-documents", None, what);
        }
        let scheme = match named {
            Scheme::Auto => Scheme::detect(self.tags().into_iter()),
            named => named,
        };
        for TaggedSentence { words, tags, .. } in &self.sentences {
            let most = if self.sentences.len() == 1 {
                LONG_ONLY_SENTENCE_WORDS
            } else {
                LONG_SENTENCE_WORDS
            };
            if words.len() > most {
                let what = format!(
                    "a sentence of {} words starts here; a blank line should end each sentence, \
                     or `--sentence-column` tell them apart",
                    words.len()
                );
                problems.warn("long-sentence", words[0].line, what);
            }
            for entity in entities_from_tags(tags) {
                // A needless `B-` has only one reading, and CoNLL-2003's own train file has two.
                let harmless = scheme == Scheme::Iob1 && Scheme::Iob2.is_well_formed(&entity, tags);
                if harmless || scheme.is_well_formed(&entity, tags) {
                    continue;
                }
                let span = &words[entity.start..entity.end];
                let text: Vec<&str> = span.iter().map(|word| word.text.as_str()).collect();
                let what = format!(
                    "the tags of {} break the {scheme} scheme; read as one {} entity",
                    quoted(&text.join(" ")),
                    entity.label,
                );
                problems.warn("repaired-tags", span[0].line, what);
            }
        }
    }

    pub(super) fn into_documents(self, documents_known: bool) -> Vec<Document> {
        let mut documents: Vec<Document> = Vec::new();
        for tagged in self.sentences {
            let sentence = Sentence::new(tagged.words, entities_from_tags(&tagged.tags))
                .expect("a tagged sentence has words, and tags give disjoint entities");
            match documents.last_mut() {
                Some(document) if documents_known && !tagged.starts_document => {
                    document.sentences.push(sentence);
                }
                _ => documents.push(Document::new(vec![sentence])),
            }
        }
        documents
    }
}
