//! Seeing whether a trained model keeps its tags in int8, so that tagging may use it unasked.

use super::Run;
use crate::config::Precision;
use crate::corpus::Prediction;
use crate::encode::{Words, words_of};
use crate::error::{ErrorKind, Result};
use crate::score::agreement;
use crate::tagger::{Int8Check, Tagger};

/// About how many words are compared.
const WORDS: usize = 10_000;
/// With fewer entities than this, agreeing on them shows too little.
const LEAST_ENTITIES: usize = 100;
/// The entities that change are those that the model was unsure of, and about as many are mended
/// as spoilt. So F1 moves by a small part of what this allows.
const LEAST_AGREEMENT: f64 = 0.99;

/// `tagger` is in f32. It may be on a GPU, but int8 is tried where it would be used, on the CPU.
///
/// A model is whole without the check, so only a request to stop is an error.
pub fn check(run: &Run, tagger: &Tagger) -> Result<Option<Int8Check>> {
    match compare(run, tagger) {
        Err(error) if error.kind() != ErrorKind::Interrupted => {
            let warning = format!("the model could not be checked in int8: {error}");
            run.monitor.warn(warning);
            Ok(None)
        }
        compared => compared.map(Some),
    }
}

fn compare(run: &Run, tagger: &Tagger) -> Result<Int8Check> {
    let (documents, monitor) = (sample(run), &run.monitor);
    let expected = tagger.tag_words(&documents, monitor)?;
    let in_int8 = tagger.reloaded(&tagger.device().cpu(), Precision::Int8)?;
    let found = in_int8.tag_words(&documents, monitor)?;

    let lengths = Vec::from_iter(documents.iter().flatten().map(Vec::len));
    let changed = lengths.iter().zip(expected.iter().zip(&found));
    let changed = changed.map(|(&words, (expected, found))| {
        let [expected, found] = [expected, found].map(|it| Prediction::to_tags(it, words));
        let differs = |&word: &usize| {
            let [expected, found] = [&expected, &found].map(|layers| {
                let tags = layers.iter().map(move |tags| &tags[word]);
                tags.filter(|tag| tag.label().is_some())
            });
            !expected.eq(found)
        };
        (0..words).filter(differs).count()
    });
    let entities = agreement(&expected, &found);
    let check = Int8Check {
        words: lengths.iter().sum(),
        changed_words: changed.sum(),
        entities: entities.gold,
        agreement: entities.f1,
        keeps_tags: entities.gold >= LEAST_ENTITIES && entities.f1 >= LEAST_AGREEMENT,
    };
    let verdict = match check.keeps_tags {
        true => "so tagging will use it",
        false if check.entities < LEAST_ENTITIES => "which hold too few entities to rely on it",
        false => "which is too many for tagging to use it unasked",
    };
    monitor.note(format!(
        "int8 changes the tags of {} of {} words, {verdict}.",
        check.changed_words, check.words
    ));
    Ok(check)
}

/// A model is surer of the text that it was trained on, so that is used only to make up for a small
/// dev set. Test is never used.
fn sample(run: &Run) -> Vec<Words<'_>> {
    let dev = run.data.held_out_dev(&run.config);
    let entities: usize = dev
        .iter()
        .flat_map(|dev| dev.entity_counts().into_values())
        .sum();
    let training = (entities < 2 * LEAST_ENTITIES).then(|| run.documents());
    let dev = dev.map(|dev| Vec::from_iter(&dev.documents));
    let (mut sample, mut words) = (Vec::new(), 0);
    for documents in dev.into_iter().chain(training) {
        let documents = words_of(documents);
        // Neighbouring documents are alike, so these are spread over the whole corpus.
        let total: usize = documents.iter().flatten().map(Vec::len).sum();
        for mut document in documents.into_iter().step_by((total / WORDS).max(1)) {
            document.retain(|sentence| {
                let is_wanted = words < WORDS;
                words += sentence.len();
                is_wanted
            });
            sample.extend((!document.is_empty()).then_some(document));
        }
    }
    sample
}
