//! A data frame as pandas' `to_json` writes it, when that is not a list of records: by column
//! (the default), by index, or split.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use serde_json::value::RawValue;

use crate::corpus::read::names::{TEXT_NAMES, WORD_NAMES, is_named};

/// An object's fields, in the order of the file.
fn fields(object: &RawValue) -> Option<Vec<(String, &RawValue)>> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object.get()).ok()?;
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|(_, value)| value.get().as_ptr());
    Some(fields)
}

/// What is too deeply nested to parse is null, which no reader takes for words or labels.
fn parsed(value: &RawValue) -> Value {
    serde_json::from_str(value.get()).unwrap_or_default()
}

/// The frame's rows as records, if `whole` is one.
pub fn rows(whole: &RawValue) -> Option<Box<dyn Iterator<Item = Value> + '_>> {
    let outer = fields(whole)?;
    let field = |name: &str| {
        outer
            .iter()
            .find(|(key, _)| key == name)
            .map(|it| it.1.get())
    };
    if let (Some(names), Some(rows)) = (field("columns"), field("data")) {
        let names: Vec<String> = serde_json::from_str(names).ok()?;
        let rows: Vec<Vec<&RawValue>> = serde_json::from_str(rows).ok()?;
        let record = move |row: Vec<&RawValue>| {
            names
                .iter()
                .cloned()
                .zip(row.into_iter().map(parsed))
                .collect()
        };
        return Some(Box::new(rows.into_iter().map(record)));
    }
    if outer.is_empty() || !outer.iter().all(|(_, value)| value.get().starts_with('{')) {
        return None;
    }
    // Either the outer keys are the columns' names and the inner ones the index, or the reverse.
    let names = [WORD_NAMES, TEXT_NAMES].concat();
    let has_words = |keys: &[(String, &RawValue)]| {
        keys.len() > 1 && keys.iter().any(|(key, _)| is_named(key, &None, &names))
    };
    let is_numbered = |keys: &[(String, &RawValue)]| {
        !keys.is_empty() && keys.iter().all(|(key, _)| key.parse::<u64>().is_ok())
    };
    let index = fields(outer[0].1)?;
    if is_numbered(&outer) || (has_words(&index) && !has_words(&outer) && field("data").is_none()) {
        return Some(Box::new(outer.into_iter().map(|(_, row)| parsed(row))));
    }
    if !is_numbered(&index) && (!has_words(&outer) || field("data").is_some()) {
        return None;
    }
    let column = |(name, cells): (String, &'_ RawValue)| -> Option<(String, HashMap<String, Box<RawValue>>)> {
        Some((name, serde_json::from_str(cells.get()).ok()?))
    };
    let columns: Vec<_> = outer.into_iter().map(column).collect::<Option<_>>()?;
    Some(Box::new(index.into_iter().map(move |(row, _)| {
        let cells = columns
            .iter()
            .filter_map(|(name, cells)| Some((name.clone(), parsed(cells.get(&row)?))));
        cells.collect()
    })))
}
