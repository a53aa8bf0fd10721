//! GLiNER's training data: `tokenized_text`, and `ner` with word indexes and inclusive ends.

use crate::corpus::read::records::fields::{Fields, list};
use crate::corpus::read::records::{Example, RecordFormat, usual};
use crate::corpus::read::spans::Counting;
use crate::corpus::read::{Reading, Refusal};

pub const FORMAT: RecordFormat = RecordFormat {
    signature: |fields| {
        ["tokenized_text", "ner"]
            .iter()
            .all(|&key| fields.get(key).is_some_and(|it| it.is_array()))
    },
    read,
    counting: Some(Counting::WORDS.inclusive()),
    ..usual::FORMAT
};

fn read<'a>(fields: &'a Fields, reading: &mut Reading) -> Result<Example<'a>, Refusal> {
    let spans = reading.spans(list(&fields["ner"]))?;
    Ok(Example::Spans(vec![
        reading.words(&fields["tokenized_text"], spans)?,
    ]))
}
