//! From documents to tags: score every example, join the scores, decode each sentence.

use rayon::prelude::*;

use super::Blueprint;
use crate::backend::{IMPOSSIBLE, Kernels, bucket, to_host};
use crate::config::{Decode, Precision, Unit};
use crate::corpus::{Document, Tag};
use crate::encode::{Batch, Encoded, Example, TagSet, group};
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
        let context = blueprint.context()?;
        let encoded = blueprint.subworder.encode(documents, context.room)?;
        Ok(Self {
            examples: context.examples(&encoded),
            encoded,
            tags: blueprint.tags.clone(),
            unit: blueprint.manifest.crf_over,
            decode: blueprint.manifest.decode,
        })
    }

    pub fn run(&self, network: &dyn Scorer, monitor: &Monitor) -> Result<Vec<Vec<Tag>>> {
        let scores = self.scores(network, monitor);
        monitor.emit(Event::Finished);
        let scores = scores?;
        let constrained = self.decode == Decode::Constrained;
        let paths = network.crf_scores(&self.tags);
        let paths = paths.or_else(|| constrained.then(|| PathScores::constraints(&self.tags)));
        let sentences = self.encoded.sentences.par_iter();
        Ok(sentences
            .map(|words| self.decode(words, &scores, paths.as_ref()))
            .collect())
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

    fn decode(
        &self,
        words: &std::ops::Range<usize>,
        scores: &[f32],
        paths: Option<&PathScores>,
    ) -> Vec<Tag> {
        let count = self.tags.len();
        let positions = self.encoded.positions(words, self.unit);
        let mut scores = scores[positions.start * count..positions.end * count].to_vec();
        let of_word = |word: usize| {
            let own = self.encoded.positions(&(word..word + 1), self.unit);
            own.start - positions.start..own.end - positions.start
        };
        // An entity that began inside a word would leave the words' tags ill-formed.
        for position in words.clone().flat_map(|word| of_word(word).skip(1)) {
            for tag in (0..count).filter(|&tag| matches!(self.tags.tag(tag), Tag::Begin(_))) {
                scores[position * count + tag] = IMPOSSIBLE;
            }
        }
        let best_alone = |scores: &[f32]| PathScores::best_tag(scores.iter().copied());
        let path = match paths {
            Some(paths) => paths.best_path(&scores),
            None => scores.chunks_exact(count).map(best_alone).collect(),
        };
        words
            .clone()
            .map(|word| self.tags.tag(path[of_word(word).start]).clone())
            .collect()
    }
}
