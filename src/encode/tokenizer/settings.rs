//! What the files beside a vocabulary say about its tokenizer, merged as transformers merges them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokenizers::AddedToken;

use crate::error::Result;
use crate::files;
use crate::hub::{ADDED_TOKENS, CONFIG, ModelFiles, SPECIAL_TOKENS, TOKENIZER_CONFIG};

/// Other classes have a vocab.txt too, but split text in ways of their own.
const WORDPIECE_CLASSES: [&str; 3] = ["BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub tokenizer_class: Option<String>,
    pub do_lower_case: Option<bool>,
    /// If absent, accents are stripped when text is lowered.
    pub strip_accents: Option<bool>,
    pub tokenize_chinese_chars: Option<bool>,
    /// By id.
    #[serde(skip)]
    pub added: BTreeMap<u32, AddedToken>,
    /// Where `added` comes from.
    #[serde(skip)]
    pub added_path: PathBuf,
    /// The special tokens, under `unk_token` and the like, and all other entries.
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Settings {
    pub fn read(files: &ModelFiles) -> Result<Self> {
        let mut settings: Self = read_optional(files, TOKENIZER_CONFIG)?;
        settings.added_path = files.path(TOKENIZER_CONFIG);
        if let Some(described) = settings.others.get("added_tokens_decoder") {
            let damaged = |cause| files::damaged(&settings.added_path, cause);
            let described = BTreeMap::<u32, Described>::deserialize(described).map_err(damaged)?;
            settings.added = described
                .into_iter()
                .map(|(id, it)| (id, it.into()))
                .collect();
            return Ok(settings);
        }
        // The two files that transformers wrote before it had `added_tokens_decoder`.
        let special: Map<String, Value> = read_optional(files, SPECIAL_TOKENS)?;
        settings.others.extend(special);
        let added: BTreeMap<String, u32> = read_optional(files, ADDED_TOKENS)?;
        let token = |(content, id): (String, u32)| {
            let is_special = settings.special_tokens().any(|name| name == content);
            (id, AddedToken::from(content, is_special))
        };
        settings.added = added.into_iter().map(token).collect();
        settings.added_path = files.path(ADDED_TOKENS);
        Ok(settings)
    }

    /// Whether the class that is named, if one is, is BERT's.
    pub fn allows_wordpiece(&self) -> bool {
        let class = self.tokenizer_class.as_deref();
        class.is_none_or(|class| WORDPIECE_CLASSES.contains(&class.trim_end_matches("Fast")))
    }

    /// Whether these settings overrule the normalizer of a tokenizer.json. In transformers they do
    /// for BERT's class, and not for the generic one that our own folders name.
    pub fn overrule_normalizer(&self, files: &ModelFiles) -> Result<bool> {
        if !files.path(TOKENIZER_CONFIG).is_file() || !self.allows_wordpiece() {
            return Ok(false);
        }
        let model: Value = read_optional(files, CONFIG)?;
        let is_bert = model["model_type"]
            .as_str()
            .is_none_or(|kind| ["bert", "distilbert"].contains(&kind));
        Ok(is_bert || self.tokenizer_class.is_some())
    }

    /// The special token under a key such as `unk_token`.
    pub fn token_or<'a>(&'a self, key: &str, default: &'a str) -> &'a str {
        self.others.get(key).and_then(content).unwrap_or(default)
    }

    /// All that are named, singly or in a list.
    fn special_tokens(&self) -> impl Iterator<Item = &str> {
        let named = self.others.iter().flat_map(|(key, value)| match value {
            Value::Array(list) if key.ends_with("_special_tokens") => &list[..],
            _ if key.ends_with("_token") => std::slice::from_ref(value),
            _ => &[],
        });
        named.filter_map(content)
    }
}

/// A token is written as its text, or as an object with that as its `content`.
fn content(token: &Value) -> Option<&str> {
    token.as_str().or_else(|| token["content"].as_str())
}

/// An entry of `added_tokens_decoder`. Unlike [`AddedToken`], it may leave fields out.
#[derive(Deserialize)]
struct Described {
    content: String,
    #[serde(default)]
    special: bool,
    #[serde(default)]
    single_word: bool,
    #[serde(default)]
    lstrip: bool,
    #[serde(default)]
    rstrip: bool,
    normalized: Option<bool>,
}

impl From<Described> for AddedToken {
    fn from(token: Described) -> Self {
        Self::from(token.content, token.special)
            .single_word(token.single_word)
            .lstrip(token.lstrip)
            .rstrip(token.rstrip)
            .normalized(token.normalized.unwrap_or(!token.special))
    }
}

fn read_optional<T: DeserializeOwned + Default>(files: &ModelFiles, name: &str) -> Result<T> {
    let path = files.path(name);
    match path.is_file() {
        true => files::read_json(&path),
        false => Ok(T::default()),
    }
}
