//! Writes predictions beside the gold tags.

use super::line::DOCUMENT_MARKER;
use super::{Corpus, Tag};

/// `word gold predicted` columns, which conlleval and `burn-ner score` both read.
///
/// # Panics
///
/// Unless `predicted` has a list for each sentence, and a tag for each word.
pub fn write_predictions(corpus: &Corpus, predicted: &[Vec<Tag>]) -> String {
    assert_eq!(
        predicted.len(),
        corpus.sentences().count(),
        "one list of tags a sentence"
    );
    let mut predicted = predicted.iter();
    let mut text = String::new();
    for document in &corpus.documents {
        if corpus.documents_known {
            // conlleval wants the same number of columns on every line.
            text += &format!("{DOCUMENT_MARKER} O O\n\n");
        }
        for (sentence, tags) in document.sentences.iter().zip(&mut predicted) {
            assert_eq!(tags.len(), sentence.words().len(), "one tag a word");
            for ((word, gold), tag) in sentence.words().iter().zip(sentence.tags()).zip(tags) {
                text += &format!("{} {gold} {tag}\n", word.text);
            }
            text.push('\n');
        }
    }
    text
}
