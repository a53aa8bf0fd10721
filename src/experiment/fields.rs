//! Taking a TOML table apart, in the order in which it was written.

use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value};
use toml::de::{DeTable, DeValue};

use super::refusal;
use crate::error::Result;

pub struct Fields {
    rest: Map<String, Value>,
    asked_for: Vec<&'static str>,
}

impl Fields {
    pub fn new(rest: Map<String, Value>) -> Self {
        Self {
            rest,
            asked_for: Vec::new(),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let table = DeTable::parse(text).map_err(|cause| refusal(cause.to_string().trim_end()))?;
        Ok(Self::new(in_order(table.get_ref())?))
    }

    /// `expected` completes "must be".
    pub fn take<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
        expected: &str,
    ) -> Result<Option<T>> {
        self.take_if(key, expected, |_| true)
    }

    pub fn take_if<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
        expected: &str,
        suits: impl Fn(&T) -> bool,
    ) -> Result<Option<T>> {
        self.asked_for.push(key);
        let read = |value: Value| {
            let taken = T::deserialize(&value).ok().filter(&suits);
            taken.ok_or_else(|| refusal(format!("`{key}` is {value}, but must be {expected}")))
        };
        self.rest.shift_remove(key).map(read).transpose()
    }

    pub fn has_table(&self, key: &str) -> bool {
        self.rest.get(key).is_some_and(Value::is_object)
    }

    pub fn into_rest(self) -> Value {
        self.rest.into()
    }

    /// Refuses a key that nothing asked for.
    pub fn finish(self) -> Result<()> {
        let Some(key) = self.rest.keys().next() else {
            return Ok(());
        };
        let hint = match key.split('.').next() {
            Some("model" | "context" | "train" | "data") => {
                "a run's settings go under [settings]".to_owned()
            }
            _ => format!("the keys are {}", self.asked_for.join(", ")),
        };
        Err(refusal(format!("`{key}` is not a key here")).with_hint(hint))
    }
}

/// The order of factors and levels has meaning, and the parser's tables are sorted by name.
fn in_order(table: &DeTable) -> Result<Map<String, Value>> {
    let mut entries = Vec::from_iter(table.iter());
    entries.sort_by_key(|(key, _)| key.span().start);
    let entries = entries.into_iter().map(|(key, value)| {
        let key = key.get_ref().to_string();
        let value = to_json(value.get_ref()).map_err(|error| error.at(&key))?;
        Ok((key, value))
    });
    entries.collect()
}

fn to_json(value: &DeValue) -> Result<Value> {
    let number = |number: Option<Number>, text: &str| {
        number
            .map(Value::Number)
            .ok_or_else(|| refusal(format!("{text} is out of range")))
    };
    match value {
        DeValue::String(text) => Ok(text.as_ref().into()),
        DeValue::Boolean(truth) => Ok((*truth).into()),
        DeValue::Datetime(time) => Ok(time.to_string().into()),
        DeValue::Integer(digits) => {
            let parsed = i64::from_str_radix(digits.as_str(), digits.radix());
            number(parsed.ok().map(Number::from), digits.as_str())
        }
        DeValue::Float(digits) => number(
            digits.as_str().parse().ok().and_then(Number::from_f64),
            digits.as_str(),
        ),
        DeValue::Array(items) => items.iter().map(|item| to_json(item.get_ref())).collect(),
        DeValue::Table(table) => in_order(table).map(Value::Object),
    }
}
