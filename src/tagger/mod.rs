//! A trained model, ready to tag.

mod calibration;
mod capitals;
mod folder;
mod load;
mod manifest;
mod model;
mod precision;
mod reach;
mod sentences;
mod spec;
mod tagging;
#[cfg(test)]
mod tests;
mod text;
mod with_rules;

pub use calibration::Calibration;
pub use capitals::are_capitals_rare;
pub use folder::{find_trained, main_file, open_weights};
pub use manifest::Manifest;
pub use model::Model;
pub use precision::Int8Check;
pub use reach::out_of_reach;
pub use spec::{ModelSpec, TaggerSpec};
pub use tagging::{Judgement, Tagging, drop_doubtful};
pub use text::{CharCounter, TaggedSentence};

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::backend::Device;
use crate::config::{ContextConfig, Decode, ModelConfig, Precision};
use crate::corpus::{Corpus, Document, Prediction};
use crate::encode::{TagSet, Words, words_of};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{SpanLimits, WeightFile};
use crate::monitor::Monitor;
use crate::rules::Rules;

/// In subwords. A batch this small takes little memory beside the weights.
const SMALLEST_BATCH: usize = 256;

/// A clone shares the model.
#[derive(Clone)]
pub struct Tagger {
    spec: Arc<TaggerSpec>,
    model: Arc<dyn Model>,
    /// Kept open, so that the same model can be loaded in another precision.
    weights: Vec<WeightFile>,
    precision: Precision,
    /// In subwords. It is lowered when the device runs out of memory.
    batch_limit: Arc<AtomicUsize>,
    device: Device,
    /// Whether the model's threshold is ignored.
    keeps_doubtful: bool,
    /// These three apply to raw text and to a record's tokens, and never to a corpus that is scored.
    min_score: Option<f32>,
    pub rules: Arc<Rules>,
    pub stop: Arc<AtomicBool>,
}

impl Tagger {
    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn start_own_threads(&mut self) -> Result<()> {
        self.device = self.device.with_new_threads()?;
        Ok(())
    }

    pub fn model(&self) -> &ModelConfig {
        &self.spec.manifest.model
    }

    /// At first, the context that the model was trained with.
    pub fn context_mut(&mut self) -> &mut ContextConfig {
        &mut Arc::make_mut(&mut self.spec).manifest.context
    }

    pub fn set_decode(&mut self, decode: Decode) -> Result<()> {
        let can_be_constrained = self.spec.tags().is_none_or(TagSet::can_start_every_type);
        if decode == Decode::Constrained && !can_be_constrained {
            let message =
                "constrained decoding needs a `B-` tag for each type, and this model lacks one";
            return Err(
                Error::new(ErrorKind::Settings, message).with_hint("leave out model.decode")
            );
        }
        Arc::make_mut(&mut self.spec).manifest.model.decode = decode;
        Ok(())
    }

    pub fn set_min_score(&mut self, least: f32) -> Result<()> {
        if !(0.0..=1.0).contains(&least) {
            let message = format!("the least score is {least}, and must be from 0 to 1");
            return Err(Error::new(ErrorKind::Settings, message));
        }
        self.min_score = Some(least);
        Ok(())
    }

    /// A clone that also finds the entities below the model's threshold. Most of those are names with
    /// a wrong type or edge, which redaction must still mask.
    pub fn keeping_doubtful(&self) -> Self {
        Self {
            keeps_doubtful: true,
            ..self.clone()
        }
    }

    /// Each sentence's entities, down to any least score. No document affects another.
    fn tag_apart(&self, documents: &[Words]) -> Result<Vec<Vec<Prediction>>> {
        let context = self.spec.context()?.within_documents();
        let mut tagging = Tagging::of_words(&self.spec, documents, context)?;
        tagging.min_score = self.min_score;
        let monitor = Monitor::new(self.stop.clone(), |_| {});
        self.on_device(tagging, |tagging, model| tagging.run(model, &monitor))
    }

    pub fn set_leading_space(&mut self, leading_space: bool) {
        let spec = Arc::make_mut(&mut self.spec);
        spec.manifest.model.leading_space = leading_space;
        if let Some(subworder) = &mut spec.subworder {
            subworder.set_leading_space(leading_space);
        }
    }

    /// A corpus of raw text as this model would split it, with no help from the gold spans.
    pub fn prepare<'a>(&self, corpus: &'a Corpus) -> Cow<'a, Corpus> {
        corpus.for_evaluation(&self.spec.manifest.splitter)
    }

    /// The entity types that it can find.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.spec.types().into_iter()
    }

    /// Its types, and then those of any rules.
    pub fn labels(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let all = self.types().chain(self.rules.labels());
        all.filter(|label| seen.insert(*label)).collect()
    }

    /// `None` for a model that gives each word one tag.
    pub fn span_limits(&self) -> Option<SpanLimits> {
        self.spec.manifest.spans
    }

    /// Each sentence's entities.
    pub fn tag(&self, documents: &[Document], monitor: &Monitor) -> Result<Vec<Vec<Prediction>>> {
        self.tag_words(&words_of(documents), monitor)
    }

    /// Each sentence's entities, and how sure the model is of each word.
    pub fn judge(&self, documents: &[Document], monitor: &Monitor) -> Result<Vec<Judgement>> {
        let tagging = Tagging::new(&self.spec, documents)?;
        let sentences = documents.iter().flat_map(|document| &document.sentences);
        let gold = Vec::from_iter(sentences.map(|sentence| sentence.entities()));
        self.on_device(tagging, |tagging, model| {
            tagging.judge(model, &gold, monitor)
        })
    }

    /// No sentence is empty.
    pub fn tag_words(
        &self,
        documents: &[Words],
        monitor: &Monitor,
    ) -> Result<Vec<Vec<Prediction>>> {
        let tagging = Tagging::of_words(&self.spec, documents, self.spec.context()?)?;
        self.on_device(tagging, |tagging, model| tagging.run(model, monitor))
    }

    /// Does `work`, again with smaller batches if the device runs out of memory.
    fn on_device<T: Send>(
        &self,
        mut tagging: Tagging,
        work: impl Fn(&Tagging, &dyn Model) -> Result<T> + Sync,
    ) -> Result<T> {
        let model = self.model.as_ref();
        tagging.threshold.take_if(|_| self.keeps_doubtful);
        loop {
            tagging.batch_limit = self.batch_limit.load(Ordering::Relaxed);
            let subwords = tagging.batch_subwords(model);
            match self.device.enter(|| work(&tagging, model)) {
                Err(error) if error.is_out_of_memory() && subwords > SMALLEST_BATCH => {
                    self.batch_limit.fetch_min(subwords / 4, Ordering::Relaxed);
                }
                result => return result,
            }
        }
    }
}
