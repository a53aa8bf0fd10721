//! The one error type: what went wrong and where, and how to mend it.

use std::io;
use std::path::Path;

use crate::message::{Control, Message, message};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is unknown, out of range, or at odds with another.
    Settings,
    /// A corpus is malformed or unfit for the job.
    Data,
    /// A model's files are missing, damaged or unsupported.
    Model,
    /// The model hub could not supply a file.
    Hub,
    /// The device is absent or failed.
    Device,
    /// A file could not be read or written.
    Io,
    /// A run's folder is in use, finished, or made with other settings or data.
    Run,
    /// The loss or its gradient stopped being a finite number.
    Diverged,
    /// Training was asked to stop, and saved a checkpoint.
    Interrupted,
}

/// A failure, in words meant for the person who can mend it. Settings are named by their keys.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    /// Boxed to keep every `Result` small.
    hint: Option<Box<Message>>,
    is_out_of_memory: bool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            is_out_of_memory: false,
        }
    }

    /// A device's failure that smaller batches might avoid.
    pub(crate) fn out_of_memory(message: String) -> Self {
        Self {
            is_out_of_memory: true,
            ..Self::new(ErrorKind::Device, message)
        }
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        self.is_out_of_memory
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<Message>) -> Self {
        self.hint = Some(Box::new(hint.into()));
        self
    }

    /// Says where it happened, before the message.
    pub(crate) fn at(mut self, place: impl std::fmt::Display) -> Self {
        self.message = message![format!("{place}: "), self.message];
        self
    }

    /// The same error, naming the control `new` wherever it named `old`.
    pub(crate) fn renamed(mut self, old: Control, new: Control) -> Self {
        self.message = self.message.renamed(old, new);
        self.hint = self.hint.map(|hint| hint.renamed(old, new).into());
        self
    }

    /// What it displays, for a front end to word or for another message to include.
    pub(crate) fn message(&self) -> &Message {
        &self.message
    }

    /// The same for its hint.
    pub(crate) fn hint_message(&self) -> Option<&Message> {
        self.hint.as_deref()
    }

    /// `failure` reads like "cannot read" or "cannot write".
    pub(crate) fn io(failure: &str, path: &Path, cause: io::Error) -> Self {
        let message = format!("{failure} {}: {cause}", path.display());
        let error = Self::new(ErrorKind::Io, message);
        match cause.kind() {
            io::ErrorKind::NotFound => error.with_hint("check the path"),
            io::ErrorKind::IsADirectory => error.with_hint("name a file, not a folder"),
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                error.with_hint("check its permissions, or choose another place")
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                error.with_hint("free some space; every file saved earlier is intact")
            }
            _ => error,
        }
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How to mend it, where that is known.
    pub fn hint(&self) -> Option<&str> {
        self.hint_message().map(|hint| &**hint)
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        error.message
    }
}
