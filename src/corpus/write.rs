//! Writes predictions beside the gold tags.

use super::convert::{BREAKS_A_COLUMN, fits_a_column};
use super::raw_text::{RawText, fit_to_spans, outermost};
use super::read::DOCUMENT_MARKER;
use super::{Corpus, Document, Prediction, Sentence, Tag};

/// `word gold predicted` columns, which conlleval and `burn-ner score` both read.
///
/// Raw text's words are cut and its sentences joined where gold spans need it, so that the file
/// scores as the spans did. Overlapping spans that columns cannot hold are counted in a comment.
///
/// # Panics
///
/// Unless `predicted` has a list for each sentence.
pub fn write_predictions(corpus: &Corpus, predicted: &[Vec<Prediction>]) -> String {
    let mut text = String::new();
    for (document, predicted) in corpus.documents_with(predicted) {
        let predicted = document
            .sentences
            .iter()
            .zip(predicted)
            .map(|(sentence, predicted)| {
                Prediction::to_tags(predicted, sentence.words().len()).swap_remove(0)
            });
        let predicted = &Vec::from_iter(predicted);
        if corpus.documents_known {
            // conlleval wants the same number of columns on every line.
            text += &format!("{DOCUMENT_MARKER} O O\n\n");
        }
        let Some(raw) = &document.raw else {
            write_sentences(&mut text, &document.sentences, predicted.concat());
            continue;
        };
        let lost = raw.spans.len() - outermost(&raw.spans).len();
        if lost > 0 {
            text += &format!("# overlapping gold spans left out = {lost}\n");
        }
        let words = fit_to_spans(&raw.words, &raw.spans);
        let piece_ends = words.iter().flatten().map(|piece| piece.end);
        let tags = tags_of_pieces(raw, predicted, piece_ends);
        if let Some(fitted) = Document::from_text(raw.text.clone(), raw.spans.clone(), words, 1) {
            write_sentences(&mut text, &fitted.sentences, tags);
        }
    }
    text
}

fn tags_of_pieces(
    raw: &RawText,
    predicted: &[Vec<Tag>],
    piece_ends: impl Iterator<Item = usize>,
) -> Vec<Tag> {
    let mut piece_ends = piece_ends.peekable();
    let mut tags: Vec<Tag> = Vec::new();
    for (words, predicted) in raw.words.iter().zip(predicted) {
        for (index, (word, tag)) in words.iter().zip(predicted).enumerate() {
            let mut tag = match tag {
                // Or it would continue the last entity of a sentence that this one is joined to.
                Tag::Inside(label)
                    if index == 0 && tags.last().and_then(Tag::label) == Some(label) =>
                {
                    Tag::Begin(label.clone())
                }
                tag => tag.clone(),
            };
            while piece_ends.next_if(|&end| end <= word.end).is_some() {
                let inside = tag.label().map(|label| Tag::Inside(label.to_owned()));
                tags.push(std::mem::replace(&mut tag, inside.unwrap_or(Tag::Outside)));
            }
        }
    }
    tags
}

fn write_sentences(text: &mut String, sentences: &[Sentence], predicted: Vec<Tag>) {
    let mut predicted = predicted.into_iter();
    for sentence in sentences {
        let gold = sentence.words().iter().zip(sentence.tags());
        for ((word, gold), tag) in gold.zip(&mut predicted) {
            let mut word = word.text.replace(BREAKS_A_COLUMN, "_");
            if !fits_a_column(&word) {
                word.push('_');
            }
            *text += &format!("{word} {gold} {tag}\n");
        }
        text.push('\n');
    }
}
