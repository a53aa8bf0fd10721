//! Judging each sentence of a corpus with a model that was trained on the rest.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use indicatif::HumanDuration;

use super::letters_of;
use crate::backend::Device;
use crate::config::Config;
use crate::corpus::{Corpus, Document, Sentence, counted};
use crate::error::{Error, ErrorKind, Result};
use crate::monitor::{Event, Monitor};
use crate::tagger::{Judgement, Tagger};
use crate::train::{Data, RunFolder, train_and_score};

/// A long document is cut up, so that each fold has at least about this many pieces.
const PIECES_A_FOLD: usize = 4;
/// The first steps are slower than the rest, so the speed is taken at this one.
const TIMED_STEP: usize = 8;

/// Consecutive sentences of a document, and the fold that judges them.
type Piece<'a> = (&'a [Sentence], usize);

/// In the order of the corpus. Pieces with the same text share a fold.
pub(super) fn deal(corpus: &Corpus, folds: usize) -> Vec<Piece<'_>> {
    let most = (corpus.sentences().count() / (PIECES_A_FOLD * folds)).max(1);
    let pieces = corpus
        .documents
        .iter()
        .flat_map(|it| it.sentences.chunks(most));
    let mut numbers = HashMap::new();
    let with_fold = |piece| {
        let next = numbers.len();
        (
            piece,
            *numbers.entry(letters_of(piece)).or_insert(next) % folds,
        )
    };
    pieces.map(with_fold).collect()
}

/// What the model for `fold` is trained on, and what it judges. A copy of a judged sentence is not
/// trained on either.
pub(super) fn divide(pieces: &[Piece], fold: usize) -> [Vec<Document>; 2] {
    let judged = pieces.iter().filter(|it| it.1 == fold).map(|it| it.0);
    let unseen: HashSet<String> = judged
        .clone()
        .flat_map(|it| it.chunks(1))
        .map(letters_of)
        .collect();
    let trained = pieces.iter().map(|(piece, _)| {
        let kept = piece
            .chunks(1)
            .filter(|it| !unseen.contains(&letters_of(it)));
        Vec::from_iter(kept.flatten().cloned())
    });
    [
        trained
            .filter(|it| !it.is_empty())
            .map(Document::new)
            .collect(),
        judged.map(|piece| Document::new(piece.to_vec())).collect(),
    ]
}

/// A judgement of each sentence. `config` names the corpus as its training data. `begins` hears of
/// each fold, counted from 1. The models are not kept.
pub fn judge_by_folds(
    corpus: &Corpus,
    folds: usize,
    config: &Config,
    device: &Device,
    monitor: &Monitor,
    begins: impl Fn(usize),
) -> Result<Vec<Judgement>> {
    let pieces = deal(corpus, folds);
    if !pieces.iter().any(|it| it.1 == folds - 1) {
        let message = format!("{}: has too little text for {folds} folds", corpus.name);
        return Err(Error::new(ErrorKind::Data, message).with_hint("judge it with a trained model"));
    }
    monitor.note(format!(
        "Training {}, each without the part of the data that it will judge.",
        counted(folds, "model")
    ));
    let (mut by_fold, started) = (Vec::new(), Instant::now());
    for fold in 0..folds {
        begins(fold + 1);
        let [documents, judged] = divide(&pieces, fold);
        let trained = Corpus {
            name: format!("{} (without fold {})", corpus.name, fold + 1),
            documents,
            documents_known: corpus.documents_known,
            warnings: Vec::new(),
        };
        let quiet = match fold {
            0 => forecasting(monitor, folds, corpus.word_count()),
            _ => monitor.without_notes(),
        };
        let mut trained = Some(trained);
        let data = Data::gather(config, |_| trained.take())?;
        let temporary = std::env::temp_dir();
        let scratch = tempfile::tempdir_in(&temporary)
            .map_err(|cause| Error::io("cannot write to", &temporary, cause))?;
        let folder = RunFolder::claim(scratch.path(), false)?;
        train_and_score(config, data, folder, device, &quiet, &[], None)?;
        let tagger = Tagger::load(&scratch.path().to_string_lossy(), device, None, &quiet)?;
        by_fold.push(tagger.judge(&judged, &quiet)?.into_iter());
        let left = started
            .elapsed()
            .mul_f64((folds - fold - 1) as f64 / (fold + 1) as f64);
        if fold + 1 < folds {
            let left = HumanDuration(left);
            monitor.note(format!(
                "Fold {} is done, with about {left} to go.",
                fold + 1
            ));
        }
    }
    let mut judgements = Vec::new();
    for (piece, fold) in pieces {
        judgements.extend(by_fold[fold].by_ref().take(piece.len()));
    }
    Ok(judgements)
}

/// For the first fold: it drops that run's notes, and says how long all the folds will take.
fn forecasting(monitor: &Monitor, folds: usize, words: usize) -> Monitor {
    let (outer, quiet, reports) = (
        monitor.clone(),
        monitor.without_notes(),
        AtomicUsize::new(1),
    );
    let listener = move |event: Event| {
        if let Event::Step(step) = &event
            && reports.fetch_add(1, Ordering::Relaxed) == TIMED_STEP.min(step.steps.div_ceil(2))
        {
            let steps_left = (step.steps - step.steps_done).max(1);
            let a_fold = step.words_left as f64 * step.steps as f64 / steps_left as f64;
            // Tagging a word costs a third of training on one.
            let all = folds as f64 * a_fold + words as f64 / 3.0;
            let time = Duration::try_from_secs_f64(all / step.words_per_second).unwrap_or_default();
            outer.note(format!(
                "At this speed they should take about {}.",
                HumanDuration(time)
            ));
        }
        quiet.emit(event);
    };
    Monitor {
        listener: Arc::new(listener),
        ..monitor.clone()
    }
}
