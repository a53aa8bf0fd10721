//! Looks up the fields of a JSON record, whatever the spelling of their keys.

use serde_json::{Map, Value};

use crate::corpus::read::Refusal;
use crate::corpus::read::names::rank;
use crate::corpus::{Column, keys, quoted};
use crate::message::message;

pub type Fields = Map<String, Value>;

pub fn misshapen(what: impl Into<String>) -> Refusal {
    let shapes = "a record has `tokens` and `tags`, or `text` and `spans`; ";
    let hint = message![
        shapes,
        keys::WORD_COLUMN,
        " and ",
        keys::TAG_COLUMN,
        " name other keys"
    ];
    Refusal::new("bad-record", what, hint)
}

/// The field that the user chose, or else those with the `usual` names, in that order.
pub fn named<'a>(
    fields: &'a Fields,
    chosen: &Option<Column>,
    usual: &[&str],
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    let ranked = |field: (&'a String, &'a Value)| Some((rank(field.0, chosen, usual)?, field));
    let mut found: Vec<_> = fields.iter().filter_map(ranked).collect();
    found.sort_by_key(|&(rank, _)| rank);
    found.into_iter().map(|(_, field)| field)
}

/// A string, or a number as it was written.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A field that is there and is not null.
pub fn given<'a>(fields: &'a Fields, key: &str) -> Option<&'a Value> {
    fields.get(key).filter(|value| !value.is_null())
}

/// The items of a list; none for anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Words or tags, as `noun` says.
pub fn cells(values: &[Value], noun: &str) -> Result<Vec<String>, Refusal> {
    let bad = |value: &Value| misshapen(format!("has {} for a {noun}", quoted(&value.to_string())));
    values
        .iter()
        .map(|it| scalar(it).ok_or_else(|| bad(it)))
        .collect()
}

/// The value of one or more fields, unless they disagree.
pub fn only<'a>(fields: &[(&String, &'a Value)]) -> Result<&'a Value, Refusal> {
    let (key, value) = fields[0];
    match fields.iter().find(|(_, other)| *other != value) {
        None => Ok(value),
        Some((other, _)) => Err(Refusal::new(
            "ambiguous",
            format!("both {} and {} hold labels", quoted(key), quoted(other)),
            message!["choose one with ", keys::TAG_COLUMN],
        )),
    }
}
