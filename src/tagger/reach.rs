//! Counting the gold entities that a model cannot find, however well it is trained.

use crate::corpus::{Corpus, Entity, Sentence};
use crate::model::SpanLimits;

/// A warning for each reason that puts some of `corpus` out of a model's reach. `spans` is `None`
/// for a model that gives each word one tag.
pub fn out_of_reach(corpus: &Corpus, spans: Option<SpanLimits>) -> Vec<String> {
    let all: usize = corpus.entity_counts().values().sum();
    let warn = |count: &dyn Fn(&Sentence) -> usize, what: &str| {
        let count: usize = corpus.sentences().map(count).sum();
        (count > 0).then(|| format!("{}: {count} of its {all} entities {what}", corpus.name))
    };
    let Some(limits) = spans else {
        let what = "overlap another, so a model that gives each word one tag can neither learn \
            nor find them; model.head=span finds nested entities";
        let inner =
            |sentence: &Sentence| sentence.entities().len() - sentence.outer_entities().len();
        return Vec::from_iter(warn(&inner, what));
    };
    let SpanLimits {
        max_words,
        depth,
        shared_spans,
    } = limits;
    let count = |is_lost: &dyn Fn(&Entity, &[Entity]) -> bool, what: String| {
        let in_sentence = |sentence: &Sentence| {
            let entities = sentence.entities();
            (0..entities.len())
                .filter(|&at| is_lost(&entities[at], &entities[..at]))
                .count()
        };
        warn(&in_sentence, &what)
    };
    // An entity comes after all that contain it, and after any that it crosses into.
    let warnings = [
        count(
            &|entity, _| entity.words().len() > max_words,
            format!(
                "are longer than {max_words} words, so this model cannot find them; train with a higher model.max_span_words"
            ),
        ),
        count(
            &|entity, earlier| {
                earlier
                    .iter()
                    .any(|it| entity.start < it.end && !it.contains(entity))
            },
            "overlap another without being inside it, so this model can find only one of the two"
                .to_owned(),
        ),
        count(
            &|entity, earlier| {
                let is_shared = earlier
                    .last()
                    .is_some_and(|it| it.words() == entity.words());
                (is_shared && !shared_spans)
                    || earlier.iter().filter(|it| it.contains(entity)).count() >= depth
            },
            "nest in a way that this model's training data never did, so it cannot find them all"
                .to_owned(),
        ),
    ];
    warnings.into_iter().flatten().collect()
}
