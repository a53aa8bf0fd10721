//! Finds a folder's train, dev and test files by their usual names.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

const TRAIN_NAMES: &[&str] = &["train", "training"];
const DEV_NAMES: &[&str] = &[
    "dev",
    "devel",
    "development",
    "val",
    "valid",
    "validation",
    "testa",
];
const TEST_NAMES: &[&str] = &["test", "testing", "testb"];

const DATA_EXTENSIONS: &[&str] = &[
    "annotated",
    "bilou",
    "bio",
    "bioes",
    "col",
    "conll",
    "conll03",
    "conll2003",
    "conllu",
    "data",
    "iob",
    "iob1",
    "iob2",
    "iobes",
    "ner",
    "tsv",
    "txt",
];

/// What tools leave beside the data, as in `test_predictions.txt`.
const OUTPUT_NAMES: &[&str] = &["log", "pred", "preds", "predictions", "results", "scores"];

const MOST_LISTED: usize = 10;

/// The files of a corpus. At least one is there when [`Splits::find`] made it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Splits {
    pub train: Option<PathBuf>,
    pub dev: Option<PathBuf>,
    pub test: Option<PathBuf>,
}

impl Splits {
    /// Looks in `dir` itself, not in its folders.
    pub fn find(dir: &Path) -> Result<Self> {
        let files = files_in(dir)?;
        let only = |split: &str, usual_names: &[&str]| {
            let is_candidate = |file: &&PathBuf| {
                split_name(&file_name(file)).is_some_and(|name| usual_names.contains(&name))
            };
            let candidates: Vec<PathBuf> = files.iter().filter(is_candidate).cloned().collect();
            if candidates.len() > 1 {
                let (dir, names) = (dir.display(), listing(&candidates));
                let message =
                    format!("{dir}: more than one file could be the {split} split: {names}");
                return Err(naming_error(message));
            }
            Ok(candidates.into_iter().next())
        };
        let splits = Self {
            train: only("train", TRAIN_NAMES)?,
            dev: only("dev", DEV_NAMES)?,
            test: only("test", TEST_NAMES)?,
        };
        if splits == Self::default() {
            return Err(naming_error(format!(
                "{}: no file has a name like train.txt, dev.txt or test.txt; it holds {}",
                dir.display(),
                listing(&files)
            )));
        }
        Ok(splits)
    }
}

fn naming_error(message: String) -> Error {
    Error::new(ErrorKind::Data, message).with_hint(
        "name each file in place of the folder; for training, \
         `--set data.train=FILE --set data.dev=FILE --set data.test=FILE`",
    )
}

fn files_in(dir: &Path) -> Result<Vec<PathBuf>> {
    if dir.is_file() {
        return Err(naming_error(format!(
            "{}: is a file, not a folder",
            dir.display()
        )));
    }
    let unreadable = |cause| Error::io("cannot read", dir, cause);
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        // Not `is_file`: a broken link should fail when it is read, not go unnoticed.
        if !path.is_dir() && !file_name(&path).starts_with('.') {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// The one word of a data file's name that tells its split: `train` in `wnut17train.conll`.
fn split_name(file_name: &str) -> Option<&'static str> {
    let name = file_name.to_lowercase();
    let split_names = [TRAIN_NAMES, DEV_NAMES, TEST_NAMES].concat();
    if let Some((_, extension)) = name.rsplit_once('.')
        && !DATA_EXTENSIONS.contains(&extension)
        && !split_names.contains(&extension)
    {
        return None;
    }
    let words: Vec<&str> = name.split(|c: char| !c.is_alphabetic()).collect();
    if words.iter().any(|word| OUTPUT_NAMES.contains(word)) {
        return None;
    }
    let mut found = split_names.into_iter().filter(|name| words.contains(name));
    // `train_dev.txt` is two splits joined, and so neither of them.
    found.next().filter(|_| found.next().is_none())
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn listing(files: &[PathBuf]) -> String {
    let names: Vec<String> = files
        .iter()
        .take(MOST_LISTED)
        .map(|file| file_name(file))
        .collect();
    match files.len() {
        0 => "no files".to_owned(),
        1..=MOST_LISTED => names.join(", "),
        count => format!("{} and {} more", names.join(", "), count - MOST_LISTED),
    }
}
