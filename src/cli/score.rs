//! `burn-ner score`

use std::path::PathBuf;

use super::destination::check_stdout;
use super::flags::{ReadFlags, ScoreFlags};
use super::output;
use crate::corpus::Column;
use crate::error::Result;
use crate::score::score_files;

#[derive(clap::Args)]
pub struct Arguments {
    /// The gold tags; alone, a file with gold and predicted tags in its last two columns
    gold: PathBuf,
    /// The same words with predicted tags
    predicted: Option<PathBuf>,
    /// The column or key of PREDICTED to score; --tag-column is that of GOLD
    #[arg(long, value_name = "COLUMN", requires = "predicted")]
    predicted_column: Option<Column>,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        gold,
        predicted,
        predicted_column,
        score,
        read,
    } = arguments;
    check_stdout([&gold].into_iter().chain(&predicted))?;
    let scores = score_files(
        &gold,
        predicted.as_deref(),
        &read.options()?,
        predicted_column,
        score.rule(),
    )?;
    output::print_scores(&scores, score.json)
}
