//! One JSON record, in the shape that any of the usual tools gives it.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::Contents;
use super::fields::{Fields, Refusal, SHAPE_HINT, TEXT_NAMES, misshapen, named, only};
use super::header::{DOCUMENT_NAMES, TAG_NAMES, WORD_NAMES, simplified};
use super::label_studio::read_task;
use super::layers::Layer;
use super::problems::Problems;
use super::rows::is_document_marker;
use super::spans::{is_span, read_document};
use super::spelling::is_tag;
use super::table::TableBuilder;
use crate::corpus::{Document, OffsetUnit, ReadOptions, counted, quoted};

const SPAN_NAMES: &[&str] = &[
    "spans",
    "entities",
    "ents",
    "label",
    "labels",
    "annotations",
];

pub struct RecordReader<'a> {
    options: &'a ReadOptions,
    layer: Layer,
    table: TableBuilder,
    document_id: Option<Value>,
    texts: Vec<Document>,
    /// The lines of texts with no list of spans, not even an empty one.
    unlabelled: Vec<usize>,
}

impl<'a> RecordReader<'a> {
    pub fn new(options: &'a ReadOptions, layer: Layer) -> Self {
        Self {
            options,
            layer,
            table: TableBuilder::default(),
            document_id: None,
            texts: Vec::new(),
            unlabelled: Vec::new(),
        }
    }

    pub fn add(&mut self, record: &Value, line: usize, problems: &mut Problems) {
        let outcome = match (record, record.as_array().map(Vec::as_slice)) {
            (Value::Object(fields), _) => self.add_object(fields, line, problems),
            (_, Some([Value::String(text), Value::Object(fields)])) => {
                self.add_text(text, fields, line, problems)
            }
            (Value::Null, _) => {
                problems.warn("skipped-record", line, "is null; left out");
                Ok(())
            }
            _ => Err(misshapen("is neither an object nor `[text, {…}]`")),
        };
        if let Err((code, what, hint)) = outcome {
            problems.fault(code, line, what, hint);
        }
    }

    pub fn finish(self, problems: &mut Problems) -> Contents {
        if self.texts.is_empty() {
            return Contents::Words(self.table.finish(self.options, problems));
        }
        if matches!(self.layer, Layer::NextToLast | Layer::Last) || !self.table.is_empty() {
            let (what, hint) = if self.table.is_empty() {
                (
                    "holds one set of spans",
                    "give gold and predicted as two files",
                )
            } else {
                (
                    "is text with spans, among words with tags",
                    "keep to one form",
                )
            };
            problems.fault("bad-record", self.texts[0].line(), what, hint);
        }
        if self.unlabelled.len() == self.texts.len() {
            let what = "has text, but no record has spans";
            problems.fault("bad-record", self.texts[0].line(), what, SHAPE_HINT);
        } else {
            for line in self.unlabelled {
                let what = "has no list of spans; read as a text with no entities";
                problems.warn("unlabelled-text", line, what);
            }
        }
        Contents::Texts(self.texts)
    }

    fn add_object(
        &mut self,
        fields: &Fields,
        line: usize,
        problems: &mut Problems,
    ) -> Result<(), Refusal> {
        if let Some(answer @ ("reject" | "ignore")) = fields.get("answer").and_then(Value::as_str) {
            let what = format!("its answer is `{answer}`; left out");
            problems.warn("skipped-record", line, what);
            return Ok(());
        }
        if let Some(Value::Object(data)) = fields.get("data")
            && !fields.contains_key("text")
            && !fields.contains_key("tokens")
        {
            self.texts
                .extend(read_task(data, fields, line, self.options, problems)?);
            return Ok(());
        }
        let (word_key, tag_key) = (&self.options.word_column, &self.options.tag_column);
        let is_flat = |item: &Value| !item.is_array() && !item.is_object();
        let is_column = |value: &Value| {
            let is_row = |item: &Value| item.as_array().is_some_and(|it| it.iter().all(is_flat));
            let items = value.as_array();
            items.is_some_and(|it| it.first().is_none_or(|it| is_flat(it) || is_row(it)))
        };
        let words = named(fields, word_key, WORD_NAMES).find(|(_, value)| is_column(value));
        let text = named(fields, word_key, TEXT_NAMES).find_map(|(_, value)| value.as_str());
        let holds_spans = |value: &Value| text.is_some() && is_span(&value[0]);
        let mut tags: Vec<_> = named(fields, tag_key, TAG_NAMES)
            .filter(|(_, value)| is_column(value) && !holds_spans(value))
            .collect();
        if tags
            .iter()
            .any(|(key, _)| simplified(key).starts_with("ner"))
        {
            tags.retain(|(key, _)| simplified(key).starts_with("ner"));
        }
        if self.layer == Layer::Predicted && tag_key.is_none() {
            match (predictions(fields), text) {
                (Some((_, list)), Some(text)) if list.get(0).is_none_or(is_span) => {
                    return self.add_text(text, fields, line, problems);
                }
                (Some(field), _) if field.1.get(0).is_some() => tags = vec![field],
                // One of them may be a copy of the gold tags.
                _ => tags.extend(fields.iter().filter(|(key, value)| {
                    let is_words = words.is_some_and(|words| words.0 == *key);
                    !is_words && !key.contains("chunk") && is_list_of_tags(value)
                })),
            }
        }
        let has_tags = tags.iter().any(|(_, tags)| tags.get(0).is_some());
        match (words, text) {
            (Some((_, words)), _) if has_tags || (text.is_none() && !tags.is_empty()) => {
                if matches!(self.layer, Layer::NextToLast | Layer::Last) {
                    let hint = "give gold and predicted as two files";
                    return Err(("bad-record", "holds one set of tags".to_owned(), hint));
                }
                let id = named(fields, &self.options.document_column, DOCUMENT_NAMES).next();
                if let Some((_, id)) = id.filter(|(_, id)| self.document_id.as_ref() != Some(id)) {
                    self.document_id = Some(id.clone());
                    self.table.end_document();
                }
                self.add_words(words, only(&tags)?, line, problems)
            }
            (_, Some(text)) => self.add_text(text, fields, line, problems),
            _ => {
                let keys: Vec<String> = fields.keys().take(10).map(|key| quoted(key)).collect();
                let lack = if words.is_some() {
                    "tags"
                } else {
                    "words or text"
                };
                Err(misshapen(format!(
                    "has no {lack} among its keys: {}",
                    keys.join(", ")
                )))
            }
        }
    }

