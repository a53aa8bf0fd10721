//! Parquet, with the names that Hugging Face's `datasets` saves for numbered labels.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::Value;

use crate::corpus::read::records::RecordReader;
use crate::corpus::read::records::json::MOST_RECORDS;
use crate::corpus::read::text::MOST_BYTES;
use crate::corpus::read::{Contents, Reading};

pub fn signature(bytes: &[u8]) -> bool {
    // The first page's header follows, and starts with a byte that no text has.
    bytes
        .strip_prefix(b"PAR1")
        .is_some_and(|rest| rest.ends_with(b"PAR1") || rest.starts_with(&[0x15]))
}

/// A row's number stands for its line.
pub fn read(bytes: &Bytes, reading: &mut Reading) -> Contents {
    let mut reader = RecordReader::default();
    // The crate's reader of rows panics on some damaged files.
    let outcome = catch_unwind(AssertUnwindSafe(|| read_rows(bytes, &mut reader, reading)));
    let damaged = || Err(ParquetError::General("its contents are damaged".to_owned()));
    if let Err(cause) = outcome.unwrap_or_else(|_| damaged()) {
        let hint = "fetch the file again, or save it as JSON Lines; Parquet is read with Snappy, \
            Zstandard, gzip or no compression";
        let what = format!("cannot be read as Parquet ({cause})");
        reading.problems.fault("bad-encoding", None, what, hint);
    }
    reader.finish(reading)
}

fn read_rows(bytes: &Bytes, reader: &mut RecordReader, reading: &mut Reading) -> Result<()> {
    let file = SerializedFileReader::new(bytes.clone())?;
    let (about, groups) = (
        file.metadata().file_metadata(),
        file.metadata().row_groups(),
    );
    let unpacked = groups
        .iter()
        .fold(0, |sum, group| group.total_byte_size().saturating_add(sum));
    if unpacked > MOST_BYTES as i64 || about.num_rows() > MOST_RECORDS as i64 {
        let what = format!(
            "is over the limit of {} MiB, unpacked, or {MOST_RECORDS} records",
            MOST_BYTES >> 20
        );
        reading
            .problems
            .fault("too-large", None, what, "use a part of it");
        return Ok(());
    }
    let mut notes = about.key_value_metadata().into_iter().flatten();
    let note = notes.find(|note| note.key == "huggingface" && reading.options.labels.is_none());
    let note: Option<Value> = note.and_then(|note| serde_json::from_str(note.value.as_ref()?).ok());
    let features = &note.unwrap_or_default()["info"]["features"];
    for (number, row) in (1..).zip(file.get_row_iter(None)?) {
        if !reader.add(&record(&row?, features), number, reading) {
            break;
        }
    }
    Ok(())
}

fn record(row: &Row, features: &Value) -> Value {
    // A sequence of records is saved as a record of sequences.
    let features = features
        .get("feature")
        .filter(|_| features.get("_type").is_some())
        .unwrap_or(features);
    let fields = row.get_column_iter();
    fields
        .map(|(name, field)| (name.clone(), value(field, &features[name])))
        .collect()
}

/// `feature` describes the field as `datasets` does.
fn value(field: &Field, feature: &Value) -> Value {
    let number = |number: i64| {
        let name = usize::try_from(number)
            .ok()
            .and_then(|it| feature["names"].get(it));
        name.cloned().unwrap_or(number.into())
    };
    match field {
        Field::Str(text) => text.as_str().into(),
        Field::Bytes(bytes) => bytes.as_utf8().ok().into(),
        Field::Bool(truth) => (*truth).into(),
        Field::Byte(it) => number((*it).into()),
        Field::Short(it) => number((*it).into()),
        Field::Int(it) => number((*it).into()),
        Field::Long(it) => number(*it),
        Field::UByte(it) => number((*it).into()),
        Field::UShort(it) => number((*it).into()),
        Field::UInt(it) => number((*it).into()),
        Field::ULong(it) => (*it).into(),
        Field::Float(it) => (*it).into(),
        Field::Double(it) => (*it).into(),
        Field::Group(row) => record(row, feature),
        Field::ListInternal(list) => {
            let inner = feature.get("feature").or(feature.get(0)).unwrap_or(feature);
            list.elements()
                .iter()
                .map(|item| value(item, inner))
                .collect()
        }
        _ => Value::Null,
    }
}
