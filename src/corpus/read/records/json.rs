//! Finds the records of a JSON or JSON Lines file, each with its line.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::RecordReader;
use crate::corpus::keys;
use crate::message::message;

use crate::corpus::read::formats::{pandas, word_lists};
use crate::corpus::read::problems::Problems;
use crate::corpus::read::spelling::is_tag;
use crate::corpus::read::text::{BYTE_ORDER_MARK, LineCounter};
use crate::corpus::read::{Contents, Reading, Refusal};

/// A file may have a title above its first record.
const LINES_TO_FIRST_RECORD: usize = 20;
const LARGEST_RECORD_BYTES: usize = 16 << 20;
pub const MOST_RECORDS: usize = 5_000_000;

/// Where an object that is the whole file keeps its records.
const WRAPPER_KEYS: [&str; 6] = [
    "annotations",
    "data",
    "documents",
    "examples",
    "records",
    "sentences",
];

pub fn signature(sample: &str) -> bool {
    // After a title, a code fence or a comment it is still JSON, and its reader gives the better error.
    let is_preamble = |line: &&str| {
        line.trim().is_empty() || ["```", "//", "# "].iter().any(|it| line.starts_with(it))
    };
    let is_record = |line: &str| line.starts_with("{\"") && line.trim_end().ends_with('}');
    if sample.lines().take(LINES_TO_FIRST_RECORD).any(is_record) {
        return true;
    }
    let mut lines = sample.lines().skip_while(is_preamble).peekable();
    let last_cell = lines.peek().and_then(|line| line.split_whitespace().last());
    if last_cell.is_some_and(|cell| is_tag(cell) && !cell.contains(['"', ']', '}'])) {
        return false;
    }
    let mut marks = lines.flat_map(str::chars).filter(|c| !c.is_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some('{'), Some('"' | '\'' | '}')) | (Some('['), Some('{' | '[' | '"' | '(' | ']'))
    )
}

pub fn read(text: &str, reading: &mut Reading) -> Contents {
    let mut records = Vec::new();
    let values = top_values(text, &mut reading.problems);
    let mut reader = RecordReader::default();
    if let [whole] = values[..]
        && let Some(rows) = pandas::rows(whole)
    {
        for (number, row) in (1..).zip(rows) {
            reading.problems.record = Some(number);
            if !reader.add(&row, 1, reading) {
                break;
            }
        }
        return reader.finish(reading);
    }
    for value in &values {
        let list = unwrapped(value).filter(|_| values.len() == 1);
        records.extend(items(list.unwrap_or(value)).unwrap_or_else(|| vec![value]));
    }

    if records.len() > MOST_RECORDS {
        let what = format!("is over the limit of {MOST_RECORDS} records");
        reading
            .problems
            .fault("too-large", None, what, "use a part of it");
        records.clear();
    }

    let mut counter = LineCounter::new(text);
    // Each record borrows from `text`, so its address tells where it starts.
    let start = |record: &RawValue| record.get().as_ptr().addr() - text.as_ptr().addr();
    let lines: Vec<usize> = records
        .iter()
        .map(|it| counter.line_at(start(it)))
        .collect();
    let share_lines = lines.windows(2).any(|pair| pair[0] == pair[1]);
    for (index, (record, line)) in records.into_iter().zip(lines).enumerate() {
        if reading.problems.is_full() {
            break;
        }
        reading.problems.record = share_lines.then_some(index + 1);
        if record.get().len() > LARGEST_RECORD_BYTES {
            let what = format!(
                "is over the limit of {} MiB a record",
                LARGEST_RECORD_BYTES >> 20
            );
            reading
                .problems
                .fault("too-large", line, what, "cut it into several documents");
            continue;
        }
        match serde_json::from_str::<Value>(record.get()) {
            Ok(record) => drop(reader.add(&record, line, reading)),
            Err(cause) => syntax_fault(&cause, line, true, &mut reading.problems),
        }
    }
    reader.finish(reading)
}

/// JSON Lines is parsed a line at a time, so that one bad line hides no others.
fn top_values<'a>(text: &'a str, problems: &mut Problems) -> Vec<&'a RawValue> {
    let lines = || {
        let trimmed = text
            .lines()
            .map(|it| it.trim_start_matches(BYTE_ORDER_MARK));
        (1..).zip(trimmed).filter(|(_, it)| !it.trim().is_empty())
    };
    let is_whole = |(_, line): (usize, &str)| {
        line.starts_with(['{', '[']) && serde_json::from_str::<&RawValue>(line).is_ok()
    };
    let opens_a_list = lines().next().is_some_and(|first| {
        !is_whole(first) && first.1.trim_start().starts_with('[') || first.1.trim() == "{"
    });
    let mut values = Vec::new();
    if !opens_a_list && lines().take(3).any(is_whole) {
        for (number, line) in lines().take(MOST_RECORDS + 1) {
            match serde_json::from_str(line) {
                Ok(value) => values.push(value),
                Err(_) if problems.is_full() => break,
                Err(cause) => syntax_fault(&cause, number, true, problems),
            }
        }
        return values;
    }
    for value in serde_json::Deserializer::from_str(text)
        .into_iter()
        .take(MOST_RECORDS + 1)
    {
        match value {
            Ok(value) => values.push(value),
            Err(cause) => {
                syntax_fault(&cause, 1, false, problems);
                break;
            }
        }
    }
    values
}

/// `first_line`: where the text that was parsed starts in the file. `is_local`: whether the
/// records after it can still be found.
fn syntax_fault(
    cause: &serde_json::Error,
    first_line: usize,
    is_local: bool,
    problems: &mut Problems,
) {
    let line = first_line + cause.line().saturating_sub(1);
    let message = cause.to_string();
    let reason = message.split(" at line ").next().unwrap_or_default();
    if reason.starts_with("recursion limit") {
        let what = "is over the limit of 127 levels of nesting";
        problems.fault("too-large", line, what, "remove the deeply nested field");
    } else {
        let what = format!("is not JSON at column {}: {reason}", cause.column());
        let rules = "mend the JSON, which allows no comments, trailing commas or single quotes; \
            if the file is not JSON, name its format with ";
        let refusal = Refusal::new("bad-line", what, message![rules, keys::INPUT_FORMAT]);
        if is_local {
            problems.tried += 1;
            problems.bad_line(line, refusal);
        } else {
            problems.refuse(Some(line), refusal);
        }
    }
}

fn unwrapped(value: &RawValue) -> Option<&RawValue> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(value.get()).ok()?;
    let is_record = ["text", "tokens", "words", "ner"]
        .iter()
        .any(|&key| fields.contains_key(key))
        || fields
            .get("data")
            .is_some_and(|it| !it.get().starts_with('['));
    let mut lists = WRAPPER_KEYS.iter().filter_map(|&key| fields.get(key));
    let list = lists.find(|list| list.get().starts_with('['));
    list.copied().filter(|_| !is_record)
}

/// The items of a list of records. spaCy's `[text, {…}]` is one record, and so is a list of words.
fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    let inside = value.get().strip_prefix('[')?.trim_start();
    let is_list = inside.starts_with(['{', '[', ']', 'n']);
    let items: Vec<&RawValue> = is_list.then(|| serde_json::from_str(value.get()).ok())??;
    let first = items
        .first()
        .filter(|it| it.get().len() <= LARGEST_RECORD_BYTES);
    let first = first.and_then(|it| serde_json::from_str(it.get()).ok());
    (!first.is_some_and(|first| word_lists::opens_a_sentence(&first))).then_some(items)
}
