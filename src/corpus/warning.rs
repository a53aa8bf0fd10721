//! A doubt about the data that does not stop the work.

use std::fmt;

use serde::Serialize;

/// Something about a corpus that its user should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    /// A stable name for the kind of warning, for scripts to match on.
    pub code: &'static str,
    /// The path as the user gave it.
    pub file: String,
    /// From 1; `None` when the warning is about the whole file.
    pub line: Option<usize>,
    /// What was found, and what follows from it.
    pub message: String,
}

impl Warning {
    pub(super) fn about_file(code: &'static str, file: &str, message: impl Into<String>) -> Self {
        Self {
            code,
            file: file.to_owned(),
            line: None,
            message: message.into(),
        }
    }

    pub(super) fn at_line(self, line: usize) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}
