//! Typed settings. `docs/settings.md` describes every key.

mod earlier;
mod kinds;
mod layers;
mod paths;
mod precision;
mod recipes;
#[cfg(test)]
mod tests;
mod validate;

pub use layers::{Layer, flatten};
pub use paths::Paths;
pub use precision::Precision;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::corpus::ReadOptions;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub seed: u64,
    pub data: DataConfig,
    pub model: ModelConfig,
    pub context: ContextConfig,
    pub train: TrainConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            seed: 21,
            data: DataConfig::default(),
            model: ModelConfig::default(),
            context: ContextConfig::default(),
            train: TrainConfig::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DataConfig {
    pub train: Option<Paths>,
    pub dev: Option<Paths>,
    pub test: Option<Paths>,
    /// The share of the training documents to hold out as dev.
    pub dev_share: Option<f64>,
    pub train_on_dev: bool,
    /// The training documents are dealt into `folds` parts, and part `fold`, from 1, is the test set.
    pub folds: Option<usize>,
    pub fold: Option<usize>,
    #[serde(flatten)]
    pub read: ReadOptions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelConfig {
    pub kind: Kind,
    pub encoder: String,
    pub head: Head,
    /// The most words in a span that the span head scores. Unset, it follows from the training data.
    pub max_span_words: Option<usize>,
    pub crf_over: Unit,
    pub decode: Decode,
    pub leading_space: bool,
    /// Before the classifier, or around the LSTM. Unset, it is the encoder's own, or none.
    pub dropout: Option<f64>,
    pub word_dropout: f64,
    pub pooling: Pooling,
    pub layers: Layers,
    pub tags: Spelling,
    pub vectors: Option<PathBuf>,
    /// Of each direction.
    pub lstm_width: usize,
    /// Of learned word embeddings, where there are no `vectors`.
    pub word_width: usize,
    /// Of character embeddings, and of each direction of their LSTM.
    pub char_width: usize,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            kind: Kind::Finetune,
            encoder: "answerdotai/ModernBERT-base".to_owned(),
            head: Head::Auto,
            max_span_words: None,
            crf_over: Unit::Words,
            decode: Decode::Constrained,
            leading_space: true,
            dropout: None,
            word_dropout: 0.0,
            pooling: Pooling::First,
            layers: Layers::Last,
            tags: Spelling::Iob2,
            vectors: None,
            lstm_width: 256,
            word_width: 100,
            char_width: 25,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextConfig {
    pub mode: ContextMode,
    pub window: usize,
    pub cross_documents: bool,
    /// Unset, it is the encoder's limit.
    pub max_subwords: Option<usize>,
    pub overlap: usize,
}

impl Default for ContextConfig {
    fn default() -> Self {
        Self {
            mode: ContextMode::Document,
            window: 64,
            cross_documents: false,
            max_subwords: None,
            overlap: 128,
        }
    }
}

/// A run chooses a value for each of [`Self::unset_keys`].
///
/// A field with a `default` of its own is missing from older records. That default is how those
/// runs trained, which may differ from the default for a new run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrainConfig {
    /// Whether the encoder is a tagger that keeps its types.
    pub extend: bool,
    pub epochs: Option<usize>,
    /// At most one of these two is set; see [`Self::step_size`].
    pub batch_words: Option<usize>,
    pub batch_size: Option<usize>,
    pub batch_by: BatchBy,
    pub max_batch_subwords: usize,
    pub optimizer: Method,
    pub loss_per: LossPer,
    pub lr: Option<f64>,
    /// The rate of the layer that scores the tags, as a multiple of `lr`.
    #[serde(default = "earlier::head_lr_factor")]
    pub head_lr_factor: f64,
    /// Unset, it is five times `lr`; see [`Self::crf_rate_factor`].
    pub crf_lr: Option<f64>,
    /// Unset, it is ten times `lr`; see [`Self::span_rate_factor`].
    pub span_lr: Option<f64>,
    pub weight_decay: f64,
    pub warmup: f64,
    pub schedule: Schedule,
    pub anneal_patience: usize,
    pub min_lr: f64,
    pub clip: Option<f64>,
    pub label_smoothing: f64,
    /// The chance that an example's sentences are each seen alone.
    #[serde(default)]
    pub context_dropout: f64,
    /// The chance that a passage is seen in lower case or in capitals.
    #[serde(default)]
    pub case_augmentation: f64,
    /// The chance that an entity is replaced by another of its type.
    #[serde(default = "earlier::mention_replacement")]
    pub mention_replacement: Option<f64>,
    /// The model leaves out an entity to which its tags give a lower probability than this.
    #[serde(default = "earlier::threshold")]
    pub threshold: Option<f64>,
    /// The epochs from one dev score to the next.
    #[serde(default = "earlier::dev_every")]
    pub dev_every: Option<usize>,
    pub patience: Option<usize>,
    pub keep: Keep,
    pub precision: TrainPrecision,
    pub checkpoint_minutes: f64,
    /// The feature CRF's penalties, and its L-BFGS iterations.
    pub l1: f64,
    pub l2: f64,
    pub iterations: usize,
}

impl Default for TrainConfig {
    fn default() -> Self {
        Self {
            extend: false,
            epochs: None,
            batch_words: None,
            batch_size: None,
            batch_by: BatchBy::Examples,
            max_batch_subwords: 2048,
            optimizer: Method::Adamw,
            loss_per: LossPer::Word,
            lr: None,
            head_lr_factor: 10.0,
            crf_lr: None,
            span_lr: None,
            weight_decay: 0.01,
            warmup: 0.1,
            schedule: Schedule::Linear,
            anneal_patience: 3,
            min_lr: 1e-4,
            clip: Some(1.0),
            label_smoothing: 0.0,
            context_dropout: 0.25,
            case_augmentation: 0.3,
            mention_replacement: None,
            threshold: None,
            dev_every: None,
            patience: None,
            keep: Keep::Best,
            precision: TrainPrecision::Auto,
            checkpoint_minutes: 5.0,
            l1: 0.02,
            l2: 0.1,
            iterations: 100,
        }
    }
}

/// How much goes into one optimizer step.
#[derive(Clone, Copy, Debug)]
pub enum StepSize {
    Words(usize),
    Examples(usize),
}

const CHOSEN_FIRST: &str = "a run chooses what is unset before it trains";

impl TrainConfig {
    pub fn epochs(&self) -> usize {
        self.epochs.expect(CHOSEN_FIRST)
    }

    pub fn lr(&self) -> f64 {
        self.lr.expect(CHOSEN_FIRST)
    }

    /// Whether dev is scored after `epoch`, counted from 1. It always is after the last.
    pub fn scores_dev_after(&self, epoch: usize) -> bool {
        let every = self.dev_every.expect(CHOSEN_FIRST);
        epoch >= every.min(self.epochs()) && (self.epochs() - epoch).is_multiple_of(every)
    }

    pub fn needs_every_dev_score(&self) -> bool {
        self.patience.is_some() || self.schedule == Schedule::Anneal
    }

    /// The keys that a run would choose a value for.
    pub fn unset_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("train.epochs", self.epochs.is_none()),
            (
                "train.batch_words",
                self.batch_words.or(self.batch_size).is_none(),
            ),
            ("train.lr", self.lr.is_none()),
            (
                "train.mention_replacement",
                self.mention_replacement.is_none(),
            ),
            ("train.threshold", self.threshold.is_none()),
            ("train.dev_every", self.dev_every.is_none()),
        ];
        keys.into_iter()
            .filter_map(|(key, is_unset)| is_unset.then_some(key))
    }

    pub fn step_size(&self) -> StepSize {
        match (self.batch_size, self.batch_words) {
            (Some(examples), _) => StepSize::Examples(examples),
            (None, words) => StepSize::Words(words.expect(CHOSEN_FIRST)),
        }
    }

    /// The CRF's learning rate as a multiple of the scheduled one.
    pub fn crf_rate_factor(&self) -> f64 {
        self.crf_lr.map_or(5.0, |rate| rate / self.lr())
    }

    /// The span head's learning rate as a multiple of the scheduled one.
    pub fn span_rate_factor(&self) -> f64 {
        self.span_lr.map_or(10.0, |rate| rate / self.lr())
    }
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($variant),+ }
    )+};
}

