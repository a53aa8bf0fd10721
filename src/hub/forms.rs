//! The forms that a model's tokenizer and weights come in, and the choice among them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde::Deserialize;

use super::download::Repository;
use super::{
    ADDED_TOKENS, BPE_MERGES, BPE_VOCABULARY, CONFIG, ModelFiles, SPECIAL_TOKENS, TOKENIZER,
    TOKENIZER_CONFIG, WEIGHTS, WORDPIECE_VOCABULARY,
};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// A part of a model: its tokenizer or its weights.
pub(super) struct Part {
    name: &'static str,
    /// The file formats in order of preference, each with the file that identifies it.
    forms: &'static [(&'static str, Form)],
    /// Files that any form may have beside it.
    optional: &'static [&'static str],
    advice: &'static str,
}

enum Form {
    Alone,
    With(&'static str),
    /// It lists the shards.
    Index,
}

pub(super) const TOKENIZER_FORMS: Part = Part {
    name: "tokenizer",
    forms: &[
        (TOKENIZER, Form::Alone),
        (WORDPIECE_VOCABULARY, Form::Alone),
        (BPE_VOCABULARY, Form::With(BPE_MERGES)),
    ],
    optional: &[TOKENIZER_CONFIG, ADDED_TOKENS, SPECIAL_TOKENS],
    advice: "if it has only a SentencePiece `.model` file, make tokenizer.json in a local copy \
        with transformers: `AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)`",
};

pub(super) const WEIGHT_FORMS: Part = Part {
    name: "weights",
    forms: &[
        (WEIGHTS, Form::Alone),
        ("model.safetensors.index.json", Form::Index),
        ("pytorch_model.bin", Form::Alone),
        ("pytorch_model.bin.index.json", Form::Index),
    ],
    optional: &[],
    advice: "weights in any other form must be converted to one of these",
};

impl Form {
    /// The files of this format. Only `first` is known to exist.
    fn files(&self, first: &str, model: &ModelFiles) -> Result<Vec<String>> {
        Ok(match *self {
            Self::With(second) => vec![first.into(), second.into()],
            Self::Alone => vec![first.into()],
            Self::Index => shards(first, model)?,
        })
    }
}

fn shards(index: &str, model: &ModelFiles) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let path = model.path(index);
    let index: Index = files::read_json(&path)?;
    let shards: BTreeSet<String> = index.weight_map.into_values().collect();
    // The names become paths and parts of URLs.
    let is_plain = |name: &str| {
        let allowed = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
        name.chars().all(allowed) && name.contains(char::is_alphanumeric)
    };
    if let Some(name) = shards.iter().find(|name| !is_plain(name)) {
        return Err(files::damaged(
            &path,
            format!("the shard `{name}` is not a plain file name"),
        ));
    }
    if shards.is_empty() {
        return Err(files::damaged(&path, "it lists no shards"));
    }
    Ok(shards.into_iter().collect())
}

impl Part {
    /// The files of the first format that is complete.
    pub fn files_in(&self, model: &ModelFiles) -> Result<Vec<String>> {
        let folder = model.folder.display();
        let mut incomplete = None;
        for (first, form) in self.forms.iter().filter(|(first, _)| model.has(first)) {
            let mut files = form.files(first, model)?;
            let Some(missing) = files.iter().find(|file| !model.has(file)) else {
                let optional = self.optional.iter().filter(|file| model.has(file));
                files.extend(optional.map(|&file| file.to_owned()));
                return Ok(files);
            };
            let error = Error::new(
                ErrorKind::Model,
                format!("{folder} has {first} but no {missing}"),
            );
            incomplete.get_or_insert(error.with_hint("copy it from where the model came from"));
        }
        Err(incomplete.unwrap_or_else(|| self.absent_from(folder)))
    }

    fn absent_from(&self, model: impl Display) -> Error {
        let describe = |(first, form): &(&str, Form)| match form {
            Form::With(second) => format!("{first} with {second}"),
            Form::Index => format!("{first} with its shards"),
            Form::Alone => (*first).to_owned(),
        };
        let forms: Vec<String> = self.forms.iter().map(describe).collect();
        let message = format!(
            "{model} has no {}: it needs one of {}",
            self.name,
            forms.join(", ")
        );
        Error::new(ErrorKind::Model, message).with_hint(self.advice)
    }

    /// A format that is complete in the cache, or else the first that the hub has.
    fn choose(&self, repository: &Repository) -> Result<&(&str, Form)> {
        let model = &repository.files;
        let is_cached = |(first, form): &&(&str, Form)| {
            let is_whole = |files: Vec<String>| files.iter().all(|file| model.has(file));
            model.has(first) && form.files(first, model).is_ok_and(is_whole)
        };
        if let Some(cached) = self.forms.iter().find(is_cached) {
            return Ok(cached);
        }
        for candidate in self.forms {
            if repository.offers(candidate.0)? {
                return Ok(candidate);
            }
        }
        Err(self.absent_from(&repository.id))
    }
}

/// Brings config.json and one form of each part into the cache.
pub(super) fn download(mut repository: Repository, parts: &[Part]) -> Result<ModelFiles> {
    repository.require(CONFIG)?;
    let was_cached = parts
        .iter()
        .all(|part| part.files_in(&repository.files).is_ok());
    for part in parts {
        let (first, form) = part.choose(&repository)?;
        let mut optional = part.optional.iter();
        let asked = optional.try_for_each(|file| repository.offers_optional(file).map(drop));
        asked.or_else(|error| repository.do_without(error, was_cached))?;
        for file in form.files(first, &repository.files)? {
            repository.require(&file)?;
        }
    }
    Ok(repository.files)
}
