//! Prodigy's JSON Lines: the usual keys, and the annotator's `answer`.

use crate::corpus::read::records::fields::{Fields, given, list};
use crate::corpus::read::records::{Example, RecordFormat, usual};
use crate::corpus::read::spans::Status;
use crate::corpus::read::{Reading, Refusal};

pub const FORMAT: RecordFormat = RecordFormat {
    signature: |fields| matches!(answer(fields), Some("accept" | "reject" | "ignore")),
    read,
    status,
    annotation: |fields| {
        let annotator = given(fields, "_annotator_id").or(given(fields, "_session_id"));
        given(fields, "_input_hash").zip(annotator)
    },
    ..usual::FORMAT
};

fn answer(fields: &Fields) -> Option<&str> {
    fields.get("answer")?.as_str()
}

fn read<'a>(fields: &'a Fields, reading: &mut Reading) -> Result<Example<'a>, Refusal> {
    match answer(fields) {
        Some(answer @ ("reject" | "ignore")) => {
            Ok(Example::LeftOut(format!("its answer is `{answer}`")))
        }
        _ => usual::read(fields, reading),
    }
}

fn status(fields: &Fields) -> Option<Status> {
    let spans = fields.get("spans").map_or(&[][..], list);
    Some(
        match given(fields, "_view_id").and_then(|view| view.as_str()) {
            // These views show spans, and cannot add one.
            Some("ner" | "spans") => Status::Binary,
            Some("classification" | "choice" | "text") if spans.is_empty() => Status::Unlisted,
            // Old versions name no view, and `ner.teach` shows one span with the model's score.
            None if matches!(spans, [span] if span.get("score").is_some() && span.get("source").is_some()) => {
                Status::Binary
            }
            // An accepted text with no entities may have no `spans` key.
            _ => Status::Annotated,
        },
    )
}
