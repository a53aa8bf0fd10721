//! A trained model, ready to tag.

mod blueprint;
mod decoder;
mod folder;
mod manifest;
mod scorer;
mod tagging;
#[cfg(test)]
mod tests;
mod text;

pub use blueprint::Blueprint;
pub use folder::{main_file, open_weights};
pub use manifest::Manifest;
pub use scorer::{Scorer, batch_subwords};
pub use tagging::Tagging;
pub use text::{CharCounter, TaggedSentence};

use std::borrow::Cow;

use crate::backend::{Device, Job, Kernels};
use crate::config::{ContextConfig, Decode, ModelConfig};
use crate::corpus::{Corpus, Document, Tag};
use crate::encode::{Words, words_of};
use crate::error::{Error, ErrorKind, Result};
use crate::hub::ModelFiles;
use crate::model::{Design, Frozen, Loader, Network, Start};
use crate::monitor::Monitor;

pub struct Tagger {
    blueprint: Blueprint,
    network: Box<dyn Scorer>,
    device: Device,
}

impl Tagger {
    /// `name` is a folder, or a model's name on the hub.
    pub fn load(name: &str, device: &Device, monitor: &Monitor) -> Result<Self> {
        let (files, manifest) = folder::find(name, monitor)?;
        Self::from_files(&files, manifest, device)
    }

    pub fn from_files(files: &ModelFiles, manifest: Manifest, device: &Device) -> Result<Self> {
        let blueprint = Blueprint::read(files, manifest)?;
        let design = &blueprint.design;
        let network: Box<dyn Scorer> = match design.model.kind.is_neural() {
            true => device.run(Load { files, design })?,
            false => Box::new((blueprint.read_baseline(files)?, design.tags.clone())),
        };
        Ok(Self {
            blueprint,
            network,
            device: device.clone(),
        })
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
    files: &'a ModelFiles,
    design: &'a Design,
}

impl Job for Load<'_> {
    type Output = Box<dyn Scorer>;

    fn run<B: Kernels>(self, device: &B::Device) -> Result<Self::Output> {
        let weights = open_weights(self.files, self.design.model.kind)?;
        let loader = || Loader::<B>::new(&weights, device);
        let network = Network::load(loader(), self.design, Start::Trained)?;
        Ok(match Frozen::load(loader(), self.design)? {
            Some(frozen) => Box::new((frozen, network)),
            None => Box::new(network),
        })
    }
}
