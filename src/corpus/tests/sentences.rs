use crate::corpus::sentence::BadEntity;
use crate::corpus::{Entity, Sentence, Tag, Word, entities_from_tags};

fn entity(start: usize, end: usize) -> Entity {
    Entity {
        start,
        end,
        label: "LOC".to_owned(),
    }
}

fn sentence(length: usize, entities: Vec<Entity>) -> Result<Sentence, BadEntity> {
    let word = |line| Word {
        text: "w".to_owned(),
        line,
    };
    Sentence::new((1..=length).map(word).collect(), entities)
}

#[test]
fn a_sentence_refuses_impossible_entities() {
    assert_eq!(sentence(0, vec![]), Err(BadEntity::NoWords));
    assert_eq!(
        sentence(3, vec![entity(1, 1)]),
        Err(BadEntity::Empty(entity(1, 1)))
    );
    assert_eq!(
        sentence(3, vec![entity(2, 4)]),
        Err(BadEntity::OutOfRange(entity(2, 4)))
    );
}

#[test]
fn entities_may_nest_and_tags_spell_the_outer_ones() {
    let given = vec![entity(1, 2), entity(3, 4), entity(1, 3), entity(1, 2)];
    let sentence = sentence(4, given).unwrap();
    let all = [entity(1, 3), entity(1, 2), entity(3, 4)];
    assert_eq!(sentence.entities(), all);
    let outer = [entity(1, 3), entity(3, 4)];
    assert_eq!(entities_from_tags(&sentence.tags()), outer);
}

#[test]
fn entities_are_sorted_and_survive_a_trip_through_tags() {
    let sentence = sentence(4, vec![entity(2, 3), entity(0, 2)]).unwrap();
    let tags = sentence.tags();
    assert_eq!(
        tags.iter().map(Tag::to_string).collect::<Vec<_>>(),
        ["B-LOC", "I-LOC", "B-LOC", "O"]
    );
    assert_eq!(entities_from_tags(&tags), sentence.entities());
}
