//! Tags, and the entities that a run of them stands for.

use std::fmt;
use std::str::FromStr;

use super::{Entity, layers};

/// A word's place in an entity, with the entity's type. BILOU's `L-` is `End`, and `U-` `Single`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    Outside,
    Begin(String),
    Inside(String),
    End(String),
    Single(String),
}

/// Text that is not a [`Tag`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a tag such as `O`, `B-PER` or `I-PER`")]
pub struct BadTag(String);

impl Tag {
    /// The entity's type; `None` outside an entity.
    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Outside => None,
            Self::Begin(label) | Self::Inside(label) | Self::End(label) | Self::Single(label) => {
                Some(label)
            }
        }
    }
}

impl FromStr for Tag {
    type Err = BadTag;

    fn from_str(text: &str) -> Result<Self, BadTag> {
        if text == "O" {
            return Ok(Self::Outside);
        }
        let bad = || BadTag(text.to_owned());
        // The first hyphen only: a type may hold more, as `creative-work` does.
        let (prefix, label) = text.split_once('-').ok_or_else(bad)?;
        // A stray no-break space would make a second type that prints like the first.
        if label.is_empty() || label.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(bad());
        }
        match prefix {
            "B" => Ok(Self::Begin(label.to_owned())),
            "I" => Ok(Self::Inside(label.to_owned())),
            "E" | "L" => Ok(Self::End(label.to_owned())),
            "S" | "U" => Ok(Self::Single(label.to_owned())),
            _ => Err(bad()),
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outside => f.write_str("O"),
            Self::Begin(label) => write!(f, "B-{label}"),
            Self::Inside(label) => write!(f, "I-{label}"),
            Self::End(label) => write!(f, "E-{label}"),
            Self::Single(label) => write!(f, "S-{label}"),
        }
    }
}

/// The entities in one sentence's tags, by conlleval's rule, which serves every scheme:
/// `I-` and `E-` continue an open entity of their type, and any other tag but `O` starts one.
pub fn entities_from_tags(tags: &[Tag]) -> Vec<Entity> {
    let mut entities: Vec<Entity> = Vec::new();
    let mut open = false;
    for (index, tag) in tags.iter().enumerate() {
        if let Some(label) = tag.label() {
            let continues = open && matches!(tag, Tag::Inside(_) | Tag::End(_));
            match entities.last_mut() {
                Some(last) if continues && last.label == label => last.end = index + 1,
                _ => entities.push(Entity {
                    start: index,
                    end: index + 1,
                    label: label.to_owned(),
                }),
            }
        }
        open = matches!(tag, Tag::Begin(_) | Tag::Inside(_));
    }
    entities
}

/// A column of IOB2 tags for each of the [`layers`] of a sentence's entities, and at least one.
pub fn tag_layers(entities: &[Entity], words: usize) -> Vec<Vec<Tag>> {
    let layers = layers(entities, Entity::words);
    let mut columns = vec![vec![Tag::Outside; words]; layers.len().max(1)];
    for (tags, layer) in columns.iter_mut().zip(layers) {
        for entity in layer {
            tags[entity.words()].fill(Tag::Inside(entity.label.clone()));
            tags[entity.start] = Tag::Begin(entity.label.clone());
        }
    }
    columns
}
