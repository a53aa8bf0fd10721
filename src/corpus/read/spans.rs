//! From a text and its spans as a tool wrote them to a document to train on.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::problems::Problems;
use super::spelling::{is_tag, named, whole_number};
use crate::corpus::raw_text::{fit_to_spans, outermost};
use crate::corpus::{Document, OffsetUnit, ReadOptions, Span, Splitter, quoted};

const SPAN_HINT: &str = "a span is `[start, end, type]`, or has `start`, `end` and `label`";

const OFFSETS_HINT: &str = "offsets count characters from 0, and the end is one past the last; \
    if the tool counted otherwise, use `--offsets utf16` or `--offsets bytes`";

/// A span's fields, wherever its tool keeps them.
struct Written<'a> {
    offsets: Range<usize>,
    labels: Vec<String>,
    /// What the tool says that the offsets cover.
    text: Option<&'a str>,
}

impl<'a> Written<'a> {
    fn new(span: &'a Value) -> Option<Self> {
        let field = |index: usize, keys: &[&str]| {
            let by_key = || keys.iter().find_map(|&key| span.get(key));
            span.get(index).or_else(by_key)
        };
        let scalar = |value: &Value| match value {
            Value::String(text) => Some(text.trim().to_owned()).filter(|it| !it.is_empty()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        let offset = |index, keys| whole_number(&scalar(field(index, keys)?)?);
        let start = offset(0, &["start", "start_offset", "start_char", "begin"])?;
        let end = offset(1, &["end", "end_offset", "end_char"])?;
        let labels = match field(
            2,
            &["label", "labels", "type", "tag", "entity_group", "entity"],
        )? {
            Value::Array(labels) => labels.iter().map(scalar).collect::<Option<_>>()?,
            label => vec![scalar(label)?],
        };
        let text = span["text"].as_str();
        let offsets = start..end;
        (!labels.is_empty()).then_some(Self {
            offsets,
            labels,
            text,
        })
    }
}

pub fn is_span(value: &Value) -> bool {
    Written::new(value).is_some()
}

/// `None` for a text with no words. A bad span is a fault, and is left out.
pub fn read_document(
    text: &str,
    written: &[&Value],
    line: usize,
    options: &ReadOptions,
    problems: &mut Problems,
) -> Option<Document> {
    let places = byte_places(text, options.offsets);
    let mut reader = SpanReader {
        text,
        line,
        problems,
    };
    let mut spans = Vec::new();
    for value in written {
        let Some(span) = Written::new(value) else {
            let what = format!("{} is not a span", quoted(&value.to_string()));
            reader.problems.fault("bad-span", line, what, SPAN_HINT);
            continue;
        };
        if let Some(answer @ ("reject" | "ignore")) = value["answer"].as_str() {
            let what = format!("a span's answer is `{answer}`; left out");
            reader.problems.warn("skipped-span", line, what);
            continue;
        }
        let Some(bytes) = reader.locate(&span, &places) else {
            continue;
        };
        for label in &span.labels {
            let (bytes, label) = (bytes.clone(), reader.type_name(label, options));
            spans.push(Span { bytes, label });
        }
    }
    reader.sort_and_note_overlaps(&mut spans);

    let words: Vec<_> = Splitter::default().sentences(text).collect();
    reader.note_cut_words(&spans, &words.concat(), options.offsets);
    let words = fit_to_spans(&words, &spans);
    let document = Document::from_text(text.to_owned(), spans, words, line);
    if document.is_none() {
        problems.warn("skipped-record", line, "its text has no words; left out");
    }
    document
}

/// The byte at each offset up to the text's end; `None` inside a character.
fn byte_places(text: &str, unit: OffsetUnit) -> Vec<Option<u32>> {
    let mut places = Vec::new();
    for (byte, c) in text.char_indices() {
        let units = match unit {
            OffsetUnit::Characters => 1,
            OffsetUnit::Utf16 => c.len_utf16(),
            OffsetUnit::Bytes => c.len_utf8(),
        };
        places.push(u32::try_from(byte).ok());
        places.resize(places.len() + units - 1, None);
    }
    places.push(u32::try_from(text.len()).ok());
    places
}

struct SpanReader<'a> {
    text: &'a str,
    line: usize,
    problems: &'a mut Problems,
}

impl SpanReader<'_> {
    fn shown(&self, span: &Span) -> String {
        let text = quoted(&self.text[span.bytes.clone()]);
        format!("the {} span {text}", span.label)
    }

