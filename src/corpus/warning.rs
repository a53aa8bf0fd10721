//! A doubt about the data that does not stop the work.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::counted;
use crate::message::{Message, message};

const MOST_LISTED_A_FILE: usize = 3;
/// For a folder of documents, where each file may have the same fault.
const MOST_LISTED_A_CODE: usize = 12;
const LONGEST_QUOTE_CHARS: usize = 40;

/// The code of a fault that the user chose to go past. Each one is shown.
pub(super) const SKIPPED_SENTENCE: &str = "skipped-sentence";

/// Something about a corpus that its user should know.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Warning {
    /// A stable name for the kind of warning, for scripts to match on.
    pub code: &'static str,
    /// The path as the user gave it.
    pub file: String,
    /// From 1; `None` when the warning is about the whole file.
    pub line: Option<usize>,
    /// What was found, and what follows from it.
    pub message: Message,
}

impl Warning {
    pub(crate) fn about_file(code: &'static str, file: &str, message: impl Into<Message>) -> Self {
        Self {
            code,
            file: file.to_owned(),
            line: None,
            message: message.into(),
        }
    }

    pub(crate) fn at_line(self, line: usize) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }
}

/// `file:line: message`
impl From<&Warning> for Message {
    fn from(warning: &Warning) -> Self {
        let line = warning
            .line
            .map(|line| format!(":{line}"))
            .unwrap_or_default();
        message![&warning.file, line, ": ", &warning.message]
    }
}

impl From<Warning> for Message {
    fn from(warning: Warning) -> Self {
        (&warning).into()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Message::from(self).fmt(f)
    }
}

/// The first few warnings of each code and file, in their order, and a count of the rest.
pub fn summarize(warnings: &[Warning]) -> Vec<Warning> {
    let mut listed_by_code: HashMap<&str, usize> = HashMap::new();
    let mut listed_by_file: HashMap<(&str, &str), usize> = HashMap::new();
    // The first warning left out stands for the rest of its file, or of all further files.
    let mut stand_ins: HashMap<(&str, Option<&str>), usize> = HashMap::new();
    let mut kept: Vec<(&Warning, usize, bool)> = Vec::new();
    for warning in warnings {
        let (code, file) = (warning.code, warning.file.as_str());
        let of_code = listed_by_code.entry(code).or_default();
        let of_file = listed_by_file.entry((code, file)).or_default();
        let has_room = *of_code < MOST_LISTED_A_CODE && *of_file < MOST_LISTED_A_FILE;
        if has_room || code == SKIPPED_SENTENCE {
            (*of_code, *of_file) = (*of_code + 1, *of_file + 1);
            kept.push((warning, 1, true));
            continue;
        }
        let own_file = (*of_file > 0).then_some(file);
        let index = *stand_ins.entry((code, own_file)).or_insert_with(|| {
            kept.push((warning, 0, own_file.is_some()));
            kept.len() - 1
        });
        kept[index].1 += 1;
    }
    let shown = |(warning, count, is_one_file): (&Warning, usize, bool)| {
        let mut warning = warning.clone();
        if count > 1 {
            let from = if is_one_file { "line" } else { "file" };
            let places = counted(count, "more place");
            warning.message = format!("`{}` in {places}, from this {from} on", warning.code).into();
        }
        warning
    };
    kept.into_iter().map(shown).collect()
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
