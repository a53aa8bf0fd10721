//! Finds the records of a JSON or JSON Lines file, each with its line.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::Contents;
use super::layers::Layer;
use super::problems::Problems;
use super::record::RecordReader;
use super::text::{BYTE_ORDER_MARK, LineCounter};
use crate::corpus::ReadOptions;

const LARGEST_RECORD_BYTES: usize = 16 << 20;
const MOST_RECORDS: usize = 5_000_000;

/// Where an object that is the whole file keeps its records.
const WRAPPER_KEYS: [&str; 6] = [
    "annotations",
    "data",
    "documents",
    "examples",
    "records",
    "sentences",
];

const SYNTAX_HINT: &str = "mend the JSON, which allows no comments, trailing commas or single \
    quotes; if the file is not JSON, name its format with `--input-format`";

pub fn read(text: &str, options: &ReadOptions, layer: Layer, problems: &mut Problems) -> Contents {
    let mut records = Vec::new();
    let values = top_values(text, problems);
    for value in &values {
        let list = unwrapped(value).filter(|_| values.len() == 1);
        records.extend(items(list.unwrap_or(value)).unwrap_or_else(|| vec![value]));
    }

    if records.len() > MOST_RECORDS {
        let what = format!("is over the limit of {MOST_RECORDS} records");
        problems.fault("too-large", None, what, "use a part of it");
        records.clear();
    }

    let mut reader = RecordReader::new(options, layer);
    let mut counter = LineCounter::new(text);
    // Each record borrows from `text`, so its address tells where it starts.
    let start = |record: &RawValue| record.get().as_ptr().addr() - text.as_ptr().addr();
    let lines: Vec<usize> = records
        .iter()
        .map(|it| counter.line_at(start(it)))
        .collect();
    let share_lines = lines.windows(2).any(|pair| pair[0] == pair[1]);
    for (index, (record, line)) in records.into_iter().zip(lines).enumerate() {
        if problems.is_full() {
            break;
        }
        problems.record = share_lines.then_some(index + 1);
        if record.get().len() > LARGEST_RECORD_BYTES {
            let what = format!(
                "is over the limit of {} MiB a record",
                LARGEST_RECORD_BYTES >> 20
            );
            problems.fault("too-large", line, what, "cut it into several documents");
            continue;
        }
        match serde_json::from_str::<Value>(record.get()) {
            Ok(record) => reader.add(&record, line, problems),
            Err(cause) => syntax_fault(&cause, line, problems),
        }
    }
    problems.record = None;
    reader.finish(problems)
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
                Err(cause) => syntax_fault(&cause, number, problems),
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
                syntax_fault(&cause, 1, problems);
                break;
            }
        }
    }
    values
}

/// `first_line`: where the text that was parsed starts in the file.
fn syntax_fault(cause: &serde_json::Error, first_line: usize, problems: &mut Problems) {
    let line = first_line + cause.line().saturating_sub(1);
    let message = cause.to_string();
    let reason = message.split(" at line ").next().unwrap_or_default();
    if reason.starts_with("recursion limit") {
        let what = "is over the limit of 127 levels of nesting";
        problems.fault("too-large", line, what, "remove the deeply nested field");
    } else {
        let what = format!("is not JSON at column {}: {reason}", cause.column());
        problems.fault("bad-line", line, what, SYNTAX_HINT);
    }
}

fn unwrapped(value: &RawValue) -> Option<&RawValue> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(value.get()).ok()?;
    let is_record = ["text", "tokens", "words"]
        .iter()
        .any(|&key| fields.contains_key(key))
        || fields
            .get("data")
            .is_some_and(|it| !it.get().starts_with('['));
    let mut lists = WRAPPER_KEYS.iter().filter_map(|&key| fields.get(key));
    let list = lists.find(|list| list.get().starts_with('['));
    list.copied().filter(|_| !is_record)
}

/// The items of a list of records. spaCy's `[text, {…}]` is one record, not a list of them.
fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    let inside = value.get().strip_prefix('[')?.trim_start();
    let is_list = inside.starts_with(['{', '[', ']', 'n']);
    is_list.then(|| serde_json::from_str(value.get()).ok())?
}
