//! From documents to tags: score every example, join the scores, decode each sentence.

use rayon::prelude::*;

use super::Blueprint;
use super::decoder::{Decoder, Lattice};
use crate::backend::{Kernels, bucket, to_host};
use crate::config::{Decode, Precision, Unit};
use crate::corpus::{Document, Entity, Tag};
use crate::encode::{Batch, Context, Encoded, Example, TagSet, Words, group, words_of};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Network, Pass, PathScores};
use crate::monitor::{Event, Monitor};

/// A network on any backend.
pub trait Scorer: Send + Sync {
    /// How many subwords to put in a batch.
    fn batch_subwords(&self) -> usize;

    /// `[positions, tags]` in row order.
    fn score(&self, batch: Batch) -> Vec<f32>;

    fn crf_scores(&self, tags: &TagSet) -> Option<PathScores>;
}

impl<B: Kernels> Scorer for Network<B> {
    fn batch_subwords(&self) -> usize {
        // On a CPU, a larger batch only pushes the hidden states out of the cache.
        if B::IS_GPU { 8192 } else { 1200 }
    }

    fn score(&self, mut batch: Batch) -> Vec<f32> {
        if B::IS_GPU {
            batch.fill_to(bucket);
        }
        let pass = Pass::new(&batch, &self.config, Precision::F32, None, &self.device());
        let scores = self.forward(&pass);
        let [_, tags] = scores.dims();
        let mut scores = to_host(scores);
        scores.truncate(batch.positions.len() * tags);
        scores
    }

    fn crf_scores(&self, tags: &TagSet) -> Option<PathScores> {
        self.crf.as_ref().map(|crf| crf.path_scores(tags))
    }
}

/// Documents made ready for a model, once however often they are tagged.
#[derive(Debug)]
pub struct Tagging {
    encoded: Encoded,
    examples: Vec<Example>,
    tags: TagSet,
    unit: Unit,
    decode: Decode,
}

impl Tagging {
    pub fn new(blueprint: &Blueprint, documents: &[Document]) -> Result<Self> {
        Self::of_words(blueprint, &words_of(documents), blueprint.context()?)
    }

    pub fn of_words(blueprint: &Blueprint, documents: &[Words], context: Context) -> Result<Self> {
        let encoded = blueprint.subworder.encode(documents, context.room)?;
        Ok(Self {
            examples: context.examples(&encoded),
            encoded,
            tags: blueprint.tags.clone(),
            unit: blueprint.manifest.crf_over,
            decode: blueprint.manifest.decode,
        })
    }

    /// Each sentence's tags.
    pub fn run(&self, network: &dyn Scorer, monitor: &Monitor) -> Result<Vec<Vec<Tag>>> {
        self.decode(network, monitor, |decoder, lattice| decoder.tags(lattice))
    }

    /// Each sentence's entities, with their confidence.
    pub fn entities(
        &self,
        network: &dyn Scorer,
        monitor: &Monitor,
    ) -> Result<Vec<Vec<(Entity, f32)>>> {
        self.decode(network, monitor, |decoder, lattice| {
            decoder.entities(lattice)
        })
    }

    fn decode<T: Send>(
        &self,
        network: &dyn Scorer,
        monitor: &Monitor,
        read: fn(&Decoder, &Lattice) -> T,
    ) -> Result<Vec<T>> {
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
            read(&decoder, &Lattice::new(scores, by_word, tags))
        });
        Ok(sentences.collect())
    }

    /// `[positions, tags]` for the whole corpus. Examples come in order and supervise each
    /// position once, so their scores need only be put end to end.
    pub fn scores(&self, network: &dyn Scorer, monitor: &Monitor) -> Result<Vec<f32>> {
        let mut scores = Vec::new();
        let length = |example: &Example| example.length(&self.encoded);
        for examples in group(&self.examples, network.batch_subwords(), length) {
            monitor.check_stop()?;
            let (done, total) = (examples[0].supervised.start, self.encoded.word_count());
            monitor.emit(Event::Tagging { done, total });
            scores.extend(network.score(Batch::new(&self.encoded, examples, self.unit)));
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
