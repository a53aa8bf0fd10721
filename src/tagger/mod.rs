//! A trained model, ready to tag.

mod blueprint;
mod decoder;
mod folder;
mod manifest;
mod precision;
mod scorer;
mod tagging;
#[cfg(test)]
mod tests;
mod text;

pub use blueprint::Blueprint;
pub use folder::{main_file, open_weights};
pub use manifest::Manifest;
pub use precision::Int8Check;
pub use scorer::{Scorer, batch_subwords};
pub use tagging::Tagging;
pub use text::{CharCounter, TaggedSentence};

use std::borrow::Cow;
use std::slice;

use crate::backend::{Device, Job, Kernels};
use crate::config::{ContextConfig, Decode, ModelConfig, Precision};
use crate::corpus::{Corpus, Document, Tag};
use crate::encode::{Words, words_of};
use crate::error::{Error, ErrorKind, Result};
use crate::hub::ModelFiles;
use crate::model::{Freezing, Frozen, Loader, Network, Start, WeightFile};
use crate::monitor::Monitor;

pub struct Tagger {
    blueprint: Blueprint,
    network: Box<dyn Scorer>,
    /// Kept open, so that the same model can be loaded in another precision.
    weights: Vec<WeightFile>,
    precision: Precision,
    device: Device,
}

impl Tagger {
    /// `name` is a folder, or a model's name on the hub. With no `precision`, it takes the fastest
    /// that is safe for the model.
    pub fn load(
        name: &str,
        device: &Device,
        precision: Option<Precision>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (files, manifest) = folder::find(name, monitor)?;
        let blueprint = Blueprint::read(&files, manifest)?;
        let precision = precision::choose(precision, &blueprint, device, monitor)?;
        Self::new(&files, blueprint, device, precision)
    }

    pub fn new(
        files: &ModelFiles,
        blueprint: Blueprint,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        let design = &blueprint.design;
        if design.model.kind.is_neural() {
            let weights = open_weights(files, design.model.kind)?;
            return Self::of_weights(weights, blueprint, device, precision);
        }
        Ok(Self {
            network: Box::new((blueprint.read_baseline(files)?, design.tags.clone())),
            blueprint,
            weights: Vec::new(),
            precision,
            device: device.clone(),
        })
    }

    fn of_weights(
        weights: Vec<WeightFile>,
        blueprint: Blueprint,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        let load = Load {
            weights: &weights,
            blueprint: &blueprint,
            precision,
        };
        Ok(Self {
            network: device.run(load)?,
            blueprint,
            weights,
            precision,
            device: device.clone(),
        })
    }

    /// The same model on `device` and in `precision`. It has an encoder.
    pub fn reloaded(&self, device: &Device, precision: Precision) -> Result<Self> {
        Self::of_weights(
            self.weights.clone(),
            self.blueprint.clone(),
            device,
            precision,
        )
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn model(&self) -> &ModelConfig {
        &self.blueprint.design.model
    }

    /// At first, the context that the model was trained with.
    pub fn context_mut(&mut self) -> &mut ContextConfig {
        &mut self.blueprint.manifest.context
    }

    pub fn set_decode(&mut self, decode: Decode) -> Result<()> {
        let design = &mut self.blueprint.design;
        if decode == Decode::Constrained && !design.tags.can_start_every_type() {
            let message =
                "constrained decoding needs a `B-` tag for each type, and this model lacks one";
            return Err(
                Error::new(ErrorKind::Settings, message).with_hint("leave out model.decode")
            );
        }
        design.model.decode = decode;
        Ok(())
    }

    pub fn set_leading_space(&mut self, leading_space: bool) {
        self.blueprint.design.model.leading_space = leading_space;
        if let Some(subworder) = &mut self.blueprint.subworder {
            subworder.set_leading_space(leading_space);
        }
    }

    /// A corpus of raw text as this model would split it, with no help from the gold spans.
    pub fn prepare<'a>(&self, corpus: &'a Corpus) -> Cow<'a, Corpus> {
        corpus.for_evaluation(&self.blueprint.manifest.splitter)
    }

    /// The entity types that it can find.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.blueprint.design.tags.types().into_iter()
    }

    /// A tag for each word of each sentence, as the head emits it.
    pub fn tag(&self, documents: &[Document], monitor: &Monitor) -> Result<Vec<Vec<Tag>>> {
        self.tag_words(&words_of(documents), monitor)
    }

    /// No sentence is empty.
    pub fn tag_words(&self, documents: &[Words], monitor: &Monitor) -> Result<Vec<Vec<Tag>>> {
        let tagging = Tagging::of_words(&self.blueprint, documents, self.blueprint.context()?)?;
        self.device
            .enter(|| tagging.run(self.network.as_ref(), monitor))
    }
}

struct Load<'a> {
    weights: &'a [WeightFile],
    blueprint: &'a Blueprint,
    precision: Precision,
}

impl Job for Load<'_> {
    type Output = Box<dyn Scorer>;

    fn run<B: Kernels>(self, device: &B::Device) -> Result<Self::Output> {
        let (design, freezing) = (&self.blueprint.design, Freezing::new(self.precision));
        let loader = || Loader::<B>::new(self.weights, device).freezing(&freezing);
        let network = Network::load(loader(), design, Start::Trained)?;
        let scorer: Box<dyn Scorer> = match Frozen::load(loader(), design)? {
            Some(frozen) => Box::new((frozen, network)),
            None => Box::new(network),
        };
        if self.precision == Precision::Int8 {
            // Each layer is calibrated on its first input, and packed then.
            let text = vec![precision::CALIBRATION_TEXT.split(' ').collect()];
            let context = self.blueprint.context()?;
            let tagging = Tagging::of_words(self.blueprint, slice::from_ref(&text), context)?;
            let scores = tagging.scores(scorer.as_ref(), &Monitor::silent());
            freezing.check().and(scores)?;
        }
        Ok(scorer)
    }
}
