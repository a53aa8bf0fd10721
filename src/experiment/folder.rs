//! A study's folder: the records, which are meant to be committed, and the runs' checkpoints and
//! weights, which are not.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::to_raw_value;

use super::{Split, Trial};
use crate::config::Decode;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::score::EvalRecord;
use crate::train::{Record, RunFolder, redecoded_key};

const FORMAT_VERSION: u32 = 1;
const RECORDS: &str = "records";
/// Among the records, so that a study keeps its defaults even once its oldest runs are replaced.
const EARLIER_DEFAULTS: &str = "earlier-defaults.txt";
const IGNORED: &str = "# Weights, logs, and files that quote the corpus.\n/runs/\n/replaced/\n/slurm/\n/report*.html\n";

pub struct StudyFolder {
    pub path: PathBuf,
}

/// All that a study keeps of a run. It holds no text of the corpus.
#[derive(Serialize, Deserialize)]
pub struct TrialRecord<F = BTreeMap<String, EvalRecord>> {
    format_version: u32,
    pub run: Record,
    /// By split, or by [`redecoded_key`].
    pub findings: F,
}

impl TrialRecord {
    /// Its findings under `decode`. They are the run's own if that decoding changes nothing for it.
    pub fn decoded(&self, split: Split, decode: Decode) -> Option<&EvalRecord> {
        match self.run.identity().config.with_other_decoding(decode) {
            Some(_) => self.findings.get(&redecoded_key(split.name(), decode)),
            None => self.findings.get(split.name()),
        }
    }
}

impl StudyFolder {
    pub(super) fn new(study: &Path, out: Option<&Path>) -> Self {
        let beside = || {
            study.with_extension(if study.extension().is_some() {
                ""
            } else {
                "study"
            })
        };
        Self {
            path: out.map_or_else(beside, Path::to_owned),
        }
    }

