//! Writes a corpus in a format that reads back as the same corpus.

use serde_json::{Value, json};

use super::raw_text::RawText;
use super::read::{DOCUMENT_MARKER, layout_comment};
use super::tag::tag_layers;
use super::{Corpus, ReadOptions, Sentence, Tag, Warning, Word, layers, quoted};
use crate::error::{Error, ErrorKind, Result};

/// A word a line, with a column of IOB2 tags for each layer of entities. [`conll_losses`] tells
/// what that leaves out of raw text.
pub fn to_conll(corpus: &Corpus) -> Result<String> {
    let columns = corpus.sentences().map(layer_count).max().unwrap_or(1);
    let mut text = String::new();
    for document in &corpus.documents {
        if corpus.documents_known {
            text += &marker_line(columns);
        }
        for sentence in &document.sentences {
            let words = sentence.words();
            if let Some(Word { text, line }) = words.iter().find(|it| !fits_a_column(&it.text)) {
                let (file, word) = (corpus.file_of(document), quoted(text));
                let message = format!("{file}:{line}: a CoNLL file cannot hold the word {word}");
                return Err(Error::new(ErrorKind::Data, message)
                    .with_hint("convert it to JSON Lines, which holds empty words and spaces"));
            }
            let tags = tag_layers(sentence.entities(), words.len());
            write_sentence(&mut text, words, &[(&tags, columns)]);
        }
    }
    // Other programs may not expect a comment, so it is there only if the columns need it.
    let reads_back = || {
        let read = Corpus::parse(&corpus.name, &text, &ReadOptions::default());
        read.is_ok_and(|read| read.entity_counts() == corpus.entity_counts())
    };
    if columns > 1 && !reads_back() {
        text.insert_str(0, &layout_comment(columns, 0));
    }
    Ok(text)
}

/// How many columns of tags its entities need.
pub(super) fn layer_count(sentence: &Sentence) -> usize {
    layers(sentence.entities(), |it| it.words()).len().max(1)
}

/// conlleval wants the same number of columns on every line.
pub(super) fn marker_line(columns: usize) -> String {
    format!("{DOCUMENT_MARKER}{}\n\n", " O".repeat(columns))
}

/// Each of `groups` is some layers of tags, and how many columns they are to fill.
pub(super) fn write_sentence(text: &mut String, words: &[Word], groups: &[(&[Vec<Tag>], usize)]) {
    for (index, word) in words.iter().enumerate() {
        let word = word.text.replace(BREAKS_A_COLUMN, "_");
        *text += &word;
        if !fits_a_column(&word) {
            text.push('_');
        }
        for &(layers, columns) in groups {
            for tags in layers {
                *text += &format!(" {}", tags[index]);
            }
            *text += &" O".repeat(columns - layers.len());
        }
        text.push('\n');
    }
    text.push('\n');
}

/// Whether every reader of column files would take it for one word.
fn fits_a_column(word: &str) -> bool {
    !word.is_empty()
        && !word.contains(BREAKS_A_COLUMN)
        && !word.eq_ignore_ascii_case(DOCUMENT_MARKER)
}

const BREAKS_A_COLUMN: [char; 5] = [' ', '\t', '\n', '\r', '\0'];

/// What [`to_conll`] cannot keep of this corpus.
pub fn conll_losses(corpus: &Corpus) -> Option<Warning> {
    let message = "a CoNLL file keeps its words but not its spacing or offsets, and the words \
        are cut at the edges of entities, which flatters a model that is tested on them";
    let warning = Warning::about_file("text-not-kept", &corpus.name, message);
    corpus.has_raw_text().then_some(warning)
}

/// A line for each raw text, with `text` and `spans`; or for each sentence of given words, with
/// `tokens`, `tags`, `nested_tags` if it has further layers, and `document` if that is known.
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
    let spell = |tags: Vec<Tag>| Vec::from_iter(tags.iter().map(Tag::to_string));
    let mut layers = tag_layers(sentence.entities(), tokens.len())
        .into_iter()
        .map(spell);
    let mut record = json!({"tokens": tokens, "tags": layers.next()});
    if layers.len() > 0 {
        record["nested_tags"] = layers.collect();
    }
    record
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
