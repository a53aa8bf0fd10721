//! Gathers what is wrong or doubtful in a file, so that it can be mended in one go.

use std::collections::{HashMap, HashSet};

use crate::corpus::warning::SKIPPED_SENTENCE;
use crate::corpus::{Warning, counted};
use crate::error::{Error, ErrorKind};

const MOST_IN_AN_ERROR: usize = 20;

/// Past this many the file is not what it was taken for, and reading on only costs memory.
const MOST_FAULTS: usize = 100_000;

const MOST_WARNINGS: usize = 1_000_000;

// A corpus at both limits takes about 4 GB of memory.
pub const MOST_WORDS: usize = 20_000_000;
const MOST_SENTENCES: usize = 2_000_000;

/// Fewer faults than this are quickly read, and each may have its own cause.
const MANY_FAULTS: usize = 10;
const FEWEST_LINES_TO_JUDGE: usize = 3;

const SKIP_HINT: &str =
    "`--skip-bad-lines` goes on without the sentences or records that are named";
const FORMAT_HINT: &str = "a corpus is words with tags, or text with spans; docs/data.md lists the \
    formats, and `--input-format` names one that was mistaken";

/// Something that keeps a file from being used.
#[derive(Clone)]
pub struct Fault {
    pub warning: Warning,
    hint: String,
    record: Option<usize>,
    /// Whether it spoils only its own sentence or record.
    is_local: bool,
}

/// How much has been read.
#[derive(Clone, Copy, Default)]
pub struct Size {
    words: usize,
    sentences: usize,
}

#[derive(Clone, Default)]
pub struct Problems {
    pub file: String,
    /// Named in messages while it is set, for JSON records that share a line.
    pub record: Option<usize>,
    pub faults: Vec<Fault>,
    pub warnings: Vec<Warning>,
    /// Whether a sentence or record with a local fault is left out, and the rest is used.
    pub skips_bad_lines: bool,
    /// The lines or records that were tried, good and bad.
    pub tried: usize,
    /// With the earlier files of the same folder.
    pub size: Size,
    said_once: HashSet<String>,
}

impl Problems {
    pub fn new(file: impl Into<String>, skips_bad_lines: bool) -> Self {
        Self {
            file: file.into(),
            skips_bad_lines,
            ..Self::default()
        }
    }

    /// A fault that leaves the whole file in doubt.
    pub fn fault(
        &mut self,
        code: &'static str,
        line: impl Into<Option<usize>>,
        what: impl Into<String>,
        hint: &str,
    ) {
        self.add(code, line.into(), what.into(), hint, false);
    }

    pub fn fault_once(&mut self, code: &'static str, line: usize, what: String, hint: &str) {
        if self.said_once.insert(what.clone()) {
            self.fault(code, line, what, hint);
        }
    }

    /// A fault of one sentence or record, which the caller leaves out if bad lines are skipped.
    pub fn bad_line(
        &mut self,
        code: &'static str,
        line: usize,
        what: impl Into<String>,
        hint: &str,
    ) {
        self.add(code, Some(line), what.into(), hint, true);
    }

    fn add(
        &mut self,
        code: &'static str,
        line: Option<usize>,
        what: String,
        hint: &str,
        is_local: bool,
    ) {
        if !self.is_full() {
            self.faults.push(Fault {
                warning: self.placed(code, line, what),
                hint: hint.to_owned(),
                record: self.record,
                is_local,
            });
        }
    }

    /// Counts what is about to be kept, with a fault if that passes a limit.
    pub fn grow(&mut self, words: usize, sentences: usize) {
        let size = Size {
            words: self.size.words + words,
            sentences: self.size.sentences + sentences,
        };
        if let Some(limit) = size.limit_passed() {
            let what = format!("takes the corpus past the limit of {limit}");
            self.fault("too-large", None, what, "use a part of it");
        }
        self.size = size;
    }

    pub fn warn(
        &mut self,
        code: &'static str,
        line: impl Into<Option<usize>>,
        what: impl Into<String>,
    ) {
        if self.warnings.len() < MOST_WARNINGS {
            let warning = self.placed(code, line.into(), what.into());
            self.warnings.push(warning);
        }
    }

    pub fn warn_once(&mut self, code: &'static str, line: usize, what: String) {
        if self.said_once.insert(what.clone()) {
            self.warn(code, line, what);
        }
    }

