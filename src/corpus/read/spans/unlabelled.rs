//! Keeps passages that nobody annotated from being read as passages with no entities.

use super::Passage;
use super::missed_names::Missed;
use crate::corpus::keys;
use crate::corpus::read::Role;
use crate::corpus::read::problems::Problems;
use crate::corpus::read::records::fields::misshapen;
use crate::corpus::{Unlabelled, counted, quoted};
use crate::message::{Message, message};

/// A shorter run of passages with no spans says too little.
const SHORTEST_IDLE_RUN: usize = 4;

/// How seldom the run must arise by chance, at the rate of the passages before it.
const CHANCE_OF_IDLE_RUN: f64 = 1e-3;

/// What a file says about whether a passage was annotated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Someone finished it, so that no spans means no entities.
    Annotated,
    /// It has a list of spans, which its tool also writes for a text that nobody opened.
    Listed,
    /// It has no list, not even an empty one.
    Unlisted,
    /// Someone answered yes or no about one span, and the other words are unknown.
    Binary,
}

/// Leaves out or refuses the passages that are in doubt.
pub fn settle(
    passages: &mut Vec<Passage>,
    choice: Option<Unlabelled>,
    role: Role,
    problems: &mut Problems,
) {
    let with = |status: Status| passages.iter().filter(move |it| it.status == status);
    let mut refuse = |first: &Passage, what: String, hint: Message| {
        first.in_place(problems, |it| {
            it.fault("not-annotated", first.line, what, hint)
        });
    };
    if with(Status::Unlisted).count() == passages.len() {
        let what = "has text, but no record has spans";
        return problems.refuse(Some(passages[0].line), misshapen(what));
    }
    // A tagger that found nothing has still read the text.
    if role == Role::Predicted {
        return;
    }
    if choice != Some(Unlabelled::Skip)
        && let Some(first) = with(Status::Binary).next()
    {
        let what = format!(
            "is a binary answer about one span, which leaves the other words unknown; the file has {}",
            counted(with(Status::Binary).count(), "such record")
        );
        let advice = "train on fully annotated texts, as Prodigy's `ner.manual` and `ner.silver-to-gold` make; ";
        let skip = keys::UNLABELLED.to(Unlabelled::Skip);
        return refuse(
            first,
            what,
            message![advice, skip, " leaves the binary answers out"],
        );
    }
    match choice {
        None => {
            if let Some((first, what)) = doubt(passages) {
                let hint = message![
                    keys::UNLABELLED.to(Unlabelled::Skip),
                    " leaves out every text without spans; if they were read and have no entities, use ",
                    keys::UNLABELLED.to(Unlabelled::Keep),
                ];
                refuse(first, what, hint);
            }
        }
        Some(Unlabelled::Skip) => passages.retain(|passage| {
            let is_kept = passage.status != Status::Binary && !is_idle(passage);
            if !is_kept {
                let what = "is not known to be fully annotated; left out";
                passage.in_place(problems, |it| it.warn("skipped-record", passage.line, what));
            }
            is_kept
        }),
        Some(Unlabelled::Keep) => {}
    }
}

/// The first passage that may never have been annotated, and why that is likely.
fn doubt(passages: &[Passage]) -> Option<(&Passage, String)> {
    let unlisted = Vec::from_iter(passages.iter().filter(|it| it.status == Status::Unlisted));
    if let Some(first) = unlisted.first() {
        let count = counted(unlisted.len(), "such record");
        let what = "has no list of spans, so perhaps was never annotated; the file has";
        return Some((first, format!("{what} {count}")));
    }
    if let Some(run) = idle_run(passages) {
        let last = format!("the last {} of {} texts", run.len(), passages.len());
        let what = format!("from here on, {last} have no spans, so perhaps were never annotated");
        return Some((&run[0], what));
    }
    let idle = Vec::from_iter(passages.iter().filter(|it| is_idle(it)));
    let Missed { first, name, texts } = Missed::among(&idle, passages)?;
    let what = format!(
        "has no spans, though {} is an entity elsewhere; {texts} of the {} texts with no spans \
         hold such names, so perhaps were never annotated",
        quoted(name),
        idle.len(),
    );
    Some((first, what))
}

fn is_idle(passage: &Passage) -> bool {
    passage.spans.is_empty() && passage.status != Status::Annotated
}

/// The passages at the end that have no spans, if they look like work that was not finished.
fn idle_run(passages: &[Passage]) -> Option<&[Passage]> {
    let (done, run) = passages.split_at(passages.iter().rposition(|it| !is_idle(it))? + 1);
    let longest_earlier = done.split(|it| !is_idle(it)).map(<[_]>::len).max()?;
    let empty = done.iter().filter(|it| it.spans.is_empty()).count();
    // Laplace's rule, so that a few passages that all have spans leave some doubt.
    let rate = (empty + 1) as f64 / (done.len() + 2) as f64;
    let is_telling = run.len() >= SHORTEST_IDLE_RUN
        && run.len() > 2 * longest_earlier
        && rate.powf(run.len() as f64) < CHANCE_OF_IDLE_RUN;
    is_telling.then_some(run)
}
