//! Writes a corpus in a format that reads back as the same corpus.

use serde_json::{Value, json};

use super::raw_text::{RawText, outermost};
use super::read::DOCUMENT_MARKER;
use super::{Corpus, Sentence, Tag, Warning, quoted};
use crate::error::{Error, ErrorKind, Result};

/// `word tag` lines in IOB2. [`conll_losses`] tells what they leave out of raw text.
pub fn to_conll(corpus: &Corpus) -> Result<String> {
    let mut text = String::new();
    for document in &corpus.documents {
        if corpus.documents_known {
            text += &format!("{DOCUMENT_MARKER} O\n\n");
        }
        for sentence in &document.sentences {
            for (word, tag) in sentence.words().iter().zip(sentence.tags()) {
                if !fits_a_column(&word.text) {
                    let (file, word_text) = (corpus.file_of(document), quoted(&word.text));
                    let message = format!(
                        "{file}:{}: a CoNLL file cannot hold the word {word_text}",
                        word.line
                    );
                    return Err(Error::new(ErrorKind::Data, message)
                        .with_hint("use `--to jsonl`, which holds empty words and spaces"));
                }
                text += &format!("{} {tag}\n", word.text);
            }
            text.push('\n');
        }
    }
    Ok(text)
}

/// Whether every reader of column files would take it for one word.
pub(super) fn fits_a_column(word: &str) -> bool {
    !word.is_empty()
        && !word.contains(BREAKS_A_COLUMN)
        && !word.eq_ignore_ascii_case(DOCUMENT_MARKER)
}

pub(super) const BREAKS_A_COLUMN: [char; 5] = [' ', '\t', '\n', '\r', '\0'];

/// What [`to_conll`] cannot keep of this corpus.
pub fn conll_losses(corpus: &Corpus) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if corpus.has_raw_text() {
        let message = "a CoNLL file keeps its words but not its spacing or offsets, and the words \
            are cut at the edges of entities, which flatters a model that is tested on them";
        warnings.push(Warning::about_file("text-not-kept", &corpus.name, message));
    }
    for document in &corpus.documents {
        let Some(raw) = &document.raw else { continue };
        let lost = raw.spans.len() - outermost(&raw.spans).len();
        if lost > 0 {
            let message = format!("a CoNLL file cannot hold overlapping spans; {lost} left out");
            let warning = Warning::about_file("span-not-kept", corpus.file_of(document), message);
            warnings.push(warning.at_line(document.line()));
        }
    }
    warnings
}

/// A line for each raw text, with `text` and `spans`; or for each sentence of given words, with
/// `tokens`, `tags` and, if documents are known, `document`.
pub fn to_jsonl(corpus: &Corpus) -> Result<String> {
    let with_text = corpus.documents.iter().filter(|it| it.raw.is_some());
    if (1..corpus.documents.len()).contains(&with_text.count()) {
        let message = format!(
            "{}: has both raw text and words with tags, which one file cannot hold",
            corpus.name
        );
        return Err(Error::new(ErrorKind::Data, message).with_hint("convert each file alone"));
    }
    let mut text = String::new();
    for (number, document) in (1..).zip(&corpus.documents) {
        if let Some(raw) = &document.raw {
            text += &format!("{}\n", text_record(raw));
            continue;
        }
        for sentence in &document.sentences {
            let mut record = words_record(sentence);
            if corpus.documents_known {
                record["document"] = json!(number);
            }
            text += &format!("{record}\n");
        }
    }
    Ok(text)
}

fn words_record(sentence: &Sentence) -> Value {
    let tokens: Vec<&str> = sentence.words().iter().map(|word| &*word.text).collect();
    let tags: Vec<String> = sentence.tags().iter().map(Tag::to_string).collect();
    json!({"tokens": tokens, "tags": tags})
}

fn text_record(raw: &RawText) -> Value {
    let starts: Vec<usize> = raw.text.char_indices().map(|(byte, _)| byte).collect();
    let characters = |byte: usize| starts.partition_point(|&start| start < byte);
    let spans = raw.spans.iter().map(|span| {
        json!({
            "start": characters(span.bytes.start),
            "end": characters(span.bytes.end),
            "label": span.label,
            "text": raw.text[span.bytes.clone()],
        })
    });
    json!({"text": raw.text, "spans": spans.collect::<Value>()})
}