    /// One sentence, or a document as a list of them.
    fn add_words(
        &mut self,
        words: &Value,
        tags: &Value,
        line: usize,
        problems: &mut Problems,
    ) -> Result<(), Refusal> {
        let (Value::Array(words), Value::Array(tags)) = (words, tags) else {
            return Err(misshapen("has words or tags that are not a list"));
        };
        if words.len() != tags.len() {
            let (words, tags) = (counted(words.len(), "word"), counted(tags.len(), "tag"));
            let what = format!("has {words} but {tags}");
            return Err(("bad-record", what, "give each word one tag"));
        }
        if words.is_empty() {
            problems.warn("skipped-record", line, "has no words; left out");
        } else if words.iter().all(Value::is_array) {
            self.table.end_document();
            let mut sentences = words.iter().zip(tags);
            return sentences
                .try_for_each(|(words, tags)| self.add_words(words, tags, line, problems));
        }
        self.table.end_sentence();
        let cell = |value: &Value, noun: &str| match value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(misshapen(format!(
                "has {} for a {noun}",
                quoted(&value.to_string())
            ))),
        };
        for (word, tag) in words.iter().zip(tags) {
            let (word, tag) = (cell(word, "word")?, cell(tag, "tag")?);
            if is_document_marker(&word) {
                self.table.end_document();
            } else {
                self.table.push(&word, tag.trim_matches(' '), line);
            }
        }
        Ok(())
    }

    fn add_text(
        &mut self,
        text: &str,
        fields: &Fields,
        line: usize,
        problems: &mut Problems,
    ) -> Result<(), Refusal> {
        let chosen = &self.options.tag_column;
        let known: Vec<_> = named(fields, chosen, SPAN_NAMES).collect();
        // A plain list under `label` is the class of the whole text.
        let is_composite = |value: &Value| value[0].is_object() || value[0].is_array();
        let mut lists: Vec<_> = known
            .iter()
            .copied()
            .filter(|it| is_composite(it.1))
            .collect();
        if chosen.is_none() {
            // Label Studio names the key after the project's own control, and there may be several.
            let has_known = known.iter().any(|it| it.1.is_array());
            lists.extend(fields.iter().filter(|(_, value)| {
                is_span(&value[0]) && (!has_known || value[0]["labels"].is_array())
            }));
            // `predict` may have found nothing in a text whose gold spans it passed through.
            let no_entities = |it: &&(&String, &Value)| it.0 == "entities" && *it.1 == json!([]);
            if !lists.is_empty() {
                lists.extend(known.iter().find(no_entities));
            }
        }
        let predicted = predictions(fields)
            .filter(|_| self.layer == Layer::Predicted && chosen.is_none())
            .map(|(_, list)| list);
        let spans = match predicted {
            Some(entities) => entities.as_array(),
            None if lists.is_empty() => {
                let is_empty_list = |list: &&Vec<Value>| list.is_empty();
                known
                    .iter()
                    .find_map(|it| it.1.as_array().filter(is_empty_list))
            }
            None => only(&lists)?.as_array(),
        };
        if let (None, Some((key, _))) = (spans, known.iter().find(|it| !it.1.is_null())) {
            return Err(misshapen(format!("{} is not a list of spans", quoted(key))));
        }
        let listed: Vec<&Value> = spans.into_iter().flatten().collect();
        let mut options = Cow::Borrowed(self.options);
        if predicted.is_some_and(|list| list[0]["score"].is_number()) {
            // `predict` counts characters, whatever the gold file's tool counted.
            options.to_mut().offsets = OffsetUnit::Characters;
        }
        if let Some(document) = read_document(text, &listed, line, &options, problems) {
            // Prodigy leaves the key out of an accepted text with no entities.
            if spans.is_none() && !fields.contains_key("answer") {
                self.unlabelled.push(line);
            }
            self.texts.push(document);
        }
        Ok(())
    }
}

/// The list that a tagger added to a record, beside whatever labels the record came with.
fn predictions(fields: &Fields) -> Option<(&String, &Value)> {
    let lists = || fields.iter().filter(|(_, value)| value.is_array());
    let named = lists().find(|(key, _)| simplified(key).contains("pred"));
    let is_ours = |(key, list): &(&String, &Value)| {
        *key == "entities"
            && (named.is_none() || list.get(0).is_none_or(|it| it["score"].is_number()))
    };
    lists().find(is_ours).or(named)
}

fn is_list_of_tags(value: &Value) -> bool {
    let are_tags = |items: &Vec<Value>| items.iter().all(|it| it.as_str().is_some_and(is_tag));
    value.get(0).is_some() && value.as_array().is_some_and(are_tags)
}
