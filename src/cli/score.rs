//! `burn-ner score`

use std::path::PathBuf;

use super::flags::ScoreFlags;
use super::output;
use crate::corpus::Scheme;
use crate::error::Result;
use crate::score::score_files;

#[derive(clap::Args)]
pub struct Arguments {
    /// The gold tags; alone, a file with gold and predicted tags in its last two columns
    gold: PathBuf,
    /// The same words with predicted tags
    predicted: Option<PathBuf>,
    /// The tagging scheme: auto, io, iob1, iob2, bioes or bilou
    #[arg(long, default_value = "auto")]
    scheme: Scheme,
    #[command(flatten)]
    score: ScoreFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        gold,
        predicted,
        scheme,
        score,
    } = arguments;
    let scores = score_files(&gold, predicted.as_deref(), scheme, score.rule())?;
    output::print_scores(&scores, score.json)
}
