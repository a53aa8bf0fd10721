//! Writing a file whole or not at all, and reading the project's own JSON files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::{Error, ErrorKind, Result};

/// What a file's name ends in while it is being written. No one else's file is named so.
pub const PARTIAL: &str = ".burn-ner-partial";

pub const RESTORE: &str = "restore it from a copy; in the Hugging Face cache, delete the model's folder to download it again";

/// The entry of a safetensors file's metadata that holds its checksums.
pub const CHECKSUM_KEY: &str = "burn-ner.crc32";

/// Where `path` is written before it is renamed into place.
fn aside(path: &Path) -> PathBuf {
    let mut aside = path.as_os_str().to_owned();
    aside.push(PARTIAL);
    aside.into()
}

/// Lets `fill` write a file beside `path`, flushes it to disk, and renames it into place.
pub fn write_aside(path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let aside = aside(path);
    let written = fill(&aside)
        .and_then(|()| File::options().write(true).open(&aside)?.sync_all())
        .and_then(|()| fs::rename(&aside, path));
    written.map_err(|cause| {
        // On a full disk this gives the space back. If it fails, the first cause matters more.
        fs::remove_file(&aside).ok();
        Error::io("cannot write", path, cause)
    })
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_aside(path, |aside| fs::write(aside, contents))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|cause| match path.is_file() {
        true => Error::new(
            ErrorKind::Io,
            format!("{} is a file, and a folder is needed", path.display()),
        )
        .with_hint("name a new or empty folder"),
        false => Error::io("cannot create", path, cause),
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_aside(path, |aside| {
        fs::write(aside, serde_json::to_string_pretty(value)? + "\n")
    })
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).map_err(|cause| Error::io("cannot read", path, cause))?;
    serde_json::from_slice(&bytes).map_err(|cause| damaged(path, cause))
}

/// Reads an object with a `format_version` of at most `newest`.
pub fn parse_versioned<T: DeserializeOwned>(path: &Path, json: Value, newest: u32) -> Result<T> {
    match json["format_version"].as_u64() {
        Some(version) if version <= u64::from(newest) => {
            serde_json::from_value(json).map_err(|cause| damaged(path, cause))
        }
        Some(version) => {
            let path = path.display();
            let message =
                format!("{path} has format {version}; this burn-ner reads up to {newest}");
            Err(Error::new(ErrorKind::Model, message).with_hint("upgrade burn-ner"))
        }
        None => Err(damaged(path, "it has no format_version")),
    }
}

pub fn read_versioned<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
    parse_versioned(path, read_json(path)?, newest)
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Model,
        format!("{} is damaged: {cause}", path.display()),
    )
    .with_hint(RESTORE)
}

/// For a `part` of a safetensors file that does not match its checksum.
pub fn altered(path: &Path, part: &str) -> Error {
    damaged(path, format!("{part} does not match its checksum")).with_hint(format!(
        "restore it from a copy; if another program changed it on purpose, have that program save it without the metadata entry `{CHECKSUM_KEY}`"
    ))
}

pub fn sha256(path: &Path) -> Result<String> {
    let hash = || {
        let mut reader = io::BufReader::with_capacity(1 << 20, File::open(path)?);
        let mut hasher = Sha256::new();
        loop {
            let chunk = io::BufRead::fill_buf(&mut reader)?;
            let length = chunk.len();
            if length == 0 {
                return Ok(hex::encode(hasher.finalize()));
            }
            hasher.update(chunk);
            io::BufRead::consume(&mut reader, length);
        }
    };
    hash().map_err(|cause| Error::io("cannot read", path, cause))
}
