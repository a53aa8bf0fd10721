//! Printing: results go to stdout, and messages to stderr.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};
use crate::report::Table;
use crate::score::Scores;

const READER_LEFT: &str = "standard output was closed";

pub fn written(result: io::Result<()>) -> Result<()> {
    result.map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::new(ErrorKind::Io, READER_LEFT),
        _ => Error::io("cannot write to", "standard output".as_ref(), cause),
    })
}

/// A closed pipe, as `head` leaves, ends the work but is not a failure.
pub fn reader_left(error: &Error) -> bool {
    error.to_string() == READER_LEFT
}

pub fn print(text: impl std::fmt::Display) -> Result<()> {
    let mut stdout = io::stdout();
    written(match stdout.is_terminal() {
        true => writeln!(stdout, "{}", harmless(&text.to_string())),
        false => writeln!(stdout, "{text}"),
    })
}

/// Escapes control characters, so that a terminal does not act on those in a file's name or text.
pub fn harmless(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for next in text.chars() {
        match next.is_control() && !"\n\t".contains(next) {
            true => spelt.extend(next.escape_unicode()),
            false => spelt.push(next),
        }
    }
    spelt
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(format_args!("{:#}", serde_json::json!(value)))
}

pub fn say(text: impl std::fmt::Display) {
    // Where stderr is closed there is nobody to tell.
    writeln!(io::stderr(), "{}", harmless(&text.to_string())).ok();
}

pub fn print_scores(scores: &Scores, json: bool) -> Result<()> {
    if json {
        print_json(scores)
    } else {
        print(Table::of_scores(scores).text())
    }
}

/// What to type to run this program again with these arguments, quoted for a shell.
pub fn command(arguments: &[&str]) -> String {
    let quote = |argument: &&str| shlex::try_quote(argument).map_or(String::new(), Into::into);
    let arguments: Vec<String> = arguments.iter().map(quote).collect();
    let program =
        if std::env::var("CARGO_PKG_NAME").is_ok_and(|name| name == env!("CARGO_PKG_NAME")) {
            let gpu = [
                ("cuda", cfg!(feature = "cuda")),
                ("wgpu", cfg!(feature = "wgpu")),
            ];
            let gpu = gpu
                .iter()
                .filter(|(_, built)| *built)
                .map(|(name, _)| format!(" --features {name}"));
            format!("cargo run --release{} --", gpu.collect::<String>())
        } else {
            "burn-ner".to_owned()
        };
    format!("{program} {}", arguments.join(" "))
}
