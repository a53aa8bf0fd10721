//! Finding a model's files by name or path.

mod download;
mod forms;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use self::download::{Hub, Repository};
use self::forms::{Part, TOKENIZER_FORMS, WEIGHT_FORMS};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::monitor::Monitor;

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub const ADDED_TOKENS: &str = "added_tokens.json";
pub const SPECIAL_TOKENS: &str = "special_tokens_map.json";
pub const WORDPIECE_VOCABULARY: &str = "vocab.txt";
pub const BPE_VOCABULARY: &str = "vocab.json";
pub const BPE_MERGES: &str = "merges.txt";
pub const WEIGHTS: &str = "model.safetensors";

/// A model's files: a local folder, or a snapshot in the Hugging Face cache.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    folder: PathBuf,
    /// The commit, for a model from the hub.
    pub revision: Option<String>,
}

impl ModelFiles {
    /// `name` is a folder, `OWNER/MODEL` or `OWNER/MODEL@REVISION`. The network is used only for
    /// those of `needed` that are not in the cache.
    pub fn find(name: &str, needed: &[&str], monitor: &Monitor) -> Result<Self> {
        let Some(mut repository) = on_hub(name, monitor)? else {
            return Self::local(Path::new(name), needed);
        };
        for file in needed {
            repository.require(file)?;
        }
        Ok(repository.files)
    }

    /// config.json, a tokenizer and weights, each in one of the forms that they come in. A model
    /// that is in the cache, in whichever forms, needs no network.
    pub fn find_model(name: &str, monitor: &Monitor) -> Result<Self> {
        Self::find_parts(name, &[TOKENIZER_FORMS, WEIGHT_FORMS], monitor)
    }

    /// Like [`Self::find_model`], without the weights.
    pub fn find_tokenizer(name: &str, monitor: &Monitor) -> Result<Self> {
        Self::find_parts(name, &[TOKENIZER_FORMS], monitor)
    }

    fn find_parts(name: &str, parts: &[Part], monitor: &Monitor) -> Result<Self> {
        if let Some(repository) = on_hub(name, monitor)? {
            return forms::download(repository, parts);
        }
        let files = Self::local(Path::new(name), &[CONFIG])?;
        for part in parts {
            part.files_in(&files)?;
        }
        Ok(files)
    }

    /// The model's files if `file` is among them. The hub is asked once for each commit, and a
    /// model that is in the cache does not depend on its answering.
    pub fn find_optional(name: &str, file: &str, monitor: &Monitor) -> Result<Option<Self>> {
        match on_hub(name, monitor)? {
            Some(repository) => repository.with_optional(file),
            None => Ok(Some(Self::local(Path::new(name), &[])?).filter(|files| files.has(file))),
        }
    }

    /// The files that hold tensors: one, or the shards without their index.
    pub fn weight_files(&self) -> Result<Vec<String>> {
        WEIGHT_FORMS.files_in(self)
    }

    /// The file with the vocabulary, then any that go with it.
    pub fn tokenizer_files(&self) -> Result<Vec<String>> {
        TOKENIZER_FORMS.files_in(self)
    }

    fn has(&self, file: &str) -> bool {
        self.path(file).is_file()
    }

    pub fn local(folder: &Path, needed: &[&str]) -> Result<Self> {
        match needed.iter().find(|file| !folder.join(file).is_file()) {
            None => Ok(Self {
                folder: folder.to_owned(),
                revision: None,
            }),
            Some(file) => {
                let message = format!("{} has no {file}", folder.display());
                let hint = format!("a model's folder needs {}", needed.join(", "));
                Err(Error::new(ErrorKind::Model, message).with_hint(hint))
            }
        }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    /// A file's SHA-256. The cache names large files by their hash, so damage to one shows here.
    pub fn checked_hash(&self, file: &str) -> Result<String> {
        let path = self.path(file);
        let hash = files::sha256(&path)?;
        let blob = std::fs::read_link(&path)
            .ok()
            .filter(|_| self.revision.is_some());
        let expected = blob.as_deref().and_then(Path::file_name);
        if expected.is_some_and(|expected| expected.len() == hash.len() && expected != &*hash) {
            return Err(files::damaged(
                &path,
                "its SHA-256 is not the one that the hub gave",
            ));
        }
        Ok(hash)
    }
}

/// `None` for a folder.
fn on_hub<'a>(name: &str, monitor: &'a Monitor) -> Result<Option<Repository<'a>>> {
    if Path::new(name).is_dir() {
        return Ok(None);
    }
    if !could_be_on_hub(name) {
        let message = format!("`{name}` is neither a folder nor a model's name on the hub");
        return Err(Error::new(ErrorKind::Model, message)
            .with_hint("name the folder that holds config.json, or a model as OWNER/MODEL"));
    }
    Ok(Some(Repository::new(
        Hub::from_environment()?,
        name,
        monitor,
    )))
}

/// A mistyped path should not be sent to the hub.
fn could_be_on_hub(name: &str) -> bool {
    let id = name.split('@').next().unwrap_or(name);
    let parts: Vec<&str> = id.split('/').collect();
    let well_formed = |part: &&str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        part.starts_with(|c: char| c.is_ascii_alphanumeric()) && part.chars().all(allowed)
    };
    parts.len() <= 2 && parts.iter().all(well_formed) && !Path::new(parts[0]).exists()
}
