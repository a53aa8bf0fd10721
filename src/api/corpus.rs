//! Labelled data.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::Settings;
use crate::config::Config;
use crate::corpus::{self, check_corpus};
use crate::error::Result;

/// Labelled documents, from any of the formats in `docs/data.md`.
///
/// ```
/// use burn_ner::Corpus;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("export.jsonl");
/// # std::fs::write(&path, r#"{"text": "Ana left Lima.", "label": [[9, 13, "LOC"]]}"#).unwrap();
///
/// let corpus = Corpus::read(path)?;
/// let sentence = corpus.sentences().next().unwrap();
/// assert_eq!(sentence.words(), ["Ana", "left", "Lima", "."]);
/// assert_eq!(sentence.entities(), [(2..3, "LOC")]);
/// # Ok::<(), burn_ner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Corpus(pub(super) corpus::Corpus);

/// One sentence of a [`Corpus`].
#[derive(Clone, Copy, Debug)]
pub struct Sentence<'a>(&'a corpus::Sentence);

impl Corpus {
    /// Reads a file, or a folder with a document in each file. The format is found from the contents.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_with(path, &Settings::new())
    }

    /// As [`Self::read`], following settings such as `data.encoding` and `data.labels`.
    pub fn read_with(path: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        let config = Config::default().layered(&settings.layers)?;
        corpus::Corpus::read(path.as_ref(), &config.data.read).map(Self)
    }

    /// Each document's sentences.
    pub fn documents(&self) -> impl Iterator<Item = Vec<Sentence<'_>>> {
        let documents = self.0.documents.iter();
        documents.map(|document| document.sentences.iter().map(Sentence).collect())
    }

    /// Every sentence, in order.
    pub fn sentences(&self) -> impl Iterator<Item = Sentence<'_>> {
        self.0.sentences().map(Sentence)
    }

    /// How many entities there are of each type.
    pub fn entity_counts(&self) -> BTreeMap<String, usize> {
        self.0.entity_counts()
    }

    /// What `burn-ner data check` would warn of, each as `file:line: message`.
    pub fn warnings(&self) -> Vec<String> {
        check_corpus(&self.0)
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}

impl<'a> Sentence<'a> {
    /// Its words.
    pub fn words(&self) -> Vec<&'a str> {
        self.0.words().iter().map(|word| &*word.text).collect()
    }

    /// Each entity's range of words, and its type.
    pub fn entities(&self) -> Vec<(Range<usize>, &'a str)> {
        let entities = self.0.entities().iter();
        entities
            .map(|entity| (entity.start..entity.end, &*entity.label))
            .collect()
    }

    /// An IOB2 tag for each word.
    pub fn tags(&self) -> Vec<String> {
        self.0.tags().iter().map(ToString::to_string).collect()
    }
}
