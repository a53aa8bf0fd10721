//! The tags that a head scores, and which may follow which.

use std::collections::HashMap;

use super::Encoded;
use crate::config::Unit;
use crate::corpus::{Sentence, Tag};

/// IOB2 tags, numbered.
#[derive(Clone, Debug, PartialEq)]
pub struct TagSet(Vec<Tag>);

impl TagSet {
    /// `O`, then `B-` and `I-` of each type.
    pub fn of_types(types: impl IntoIterator<Item = String>) -> Self {
        let pairs = types
            .into_iter()
            .flat_map(|name| [Tag::Begin(name.clone()), Tag::Inside(name)]);
        Self(std::iter::once(Tag::Outside).chain(pairs).collect())
    }

    /// `None` unless the names are what [`Self::names`] gives.
    pub fn from_names(names: &[String]) -> Option<Self> {
        let types = names.iter().filter_map(|name| name.strip_prefix("B-"));
        Some(Self::of_types(types.map(str::to_owned))).filter(|tags| tags.names() == names)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(Tag::to_string).collect()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn tag(&self, number: usize) -> &Tag {
        &self.0[number]
    }

    /// Any tag may end a sentence, so only its start is constrained.
    pub fn may_start(&self, tag: usize) -> bool {
        !matches!(self.0[tag], Tag::Inside(_))
    }

    pub fn may_follow(&self, from: usize, to: usize) -> bool {
        match (&self.0[from], &self.0[to]) {
            (Tag::Begin(open) | Tag::Inside(open), Tag::Inside(name)) => open == name,
            (_, next) => !matches!(next, Tag::Inside(_)),
        }
    }

    /// The gold tag of every position. A word's later subwords continue its entity.
    /// Every type of `sentences` is in this set.
    pub fn gold<'a>(
        &self,
        sentences: impl Iterator<Item = &'a Sentence>,
        encoded: &Encoded,
        unit: Unit,
    ) -> Vec<usize> {
        let numbers: HashMap<String, usize> = self.names().into_iter().zip(0..).collect();
        let mut gold = Vec::new();
        for (word, tag) in sentences.flat_map(Sentence::tags).enumerate() {
            let first = numbers[&tag.to_string()];
            let later = first + usize::from(matches!(tag, Tag::Begin(_)));
            gold.push(first);
            gold.resize(encoded.positions(&(word..word + 1), unit).end, later);
        }
        gold
    }
}
