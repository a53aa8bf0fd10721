//! The layouts of records, in JSON, CSV and Parquet.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::{codes, outline, parse, read_among, refusal};

const EXPECTED: &str = "Mira/B-PER Okafor/I-PER left Lima/B-LOC";

#[test]
fn each_tool_is_read_by_its_own_conventions() {
    for record in [
        r#"[{"tokenized_text": WORDS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]]}]"#,
        r#"{"doc_key": "a", "sentences": [WORDS], "ner": [[[0, 1, "PER"], [3, 3, "LOC"]]]}"#,
        r#"{"tokens": WORDS, "relations": [], "entities":
            [{"type": "PER", "start": 0, "end": 2}, {"type": "LOC", "start": 3, "end": 4}]}"#,
        r#"{"text": TEXT, "label": {"LOC": {"Lima": [[17, 20]]}, "PER": {"Mira Okafor": [[0, 10]]}}}"#,
        r#"{"content": TEXT, "annotation": [{"label": ["PER"], "points": [{"start": 0, "end": 10}]},
            {"label": ["LOC"], "points": [{"start": 17, "end": 20, "text": "Lima"}]}]}"#,
        r#"{"full_text": TEXT, "spans": [{"entity_type": "PER", "start_position": 0, "end_position": 11},
            {"entity_type": "LOC", "entity_value": "Lima", "start_position": 17, "end_position": 21}]}"#,
        r#"{"sentence": TEXT, "entities": [{"name": "Mira Okafor", "type": "PER", "pos": [0, 11]},
            {"name": "Lima", "type": "LOC", "pos": [17, 21]}]}"#,
        r#"[[{"text": "Mira", "ner": "B-PER"}, {"text": "Okafor", "ner": "E-PER"},
            {"text": "left", "ner": "O"}, {"text": "Lima", "ner": "S-LOC"}]]"#,
        r#"[["Mira", "B-PER"], ["Okafor", "I-PER"], ["left", "O"], ["Lima", "B-LOC"]]"#,
        r#"{"text": TEXT, "tags": TAGS}"#,
        r#"{"text": TEXT, "entities": [["PER", 0, 11], ["LOC", 17, 21]]}"#,
        r#"{"text": TEXT, "entities": {"start": [0, 17], "end": [11, 21], "label": ["PER", "LOC"]}}"#,
        r#"{"text": TEXT, "ents": [], "spans": {"sc": [[0, 11, "PER"], [17, 21, "LOC"]]}}"#,
        r#"{"tokens": {"a": WORDS}, "tags": {"a": TAGS}}"#,
        r#"{"a": {"tokens": WORDS, "tags": TAGS}}"#,
        "Mira|B-PER Okafor|I-PER left|O Lima|B-LOC",
        "Mira/B-PER Okafor/I-PER left/O Lima/B-LOC",
        "Mira Okafor left Lima\tB-PER I-PER O B-LOC",
        r#"{"text": TEXT, "annotations": {"entities": [[0, 11, "PER"], [17, 21, "LOC"]]}}"#,
    ] {
        let text = record
            .replace("WORDS", r#"["Mira", "Okafor", "left", "Lima"]"#)
            .replace("TAGS", r#"["B-PER", "I-PER", "O", "B-LOC"]"#)
            .replace("TEXT", r#""Mira Okafor left Lima""#);
        assert_eq!(outline(&parse(&text)), EXPECTED, "{text}");
    }
}

#[test]
fn a_data_frame_reads_the_same_however_it_was_saved() {
    for text in [
        r#"{"tokens": {"9": ["Ana", "'s"], "10": ["Rain"]}, "tags": {"9": ["B-PER", "O"], "10": ["O"]}}"#,
        r#"{"9": {"tokens": ["Ana", "'s"], "tags": ["B-PER", "O"]}, "10": {"tokens": ["Rain"], "tags": ["O"]}}"#,
        r#"{"columns": ["tokens", "tags"], "data": [[["Ana", "'s"], ["B-PER", "O"]], [["Rain"], ["O"]]]}"#,
        r#"[{"sentence_id": 1, "word": "Ana", "tag": "B-PER"}, {"sentence_id": 1, "word": "'s", "tag": "O"},
            {"sentence_id": 2, "word": "Rain", "tag": "O"}]"#,
        ",tokens,tags\n0,\"['Ana', \"\"'s\"\"]\",\"['B-PER', 'O']\"\n1,['Rain'],['O']\n",
        "tokens;tags\r\n\"['\\x41na'\n '\\'s']\";['B-PER' 'O']\r\n;\r\n[np.str_('Rain')];['O']\r\n",
        "Sentence\tTag\nAna 's\t['B-PER', 'O']\nRain\t['O']\n",
    ] {
        assert_eq!(outline(&parse(text)), "Ana/B-PER 's | Rain", "{text}");
    }
    let spaced = "text,labels\nMira Okafor left Lima,B-PER I-PER O B-LOC\n";
    assert_eq!(outline(&parse(spaced)), EXPECTED);
    let cut_short = "tokens,tags\n['a'],['O']\n['b'],['O']\n['c' ... 'd'],['O' ... 'O']\n";
    assert!(refusal("", cut_short).starts_with("a:4: `['c' ... 'd']` is not a list"));
}

#[test]
fn label_studio_csv_has_spans_in_a_cell() {
    let span = r#""[{""start"": 4, ""end"": 7, ""text"": ""Ana"", ""labels"": [""PER""]}]""#;
    let corpus = parse(&format!(
        "annotation_id,annotator,id,label,text\n1,1,1,{span},\"Hi,\nAna\"\n2,1,2,,Rain\n,,3,,Lima\n"
    ));
    assert_eq!(corpus.entity_counts()["PER"], 1);
    assert_eq!(
        (corpus.documents.len(), codes(&corpus.warnings)),
        (2, vec!["skipped-record"])
    );
    assert_eq!(corpus.warnings[0].line, Some(5));
}

/// One sentence with numbered tags.
fn parquet_file(compression: Compression, note: Option<&str>) -> Vec<u8> {
    let schema = "message rows {
        optional group tokens (LIST) { repeated group list { optional binary element (UTF8); } }
        optional group ner_tags (LIST) { repeated group list { optional int64 element; } }
    }";
    let notes = note.map(|note| vec![KeyValue::new("huggingface".into(), note.to_owned())]);
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_key_value_metadata(notes);
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut file =
        SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap();
    let mut group = file.next_row_group().unwrap();
    let (depths, repeats) = (Some(&[3; 4][..]), Some(&[0, 1, 1, 1][..]));
    let mut column = group.next_column().unwrap().unwrap();
    let words = ["Mira", "Okafor", "left", "Lima"].map(Into::into);
    column
        .typed::<ByteArrayType>()
        .write_batch(&words, depths, repeats)
        .unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column
        .typed::<Int64Type>()
        .write_batch(&[2, 3, 0, 1], depths, repeats)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn parquet_brings_the_names_of_its_labels() {
    let read = |bytes: &[u8]| read_among(&[("a.parquet", bytes)], "a.parquet", "");
    let names = r#"{"names": ["O", "B-LOC", "B-PER", "I-PER"], "_type": "ClassLabel"}"#;
    for (compression, feature) in [
        (
            Compression::SNAPPY,
            format!(r#"{{"feature": {names}, "_type": "List"}}"#),
        ),
        (Compression::ZSTD(Default::default()), format!("[{names}]")),
    ] {
        let note = format!(r#"{{"info": {{"features": {{"ner_tags": {feature}}}}}}}"#);
        let bytes = parquet_file(compression, Some(&note));
        assert_eq!(outline(&read(&bytes).unwrap()), EXPECTED);
        let cut = read(&bytes[..bytes.len() / 2]).unwrap_err();
        assert!(cut.to_string().contains("cannot be read as Parquet"));
    }
    let unnamed = read(&parquet_file(Compression::UNCOMPRESSED, None)).unwrap_err();
    assert!(unnamed.hint().unwrap().contains("data.labels"));
}
