//! CLUENER: `label` maps each type to its names, and each name to its places, with inclusive ends.

use serde_json::{Value, json};

use crate::corpus::read::records::fields::{Fields, list, misshapen};
use crate::corpus::read::records::{Example, RecordFormat, usual};
use crate::corpus::read::spans::Counting;
use crate::corpus::read::{Reading, Refusal};

pub const FORMAT: RecordFormat = RecordFormat {
    signature: |fields| parts(fields).is_some(),
    read,
    counting: Some(Counting::CHARACTERS.inclusive()),
    ..usual::FORMAT
};

fn parts(fields: &Fields) -> Option<(&str, &Fields)> {
    let types = fields.get("label")?.as_object()?;
    Some((fields.get("text")?.as_str()?, types)).filter(|_| types.values().all(Value::is_object))
}

fn read<'a>(fields: &'a Fields, reading: &mut Reading) -> Result<Example<'a>, Refusal> {
    let (text, types) = parts(fields).expect("the signature has checked");
    let mut spans = Vec::new();
    for (label, names) in types {
        for (name, places) in names.as_object().into_iter().flatten() {
            if !places.is_array() {
                return Err(misshapen("has a name in `label` with no list of places"));
            }
            let span = |place: &Value| json!({"start": place[0], "end": place[1], "label": label, "text": name});
            spans.extend(list(places).iter().map(span));
        }
    }
    let spans = reading.spans(&spans)?;
    Ok(reading.text(text, spans))
}
