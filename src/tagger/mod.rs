//! A trained model, ready to tag.

mod decoder;
mod folder;
mod load;
mod manifest;
mod precision;
mod scorer;
mod sentences;
mod spec;
mod tagging;
#[cfg(test)]
mod tests;
mod text;

pub use folder::{main_file, open_weights};
pub use manifest::Manifest;
pub use precision::Int8Check;
pub use scorer::Scorer;
pub use spec::TaggerSpec;
pub use tagging::Tagging;
pub use text::{CharCounter, TaggedSentence};

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::backend::Device;
use crate::config::{ContextConfig, Decode, ModelConfig, Precision};
use crate::corpus::{Corpus, Document, Prediction};
use crate::encode::{Words, words_of};
use crate::error::{Error, ErrorKind, Result};
use crate::model::WeightFile;
use crate::monitor::Monitor;

/// In subwords. A batch this small takes little memory beside the weights.
const SMALLEST_BATCH: usize = 256;

pub struct Tagger {
    spec: TaggerSpec,
    network: Box<dyn Scorer>,
    /// Kept open, so that the same model can be loaded in another precision.
    weights: Vec<WeightFile>,
    precision: Precision,
    /// In subwords. It is lowered when the device runs out of memory.
    batch_limit: AtomicUsize,
    device: Device,
}

impl Tagger {
    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn model(&self) -> &ModelConfig {
        &self.spec.network.model
    }

    /// At first, the context that the model was trained with.
    pub fn context_mut(&mut self) -> &mut ContextConfig {
        &mut self.spec.manifest.context
    }

    pub fn set_decode(&mut self, decode: Decode) -> Result<()> {
        let network = &mut self.spec.network;
        if decode == Decode::Constrained && !network.tags.can_start_every_type() {
            let message =
                "constrained decoding needs a `B-` tag for each type, and this model lacks one";
            return Err(
                Error::new(ErrorKind::Settings, message).with_hint("leave out model.decode")
            );
        }
        network.model.decode = decode;
        Ok(())
    }

    pub fn set_leading_space(&mut self, leading_space: bool) {
        self.spec.network.model.leading_space = leading_space;
        if let Some(subworder) = &mut self.spec.subworder {
            subworder.set_leading_space(leading_space);
        }
    }

    /// A corpus of raw text as this model would split it, with no help from the gold spans.
    pub fn prepare<'a>(&self, corpus: &'a Corpus) -> Cow<'a, Corpus> {
        corpus.for_evaluation(&self.spec.manifest.splitter)
    }

    /// The entity types that it can find.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.spec.network.tags.types().into_iter()
    }

    /// Each sentence's entities.
    pub fn tag(&self, documents: &[Document], monitor: &Monitor) -> Result<Vec<Vec<Prediction>>> {
        self.tag_words(&words_of(documents), monitor)
    }

    /// No sentence is empty.
    pub fn tag_words(
        &self,
        documents: &[Words],
        monitor: &Monitor,
    ) -> Result<Vec<Vec<Prediction>>> {
        let tagging = Tagging::of_words(&self.spec, documents, self.spec.context()?)?;
        self.on_device(tagging, |tagging, network| tagging.run(network, monitor))
    }

    /// Does `work`, again with smaller batches if the device runs out of memory.
    fn on_device<T: Send>(
        &self,
        mut tagging: Tagging,
        work: impl Fn(&Tagging, &dyn Scorer) -> Result<T> + Sync,
    ) -> Result<T> {
        let network = self.network.as_ref();
        loop {
            tagging.batch_limit = self.batch_limit.load(Ordering::Relaxed);
            let subwords = tagging.batch_subwords(network);
            match self.device.enter(|| work(&tagging, network)) {
                Err(error) if error.is_out_of_memory() && subwords > SMALLEST_BATCH => {
                    self.batch_limit.fetch_min(subwords / 4, Ordering::Relaxed);
                }
                result => return result,
            }
        }
    }
}
