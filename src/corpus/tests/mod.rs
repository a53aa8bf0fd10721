mod checks;
mod errors;
mod reading;
mod sentences;
mod splits;

use super::{Corpus, ReadOptions, Warning};

fn parse(text: &str) -> Corpus {
    parse_as("a.conll", text)
}

fn parse_as(name: &str, text: &str) -> Corpus {
    Corpus::parse(name, text, &ReadOptions::default()).unwrap()
}

/// Each warning as `[code] file:line: message`.
fn shown(warnings: &[Warning]) -> Vec<String> {
    warnings
        .iter()
        .map(|warning| format!("[{}] {warning}", warning.code))
        .collect()
}
