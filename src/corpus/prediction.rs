//! What a model finds in a sentence.

use super::{Entity, Scheme, Tag, entities_from_tags, layers};

/// An entity that a model found. Those of a sentence are ordered as its gold entities are.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub entity: Entity,
    /// The model's probability that it is right.
    pub score: f32,
    /// False where a tag head began it with `I-`. The strict rule does not count such an entity.
    pub is_well_formed: bool,
}

impl Prediction {
    /// Those that a sentence's IOB2 tags spell, each with a score of 1.
    pub fn from_tags(tags: &[Tag]) -> Vec<Self> {
        let predict = |entity| Self {
            is_well_formed: Scheme::Iob2.is_well_formed(&entity, tags),
            entity,
            score: 1.0,
        };
        entities_from_tags(tags).into_iter().map(predict).collect()
    }

    /// A column of IOB2 tags for each layer of `predictions`, outermost first, and at least one.
    /// A tag head's ill-formed tags come back as it emitted them.
    pub fn to_tags(predictions: &[Self], words: usize) -> Vec<Vec<Tag>> {
        let mut layers = layers(predictions, |prediction| prediction.entity.words());
        layers.resize(layers.len().max(1), Vec::new());
        let spell = |layer: Vec<&Self>| {
            let mut tags = vec![Tag::Outside; words];
            for prediction in layer {
                let Entity { start, end, label } = &prediction.entity;
                tags[*start..*end].fill(Tag::Inside(label.clone()));
                if prediction.is_well_formed {
                    tags[*start] = Tag::Begin(label.clone());
                }
            }
            tags
        };
        layers.into_iter().map(spell).collect()
    }
}
