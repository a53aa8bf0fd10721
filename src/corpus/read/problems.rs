//! Gathers what is wrong or doubtful in a file, so that it can be mended in one go.

use std::collections::HashSet;

use crate::corpus::{Warning, counted};
use crate::error::{Error, ErrorKind};

const MOST_IN_AN_ERROR: usize = 20;

/// Past this many the file is not what it was taken for, and reading on only costs memory.
const MOST_FAULTS: usize = 100_000;

/// Something that keeps a file from being used.
#[derive(Clone)]
pub struct Fault {
    pub warning: Warning,
    hint: String,
}

#[derive(Clone)]
pub struct Problems {
    pub file: String,
    /// Named in messages while it is set, for JSON records that share a line.
    pub record: Option<usize>,
    pub faults: Vec<Fault>,
    pub warnings: Vec<Warning>,
    said_once: HashSet<String>,
}

impl Problems {
    pub fn new(file: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            record: None,
            faults: Vec::new(),
            warnings: Vec::new(),
            said_once: HashSet::new(),
        }
    }

    pub fn fault(
        &mut self,
        code: &'static str,
        line: impl Into<Option<usize>>,
        what: impl Into<String>,
        hint: &str,
    ) {
        if self.is_full() {
            return;
        }
        let mut warning = self.placed(code, line.into(), what.into());
        if self.faults.len() + 1 == MOST_FAULTS {
            warning.message += &format!("; reading stopped here, after {MOST_FAULTS} faults");
        }
        let hint = hint.to_owned();
        self.faults.push(Fault { warning, hint });
    }

    pub fn warn(
        &mut self,
        code: &'static str,
        line: impl Into<Option<usize>>,
        what: impl Into<String>,
    ) {
        let warning = self.placed(code, line.into(), what.into());
        self.warnings.push(warning);
    }

    pub fn warn_once(&mut self, code: &'static str, line: usize, what: String) {
        if self.said_once.insert(what.clone()) {
            self.warn(code, line, what);
        }
    }

    pub fn is_full(&self) -> bool {
        self.faults.len() >= MOST_FAULTS
    }

    fn placed(&self, code: &'static str, line: Option<usize>, what: String) -> Warning {
        let message = match self.record {
            Some(record) => format!("record {record}: {what}"),
            None => what,
        };
        Warning {
            line,
            ..Warning::about_file(code, &self.file, message)
        }
    }

    /// Each pass over the file adds its own, so they arrive out of order.
    pub fn sort(&mut self) {
        self.faults.sort_by_key(|fault| fault.warning.line);
        self.warnings.sort_by_key(|warning| warning.line);
    }
}

/// The error that lists the first faults, if there are any.
pub fn refusal(faults: &[Fault]) -> Option<Error> {
    let (listed, rest) = faults.split_at(faults.len().min(MOST_IN_AN_ERROR));
    let mut lines: Vec<String> = listed.iter().map(|it| it.warning.to_string()).collect();
    if !rest.is_empty() {
        lines.push(format!("and {}", counted(rest.len(), "more fault")));
    }
    let mut hints: Vec<&str> = Vec::new();
    for fault in listed {
        if !hints.contains(&fault.hint.as_str()) {
            hints.push(&fault.hint);
        }
    }
    (!faults.is_empty())
        .then(|| Error::new(ErrorKind::Data, lines.join("\n")).with_hint(hints.join("\n")))
}
