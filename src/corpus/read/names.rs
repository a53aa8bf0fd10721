//! The usual names of columns and of JSON keys.

use crate::corpus::Column;

// Each list is in order of preference, and spelt as `simplified` leaves a name.
pub const WORD_NAMES: &[&str] = &["word", "words", "token", "tokens", "form", "text", "term"];
pub const TAG_NAMES: &[&str] = &[
    "necoarselit",
    "nertags",
    "nertag",
    "nerlabels",
    "nerlabel",
    "ner",
    "netag",
    "ne",
    "tags",
    "tag",
    "labels",
    "label",
    "entity",
    "entitytag",
    "biotag",
    "biotags",
    "bio",
    "iobtag",
    "iob",
    "iob2",
    "wordlabels",
    "namedentities",
];
pub const TEXT_NAMES: &[&str] = &[
    "text",
    "content",
    "sentence",
    "data",
    "fulltext",
    "sourcetext",
];
/// Columns that tell something about a word, and are not the word.
pub const FEATURE_NAMES: &[&str] = &[
    "id",
    "lemma",
    "stem",
    "pos",
    "postag",
    "postags",
    "upos",
    "xpos",
    "partofspeech",
    "chunk",
    "chunktag",
    "deprel",
    "feats",
    "lang",
    "language",
    "shape",
    "split",
    "source",
    "annotator",
];
pub const SENTENCE_NAMES: &[&str] = &[
    "sentenceid",
    "sentid",
    "sentenceidx",
    "sentenceindex",
    "sentencenumber",
    "sentencenum",
    "sentenceno",
    "sentence",
    "sent",
    "utteranceid",
];
pub const DOCUMENT_NAMES: &[&str] = &[
    "documentid",
    "docid",
    "docidx",
    "documentnumber",
    "document",
    "doc",
    "articleid",
    "filename",
    "file",
];

/// `Sentence #` and `sentence` are one name, as are `ner_tags` and `NER tags`.
pub fn simplified(name: &str) -> String {
    let kept = name.chars().filter(|c| c.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

/// The place of `name` among those that the user chose, or else among the `usual` names.
pub fn rank(name: &str, chosen: &Option<Column>, usual: &[&str]) -> Option<usize> {
    let name = simplified(name);
    let is_it = |column: &Column| simplified(&column.to_string()) == name;
    match chosen {
        Some(chosen) if is_it(chosen) => Some(0),
        Some(chosen) => chosen.parts().iter().position(is_it),
        None => usual.iter().position(|&usual| usual == name),
    }
}

pub fn is_named(name: &str, chosen: &Option<Column>, usual: &[&str]) -> bool {
    rank(name, chosen, usual).is_some()
}

/// Such as `nested_ner_tags` or `NE-inner`.
pub fn names_an_inner_layer(name: &str) -> bool {
    let mut parts = name.split(|c: char| !c.is_alphanumeric());
    let is_inner = |part: &str| part.to_lowercase().starts_with("inner") || part.ends_with("Inner");
    simplified(name).contains("nested") || parts.any(is_inner)
}

pub fn names_predictions(name: &str) -> bool {
    simplified(name).contains("pred")
}
