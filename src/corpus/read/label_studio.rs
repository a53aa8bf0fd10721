//! A task in Label Studio's full export, which may have been annotated any number of times.

use std::collections::HashSet;

use serde_json::Value;

use super::fields::{Fields, Refusal, TEXT_NAMES, misshapen, named};
use super::problems::Problems;
use super::spans::read_document;
use crate::corpus::{Document, ReadOptions, quoted};

/// `None` for a task that is left out, with a warning.
pub fn read_task(
    data: &Fields,
    task: &Fields,
    line: usize,
    options: &ReadOptions,
    problems: &mut Problems,
) -> Result<Option<Document>, Refusal> {
    let chosen = &options.word_column;
    let strings: Vec<&str> = data.values().filter_map(Value::as_str).collect();
    let text = match named(data, chosen, TEXT_NAMES).find_map(|(_, it)| it.as_str()) {
        Some(text) => text,
        None if chosen.is_none() && strings.len() == 1 => strings[0],
        None => return Err(misshapen("has no `text` in its `data`")),
    };
    let all = task.get("annotations").or(task.get("completions"));
    let annotations: Vec<&Value> = (all.and_then(Value::as_array).into_iter().flatten())
        .filter(|annotation| annotation["was_cancelled"] != true)
        .collect();
    let truth = annotations.iter().find(|it| it["ground_truth"] == true);
    let Some(annotation) = truth.or(annotations.first()) else {
        problems.warn("skipped-record", line, "has no annotation; left out");
        return Ok(None);
    };
    if truth.is_none() && annotations.len() > 1 {
        let what = format!("has {} annotations; the first was read", annotations.len());
        problems.warn("several-annotations", line, what);
    }
    let Some(results) = annotation["result"].as_array() else {
        return Err(misshapen("has an annotation with no `result`"));
    };
    // The other results are relations, choices and notes.
    let values = results.iter().map(|result| &result["value"]);
    let (spans, others): (Vec<&Value>, Vec<&Value>) =
        values.partition(|it| it.get("labels").is_some());
    let starts: HashSet<&Value> = spans.iter().map(|span| &span["start"]).collect();
    for start in others.iter().filter_map(|other| other.get("start")) {
        if !starts.contains(start) {
            let what = format!(
                "the region at {} has no `labels`; left out",
                quoted(&start.to_string())
            );
            problems.warn("skipped-span", line, what);
        }
    }
    Ok(read_document(text, &spans, line, options, problems))
}
