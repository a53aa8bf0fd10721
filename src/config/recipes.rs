//! The files of `configs/`, built into the binary.

macro_rules! recipes {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../configs/", $name, ".toml")))),+]
    };
}

const RECIPES: &[(&str, &str)] = recipes![
    "default",
    "best",
    "sample",
    "sentence",
    "sentence-crf",
    "document",
    "document-crf",
    "published-sentence",
    "published-sentence-crf",
    "published-document",
    "published-document-crf",
    "published-bert",
    "flert",
    "features",
    "flert-features",
    "bilstm-crf",
    "lample",
    "feature-crf",
    "dictionary",
];

pub fn names() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().map(|(name, _)| *name)
}

/// `document`, from that, `document.toml` or `configs/document.toml`.
pub fn bare_name(name: &str) -> &str {
    let name = name.strip_prefix("configs/").unwrap_or(name);
    name.strip_suffix(".toml").unwrap_or(name)
}

pub fn find(name: &str) -> Option<&'static str> {
    let name = bare_name(name);
    let found = RECIPES.iter().find(|(known, _)| *known == name);
    found.map(|(_, text)| *text)
}
