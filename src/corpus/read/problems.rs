//! Gathers what is wrong or doubtful in a file, so that it can be mended in one go.

use std::collections::{HashMap, HashSet};

use crate::corpus::keys;
use crate::corpus::warning::SKIPPED_SENTENCE;
use crate::corpus::{Warning, counted};
use crate::error::{Error, ErrorKind};
use crate::message::{Message, message};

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

/// Why a file or a record cannot be read, before it is known where to say so.
#[derive(Clone)]
pub struct Refusal {
    pub code: &'static str,
    pub what: String,
    pub hint: Message,
}

impl Refusal {
    pub fn new(code: &'static str, what: impl Into<String>, hint: impl Into<Message>) -> Self {
        let (what, hint) = (what.into(), hint.into());
        Self { code, what, hint }
    }
}

pub fn format_hint() -> Message {
    let shapes = "a corpus is words with tags, or text with spans; docs/data.md lists the formats";
    message![
        shapes,
        ", and ",
        keys::INPUT_FORMAT,
        " names one that was mistaken"
    ]
}

/// Something that keeps a file from being used.
#[derive(Clone)]
pub struct Fault {
    pub warning: Warning,
    hint: Message,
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
        hint: impl Into<Message>,
    ) {
        self.refuse(line.into(), Refusal::new(code, what, hint));
    }

    /// The same, for one that a reader returned.
    pub fn refuse(&mut self, line: Option<usize>, refusal: Refusal) {
        self.add(line, refusal, false);
    }

    /// A fault of one sentence or record, which the caller leaves out if bad lines are skipped.
    pub fn bad_line(&mut self, line: usize, refusal: Refusal) {
        self.add(Some(line), refusal, true);
    }

    fn add(&mut self, line: Option<usize>, refusal: Refusal, is_local: bool) {
        if !self.is_full() {
            self.faults.push(Fault {
                warning: self.placed(refusal.code, line, refusal.what.into()),
                hint: refusal.hint,
                record: self.record,
                is_local,
            });
        }
    }

    /// Whether this is the first time that `what` comes up in the file.
    pub fn is_new(&mut self, what: &str) -> bool {
        self.said_once.insert(what.to_owned())
    }

    /// Runs `report` with its messages placed in another file, if one is given.
    pub fn in_file<T>(&mut self, file: Option<&str>, report: impl FnOnce(&mut Self) -> T) -> T {
        let Some(file) = file else {
            return report(self);
        };
        let outer = std::mem::replace(&mut self.file, file.to_owned());
        let outcome = report(self);
        self.file = outer;
        outcome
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
        what: impl Into<Message>,
    ) {
        if self.warnings.len() < MOST_WARNINGS {
            let warning = self.placed(code, line.into(), what.into());
            self.warnings.push(warning);
        }
    }

    pub fn warn_once(&mut self, code: &'static str, line: usize, what: impl Into<Message>) {
        let what = what.into();
        if self.is_new(&what) {
            self.warn(code, line, what);
        }
    }

    /// Whether reading should stop.
    pub fn is_full(&self) -> bool {
        self.faults.len() >= MOST_FAULTS || self.size.limit_passed().is_some()
    }

    fn placed(&self, code: &'static str, line: Option<usize>, what: Message) -> Warning {
        let message = match self.record {
            Some(record) => message![format!("record {record}: "), what],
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

    /// The error that lists the first faults, if there are any. `may_skip` says whether the caller
    /// could go on without a line, so that a hint can offer it.
    pub fn error(&self, may_skip: bool) -> Option<Error> {
        let (listed, rest) = self
            .faults
            .split_at(self.faults.len().min(MOST_IN_AN_ERROR));
        let mut lines = Message::join(listed.iter().map(|it| &it.warning), "\n");
        if !rest.is_empty() {
            lines += format!("\nand {}", counted(rest.len(), "more fault"));
        }
        let mut said = HashSet::new();
        let hints = listed
            .iter()
            .map(|it| &it.hint)
            .filter(|&it| said.insert(it));
        let mut hint = Message::join(hints, "\n");
        if may_skip && self.faults.iter().all(|fault| fault.is_local) {
            let effect = " goes on without the sentences or records that are named";
            hint += message!["\n", keys::SKIP_BAD_LINES.to(true), effect];
        }
        (!listed.is_empty()).then(|| Error::new(ErrorKind::Data, lines).with_hint(hint))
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
            if !first.hint.ends_with(&*format_hint()) {
                first.hint += message!["\n", format_hint()];
            }
            first.is_local = false;
            self.faults.push(first);
            self.warnings.clear();
        } else if self.skips_bad_lines {
            self.warnings.extend(local.into_iter().map(|fault| Warning {
                code: SKIPPED_SENTENCE,
                message: message![
                    fault.warning.message,
                    "; its sentence or record was left out"
                ],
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
    let mut counts: HashMap<Message, usize> = HashMap::new();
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

#[cfg(test)]
mod tests {
    use super::super::{Input, Reading, Role};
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
                let options = &Default::default();
                let mut reading = Reading {
                    options,
                    role: Role::Gold,
                    line: 1,
                    problems,
                };
                Input::Text(text.to_owned()).read(&mut reading);
                let said = reading.problems.error(true).unwrap().to_string();
                assert_eq!(
                    said,
                    format!("a: takes the corpus past the limit of {limit}")
                );
            }
        }
    }
}
