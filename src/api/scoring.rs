//! Scoring predictions that were made elsewhere.

use std::path::Path;

use super::Settings;
use super::corpus::read_options;
use crate::corpus::{Scheme, Tag};
use crate::error::{Error, ErrorKind, Result};
use crate::score::{self, Rule, Scores};

/// Scores two files with the same words or texts, as `burn-ner score GOLD PREDICTED` does.
pub fn score_files(
    gold: impl AsRef<Path>,
    predicted: impl AsRef<Path>,
    rule: Rule,
) -> Result<Scores> {
    score_files_with(gold, predicted, rule, &Settings::new(), None)
}

/// As [`score_files`], following settings such as `data.encoding`. `data.tag_column` is for the gold
/// file, and `predicted_column` is the same for the other.
pub fn score_files_with(
    gold: impl AsRef<Path>,
    predicted: impl AsRef<Path>,
    rule: Rule,
    settings: &Settings,
    predicted_column: Option<&str>,
) -> Result<Scores> {
    let (gold, predicted) = (gold.as_ref(), Some(predicted.as_ref()));
    let column = predicted_column.and_then(|column| column.parse().ok());
    score::score_files(gold, predicted, &read_options(settings)?, column, rule)
}

/// Scores tags, given for each word of each sentence. The scheme that [`Rule::Strict`] holds the
/// predicted ones to is found as `docs/scoring.md` describes.
///
/// ```
/// use burn_ner::{Rule, score_tags};
///
/// let (gold, predicted) = ([["B-ORG", "I-ORG", "O"]], [["I-ORG", "I-ORG", "O"]]);
/// assert_eq!(score_tags(&gold, &predicted, Rule::Conlleval)?.overall.f1, 1.0);
/// assert_eq!(score_tags(&gold, &predicted, Rule::Strict)?.overall.f1, 0.0);
/// # Ok::<(), burn_ner::Error>(())
/// ```
pub fn score_tags<G: AsRef<str>, P: AsRef<str>>(
    gold: &[impl AsRef<[G]>],
    predicted: &[impl AsRef<[P]>],
    rule: Rule,
) -> Result<Scores> {
    let (gold, predicted) = (parse(gold, "gold")?, parse(predicted, "predicted")?);
    let length = |sentences: &[Vec<Tag>], at: usize| sentences.get(at).map(Vec::len);
    let mut all = 0..gold.len().max(predicted.len());
    if let Some(at) = all.find(|&at| length(&gold, at) != length(&predicted, at)) {
        let message = format!("gold[{at}] and predicted[{at}] differ in length, or one is missing");
        return Err(Error::new(ErrorKind::Data, message).with_hint("give one tag for each word"));
    }
    let [gold, predicted] =
        [&gold, &predicted].map(|side| Vec::from_iter(side.iter().map(std::slice::from_ref)));
    Ok(score::score_columns(&gold, &predicted, Scheme::Auto, rule))
}

fn parse<S: AsRef<str>>(sentences: &[impl AsRef<[S]>], name: &str) -> Result<Vec<Vec<Tag>>> {
    let parse_sentence = |(at, tags): (usize, &[S])| {
        let bad_tag = |cause| Error::new(ErrorKind::Data, format!("{name}[{at}]: {cause}"));
        tags.iter()
            .map(|tag| tag.as_ref().parse().map_err(bad_tag))
            .collect()
    };
    sentences
        .iter()
        .map(AsRef::as_ref)
        .enumerate()
        .map(parse_sentence)
        .collect()
}
