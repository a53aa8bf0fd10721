//! Finding entities with a trained model.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::{Corpus, Runtime};
use crate::config::Precision;
use crate::corpus::Prediction;
use crate::error::Result;
use crate::monitor::{Event, Monitor};
use crate::rules::{Match, Redaction, Rules};
use crate::score::{Rule, Scores, score_corpus};
use crate::tagger::{self, CharCounter, out_of_reach};

/// A trained model. Threads may share one, and a clone shares its weights.
///
/// ```
/// use burn_ner::{Corpus, Rule, Tagger};
/// # let models = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/models");
/// # let labelled = format!("{models}/corpus.conll");
/// # let folder = tempfile::tempdir().unwrap();
/// # let settings = burn_ner::Settings::new().data(&labelled)?.set("model.encoder", format!("{models}/crf"))?.set("train.epochs", 2)?;
/// # burn_ner::Training::new(settings).out(&folder).run()?;
///
/// let tagger = Tagger::load(&folder)?;
/// let text = "Zoë Okafor flew to Oslo.";
/// for entity in tagger.tag(text)? {
///     assert_eq!(entity.text, text[entity.bytes]);
/// }
///
/// let scores = tagger.evaluate(&Corpus::read(labelled)?, Rule::Conlleval)?;
/// println!("F1 {:.2}", 100.0 * scores.overall.f1);
/// # Ok::<(), burn_ner::Error>(())
/// ```
#[derive(Clone)]
pub struct Tagger {
    model: tagger::Tagger,
    is_precision_asked: bool,
    monitor: Monitor,
}

/// A name found in a text. It serializes as `burn-ner predict` prints it, with [`Self::chars`] as
/// `start` and `end`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entity {
    /// Its type, such as `PER`.
    pub label: String,
    /// Exactly what the text has at [`Self::bytes`].
    pub text: String,
    /// Where it is, for slicing the text in Rust.
    pub bytes: Range<usize>,
    /// The same in Unicode code points, as Python and `burn-ner predict` count.
    pub chars: Range<usize>,
    /// The model's probability, from 0 to 1, that just these words are an entity of this type.
    pub score: f32,
}

impl Serialize for Entity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Entity", 5)?;
        fields.serialize_field("start", &self.chars.start)?;
        fields.serialize_field("end", &self.chars.end)?;
        fields.serialize_field("label", &self.label)?;
        fields.serialize_field("text", &self.text)?;
        fields.serialize_field("score", &self.score)?;
        fields.end()
    }
}

/// A name found in a sentence that was given as words.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WordEntity {
    /// Its type, such as `PER`.
    pub label: String,
    /// Which of the sentence's words it covers.
    pub words: Range<usize>,
    /// The model's probability, from 0 to 1, that just these words are an entity of this type.
    pub score: f32,
}

impl Tagger {
    /// Loads a run's folder or a token classifier of transformers', from a path or from the
    /// Hugging Face hub by `OWNER/MODEL`.
    pub fn load(model: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(model, &Runtime::new())
    }

    /// As [`Self::load`], on a device and in a precision of your choice.
    pub fn load_with(model: impl AsRef<Path>, runtime: &Runtime) -> Result<Self> {
        let model = runtime.load_tagger(&model.as_ref().to_string_lossy())?;
        Ok(Self::of(model, runtime))
    }

    pub(crate) fn of(model: tagger::Tagger, runtime: &Runtime) -> Self {
        Self {
            model,
            is_precision_asked: runtime.precision.is_some(),
            monitor: runtime.monitor.clone(),
        }
    }

    /// Once `stop` is true, whatever this tagger is doing fails with
    /// [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted). To cancel only one call, make that
    /// call on a clone.
    #[must_use]
    pub fn stop_when(mut self, stop: Arc<AtomicBool>) -> Self {
        self.model.stop = stop.clone();
        self.monitor.stop = stop;
        self
    }

