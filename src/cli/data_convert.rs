//! `burn-ner data convert`

use std::path::PathBuf;

use super::destination::check_stdout;
use super::flags::ReadFlags;
use super::output;
use super::wording::worded;
use crate::corpus::{Corpus, check_corpus, conll_losses, summarize, to_conll, to_jsonl};
use crate::error::Result;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A word on each line, and its IOB2 tag in each layer of entities
    Conll,
    /// A JSON object for each sentence of words, or for each text with spans
    Jsonl,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A labelled file, or a folder with a document in each file
    file: PathBuf,
    /// The format to write to standard output
    #[arg(long)]
    to: Format,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    check_stdout([&arguments.file])?;
    let corpus = Corpus::read(&arguments.file, &arguments.read.options()?)?;
    let (text, losses) = match arguments.to {
        Format::Conll => (to_conll(&corpus)?, conll_losses(&corpus)),
        Format::Jsonl => (to_jsonl(&corpus)?, None),
    };
    for warning in summarize(&[check_corpus(&corpus), Vec::from_iter(losses)].concat()) {
        output::say(format!("warning: {}", worded(&warning.into())));
    }
    output::print(text.strip_suffix('\n').unwrap_or(&text))
}
