//! Records whose spans are in an object: a group of spaCy's `Doc.spans`, or a list for each field,
//! as Hugging Face's `datasets` saves a sequence of records.

use serde_json::Value;

use crate::corpus::read::records::fields::{Fields, list};
use crate::corpus::read::records::{Example, RecordFormat, usual};
use crate::corpus::read::spans::is_span;
use crate::corpus::read::{Reading, Refusal};

const KEYS: [&str; 3] = ["spans", "entities", "ner"];

pub const FORMAT: RecordFormat = RecordFormat {
    signature: |fields| {
        KEYS.iter()
            .any(|&key| fields.get(key).and_then(spans).is_some())
    },
    read,
    ..usual::FORMAT
};

fn spans(object: &Value) -> Option<Value> {
    let lists = object
        .as_object()
        .filter(|it| it.values().all(Value::is_array))?;
    // spaCy's span categorizer calls its group `sc`.
    let only = lists.values().next().filter(|_| lists.len() == 1);
    if let Some(group) = lists.get("sc").or(only) {
        return group.get(0).is_none_or(is_span).then(|| group.clone());
    }
    let count = lists.values().map(|it| list(it).len()).max()?;
    let span =
        |index: usize| Value::from_iter(lists.iter().map(|(key, it)| (key, it[index].clone())));
    (count == 0 || is_span(&span(0))).then(|| (0..count).map(span).collect())
}

fn read<'a>(fields: &'a Fields, reading: &mut Reading) -> Result<Example<'a>, Refusal> {
    let mut plain = fields.clone();
    for (_, value) in plain.iter_mut().filter(|it| KEYS.contains(&&**it.0)) {
        *value = spans(value).unwrap_or_else(|| value.take());
    }
    match usual::read(&plain, reading)? {
        Example::Spans(passages) => Ok(Example::Spans(passages)),
        _ => usual::read(fields, reading),
    }
}