    /// Calls `listener`, in place of the runtime's, with the progress and warnings of [`Self::evaluate`].
    #[must_use]
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.monitor.listener = Arc::new(listener);
        self
    }

    /// Starts other threads for this tagger, so that its calls do not wait behind those of its
    /// clones. A process that was forked needs this too, since it inherits no threads.
    pub fn with_own_threads(mut self) -> Result<Self> {
        self.model.start_own_threads()?;
        Ok(self)
    }

    /// Makes [`Self::tag`], [`Self::tag_all`] and [`Self::redact`] drop the entities that score less
    /// than `least`, from 0 to 1. A low value also lets in likely spans that the model passed over.
    pub fn min_score(mut self, least: f32) -> Result<Self> {
        self.model.set_min_score(least)?;
        Ok(self)
    }

    /// Makes [`Self::tag`], [`Self::tag_all`] and [`Self::redact`] also find what `rules` match.
    #[must_use]
    pub fn rules(mut self, rules: Rules) -> Self {
        self.model.rules = rules.into();
        self
    }

    /// The precision that it tags in. [`Runtime::precision`] says how that is chosen.
    pub fn precision(&self) -> Precision {
        self.model.precision()
    }

    /// The entity types that it can find: the model's, and then those of any rules.
    pub fn labels(&self) -> Vec<&str> {
        self.model.labels()
    }

    /// Whether its device is a GPU.
    pub fn is_on_gpu(&self) -> bool {
        self.model.device().is_gpu()
    }

    /// The entities of one document, of any length, in the order of the text. If the model was trained
    /// on nested entities they may overlap, and an entity comes before those inside it.
    pub fn tag(&self, text: &str) -> Result<Vec<Entity>> {
        Ok(self.tag_all(&[text])?.concat())
    }

    /// The entities of each document. The results are those of [`Self::tag`], but short documents
    /// are tagged faster together.
    pub fn tag_all(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<Entity>>> {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let mut found: Vec<(CharCounter, Vec<Entity>)> =
            texts.iter().map(|_| Default::default()).collect();
        self.model.tag_texts(&texts, |sentence| {
            let (text, (chars, entities)) = (texts[sentence.text], &mut found[sentence.text]);
            for Prediction { entity, score, .. } in &sentence.entities {
                let bytes = sentence.bytes(entity);
                entities.push(Entity {
                    label: entity.label.clone(),
                    text: text[bytes.clone()].to_owned(),
                    chars: chars.range(text, &bytes),
                    bytes,
                    score: *score,
                });
            }
            Ok(())
        })?;
        Ok(found.into_iter().map(|(_, entities)| entities).collect())
    }

    /// The text with each entity replaced by `[TYPE]`. Where the same text comes again, that is replaced too.
    /// So is an entity that [`Self::tag`] leaves out for being below the model's threshold.
    pub fn redact(&self, text: &str) -> Result<String> {
        Ok(self.redact_all(&[text])?.concat())
    }

    /// [`Self::redact`] for each document.
    pub fn redact_all(&self, texts: &[impl AsRef<str>]) -> Result<Vec<String>> {
        let found = texts.iter().zip(self.keeping_doubtful().tag_all(texts)?);
        let masked = found.map(|(text, found)| redacted(text.as_ref(), &found));
        Ok(masked.collect())
    }

    pub(crate) fn keeping_doubtful(&self) -> Self {
        Self {
            model: self.model.keeping_doubtful(),
            ..self.clone()
        }
    }

    /// An IOB2 tag for each word of a document that is already split into sentences and words.
    /// Tags can show only the outermost of nested entities; [`Self::find_in_words`] gives them all.
    pub fn tag_words<S: AsRef<str>>(
        &self,
        sentences: &[impl AsRef<[S]>],
    ) -> Result<Vec<Vec<String>>> {
        let found = sentences.iter().zip(self.predict(sentences)?);
        let tags = found.map(|(words, found)| {
            let layers = Prediction::to_tags(&found, words.as_ref().len());
            layers[0].iter().map(ToString::to_string).collect()
        });
        Ok(tags.collect())
    }

    /// Each sentence's entities, for a document that is already split into sentences and words.
    pub fn find_in_words<S: AsRef<str>>(
        &self,
        sentences: &[impl AsRef<[S]>],
    ) -> Result<Vec<Vec<WordEntity>>> {
        let entity = |Prediction { entity, score, .. }| WordEntity {
            words: entity.words(),
            label: entity.label,
            score,
        };
        let found = self.predict(sentences)?.into_iter();
        Ok(found
            .map(|found| found.into_iter().map(entity).collect())
            .collect())
    }

    /// A sentence with no words gets an empty list.
    fn predict<S: AsRef<str>>(
        &self,
        sentences: &[impl AsRef<[S]>],
    ) -> Result<Vec<Vec<Prediction>>> {
        let sentences = sentences.iter().map(AsRef::as_ref);
        let with_words = sentences.clone().filter(|words| !words.is_empty());
        let document = with_words.map(|words| words.iter().map(AsRef::as_ref).collect());
        let mut found = self
            .model
            .tag_words(&[document.collect()], &self.monitor)?
            .into_iter();
        let own = sentences.map(|words| words.first().and_then(|_| found.next()));
        Ok(own.map(Option::unwrap_or_default).collect())
    }

    /// Tags a labelled corpus and scores the result, as `burn-ner evaluate` does. That is in f32
    /// unless the runtime named a precision, so that a figure means the same on every machine.
    pub fn evaluate(&self, corpus: &Corpus, rule: Rule) -> Result<Scores> {
        let corpus = self.model.prepare(&corpus.0);
        self.monitor
            .warn_of(out_of_reach(&corpus, self.model.span_limits()));
        let model = match self.is_precision_asked || self.precision() == Precision::F32 {
            true => &self.model,
            false => &self.model.reloaded(self.model.device(), Precision::F32)?,
        };
        let predicted = model.tag(&corpus.documents, &self.monitor)?;
        Ok(score_corpus(&corpus, &predicted, rule))
    }
}

pub fn redacted(text: &str, entities: &[Entity]) -> String {
    let masks = entities.iter().map(|entity| Match {
        bytes: entity.bytes.clone(),
        label: &entity.label,
    });
    Redaction::new(text, masks.collect()).text()
}

impl fmt::Debug for Tagger {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Tagger")
            .field("labels", &self.labels())
            .finish_non_exhaustive()
    }
}
