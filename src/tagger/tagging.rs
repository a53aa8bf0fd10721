//! From documents to tags: score every example, join the scores, decode each sentence.

use std::sync::Arc;

use rayon::prelude::*;

use super::decoder::{Decoder, Lattice};
use super::{Scorer, TaggerSpec};
use crate::config::{Decode, Unit};
use crate::corpus::{Document, Prediction};
use crate::encode::{
    Batch, Context, Encoded, Example, FeatureFile, TagSet, Words, group, words_of,
};
use crate::error::{Error, ErrorKind, Result};
use crate::model::PathScores;
use crate::monitor::{Event, Monitor};

/// Documents made ready for a model, once however often they are tagged.
#[derive(Debug)]
pub struct Tagging {
    encoded: Encoded,
    examples: Vec<Example>,
    tags: TagSet,
    unit: Unit,
    decode: Decode,
    /// Keeps batches smaller than the device would choose.
    pub batch_limit: usize,
}

impl Tagging {
    pub fn new(spec: &TaggerSpec, documents: &[Document]) -> Result<Self> {
        Self::of_words(spec, &words_of(documents), spec.context()?)
    }

    pub fn of_words(spec: &TaggerSpec, documents: &[Words], context: Context) -> Result<Self> {
        let encoded = spec.encode(documents, &context)?;
        Ok(Self {
            examples: context.examples(&encoded),
            encoded,
            tags: spec.network.tags.clone(),
            unit: spec.network.model.crf_over,
            decode: spec.network.model.decode,
            batch_limit: usize::MAX,
        })
    }

    pub fn with_features(mut self, features: Option<Arc<FeatureFile>>) -> Self {
        self.encoded.features = features;
        self
    }

    /// Each sentence's entities.
    pub fn run(&self, network: &dyn Scorer, monitor: &Monitor) -> Result<Vec<Vec<Prediction>>> {
        let scores = self.scores(network, monitor);
        monitor.emit(Event::Finished);
        let (scores, tags) = (scores?, &self.tags);
        let constraints =
            || (self.decode == Decode::Constrained).then(|| PathScores::constraints(tags));
        let decoder = Decoder::new(tags, network.crf_scores(tags).or_else(constraints));
        let sentences = self.encoded.sentences.par_iter().map(|words| {
            let all = self.encoded.positions(words, self.unit);
            let by_word = words.clone().map(|word| {
                let own = self.encoded.positions(&(word..word + 1), self.unit);
                own.start - all.start..own.end - all.start
            });
            let scores = scores[all.start * tags.len()..all.end * tags.len()].to_vec();
            decoder.entities(&Lattice::new(scores, by_word, tags))
        });
        Ok(sentences.collect())
    }

    /// In the order of their positions, with progress reported.
    pub fn batches(
        &self,
        subwords: usize,
        monitor: &Monitor,
    ) -> impl Iterator<Item = Result<Batch>> {
        let length = |example: &Example| example.length(&self.encoded);
        group(&self.examples, subwords, length)
            .into_iter()
            .map(|examples| {
                monitor.check_stop()?;
                let (done, total) = (examples[0].supervised.start, self.encoded.word_count());
                monitor.emit(Event::Tagging { done, total });
                Batch::new(&self.encoded, examples, self.unit).with_features(&self.encoded)
            })
    }

    pub fn batch_subwords(&self, network: &dyn Scorer) -> usize {
        network.batch_subwords().min(self.batch_limit)
    }

    /// `[positions, tags]` for the whole corpus. Examples come in order and supervise each
    /// position once, so their scores need only be put end to end.
    pub fn scores(&self, network: &dyn Scorer, monitor: &Monitor) -> Result<Vec<f32>> {
        let mut scores = Vec::new();
        for batch in self.batches(self.batch_subwords(network), monitor) {
            scores.extend(network.score(batch?));
        }
        if !scores.iter().all(|score| score.is_finite()) {
            let error = Error::new(
                ErrorKind::Diverged,
                "the model gives scores that are not finite",
            );
            return Err(error.with_hint("train it again with a lower train.lr"));
        }
        Ok(scores)
    }
}