choices! {
    Kind { Finetune, Features, BilstmCrf, FeatureCrf, Dictionary }
    /// `Auto` is `Span` if the training data nests, and otherwise `Softmax`.
    Head { Auto, Softmax, Crf, Span }
    /// What gets a score and a tag: each word (at its first subword), or each subword.
    Unit { Words, Subwords }
    /// How a softmax head's scores become tags.
    Decode { Argmax, Constrained }
    ContextMode { Sentence, Window, Document }
    /// What the learning rate does after warming up.
    Schedule { Linear, Constant, OneCycle, Anneal }
    /// Which of a word's subwords give its vector.
    Pooling { First, Last, Mean }
    /// Which of an encoder's hidden states give a subword's vector.
    Layers { Last, Mean, LastFour }
    /// The tags that a head learns.
    Spelling { Iob2, Bioes }
    /// What is shuffled, and kept whole within a step.
    BatchBy { Examples, Documents }
    Method { Adamw, Sgd }
    /// What a step's summed loss is divided by.
    LossPer { Word, Sentence }
    /// Which epoch's weights become the model.
    Keep { Best, Last }
    /// The number format of training's matrix products. `Auto` is bf16 where that is faster.
    TrainPrecision { Auto, F32, Bf16 }
}

impl std::fmt::Display for Decode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
