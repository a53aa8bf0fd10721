//! A sentence: its words, and its entities as spans over them.

use super::Tag;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// The word's line in its file, from 1.
    pub line: usize,
}

/// The words `start..end` of a sentence, and their type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entity {
    pub start: usize,
    pub end: usize,
    pub label: String,
}

/// Why words and entities do not make a [`Sentence`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadEntity {
    #[error("a sentence needs at least one word")]
    NoWords,
    #[error("the {} entity at words {}..{} is empty", .0.label, .0.start, .0.end)]
    Empty(Entity),
    #[error("the {} entity at words {}..{} runs past the sentence", .0.label, .0.start, .0.end)]
    OutOfRange(Entity),
    #[error("the {} entity at words {}..{} overlaps another", .0.label, .0.start, .0.end)]
    Overlapping(Entity),
}

/// At least one word, with entities that are sorted, disjoint, non-empty and in range.
/// Tags exist only at the edges: readers parse them, heads derive them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sentence {
    words: Vec<Word>,
    entities: Vec<Entity>,
}

impl Sentence {
    /// `entities` may come in any order.
    pub fn new(words: Vec<Word>, mut entities: Vec<Entity>) -> Result<Self, BadEntity> {
        if words.is_empty() {
            return Err(BadEntity::NoWords);
        }
        entities.sort_by_key(|entity| entity.start);
        let mut first_free = 0;
        for entity in &entities {
            if entity.start >= entity.end {
                return Err(BadEntity::Empty(entity.clone()));
            }
            if entity.end > words.len() {
                return Err(BadEntity::OutOfRange(entity.clone()));
            }
            if entity.start < first_free {
                return Err(BadEntity::Overlapping(entity.clone()));
            }
            first_free = entity.end;
        }
        Ok(Self { words, entities })
    }

    pub fn words(&self) -> &[Word] {
        &self.words
    }

    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// One IOB2 tag a word.
    pub fn tags(&self) -> Vec<Tag> {
        let mut tags = vec![Tag::Outside; self.words.len()];
        for entity in &self.entities {
            tags[entity.start] = Tag::Begin(entity.label.clone());
            tags[entity.start + 1..entity.end].fill(Tag::Inside(entity.label.clone()));
        }
        tags
    }
}
