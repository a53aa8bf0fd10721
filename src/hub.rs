//! Finding a model's files by name or path.

use std::error::Error as _;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFResult};

use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::monitor::{Event, Monitor};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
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
        let path = Path::new(name);
        if path.is_dir() {
            return Self::local(path, needed);
        }
        if !could_be_on_hub(name) {
            let message = format!("`{name}` is neither a folder nor a model's name on the hub");
            return Err(Error::new(ErrorKind::Model, message)
                .with_hint("name the folder that holds config.json, or a model as OWNER/MODEL"));
        }
        let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
        let mut found = Self {
            folder: PathBuf::new(),
            revision: None,
        };
        for file in needed.iter().copied() {
            if found.revision.is_some() && found.path(file).is_file() {
                continue;
            }
            let revision = found.revision.as_deref().unwrap_or(revision);
            let request = Request {
                id: id.into(),
                revision: revision.into(),
                file: file.into(),
            };
            found.folder = request.fetch(monitor)?;
            found.folder.pop();
            // Later files come from the same commit, even if the branch moves meanwhile.
            found.revision = found
                .folder
                .file_name()
                .map(|commit| commit.to_string_lossy().into());
        }
        Ok(found)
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

#[derive(Clone)]
struct Request {
    id: String,
    revision: String,
    file: String,
}

enum Message {
    Bytes { done: u64, total: u64 },
    Done(HFResult<PathBuf>),
}

struct Forward(Sender<Message>);

impl ProgressHandler for Forward {
    fn on_progress(&self, event: &ProgressEvent) {
        let (done, total) = match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) if !files.is_empty() => {
                (files[0].bytes_completed, files[0].total_bytes)
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress {
                bytes_completed,
                total_bytes,
                ..
            }) => (*bytes_completed, *total_bytes),
            _ => return,
        };
        self.0.send(Message::Bytes { done, total }).ok();
    }
}

impl Request {
    /// Without `progress`, only the cache is asked.
    fn send(&self, progress: Option<Forward>) -> HFResult<PathBuf> {
        let (owner, name) = hf_hub::split_id(&self.id);
        let repository = HFClientSync::new()?.model(owner, name);
        let download = repository
            .download_file()
            .filename(&self.file)
            .revision(&self.revision);
        download
            .local_files_only(progress.is_none())
            .maybe_progress(progress)
            .send()
    }

    fn fetch(&self, monitor: &Monitor) -> Result<PathBuf> {
        if let Ok(path) = self.send(None) {
            return Ok(path);
        }
        let offline = std::env::var("HF_HUB_OFFLINE")
            .unwrap_or_default()
            .to_lowercase();
        if ["1", "true", "yes", "on"].contains(&offline.as_str()) {
            let error = self.failure("it is not in the cache, and HF_HUB_OFFLINE is set");
            return Err(error.with_hint("unset HF_HUB_OFFLINE, or name a local folder"));
        }
        // The client has no time limit of its own, so it runs on a thread that can be left behind.
        let patience = std::env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok();
        let patience = patience
            .and_then(|seconds| seconds.parse().ok())
            .unwrap_or(60);
        let (sender, messages) = mpsc::channel();
        let request = self.clone();
        std::thread::spawn(move || {
            let result = request.send(Some(Forward(sender.clone())));
            sender.send(Message::Done(result)).ok();
        });
        let outcome = loop {
            match messages.recv_timeout(Duration::from_secs(patience)) {
                Ok(Message::Bytes { done, total }) => {
                    let file = format!("{}/{}", self.id, self.file);
                    monitor.emit(Event::Downloading { file, done, total });
                }
                Ok(Message::Done(result)) => break result.map_err(|cause| self.explain(&cause)),
                Err(_) => break Err(self.unreachable(format!("no answer for {patience} s"))),
            }
        };
        monitor.emit(Event::Finished);
        outcome
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!("cannot get {} of {}: {cause}", self.file, self.id);
        Error::new(ErrorKind::Hub, message)
    }

    fn unreachable(&self, cause: String) -> Error {
        self.failure(format!("the hub cannot be reached ({cause})"))
            .with_hint("check the network, HTTPS_PROXY and HF_ENDPOINT, or name a local folder")
    }

    fn explain(&self, cause: &HFError) -> Error {
        match cause {
            HFError::RepoNotFound { .. }
            | HFError::RevisionNotFound { .. }
            | HFError::EntryNotFound { .. }
            | HFError::AuthRequired { .. }
            | HFError::Forbidden { .. } => self
                .failure("there is no such folder here, and the hub does not have it or will not give it")
                .with_hint("check the name; a private or gated model needs HF_TOKEN"),
            HFError::Request { source, .. } => {
                let causes = std::iter::successors(source.source(), |&cause| cause.source());
                self.unreachable(causes.last().map_or(source.to_string(), ToString::to_string))
            }
            HFError::Io(_) => self.failure(cause).with_hint("check the cache's disk, or move it with HF_HOME"),
            _ => self.failure(cause),
        }
    }
}
