//! JSON with an item for each word: Stanza's `{"text": …, "ner": …}`, NLTK's `[word, tag]`, or
//! the rows of a table that has a word a row.

use serde_json::Value;

use crate::corpus::ReadOptions;
use crate::corpus::read::names::{SENTENCE_NAMES, TAG_NAMES, WORD_NAMES};
use crate::corpus::read::records::fields::{named, scalar};
use crate::corpus::read::spelling::is_tag;

pub fn word_and_tag(item: &Value, options: &ReadOptions) -> Option<(String, String)> {
    match item {
        Value::Object(fields) => {
            let find = |chosen, usual| named(fields, chosen, usual).find_map(|it| scalar(it.1));
            find(&options.word_column, WORD_NAMES).zip(find(&options.tag_column, TAG_NAMES))
        }
        // Any parts between the word and its tag are a part of speech and the like.
        Value::Array(parts) if parts.len() > 1 => {
            let word = parts[0].as_str()?.to_owned();
            Some((word, scalar(parts.last()?)?))
        }
        _ => None,
    }
}

/// Whether a list that starts with `item` is one sentence, and not a list of records.
pub fn opens_a_sentence(item: &Value) -> bool {
    let options = ReadOptions::default();
    let is_word = |(word, tag): (String, String)| is_tag(&tag) && !word.contains(' ');
    !has_sentence_id(item, &options) && word_and_tag(item, &options).is_some_and(is_word)
}

/// Whether a record is one word of a table, which names its sentence.
pub fn is_a_row(record: &Value, options: &ReadOptions) -> bool {
    let has_lists = record
        .as_object()
        .is_some_and(|it| it.values().any(Value::is_array));
    // A sentence's words and tags may be in two strings, with spaces between them.
    let is_one_tag = |(_, tag): (String, String)| !tag.contains([' ', ',']);
    !has_lists
        && has_sentence_id(record, options)
        && word_and_tag(record, options).is_some_and(is_one_tag)
}

fn has_sentence_id(item: &Value, options: &ReadOptions) -> bool {
    let ids = item
        .as_object()
        .map(|it| named(it, &options.sentence_column, SENTENCE_NAMES));
    ids.is_some_and(|mut ids| ids.next().is_some())
}
