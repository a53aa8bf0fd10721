//! DataTurks: `content`, and `annotation` with the `points` of each label, with inclusive ends.

use serde_json::{Value, json};

use crate::corpus::read::records::fields::{Fields, list};
use crate::corpus::read::records::{Example, RecordFormat, usual};
use crate::corpus::read::spans::{Counting, Status};
use crate::corpus::read::{Reading, Refusal};

pub const FORMAT: RecordFormat = RecordFormat {
    signature: |fields| {
        let has_points = |it: &Value| {
            it.is_null() || it.is_array() && list(it).iter().all(|it| it.get("points").is_some())
        };
        fields.get("content").is_some_and(Value::is_string)
            && fields.get("annotation").is_some_and(has_points)
    },
    read,
    counting: Some(Counting::CHARACTERS.inclusive()),
    status: |_| Some(Status::Annotated),
    ..usual::FORMAT
};

fn read<'a>(fields: &'a Fields, reading: &mut Reading) -> Result<Example<'a>, Refusal> {
    let status = fields.get("metadata").and_then(|it| it["status"].as_str());
    if fields["annotation"].is_null() || status.is_some_and(|it| it != "done") {
        return Ok(Example::LeftOut("has no annotation".to_owned()));
    }
    let mut spans = Vec::new();
    for annotation in list(&fields["annotation"]) {
        let label = &annotation["label"];
        if *label == json!([]) {
            let what = "a span has no label; left out";
            reading.warn("skipped-span", what);
            continue;
        }
        let span = |it: &Value| json!({"start": it["start"], "end": it["end"], "text": it["text"], "label": label});
        spans.extend(list(&annotation["points"]).iter().map(span));
    }
    let spans = reading.spans(&spans)?;
    Ok(reading.text(fields["content"].as_str().unwrap_or_default(), spans))
}
