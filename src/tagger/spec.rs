//! All of a model but its weights.

use super::Manifest;
use crate::config::{ContextConfig, ContextMode};
use crate::encode::{Context, Encoded, Subworder, TagSet, Words};
use crate::error::{Error, ErrorKind, Result};
use crate::hub::ModelFiles;
use crate::model::{EncoderConfig, NetworkSpec};

/// A model with no encoder takes a longer sentence in parts.
const MOST_WORDS_AT_ONCE: usize = 4096;

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a tagger has one")]
pub enum ModelSpec {
    Network(NetworkSpec),
    /// A dictionary or a feature CRF.
    Baseline(TagSet),
}

#[derive(Clone)]
pub struct TaggerSpec {
    pub manifest: Manifest,
    pub model: ModelSpec,
    pub subworder: Option<Subworder>,
}

impl TaggerSpec {
    pub fn network(&self) -> Option<&NetworkSpec> {
        match &self.model {
            ModelSpec::Network(network) => Some(network),
            ModelSpec::Baseline(_) => None,
        }
    }

    pub fn encoder(&self) -> Option<&EncoderConfig> {
        self.network()?.encoder()
    }

    /// `None` for a head that does not tag words.
    pub fn tags(&self) -> Option<&TagSet> {
        match &self.model {
            ModelSpec::Network(network) => network.head.tags(),
            ModelSpec::Baseline(tags) => Some(tags),
        }
    }

    /// The entity types that it can find, in order.
    pub fn types(&self) -> Vec<&str> {
        match &self.model {
            ModelSpec::Network(network) => network.head.types(),
            ModelSpec::Baseline(tags) => Vec::from_iter(tags.types()),
        }
    }

    /// `None` for a model that has no encoder.
    pub fn read_tokenizer(&self, files: &ModelFiles) -> Result<Option<Subworder>> {
        let Some(encoder) = self.encoder() else {
            return Ok(None);
        };
        let subworder = Subworder::load(files, self.manifest.model.leading_space)?;
        let size = encoder.info.vocab_size;
        if subworder.id_count() > size {
            let path = files.path(&files.tokenizer_files()?[0]);
            let message = format!(
                "{} has more tokens than the encoder's {size}",
                path.display()
            );
            return Err(Error::new(ErrorKind::Model, message)
                .with_hint("the tokenizer and the weights must come from the same model"));
        }
        Ok(Some(subworder))
    }

    /// For reading features that are already computed, a sentence at a time.
    pub fn without_subwords(&self) -> Self {
        Self {
            manifest: self.manifest.clone(),
            model: self.model.clone(),
            subworder: None,
        }
    }

    pub fn context(&self) -> Result<Context> {
        match self.subworder.as_ref().and(self.encoder()) {
            Some(encoder) => Context::new(&self.manifest.context, encoder.info.max_subwords),
            None => {
                let sentences = ContextConfig {
                    mode: ContextMode::Sentence,
                    ..ContextConfig::default()
                };
                Context::new(&sentences, MOST_WORDS_AT_ONCE)
            }
        }
    }

    pub fn encode(&self, documents: &[Words], context: &Context) -> Result<Encoded> {
        match &self.subworder {
            Some(subworder) => subworder.encode(documents, context.room),
            None => Encoded::whole_words(documents),
        }
    }
}
