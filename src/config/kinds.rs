//! What each kind of model is made of, and which settings it reads.

use serde_json::{Map, Value};

use super::{Config, ContextMode, Decode, Head, Kind, Layer, Schedule, flatten};
use crate::error::{Error, ErrorKind, Result};

impl Kind {
    pub fn has_encoder(self) -> bool {
        matches!(self, Self::Finetune | Self::Features)
    }

    pub fn has_lstm(self) -> bool {
        matches!(self, Self::Features | Self::BilstmCrf)
    }

    pub fn is_neural(self) -> bool {
        self.has_encoder() || self.has_lstm()
    }

    /// Its defaults, where they differ from those of fine-tuning.
    pub(super) fn recipe(self) -> Result<Layer> {
        match self {
            Self::Finetune => Ok(Layer::default()),
            _ => Layer::built_in(&self.name()),
        }
    }

    fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    pub fn reads(self, key: &str) -> bool {
        match key {
            "model.kind" => true,
            "model.crf_over"
            | "train.extend"
            | "train.head_lr_factor"
            | "train.context_dropout"
            | "train.case_augmentation"
            | "train.mention_replacement"
            | "train.threshold" => self == Self::Finetune,
            "model.layers" => self == Self::Features,
            "model.word_width" | "model.char_width" => self == Self::BilstmCrf,
            "model.lstm_width" | "model.word_dropout" => self.has_lstm(),
            "model.encoder" | "model.leading_space" | "model.pooling" => self.has_encoder(),
            "train.l1" | "train.l2" | "train.iterations" => self == Self::FeatureCrf,
            _ if key.starts_with("context.") => self.has_encoder(),
            _ if key.starts_with("model.") || key.starts_with("train.") => self.is_neural(),
            _ => true,
        }
    }
}

impl Config {
    /// These settings with `head` in place of `auto`. A baseline only ever tags words.
    pub fn with_head(&self, head: Head) -> Self {
        let mut config = self.clone();
        if self.model.head == Head::Auto {
            config.model.head = if self.model.kind.is_neural() {
                head
            } else {
                Head::Softmax
            };
        }
        config
    }

    /// `None` if the model decodes so already, or has no choice of decoding.
    pub fn with_other_decoding(&self, decode: Decode) -> Option<Self> {
        let mut config = self.clone();
        config.model.decode = decode;
        (self.model.decode != decode && !self.ignores("model.decode")).then_some(config)
    }

    /// The settings that decide what is learned.
    pub fn in_effect(&self) -> Map<String, Value> {
        let mut settings = flatten(&self.to_json());
        settings.retain(|key, _| self.depends_on(key));
        settings
    }

    /// Whether a change to this setting alone could change what is learned.
    pub fn depends_on(&self, key: &str) -> bool {
        let incidental = ["train.max_batch_subwords", "train.checkpoint_minutes"];
        !self.ignores(key) && !incidental.contains(&key)
    }

    /// A warning for each of `keys` that is ignored.
    pub fn idle<'a>(&self, keys: impl Iterator<Item = &'a str>) -> Vec<String> {
        keys.filter(|key| self.ignores(key))
            .map(|key| format!("`{key}` has no effect with the other settings"))
            .collect()
    }

    /// Whether other settings leave this one with nothing to decide.
    pub fn ignores(&self, key: &str) -> bool {
        let head = self.model.head;
        let decides = match key {
            "context.window" => self.context.mode == ContextMode::Window,
            "model.decode" => matches!(head, Head::Auto | Head::Softmax),
            "model.tags" | "train.label_smoothing" | "train.head_lr_factor" | "train.threshold" => {
                head != Head::Span
            }
            "model.max_span_words" | "train.span_lr" => matches!(head, Head::Auto | Head::Span),
            "model.word_width" => self.model.vectors.is_none(),
            "train.context_dropout" => self.context.mode != ContextMode::Sentence,
            "train.crf_lr" => head == Head::Crf,
            "train.anneal_patience" | "train.min_lr" => self.train.schedule == Schedule::Anneal,
            _ => true,
        };
        !(decides && self.model.kind.reads(key))
    }

    /// The defaults for its kind of model, by key.
    fn usual(&self) -> Result<Map<String, Value>> {
        let usual = Self::default().merged(&[self.model.kind.recipe()?])?;
        Ok(flatten(&usual.to_json()))
    }

    /// For saved settings. What their kind does not read holds the defaults of the release that
    /// saved them, which [`Self::check_kind`] would take for the user's.
    pub fn with_idle_settings_reset(&self) -> Result<Self> {
        let mut idle = self.usual()?;
        idle.retain(|key, _| !self.model.kind.reads(key));
        self.merged(&[Layer::of_values(idle)])
    }

    /// The `KEY=VALUE` assignments that give these settings from the defaults.
    pub fn assignments(&self) -> Result<Vec<String>> {
        let mut usual = self.usual()?;
        usual["model.kind"] = serde_json::json!(Kind::Finetune);
        let settings = flatten(&self.to_json()).into_iter();
        let changes = settings.filter(|(key, value)| usual[key] != *value && !self.ignores(key));
        let assign = |(key, value): (String, Value)| {
            // Text is quoted only where it would be read as something else.
            let is_plain = |text: &str| {
                text != "none" && text == text.trim() && text.parse::<Value>().is_err()
            };
            match value {
                Value::Null => format!("{key}=none"),
                Value::String(text) if is_plain(&text) => format!("{key}={text}"),
                value => format!("{key}={value}"),
            }
        };
        Ok(changes.map(assign).collect())
    }

    /// A setting that the model would ignore is refused, so that no table credits it with a result.
    pub(super) fn check_kind(&self) -> Result<()> {
        let kind = self.model.kind;
        let usual = self.usual()?;
        let mut settings = flatten(&self.to_json()).into_iter();
        // A kind with no matrix products is right to say f32, and softmax stands for tagging each word.
        let is_true = |key: &str, value: &Value| {
            (key == "train.precision" && value == "f32")
                || (key == "model.head" && value == "softmax")
        };
        let is_idle = |key: &str, value: &Value| !kind.reads(key) && !is_true(key, value);
        match settings.find(|(key, value)| usual[key] != *value && is_idle(key, value)) {
            Some((key, _)) => {
                let message = format!("`{key}` has no effect when `model.kind` is {}", kind.name());
                Err(Error::new(ErrorKind::Settings, message)
                    .with_hint("leave it out; docs/kinds.md says which kinds read it"))
            }
            None => Ok(()),
        }
    }
}
