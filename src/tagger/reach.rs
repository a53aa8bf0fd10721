//! Counting the gold entities that a model cannot find, however well it is trained.

use crate::corpus::{Corpus, Entity, Sentence};
use crate::model::SpanLimits;

/// A warning for each reason that puts some of `corpus` out of a model's reach. `limits` is `None`
/// for a model that gives each word one tag.
pub fn out_of_reach(corpus: &Corpus, limits: Option<SpanLimits>) -> Vec<String> {
    let all: usize = corpus.entity_counts().values().sum();
    let on_words: usize = corpus.sentences().map(|it| it.entities().len()).sum();
    let off_words =
        "are not whole words of one sentence, as this model splits text, so it cannot find them";
    let mut reasons = vec![(all - on_words, off_words.to_owned())];
    match limits {
        Some(limits) => reasons.extend(beyond_span_head(corpus, limits)),
        None => {
            let outer: usize = corpus.sentences().map(|it| it.outer_entities().len()).sum();
            let inner = "overlap another, so a model that gives each word one tag can neither learn nor \
                find them; a neural model with model.head=span finds nested entities";
            reasons.push((on_words - outer, inner.to_owned()));
        }
    }
    let reasons = reasons.into_iter().filter(|(count, _)| *count > 0);
    let warn = |(count, reason)| format!("{}: {count} of its {all} entities {reason}", corpus.name);
    reasons.map(warn).collect()
}

fn beyond_span_head(corpus: &Corpus, limits: SpanLimits) -> [(usize, String); 3] {
    let (mut long, mut crossing, mut deep) = (0, 0, 0);
    for entities in corpus.sentences().map(Sentence::entities) {
        // The earlier entities that share a word with this one. Each contains it or crosses it.
        let mut open: Vec<&Entity> = Vec::new();
        for entity in entities {
            open.retain(|earlier| entity.start < earlier.end);
            let around = open.iter().filter(|it| it.contains(entity)).count();
            let is_shared = open.last().is_some_and(|it| it.words() == entity.words());
            long += usize::from(entity.words().len() > limits.max_words);
            crossing += usize::from(around < open.len());
            deep += usize::from(around >= limits.depth || (is_shared && !limits.shared_spans));
            open.push(entity);
        }
    }
    let max_words = limits.max_words;
    [
        (
            long,
            format!(
                "are longer than {max_words} words, so this model cannot find them; train with a higher model.max_span_words"
            ),
        ),
        (
            crossing,
            "overlap another without being inside it, so this model can find only one of the two"
                .to_owned(),
        ),
        (
            deep,
            "nest in a way that this model's training data never did, so it cannot find them all"
                .to_owned(),
        ),
    ]
}
