mod checks;
mod errors;
mod files;
mod formats;
mod json;
mod misreadings;
mod nesting;
mod offsets;
mod properties;
mod reading;
mod record_formats;
mod sentences;
mod skipping;
mod spans;
mod splits;
mod tables;
mod tags;
mod unlabelled;

use super::{Corpus, ReadOptions, Warning};
use crate::error::Result;

fn parse(text: &str) -> Corpus {
    parse_as("a.conll", text)
}

fn parse_as(name: &str, text: &str) -> Corpus {
    Corpus::parse(name, text, &ReadOptions::default()).unwrap()
}

/// The options that these JSON fields set.
fn options(fields: &str) -> ReadOptions {
    serde_json::from_str(&format!("{{{fields}}}")).unwrap()
}

fn parse_with(fields: &str, text: &str) -> Result<Corpus> {
    Corpus::parse("a", text, &options(fields))
}

/// The error and its hint.
fn refusal(fields: &str, text: &str) -> String {
    let error = parse_with(fields, text).unwrap_err();
    format!("{error}\nhint: {}", error.hint().unwrap())
}

/// `word/TAG` or a bare word tagged `O`; `|` between sentences and `||` between documents.
fn outline(corpus: &Corpus) -> String {
    let mut parts = Vec::new();
    for document in &corpus.documents {
        for sentence in &document.sentences {
            for (word, tag) in sentence.words().iter().zip(sentence.tags()) {
                parts.push(match tag.label() {
                    Some(_) => format!("{}/{tag}", word.text),
                    None => word.text.clone(),
                });
            }
            parts.push("|".to_owned());
        }
        if corpus.documents_known {
            parts.pop();
            parts.push("||".to_owned());
        }
    }
    parts.pop();
    parts.join(" ")
}

/// Reads `target` in a folder that holds `files`.
fn read_among(files: &[(&str, &[u8])], target: &str, fields: &str) -> Result<Corpus> {
    let dir = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(dir.path().join(name), bytes).unwrap();
    }
    Corpus::read(&dir.path().join(target), &options(fields))
}

fn codes(warnings: &[Warning]) -> Vec<&str> {
    warnings.iter().map(|warning| warning.code).collect()
}

/// Each warning as `[code] file:line: message`.
fn shown(warnings: &[Warning]) -> Vec<String> {
    warnings
        .iter()
        .map(|warning| format!("[{}] {warning}", warning.code))
        .collect()
}
