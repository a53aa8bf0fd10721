//! Tagging sentences that come already split into words.

use std::ops::Range;

use super::{TaggedSentence, Tagger, Tagging};
use crate::encode::Words;
use crate::error::Result;
use crate::monitor::Monitor;

impl Tagger {
    /// As [`Self::tag_texts`], for texts that are each one sentence, with its words as byte ranges.
    pub fn tag_sentences(
        &self,
        sentences: &[(&str, &[Range<usize>])],
        mut sink: impl FnMut(TaggedSentence) -> Result<()>,
    ) -> Result<()> {
        let numbered = sentences.iter().enumerate();
        let with_words = numbered.filter(|(_, (_, words))| !words.is_empty());
        let documents: Vec<Words> = with_words
            .clone()
            .map(|(_, (text, words))| vec![words.iter().map(|word| &text[word.clone()]).collect()])
            .collect();
        let context = self.spec.context()?.within_documents();
        let tagging = Tagging::of_words(&self.spec, &documents, context)?;
        let found = self.on_device(tagging, |tagging, model| {
            tagging.run(model, &Monitor::silent())
        })?;
        with_words
            .zip(found)
            .try_for_each(|((text, (_, words)), entities)| {
                sink(TaggedSentence {
                    text,
                    words: words.to_vec(),
                    entities,
                })
            })
    }
}