    /// The span's bytes, less any space at its edges.
    fn locate(&mut self, span: &Written, places: &[Option<u32>]) -> Option<Range<usize>> {
        let Range { start, end } = span.offsets;
        let shown = format!(
            "the {} span {start}..{end}",
            quoted(&span.labels[0]).replace('`', "")
        );
        let byte = |offset: usize| Some((*places.get(offset)?)? as usize);
        let (Some(first), Some(last), true) = (byte(start), byte(end), start <= end) else {
            let what = if start > end {
                format!("{shown} ends before it starts")
            } else if end >= places.len() {
                format!(
                    "{shown} runs past the text, which ends at {}",
                    places.len() - 1
                )
            } else {
                format!("{shown} has an edge inside a character")
            };
            self.problems
                .fault("bad-span", self.line, what, OFFSETS_HINT);
            return None;
        };
        let covered = &self.text[first..last];
        // Label Studio writes a line break in a span's text as `\n`, spelt out.
        let letters = |text: &str| text.replace("\\n", "").replace(char::is_whitespace, "");
        if let Some(said) = span.text.filter(|said| letters(said) != letters(covered)) {
            let what = format!(
                "{shown} covers {}, but says {}",
                quoted(covered),
                quoted(said)
            );
            self.problems
                .fault("bad-span", self.line, what, OFFSETS_HINT);
            return None;
        }
        let trimmed = covered.trim();
        if trimmed.is_empty() {
            let what = format!("{shown} covers no word; left out");
            self.problems.warn("empty-span", self.line, what);
            return None;
        }
        if trimmed.len() < covered.len() {
            let what = format!("{shown} has space at an edge; read as {}", quoted(trimmed));
            self.problems.warn("trimmed-span", self.line, what);
        }
        let first = last - covered.trim_start().len();
        Some(first..first + trimmed.len())
    }

    /// A type becomes part of a tag, which can hold no space.
    fn type_name(&mut self, label: &str, options: &ReadOptions) -> String {
        let label = named(label, options);
        let name = label.replace(|c: char| c.is_whitespace() || c.is_control(), "_");
        if is_tag(&name) || whole_number(&name).is_some() {
            let what = format!(
                "the type {} looks like a word's tag or a number, and was kept as it is; \
                 `--labels` names numbers",
                quoted(&name)
            );
            self.problems.warn_once("odd-type", self.line, what);
        }
        if name != label {
            let what = format!("the type {} was read as {}", quoted(label), quoted(&name));
            self.problems.warn_once("renamed-type", self.line, what);
        }
        name
    }

    fn sort_and_note_overlaps(&mut self, spans: &mut Vec<Span>) {
        let mut seen = HashSet::new();
        spans.retain(|span| {
            let is_new = seen.insert(span.clone());
            if !is_new {
                let what = format!("{} is given twice; read once", self.shown(span));
                self.problems.warn("repeated-span", self.line, what);
            }
            is_new
        });
        spans.sort_by_key(|span| (span.bytes.start, span.bytes.end));
        let outer = outermost(spans);
        for span in spans.iter() {
            let kept = outer[outer.partition_point(|kept| kept.bytes.end <= span.bytes.start)];
            if kept != span {
                let what = format!(
                    "{} overlaps {}; it counts as gold, but is not trained on",
                    self.shown(span),
                    self.shown(kept)
                );
                self.problems.warn("overlapping-spans", self.line, what);
            }
        }
    }

    fn note_cut_words(&mut self, spans: &[Span], words: &[Range<usize>], unit: OffsetUnit) {
        let word_around = |edge: usize| {
            let word = words.get(words.partition_point(|word| word.end <= edge))?;
            (word.start < edge).then(|| quoted(&self.text[word.clone()]))
        };
        let first_emoji = self.text.find(|c: char| c.len_utf16() > 1);
        for span in spans {
            let Some(word) = word_around(span.bytes.start).or(word_around(span.bytes.end)) else {
                continue;
            };
            let mut what = format!(
                "{} cuts the word {word}; it counts as gold, but a model tags whole words",
                self.shown(span)
            );
            if unit == OffsetUnit::Characters && first_emoji.is_some_and(|it| it < span.bytes.end) {
                what += "; if the tool counted an emoji as two, use `--offsets utf16`";
            }
            self.problems.warn("span-cuts-word", self.line, what);
        }
    }
}
