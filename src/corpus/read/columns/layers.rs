//! Finds a table's columns of tags, and whether several are layers of nested entities.

use super::rows::Row;
use crate::corpus::read::spelling::{is_blank, is_tag, likely_tag, may_be_tag};
use crate::corpus::{Entity, entities_from_tags};

/// Phrase types of the CoNLL-2000 and CoNLL-2003 chunk columns, English and German.
const CHUNK_TYPES: [&str; 8] = ["NP", "VP", "PP", "ADVP", "ADJP", "NC", "VC", "PC"];

/// The commonest of the Penn Treebank's and of Universal Dependencies'.
const PARTS_OF_SPEECH: &str = "NN NNS NNP NNPS VB VBD VBZ VBN VBG VBP DT IN JJ RB PRP CD CC \
    NOUN PROPN VERB AUX ADP DET ADJ ADV PRON PUNCT";

/// In a shorter file, entities may well cover most of the words.
const ROWS_TO_JUDGE_COVER: usize = 200;

pub fn is_most<T>(items: impl Iterator<Item = T>, test: impl Fn(T) -> bool) -> bool {
    items.map(|it| if test(it) { 1 } else { -1 }).sum::<isize>() > 0
}

pub fn is_part_of_speech(name: &str) -> bool {
    PARTS_OF_SPEECH.split(' ').any(|it| it == name)
}

/// The columns whose filled cells are mostly tags, less any of chunks or parts of speech.
pub fn tag_columns(rows: &[&Row], width: usize) -> Vec<usize> {
    let filled = |column| {
        rows.iter()
            .map(move |row| row.cell(column))
            .filter(|it| !is_blank(it))
    };
    let is_grammar = |&column: &usize| {
        let types = filled(column).filter_map(|it| Some(likely_tag(it).label()?.to_uppercase()));
        is_most(types, |it| {
            CHUNK_TYPES.contains(&&*it) || is_part_of_speech(&it)
        })
    };
    let mostly =
        |test: fn(&str) -> bool| Vec::from_iter((0..width).filter(|&it| is_most(filled(it), test)));
    let mut columns = mostly(is_tag);
    if columns.iter().all(is_grammar) {
        columns = mostly(may_be_tag);
    }
    // Words such as `O` and `e-mail` can fill the first column of a short file.
    if columns.len() == width && width > 1 {
        columns.remove(0);
    }
    if !columns.iter().all(is_grammar) {
        columns.retain(|column| !is_grammar(column));
    }
    columns
}

/// Whether `columns` are layers of one annotation, in which entities lie inside one another.
///
/// Predictions and a second annotator repeat many entities and add others elsewhere. Fine types
/// cover the same words as the coarse ones, and chunks cover most of the text.
pub fn are_layers(columns: &[usize], rows: &[&Row]) -> bool {
    let entities = |&column: &usize| {
        entities_from_tags(&Vec::from_iter(
            rows.iter().map(|row| likely_tag(row.cell(column))),
        ))
    };
    let mut layers = Vec::from_iter(columns.iter().map(entities));
    layers.sort_by_key(|layer| std::cmp::Reverse(layer.len()));
    let (mut nested, mut retyped, mut stray) = (0, 0, 0);
    for (index, layer) in layers.iter().enumerate().skip(1) {
        for entity in layer {
            let others = || {
                layers[..index]
                    .iter()
                    .flat_map(|it| overlapping(it, entity))
            };
            let holds = |a: &Entity, b: &Entity| a.start <= b.start && b.end <= a.end;
            if others().any(|other| other == entity) {
                stray += 1;
            } else if others().any(|other| other.words() == entity.words()) {
                retyped += 1;
            } else if others().any(|other| holds(other, entity) || holds(entity, other)) {
                nested += 1;
            } else {
                stray += 1;
            }
        }
    }
    let covers_the_text = |layer: &Vec<Entity>| {
        let words: usize = layer.iter().map(|it| it.words().len()).sum();
        rows.len() >= ROWS_TO_JUDGE_COVER && words * 3 > rows.len() * 2
    };
    let (main, further) = (layers[0].len(), nested + retyped + stray);
    stray * 10 <= further
        && retyped * 2 <= main
        && (nested * 10 >= further || retyped * 10 <= main)
        && (further == 0 || !layers.iter().any(covers_the_text))
}

/// Those of a column's entities that share a word with `entity`.
fn overlapping<'a>(layer: &'a [Entity], entity: &Entity) -> &'a [Entity] {
    let first = layer.partition_point(|it| it.end <= entity.start);
    &layer[first..layer.partition_point(|it| it.start < entity.end)]
}
