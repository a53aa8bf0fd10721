//! A trained model, ready to tag.

mod decoder;
mod folder;
mod tagging;
#[cfg(test)]
mod tests;
mod text;

pub use folder::{Blueprint, Manifest, open_weights};
pub use tagging::{Scorer, Tagging};
pub use text::{CharCounter, TaggedSentence};

use std::borrow::Cow;

use crate::backend::{Device, Job, Kernels};
use crate::config::{ContextConfig, Head};
use crate::corpus::{Corpus, Document, Tag};
use crate::encode::{TagSet, Words, words_of};
use crate::error::Result;
use crate::hub::{CONFIG, ModelFiles};
use crate::model::{EncoderConfig, Loader, Network, Start};
use crate::monitor::Monitor;

pub struct Tagger {
    blueprint: Blueprint,
    network: Box<dyn Scorer>,
    device: Device,
}

impl Tagger {
    /// `name` is a run's folder, or such a folder's name on the hub.
    pub fn load(name: &str, device: &Device, monitor: &Monitor) -> Result<Self> {
        Self::from_files(&folder::find(name, monitor)?, device)
    }

    pub fn from_files(files: &ModelFiles, device: &Device) -> Result<Self> {
        let manifest = Manifest::read(files)?;
        let load = Load {
            files,
            head: manifest.head,
            tags: manifest.tags(files)?,
        };
        // Parsing the tokenizer takes about as long as reading the weights.
        let both = || rayon::join(|| Blueprint::read(files, manifest), || device.run(load));
        let (blueprint, network) = device.enter(|| Ok(both()))?;
        Ok(Self {
            blueprint: blueprint?,
            network: network?,
            device: device.clone(),
        })
    }

    /// At first, the context that the model was trained with.
    pub fn context_mut(&mut self) -> &mut ContextConfig {
        &mut self.blueprint.manifest.context
    }

    /// A corpus of raw text as this model would split it, with no help from the gold spans.
    pub fn prepare<'a>(&self, corpus: &'a Corpus) -> Cow<'a, Corpus> {
        corpus.for_evaluation(&self.blueprint.manifest.splitter)
    }

    /// The entity types that it can find.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        let tags = self.blueprint.manifest.labels.iter();
        tags.filter_map(|tag| tag.strip_prefix("B-"))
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
    head: Head,
    tags: TagSet,
}

impl Job for Load<'_> {
    type Output = Box<dyn Scorer>;

    fn run<B: Kernels>(self, device: &B::Device) -> Result<Self::Output> {
        let encoder = EncoderConfig::read(&self.files.path(CONFIG))?;
        let weights = open_weights(self.files)?;
        let loader = Loader::<B>::new(&weights, device);
        Ok(Box::new(Network::load(
            loader,
            &encoder,
            self.head,
            &self.tags,
            Start::Trained,
        )?))
    }
}