    pub(super) fn create(&self) -> Result<()> {
        files::create_folder(&self.path.join(RECORDS))?;
        let ignored = self.path.join(".gitignore");
        let mut text = match fs::read_to_string(&ignored) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|cause| Error::io("cannot read", &ignored, cause))?,
        };
        if text
            .lines()
            .any(|line| Some(line) == IGNORED.lines().next())
        {
            return Ok(());
        }
        if !text.is_empty() {
            text.push('\n');
        }
        // This is not written atomically, because jobs that start together would share the
        // temporary file.
        fs::write(&ignored, text + IGNORED)
            .map_err(|cause| Error::io("cannot write", &ignored, cause))
    }

    pub(super) fn work(&self, trial: &Trial) -> PathBuf {
        self.path.join("runs").join(&trial.name)
    }

    fn record_path(&self, trial: &Trial) -> PathBuf {
        self.path.join(RECORDS).join(format!("{}.json", trial.name))
    }

    fn failure_path(&self, trial: &Trial) -> PathBuf {
        self.path
            .join("runs")
            .join(format!("{}.failed", trial.name))
    }

    pub(super) fn record(&self, trial: &Trial) -> Result<Option<TrialRecord>> {
        let path = self.record_path(trial);
        let read = || {
            let record: TrialRecord = files::read_versioned(&path, FORMAT_VERSION)?;
            for (split, scores) in [("dev", &record.run.dev), ("test", &record.run.test)] {
                match (record.findings.get(split), scores) {
                    (None, None) => {}
                    (Some(findings), Some(scores)) if findings.account_for(scores) => {}
                    _ => {
                        return Err(files::damaged(
                            &path,
                            format!("its findings do not give its {split} scores"),
                        ));
                    }
                }
            }
            Ok(record)
        };
        let read = path.exists().then(read).transpose();
        read.map_err(|error| match error.hint() {
            Some(files::RESTORE) => {
                error.with_hint("restore it from a copy, or delete it to make that run again")
            }
            _ => error,
        })
    }

    /// Makes the record of a run that has finished in its work folder.
    pub(super) fn keep(&self, trial: &Trial, run: Record, keep_weights: bool) -> Result<()> {
        let (work, path) = (self.work(trial), self.record_path(trial));
        // The thousands of entity positions go on one line, so that the rest stays readable.
        let findings = to_raw_value(&json!(RunFolder::saved_findings(&work)?));
        let findings = findings.map_err(|cause| files::damaged(&work, cause))?;
        create_parent(&path)?;
        files::write_json(
            &path,
            &TrialRecord {
                format_version: FORMAT_VERSION,
                run,
                findings,
            },
        )?;
        if keep_weights {
            return Ok(());
        }
        fs::remove_dir_all(&work).map_err(|cause| Error::io("cannot remove", &work, cause))
    }

    pub(super) fn failure(&self, trial: &Trial) -> Option<String> {
        fs::read_to_string(self.failure_path(trial)).ok()
    }

    pub(super) fn note_failure(&self, trial: &Trial, error: &Error) -> Result<()> {
        let path = self.failure_path(trial);
        create_parent(&path)?;
        files::write(&path, error.to_string())
    }

    pub(super) fn forget_failure(&self, trial: &Trial) {
        // This file rarely exists, and the record takes precedence if it cannot be removed.
        fs::remove_file(self.failure_path(trial)).ok();
    }

    /// Moves a run's record and work to a new folder under `replaced/`.
    pub(super) fn set_aside(&self, trial: &Trial) -> Result<PathBuf> {
        if RunFolder::is_in_use(&self.work(trial)) {
            let message = format!("another burn-ner is training {}", trial.name);
            return Err(Error::new(ErrorKind::Run, message).with_hint("stop it, or wait for it"));
        }
        let places = (1..).map(|number| {
            self.path
                .join("replaced")
                .join(&trial.name)
                .join(number.to_string())
        });
        let place = places
            .into_iter()
            .find(|place| !place.exists())
            .expect("the numbers do not run out");
        files::create_folder(&place)?;
        for (from, name) in [
            (self.work(trial), "run"),
            (self.record_path(trial), "record.json"),
        ] {
            if from.exists() {
                fs::rename(&from, place.join(name))
                    .map_err(|cause| Error::io("cannot move", &from, cause))?;
            }
        }
        Ok(place)
    }

    /// The runs' entries under `records` or `runs`, which have a folder for each cell.
    fn entries(&self, part: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = |folder: PathBuf| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
        };
        entries(self.path.join(part)).flat_map(entries)
    }

    fn records(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let is_json = |path: &PathBuf| path.extension().is_some_and(|it| it == "json");
        self.entries(RECORDS).filter(is_json)
    }

    pub(super) fn note_earlier_defaults(&self) -> Result<()> {
        let path = self.path.join(RECORDS).join(EARLIER_DEFAULTS);
        let text =
            "This study keeps the defaults from before runs chose their own length and rate.\n";
        // Not atomically, for the reason that `create` gives.
        fs::write(&path, text).map_err(|cause| Error::io("cannot write", &path, cause))
    }

    /// A file that cannot be read is left for the check of its run to report.
    pub(super) fn has_runs_with_earlier_defaults(&self) -> bool {
        let read = |path: PathBuf| files::read_json::<TrialRecord<IgnoredAny>>(&path).ok();
        let finished = self
            .records()
            .filter_map(read)
            .map(|it| it.run.identity().clone());
        let begun = self
            .entries("runs")
            .filter_map(|path| RunFolder::saved_identity(&path).ok()?);
        self.path.join(RECORDS).join(EARLIER_DEFAULTS).exists()
            || finished.chain(begun).any(|run| run.has_earlier_defaults())
    }

    /// How many records belong to none of `trials`.
    pub(super) fn strays(&self, trials: &[Trial]) -> usize {
        let own: HashSet<PathBuf> = trials.iter().map(|trial| self.record_path(trial)).collect();
        self.records().filter(|path| !own.contains(path)).count()
    }
}

fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), files::create_folder)
}
