//! Writes predictions beside the gold tags.

use std::borrow::Cow;
use std::ops::Range;

use super::convert::{layer_count, marker_line, write_sentence};
use super::raw_text::{fit_to_spans, words_at};
use super::read::layout_comment;
use super::tag::tag_layers;
use super::{Corpus, Document, Prediction, Tag, layers};

/// `word gold predicted` columns, which conlleval and `burn-ner score` both read. Where entities
/// overlap, each side has a column for each layer, and a first line names the columns.
///
/// Raw text's words are cut and its sentences joined where gold spans need it, so that the file
/// scores as the spans did.
///
/// # Panics
///
/// Unless `predicted` has a list for each sentence.
pub fn write_predictions(corpus: &Corpus, predicted: &[Vec<Prediction>]) -> String {
    let documents = Vec::from_iter(corpus.documents_with(predicted).map(fitted));
    let (mut gold_columns, mut predicted_columns) = (1, 1);
    for (document, predicted) in &documents {
        for (sentence, predicted) in document.sentences.iter().zip(predicted) {
            gold_columns = gold_columns.max(layer_count(sentence));
            let own = layers(predicted, |it| it.entity.words()).len();
            predicted_columns = predicted_columns.max(own);
        }
    }
    let mut text = String::new();
    if (gold_columns, predicted_columns) != (1, 1) {
        text = layout_comment(gold_columns, predicted_columns);
    }
    for (document, predicted) in &documents {
        if corpus.documents_known {
            text += &marker_line(gold_columns + predicted_columns);
        }
        for (sentence, predicted) in document.sentences.iter().zip(predicted) {
            let words = sentence.words();
            let gold = tag_layers(sentence.entities(), words.len());
            let predicted = Prediction::to_tags(predicted, words.len());
            let groups = [(&*gold, gold_columns), (&*predicted, predicted_columns)];
            write_sentence(&mut text, words, &groups);
        }
    }
    text
}

/// The document with every gold span on the edges of words, and the predictions for its sentences.
fn fitted<'a>(
    (document, predicted): (&'a Document, &[Vec<Prediction>]),
) -> (Cow<'a, Document>, Vec<Vec<Prediction>>) {
    let Some(raw) = document.raw_text() else {
        return (Cow::Borrowed(document), predicted.to_vec());
    };
    let sentences = fit_to_spans(raw.words(), raw.spans());
    let mut moved: Vec<Vec<Prediction>> = vec![Vec::new(); sentences.len()];
    for (index, predictions) in predicted.iter().enumerate() {
        for mut prediction in predictions.iter().cloned() {
            let entity = &mut prediction.entity;
            let bytes = raw.bytes_of(index, entity);
            let own = sentences.partition_point(|words| words[0].start <= bytes.start) - 1;
            Range {
                start: entity.start,
                end: entity.end,
            } = words_at(&sentences[own], &bytes).expect("fitting keeps every edge of a word");
            // An `I-` would continue the last entity of a sentence that this one is joined to.
            let before = moved[own]
                .last()
                .map(|it| (it.entity.end, &it.entity.label));
            prediction.is_well_formed |= before == Some((entity.start, &entity.label));
            moved[own].push(prediction);
        }
    }
    let mut document = document.clone();
    document.split_again(|_| sentences);
    (Cow::Owned(document), moved)
}

/// Whether these first lines of a file are what [`write_predictions`] writes.
pub fn is_predictions(lines: &str) -> bool {
    let first = lines.lines().next().unwrap_or_default();
    let count = |name: &str| first.split(' ').filter(|&it| it == name).count();
    let (gold, predicted) = (count("gold"), count("predicted"));
    let is_layered = predicted > 0 && lines.starts_with(&layout_comment(gold, predicted));
    let columns = if is_layered { gold + predicted } else { 2 };
    let is_row = |line: &str| {
        let tags = || line.split(' ').skip(1);
        tags().count() == columns && tags().all(|tag| tag.parse::<Tag>().is_ok())
    };
    let is_other = |line: &str| line.is_empty() || line.starts_with("# ");
    lines.lines().any(is_row) && lines.lines().all(|line| is_row(line) || is_other(line))
}
