//! Gathers a file's faults into one error, so that they can be mended in one go.

use super::counted;
use crate::error::{Error, ErrorKind, Result};

const MOST_LISTED: usize = 20;
const LONGEST_QUOTE_CHARS: usize = 40;

pub(super) struct Problems {
    file: String,
    listed: Vec<String>,
    unlisted: usize,
    hints: Vec<String>,
}

impl Problems {
    pub fn new(file: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            listed: Vec::new(),
            unlisted: 0,
            hints: Vec::new(),
        }
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    pub fn add(&mut self, line: usize, what: String, hint: impl Into<String>) {
        if self.listed.len() == MOST_LISTED {
            self.unlisted += 1;
            return;
        }
        self.listed.push(format!("{}:{line}: {what}", self.file));
        let hint = hint.into();
        if !self.hints.contains(&hint) {
            self.hints.push(hint);
        }
    }

    /// The error that lists the problems, if there are any.
    pub fn check(&self) -> Result<()> {
        if self.listed.is_empty() {
            return Ok(());
        }
        let mut message = self.listed.join("\n");
        if self.unlisted > 0 {
            message += &format!("\nand {}", counted(self.unlisted, "more malformed line"));
        }
        Err(Error::new(ErrorKind::Data, message).with_hint(self.hints.join("\n")))
    }
}

/// Text from a file in backticks: short, and with whatever would not show spelt out.
pub fn quoted(text: &str) -> String {
    let mut shown = String::new();
    for (index, c) in text.chars().enumerate() {
        if index == LONGEST_QUOTE_CHARS {
            shown.push('…');
            break;
        }
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    format!("`{shown}`")
}
