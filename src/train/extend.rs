//! Adding types or data to a tagger without losing what it knows.
//!
//! New data that does not annotate an old type would teach that no word has that type. So the old
//! model's own predictions stand in for the missing annotations.

use std::collections::BTreeSet;
use std::path::Path;

use super::earlier::EarlierTagger;
use super::{Run, RunFolder};
use crate::backend::Device;
use crate::config::{Config, Kind, Layer, Precision, flatten};
use crate::corpus::{Corpus, Document, Entity, Prediction, Sentence};
use crate::encode::words_of;
use crate::error::{Error, ErrorKind, Result};
use crate::hub::ModelFiles;
use crate::monitor::Monitor;
use crate::tagger::{Manifest, Tagger, find_trained};

/// The files of a tagger that can be extended.
pub(super) fn find(name: &str, monitor: &Monitor) -> Result<(ModelFiles, Manifest)> {
    let (files, manifest) = find_trained(name, &monitor.without_notes())?;
    if manifest.model.kind != Kind::Finetune {
        let message = format!("{name} is not a fine-tuned encoder, so it cannot be extended");
        return Err(Error::new(ErrorKind::Model, message)
            .with_hint("train it again on the old data and the new together"));
    }
    Ok((files, manifest))
}

/// The settings that go on from the tagger `name`, with those that it was trained with.
pub fn extension_settings(name: &str, monitor: &Monitor) -> Result<Layer> {
    let (files, manifest) = find(name, monitor)?;
    let mut config = Config::default();
    let tags = manifest.head(&files)?.tags().map(|tags| tags.spelling());
    let decode = config.model.decode;
    (config.model, config.context) = (manifest.model, manifest.context);
    config.model.encoder = name.to_owned();
    config.model.tags = tags.unwrap_or(config.model.tags);
    let trained = if Manifest::read(&files).is_ok() {
        RunFolder::saved_config(Path::new(name))?
    } else {
        // transformers has no such setting to keep.
        config.model.decode = decode;
        None
    };
    // A model that has never read other cases cannot learn them from so little text, and trying
    // makes it worse at the usual case. One from the hub, or a copy, comes without its settings, but
    // only a model that has read them lowers capitals.
    let case_share = match trained {
        Some(trained) => trained.train.case_augmentation,
        None if manifest.lowers_capitals => config.train.case_augmentation,
        None => 0.0,
    };
    let mut settings = flatten(&config.to_json());
    settings.retain(|key, _| key.starts_with("model.") || key.starts_with("context."));
    settings.insert("train.extend".into(), true.into());
    settings.insert("train.case_augmentation".into(), case_share.into());
    settings.extend(
        manifest
            .threshold
            .map(|it| ("train.threshold".into(), it.into())),
    );
    Ok(Layer::of_values(settings))
}

/// The types of `earlier` that some of `documents` do not annotate.
pub(super) fn unannotated<'a>(
    earlier: &EarlierTagger,
    documents: impl Iterator<Item = &'a Document> + Clone,
) -> BTreeSet<String> {
    let mut types = earlier.types();
    types.retain(|label| !documents.clone().all(|document| document.annotates(label)));
    types
}

impl Run {
    /// The training documents, with the old model's entities for the types that each lacks. `None`
    /// if no document lacks any.
    pub(super) fn with_stand_ins(&self, device: &Device) -> Result<Option<Vec<Document>>> {
        if self.unannotated.is_empty() {
            return Ok(None);
        }
        let quiet = self.monitor.without_notes();
        let old = Tagger::load(
            &self.config.model.encoder,
            device,
            Some(Precision::F32),
            &quiet,
        )?;
        let mut documents = Vec::from_iter(self.documents().into_iter().cloned());
        let is_partial =
            |it: &&mut Document| !self.unannotated.iter().all(|label| it.annotates(label));
        let mut partial = Vec::from_iter(documents.iter_mut().filter(is_partial));
        let words = words_of(partial.iter().map(|document| &**document));
        let mut predicted = old.tag_words(&words, &self.monitor)?.into_iter();
        let may_nest = self
            .spec
            .manifest
            .spans
            .is_some_and(|limits| limits.depth > 1);
        let (mut count, partial_count) = (0, partial.len());
        for document in &mut partial {
            let completed =
                document
                    .sentences
                    .iter()
                    .zip(&mut predicted)
                    .map(|(sentence, found)| {
                        let found = found.into_iter().map(|prediction| prediction.entity);
                        let found =
                            found.filter(|entity| self.is_unannotated(document, &entity.label));
                        let completed = add_entities(sentence, found, may_nest);
                        count += completed.entities().len() - sentence.entities().len();
                        completed
                    });
            document.sentences = completed.collect();
        }
        let types = Vec::from_iter(self.unannotated.iter().map(String::as_str)).join(", ");
        self.monitor.note(format!(
            "The data does not annotate {types} in {} of the {} documents, so the old model's \
             {count} entities stand in there.\n\
             This run's scores leave those types out for a file that has none of them.",
            partial_count,
            documents.len()
        ));
        Ok(Some(documents))
    }

    fn is_unannotated(&self, document: &Document, label: &str) -> bool {
        self.unannotated.contains(label) && !document.annotates(label)
    }

    /// Removes the entities that `corpus` cannot show to be right or wrong.
    pub(super) fn drop_unannotated(&self, corpus: &Corpus, predicted: &mut [Vec<Prediction>]) {
        let documents = corpus.documents.iter();
        let documents = documents.flat_map(|it| std::iter::repeat_n(it, it.sentences.len()));
        for (document, found) in documents.zip(predicted) {
            found.retain(|it| !self.is_unannotated(document, &it.entity.label));
        }
    }
}

/// Where one of `found` overlaps an annotated entity, the annotation wins, unless the two may nest.
fn add_entities(
    sentence: &Sentence,
    found: impl Iterator<Item = Entity>,
    may_nest: bool,
) -> Sentence {
    let gold = sentence.entities();
    let fits = |found: &Entity| {
        gold.iter().all(|gold| {
            let is_apart = gold.end <= found.start || found.end <= gold.start;
            is_apart || (may_nest && gold.contains(found) != found.contains(gold))
        })
    };
    let entities = gold.iter().cloned().chain(found.filter(fits));
    Sentence::new(sentence.words().to_vec(), entities.collect())
        .expect("a model's entities lie within their sentence")
}
