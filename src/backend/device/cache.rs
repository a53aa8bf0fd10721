//! What is kept between runs on a GPU: compiled kernels, the tuner's choices, and self-checks.
//!
//! Nothing here is needed, so a cache that cannot be read or written only costs time.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files;

/// This build's own folder.
pub fn folder() -> Option<PathBuf> {
    let root = dirs::cache_dir()?.join("burn-ner");
    Some(root.join(env!("BURN_NER_SOURCES")))
}

pub fn recall<T: DeserializeOwned>(name: &str) -> Option<T> {
    files::read_json(&folder()?.join(name)).ok()
}

pub fn remember(name: &str, value: &impl Serialize) {
    if let Some(path) = folder().map(|it| it.join(name))
        && path
            .parent()
            .is_some_and(|it| files::create_folder(it).is_ok())
    {
        files::write_json(&path, value).ok();
    }
}
