//! From documents to entities: run every example, join the outputs, decode each sentence.

use std::sync::Arc;

use super::capitals::with_capitals_lowered;
use super::{Calibration, Model, TaggerSpec};
use crate::config::{Decode, Unit};
use crate::corpus::{Document, Entity, Prediction};
use crate::encode::{Batch, Context, Encoded, Example, FeatureFile, Words, group, words_of};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Doubt;
use crate::monitor::{Event, Monitor};

/// However low a least score is, it lets in no further span that is less likely than this.
const LEAST_FURTHER_SCORE: f32 = 0.01;

/// What a model makes of a sentence.
pub struct Judgement {
    pub entities: Vec<Prediction>,
    /// For each word, by the head's own probabilities.
    pub doubts: Vec<Doubt>,
}

/// Documents made ready for a model, once however often they are tagged.
#[derive(Debug)]
pub struct Tagging {
    encoded: Encoded,
    examples: Vec<Example>,
    unit: Unit,
    decode: Decode,
    calibration: Option<Calibration>,
    /// See [`super::Manifest::threshold`].
    pub threshold: Option<f64>,
    /// Drops the entities that score less, and adds the further spans that score as much. It takes the
    /// place of the threshold.
    pub min_score: Option<f32>,
    /// Keeps batches smaller than the device would choose.
    pub batch_limit: usize,
}

impl Tagging {
    pub fn new(spec: &TaggerSpec, documents: &[Document]) -> Result<Self> {
        Self::of_words(spec, &words_of(documents), spec.context()?)
    }

    pub fn of_words(spec: &TaggerSpec, documents: &[Words], context: Context) -> Result<Self> {
        let encode = |documents: &[Words]| spec.encode(documents, &context);
        let encoded = match spec.manifest.lowers_capitals {
            true => with_capitals_lowered(documents, encode)?,
            false => encode(documents)?,
        };
        Ok(Self {
            examples: context.examples(&encoded),
            encoded,
            unit: spec.manifest.model.crf_over,
            decode: spec.manifest.model.decode,
            calibration: spec.manifest.calibration,
            threshold: spec.manifest.threshold,
            min_score: None,
            batch_limit: usize::MAX,
        })
    }

    pub fn with_features(mut self, features: Option<Arc<FeatureFile>>) -> Self {
        self.encoded.features = features;
        self
    }

    /// Each sentence's entities.
    pub fn run(&self, model: &dyn Model, monitor: &Monitor) -> Result<Vec<Vec<Prediction>>> {
        let decoder = model.decoder(self.decode);
        let further = self.min_score.map(|least| {
            let least = least.max(LEAST_FURTHER_SCORE);
            self.calibration.map_or(least, |it| it.head_score(least))
        });
        let decode =
            |outputs: &[f32], edges: &[Vec<usize>]| decoder.decode(outputs, edges, further);
        let found = self.decode(model, monitor, decode);
        monitor.emit(Event::Finished);
        let mut found = found?;
        if self.min_score.is_none() {
            drop_doubtful(&mut found, self.threshold);
        }
        if let Some(calibration) = self.calibration {
            for prediction in found.iter_mut().flatten() {
                prediction.score = calibration.apply(prediction.score);
            }
        }
        if let Some(least) = self.min_score {
            for sentence in &mut found {
                sentence.retain(|prediction| prediction.score >= least);
            }
        }
        Ok(found)
    }

    /// `gold` has each sentence's entities.
    pub fn judge(
        &self,
        model: &dyn Model,
        mut gold: &[&[Entity]],
        monitor: &Monitor,
    ) -> Result<Vec<Judgement>> {
        let decoder = model.decoder(self.decode);
        let judgements = self.decode(model, monitor, |outputs, edges| {
            let found = decoder.decode(outputs, edges, None).into_iter();
            let both = found.zip(decoder.doubts(outputs, edges, gold));
            gold = &gold[edges.len()..];
            both.map(|(entities, doubts)| Judgement { entities, doubts })
                .collect()
        });
        monitor.emit(Event::Finished);
        judgements
    }

    /// Examples come in order and tag each position once, so their outputs need only be put end to
    /// end. A sentence is decoded as soon as it is whole, so few outputs are ever held.
    fn decode<T>(
        &self,
        model: &dyn Model,
        monitor: &Monitor,
        mut decode: impl FnMut(&[f32], &[Vec<usize>]) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let position = |word: usize| self.encoded.positions(&(0..word), self.unit).end;
        let (mut found, mut waiting, mut held) = (Vec::new(), Vec::new(), 0..0);
        for batch in self.batches(self.batch_subwords(model), monitor) {
            let batch = batch?;
            held.end += batch.positions.len();
            waiting.extend(finite_outputs(model, batch)?);
            let width = waiting.len() / held.len();
            let sentences = self.encoded.sentences[found.len()..].iter();
            let whole = sentences.take_while(|words| position(words.end) <= held.end);
            let edges = whole.map(|words| {
                (words.start..=words.end)
                    .map(|word| position(word) - held.start)
                    .collect()
            });
            let edges: Vec<Vec<usize>> = edges.collect();
            let rows = edges.iter().flatten().last().copied().unwrap_or(0);
            found.extend(decode(&waiting[..rows * width], &edges));
            waiting.drain(..rows * width);
            held.start += rows;
        }
        Ok(found)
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

    pub fn batch_subwords(&self, model: &dyn Model) -> usize {
        model.batch_subwords().min(self.batch_limit)
    }

    /// `[positions, output width]` for all the documents, not decoded.
    pub fn outputs(&self, model: &dyn Model, monitor: &Monitor) -> Result<Vec<f32>> {
        let mut outputs = Vec::new();
        for batch in self.batches(self.batch_subwords(model), monitor) {
            outputs.extend(finite_outputs(model, batch?)?);
        }
        Ok(outputs)
    }
}

/// The scores in `found` must not have been calibrated.
pub fn drop_doubtful(found: &mut [Vec<Prediction>], threshold: Option<f64>) {
    if let Some(threshold) = threshold {
        for sentence in found {
            sentence.retain(|prediction| f64::from(prediction.score) >= threshold);
        }
    }
}

fn finite_outputs(model: &dyn Model, batch: Batch) -> Result<Vec<f32>> {
    let outputs = model.outputs(batch);
    if outputs.iter().all(|output| output.is_finite()) {
        return Ok(outputs);
    }
    let message = "the model gives scores that are not finite";
    Err(Error::new(ErrorKind::Diverged, message).with_hint("train it again with a lower train.lr"))
}
