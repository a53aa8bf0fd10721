//! DyGIE++ and SciERC: a document's `sentences`, and for each its `ner`, with word indexes that
//! run through the whole document and inclusive ends.

use crate::corpus::read::records::fields::{Fields, list, misshapen};
use crate::corpus::read::records::{Example, RecordFormat, usual};
use crate::corpus::read::spans::Counting;
use crate::corpus::read::{Reading, Refusal};

pub const FORMAT: RecordFormat = RecordFormat {
    signature: |fields| {
        ["sentences", "ner"]
            .iter()
            .all(|&key| fields.get(key).is_some_and(|it| it[0].is_array()))
    },
    read,
    counting: Some(Counting::WORDS.inclusive()),
    ..usual::FORMAT
};

fn read<'a>(fields: &'a Fields, reading: &mut Reading) -> Result<Example<'a>, Refusal> {
    let (sentences, entities) = (list(&fields["sentences"]), list(&fields["ner"]));
    if sentences.len() != entities.len() {
        return Err(misshapen(
            "needs one list in `ner` for each of its `sentences`",
        ));
    }
    let (mut passages, mut first_word) = (Vec::new(), 0);
    for (words, entities) in sentences.iter().zip(entities) {
        let mut spans = reading.spans(list(entities))?;
        for span in &mut spans {
            if span.offsets.start.min(span.offsets.end) < first_word {
                let what = format!("{} lies before its sentence", span.shown());
                let hint = "count words from the start of the document";
                return Err(Refusal::new("bad-span", what, hint));
            }
            span.offsets = span.offsets.start - first_word..span.offsets.end - first_word;
        }
        let mut passage = reading.words(words, spans)?;
        passage.starts_document = passages.is_empty();
        passages.push(passage);
        first_word += list(words).len();
    }
    Ok(Example::Spans(passages))
}
