//! `burn-ner score`

use std::path::PathBuf;

use super::flags::{ReadFlags, ScoreFlags};
use super::output;
use crate::error::Result;
use crate::score::score_files;

#[derive(clap::Args)]
pub struct Arguments {
    /// The gold tags; alone, a file with gold and predicted tags in its last two columns
    gold: PathBuf,
    /// The same words with predicted tags
    predicted: Option<PathBuf>,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        gold,
        predicted,
        score,
        read,
    } = arguments;
    let scores = score_files(&gold, predicted.as_deref(), &read.options()?, score.rule())?;
    output::print_scores(&scores, score.json)
}