    /// Whether reading should stop.
    pub fn is_full(&self) -> bool {
        self.faults.len() >= MOST_FAULTS || self.size.limit_passed().is_some()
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
        let place = |it: &Warning| (it.file.clone(), it.line);
        self.faults
            .sort_by_cached_key(|fault| (place(&fault.warning), fault.record));
        self.warnings.sort_by_cached_key(place);
    }

    /// The error for a caller that cannot go on without a line, so that no hint offers it.
    pub fn refusal_without_skipping(mut self) -> Option<Error> {
        for fault in &mut self.faults {
            fault.is_local = false;
        }
        refusal(&self.faults)
    }

    /// Once a file is read, decides what its local faults amount to.
    pub fn settle(&mut self) {
        self.sort();
        let was_cut_short = self.faults.len() >= MOST_FAULTS;
        let faults = self.faults.drain(..);
        let (mut local, whole): (Vec<Fault>, _) = faults.partition(|fault| fault.is_local);
        self.faults = whole;
        let same_place =
            |a: &Fault, b: &Fault| (a.warning.line, a.record) == (b.warning.line, b.record);
        let bad = local.chunk_by(same_place).count();
        let is_most = (bad >= MANY_FAULTS && bad * 2 > self.tried)
            || (bad >= FEWEST_LINES_TO_JUDGE && bad >= self.tried);
        if is_most || (was_cut_short && bad > 0) {
            let mut first = local.swap_remove(0);
            let count = if was_cut_short {
                format!("reading stopped after {MOST_FAULTS} faults")
            } else {
                format!("{bad} of its {} lines or records fail", self.tried.max(bad))
            };
            first.warning.message += &format!("; {count}, so the file may be in another format");
            first.hint += &format!("\n{FORMAT_HINT}");
            first.is_local = false;
            self.faults.push(first);
            self.warnings.clear();
        } else if self.skips_bad_lines {
            self.warnings.extend(local.into_iter().map(|fault| Warning {
                code: SKIPPED_SENTENCE,
                message: format!(
                    "{}; its sentence or record was left out",
                    fault.warning.message
                ),
                ..fault.warning
            }));
        } else {
            self.faults.extend(without_repeated_tags(local));
        }
        self.sort();
    }
}

impl Size {
    fn limit_passed(self) -> Option<&'static str> {
        let words = (self.words > MOST_WORDS).then_some("20 million words");
        words.or((self.sentences > MOST_SENTENCES).then_some("2 million sentences"))
    }
}

/// A bad tag that occurs often has one cause and one cure, so its first place stands for all.
fn without_repeated_tags(mut faults: Vec<Fault>) -> Vec<Fault> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for fault in faults.iter().filter(|it| it.warning.code == "bad-tag") {
        *counts.entry(fault.warning.message.clone()).or_default() += 1;
    }
    faults.retain_mut(|fault| match counts.get_mut(&fault.warning.message) {
        Some(0) => false,
        Some(count) if *count >= MANY_FAULTS => {
            fault.warning.message +=
                &format!(", here and in {}", counted(*count - 1, "more place"));
            *count = 0;
            true
        }
        _ => true,
    });
    faults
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
    if faults.iter().all(|fault| fault.is_local) {
        hints.push(SKIP_HINT);
    }
    (!faults.is_empty())
        .then(|| Error::new(ErrorKind::Data, lines.join("\n")).with_hint(hints.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::super::{Input, Role};
    use super::*;

    #[test]
    fn reading_stops_at_the_limits_of_a_corpus() {
        let (words, sentences) = (MOST_WORDS - 1, MOST_SENTENCES - 1);
        for (words, sentences, limit) in [
            (words, 0, "20 million words"),
            (0, sentences, "2 million sentences"),
        ] {
            for text in [
                "a O\n\nb O\n\nc O\n",
                r#"{"text": "It rained. It snowed.", "spans": []}"#,
            ] {
                let mut problems = Problems::new("a", false);
                problems.grow(words, sentences);
                Input::Text(text.to_owned()).read(&Default::default(), Role::Gold, &mut problems);
                let said = refusal(&problems.faults).unwrap().to_string();
                assert_eq!(
                    said,
                    format!("a: takes the corpus past the limit of {limit}")
                );
            }
        }
    }
}
