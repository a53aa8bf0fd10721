//! All of a model but its weights.

use super::Manifest;
use crate::config::{ContextConfig, ContextMode};
use crate::encode::{Context, Encoded, Subworder, TagSet, Words};
use crate::error::{Error, ErrorKind, Result};
use crate::hub::{CONFIG, ModelFiles};
use crate::model::{EncoderConfig, NetworkSpec};

/// A model with no encoder takes a longer sentence in parts.
const MOST_WORDS_AT_ONCE: usize = 4096;

#[derive(Clone)]
pub struct TaggerSpec {
    pub manifest: Manifest,
    pub network: NetworkSpec,
    pub subworder: Option<Subworder>,
}

impl TaggerSpec {
    /// The caller adds any word vectors and lexicon.
    pub fn new(manifest: Manifest, tags: TagSet, encoder: Option<&ModelFiles>) -> Result<Self> {
        let mut spec = Self::without_tokenizer(manifest, tags, encoder)?;
        if let Some(files) = encoder {
            spec.subworder = spec.read_tokenizer(files)?;
        }
        Ok(spec)
    }

    pub(super) fn without_tokenizer(
        manifest: Manifest,
        tags: TagSet,
        encoder: Option<&ModelFiles>,
    ) -> Result<Self> {
        let read = |files: &ModelFiles| EncoderConfig::read(&files.path(CONFIG));
        let encoder = encoder.map(read).transpose()?;
        let model = manifest.model.clone();
        let network = NetworkSpec {
            model,
            tags,
            encoder,
            vectors: None,
            lexicon: None,
        };
        Ok(Self {
            manifest,
            network,
            subworder: None,
        })
    }

    /// `None` for a model that has no encoder.
    pub(super) fn read_tokenizer(&self, files: &ModelFiles) -> Result<Option<Subworder>> {
        let Some(info) = self.network.encoder_info() else {
            return Ok(None);
        };
        let subworder = Subworder::load(files, self.manifest.model.leading_space)?;
        let size = info.vocab_size;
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
            network: self.network.clone(),
            subworder: None,
        }
    }

    pub fn context(&self) -> Result<Context> {
        match self.subworder.as_ref().and(self.network.encoder_info()) {
            Some(info) => Context::new(&self.manifest.context, info.max_subwords),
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
