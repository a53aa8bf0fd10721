//! Fitting a run's head to its training data.

use std::collections::BTreeSet;

use super::Data;
use crate::config::{Config, Head};
use crate::corpus::Corpus;
use crate::encode::TagSet;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{HeadSpec, SpanLimits, SpanSpec};

/// How many of the training entities lie inside another, of how many.
#[derive(Clone, Copy, Debug)]
pub struct Nesting {
    inner: usize,
    entities: usize,
}

impl Nesting {
    pub(super) fn of<'a>(corpora: impl Iterator<Item = &'a Corpus>) -> Self {
        let (mut inner, mut entities) = (0, 0);
        for corpus in corpora {
            inner += corpus.overlaps().nested;
            entities += corpus.entity_counts().values().sum::<usize>();
        }
        Self { inner, entities }
    }

    /// The head that `auto` stands for. A few overlaps in flat data are usually slips of annotation.
    pub fn head(self) -> Head {
        let percent = 100 * self.inner / self.entities.max(1);
        match percent >= 10 || (percent >= 1 && self.inner >= 5) {
            true => Head::Span,
            false => Head::Softmax,
        }
    }

    pub(super) fn reason(self) -> String {
        let Self { inner, entities } = self;
        format!(
            "Head: span, because {inner} of the {entities} training entities lie inside another."
        )
    }
}

/// The tags for the training data's types. If the encoder is a tagger whose `known` tags are the
/// same, they keep its order, so that its classifier can be kept.
pub(super) fn tags(config: &Config, data: &Data, known: Option<TagSet>) -> TagSet {
    let tags = TagSet::spelt(types(config, data), config.model.tags);
    known
        .filter(|known| known.has_same_tags(&tags))
        .unwrap_or(tags)
}

fn types(config: &Config, data: &Data) -> BTreeSet<String> {
    let counts = data.training(config).map(Corpus::entity_counts);
    counts.flat_map(|counts| counts.into_keys()).collect()
}

/// `known` is as for [`tags`].
pub(super) fn head_spec(config: &Config, data: &Data, known: Option<TagSet>) -> Result<HeadSpec> {
    Ok(match config.model.head {
        Head::Auto | Head::Softmax => HeadSpec::Softmax(tags(config, data, known)),
        Head::Crf => HeadSpec::Crf(tags(config, data, known)),
        Head::Span => {
            let types = Vec::from_iter(types(config, data));
            let limits = SpanLimits::learn(
                &Vec::from_iter(data.training(config)),
                config.model.max_span_words,
            );
            HeadSpec::Span(SpanSpec::new(types, limits).ok_or_else(|| {
                let message = format!(
                    "{} has no entities for a span head to learn",
                    data.train.name
                );
                Error::new(ErrorKind::Data, message).with_hint("train on labelled data")
            })?)
        }
    })
}
