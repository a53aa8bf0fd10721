//! Finds a folder's train, dev and test files by their usual names.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Warning, keys};
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Message, message};

const TRAIN_NAMES: &[&str] = &["train", "training", "trainset"];
const DEV_NAMES: &[&str] = &[
    "dev",
    "devel",
    "development",
    "devset",
    "eval",
    "evaluation",
    "val",
    "valid",
    "validation",
    "testa",
];
const TEST_NAMES: &[&str] = &["test", "testing", "testset", "testb"];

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
    "conllup",
    "csv",
    "data",
    "iob",
    "iob1",
    "iob2",
    "iobes",
    "json",
    "jsonl",
    "ndjson",
    "ner",
    "parquet",
    "pubtator",
    "tsv",
    "txt",
];

/// What tools leave beside the data, as in `test_predictions.txt`.
const OUTPUT_NAMES: &[&str] = &["log", "pred", "preds", "predictions", "results", "scores"];

const NOTE_NAMES: &[&str] = &["readme", "license", "licence", "copying", "notice"];

const MOST_LISTED: usize = 10;

/// The files of a corpus. At least one is there when [`Splits::find`] made it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Splits {
    pub train: Option<PathBuf>,
    pub dev: Option<PathBuf>,
    pub test: Option<PathBuf>,
}

impl Splits {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.train, &self.dev, &self.test].into_iter().flatten()
    }

    /// With more data files than this beside them, `train_crash.txt` may well be a document.
    fn most_other_files(&self) -> usize {
        if self.paths().count() > 1 { 10 } else { 1 }
    }

    /// A warning for each data file in `dir` that is none of the splits.
    pub fn passed_over(&self, dir: &Path) -> Result<Vec<Warning>> {
        let is_unused = |file: &PathBuf| is_data_file(file) && self.paths().all(|it| it != file);
        let warn = |file: PathBuf| {
            let message = "is not named like a split; passed over";
            Warning::about_file("skipped-file", &file.display().to_string(), message)
        };
        Ok(entries(dir)?
            .into_iter()
            .filter(is_unused)
            .map(warn)
            .collect())
    }

    /// A split is a file or a folder in `dir`. If no name there is a split's, `dir` is a folder
    /// of documents, and is itself `train`.
    pub fn find(dir: &Path) -> Result<Self> {
        if dir.is_file() {
            let message = format!("{}: is a file, not a folder", dir.display());
            return Err(naming_error(message));
        }
        let files = entries(dir)?;
        let only = |split: &str, usual_names: &[&str]| {
            let is_candidate = |file: &&PathBuf| {
                split_name(&file_name(file)).is_some_and(|name| usual_names.contains(&name))
            };
            let mut candidates: Vec<PathBuf> = files.iter().filter(is_candidate).cloned().collect();
            // A folder beside a split's file is more likely a run's output than its rival.
            if candidates.iter().any(|path| !path.is_dir()) {
                candidates.retain(|path| !path.is_dir());
            }
            // A download often has a Parquet copy beside each file that was made from it.
            let is_parquet = |path: &PathBuf| path.extension().is_some_and(|it| it == "parquet");
            if !candidates.iter().all(is_parquet) {
                candidates.retain(|path| !is_parquet(path));
            }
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
        let is_document =
            |file: &&PathBuf| is_data_file(file) && split_name(&file_name(file)).is_none();
        let documents = files.iter().filter(is_document).count();
        let shown = dir.display();
        match (splits == Self::default(), documents) {
            (true, 0) => Err(naming_error(format!(
                "{shown}: no file has a name like train.txt, dev.txt or test.txt; it holds {}",
                listing(&files)
            ))),
            (true, _) => Ok(Self {
                train: Some(dir.to_owned()),
                ..splits
            }),
            (false, _) if documents <= splits.most_other_files() => Ok(splits),
            (false, _) => {
                let named = splits.paths().cloned();
                let what = format!(
                    "{shown}: could hold splits ({}) or, with its {documents} other files, a \
                     document in each; for training, ",
                    listing(&named.collect::<Vec<_>>())
                );
                Err(naming_error(message![
                    what,
                    keys::TRAIN.to("DIR"),
                    " reads it as documents"
                ]))
            }
        }
    }
}

/// Refuses a folder that is about to be read as one corpus, if its files are different splits.
pub(super) fn refuse_splits(dir: &Path) -> Result<()> {
    let Ok(splits) = Splits::find(dir) else {
        return Ok(());
    };
    let files = Vec::from_iter(splits.paths().cloned());
    if files.len() < 2 {
        return Ok(());
    }
    let (dir, names) = (dir.display(), listing(&files));
    let message = format!("{dir}: holds splits ({names}), which would be mixed");
    let hint = "name one of the files; only training and checking data take such a folder";
    Err(Error::new(ErrorKind::Data, message).with_hint(hint))
}

fn naming_error(message: impl Into<Message>) -> Error {
    let files = Message::join(
        [keys::TRAIN, keys::DEV, keys::TEST].map(|it| it.to("FILE")),
        ", ",
    );
    let hint = message![
        "name each file in place of the folder; for training, use ",
        files
    ];
    Error::new(ErrorKind::Data, message).with_hint(hint)
}

/// What `dir` holds, by name, less hidden files.
pub(super) fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |cause| Error::io("cannot read", dir, cause);
    let mut paths = Vec::new();
    for entry in fs::read_dir(dir).map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        if !file_name(&path).starts_with('.') {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

pub(super) fn is_data_file(path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    // Not `is_file`: a broken link should fail when it is read, not go unnoticed.
    !path.is_dir() && has_data_extension(&name) && !NOTE_NAMES.contains(&stem)
}

/// No extension counts as one.
fn has_data_extension(lower_case_name: &str) -> bool {
    let known = [DATA_EXTENSIONS, TRAIN_NAMES, DEV_NAMES, TEST_NAMES];
    let parts = lower_case_name.trim_end_matches(".gz").rsplit_once('.');
    parts.is_none_or(|(_, extension)| known.iter().any(|names| names.contains(&extension)))
}

/// The one word of a data file's name that tells its split: `train` in `wnut17train.conll`.
fn split_name(file_name: &str) -> Option<&'static str> {
    let name = file_name.to_lowercase();
    let split_names = [TRAIN_NAMES, DEV_NAMES, TEST_NAMES].concat();
    if !has_data_extension(&name) {
        return None;
    }
    // `trainData` is two words, and `testB` is one.
    let capitals = file_name
        .match_indices(char::is_uppercase)
        .map(|(at, _)| at);
    let starts_word = |&at: &usize| {
        file_name[at..]
            .chars()
            .nth(1)
            .is_some_and(char::is_lowercase)
    };
    let mut spaced = file_name.to_owned();
    capitals
        .filter(starts_word)
        .rev()
        .for_each(|at| spaced.insert(at, ' '));
    let spaced = spaced.to_lowercase();
    let words: Vec<&str> = spaced.split(|c: char| !c.is_alphabetic()).collect();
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
