//! Finding out, before any training, whether each run can be made and whether it has been.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::folder::TrialRecord;
use super::grid::twins;
use super::statistics::FEWEST_SEEDS;
use super::{Split, Study, Trial, refusal};
use crate::config::Config;
use crate::corpus::summarize;
use crate::error::{Error, ErrorKind, Result};
use crate::monitor::Monitor;
use crate::train::{Data, DataFacts, Identity, RunFolder, check_encoder, check_run};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Only the records are required. Data and encoders are checked if they are on this machine.
    Records,
    /// The settings, the data and each encoder's `config.json`.
    Settings,
    /// Also all that the unfinished runs will load, which is downloaded.
    Models,
}

pub enum State {
    Finished(Box<TrialRecord>),
    /// Its record or checkpoint was made with other settings or data. These are the differences.
    Stale(Vec<String>),
    Failed(String),
    /// Another process is training it.
    Busy,
    Begun,
    Waiting,
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Finished(_) => "finished",
            Self::Stale(_) => "made with other settings or data",
            Self::Failed(_) => "failed",
            Self::Busy => "running",
            Self::Begun => "begun",
            Self::Waiting => "not begun",
        }
    }
}

pub struct Checked {
    pub trial: Trial,
    pub state: State,
    /// Why its data could not be read, where the records are all that is needed.
    pub unread_data: Option<Error>,
}

impl Study {
    pub fn check(
        &self,
        trials: Vec<Trial>,
        depth: Depth,
        monitor: &Monitor,
    ) -> Result<Vec<Checked>> {
        let mut checker = Checker {
            study: self,
            depth,
            monitor,
            data: HashMap::new(),
            at_hand: HashMap::new(),
            loaded: HashMap::new(),
            valid: HashSet::new(),
            by_settings: HashMap::new(),
        };
        let check = |trial: Trial| {
            let place = format!("cell `{}`", self.cells[trial.cell].name);
            checker.check(trial).map_err(|error| error.at(place))
        };
        let checked: Vec<Checked> = trials.into_iter().map(check).collect::<Result<_>>()?;
        check_alike(&checked)?;
        Ok(checked)
    }

    /// Shortcomings that the user would otherwise only find after training.
    pub fn warnings(&self, checked: &[Checked]) -> Vec<String> {
        let (file, compares) = (&self.file, self.cells.len() > 1);
        let holds_out = self
            .cells
            .iter()
            .any(|cell| cell.config.data.dev_share.is_some());
        let has_no_weights = |run: &Checked| {
            matches!(run.state, State::Finished(_)) && !self.folder.work(&run.trial).exists()
        };
        let warnings = [
            (
                self.keeps_earlier_defaults,
                "this study was begun under an earlier release's defaults, and keeps them so that its runs stay alike; in a new folder it would take today's".to_owned(),
            ),
            (
                compares && file.seeds.len() < FEWEST_SEEDS,
                format!("with fewer than {FEWEST_SEEDS} seeds, no effect will have an interval"),
            ),
            (
                compares && holds_out && file.split == Split::Dev,
                "`data.dev_share` gives each seed its own dev documents, so no effect will have an interval; name a dev file, or use `folds`".to_owned(),
            ),
            (
                file.keep_weights && checked.iter().any(has_no_weights),
                "some finished runs have no weights here; delete a run's record to make it again".to_owned(),
            ),
        ];
        warnings
            .into_iter()
            .filter_map(|(holds, warning)| holds.then_some(warning))
            .collect()
    }
}

/// Records from several machines may each match the study, and yet come from different copies of
/// data or an encoder that this machine does not have.
fn check_alike(checked: &[Checked]) -> Result<()> {
    let finished = checked.iter().filter_map(|run| match &run.state {
        State::Finished(record) => Some((
            &run.trial.name,
            data_key(&run.trial.config),
            record.run.identity(),
        )),
        _ => None,
    });
    let finished = Vec::from_iter(finished);
    for (at, (name, data, identity)) in finished.iter().enumerate() {
        for (earlier_name, earlier_data, earlier) in &finished[..at] {
            let what = if data == earlier_data && !identity.has_data_of(earlier) {
                "data"
            } else if identity.has_other_model_files(earlier) {
                "encoder or word vectors"
            } else {
                continue;
            };
            let message =
                format!("{earlier_name} and {name} were made with different copies of the {what}");
            return Err(Error::new(ErrorKind::Run, message)
                .with_hint("each record has the hashes; delete those of the wrong copy, and run the study again"));
        }
    }
    Ok(())
}

/// Where the data is not at hand to be hashed, its path is all that tells it from other data.
fn other_path(before: &Config, now: &Config) -> Option<String> {
    let [before, now] = [before, now].map(|config| {
        let paths = config.data.train.iter().flat_map(|paths| paths.iter());
        Vec::from_iter(paths.map(|path| path.strip_prefix(".").unwrap_or(path)))
    });
    // A folder that could not be searched stands for its files.
    let mut pairs = before.iter().zip(&now);
    if before.len() == now.len() && pairs.all(|(before, now)| before.starts_with(now)) {
        return None;
    }
    let [before, now] = [before, now].map(|paths| match paths.is_empty() {
        true => "the sample".to_owned(),
        false => Vec::from_iter(paths.into_iter().map(Path::to_string_lossy)).join(" + "),
    });
    Some(format!(
        "its data was {before}, and {now} cannot be read to compare"
    ))
}

/// Many runs share their data and their encoder, which are read once.
struct Checker<'a> {
    study: &'a Study,
    depth: Depth,
    monitor: &'a Monitor,
    /// By [`data_key`].
    data: HashMap<String, Result<DataFacts>>,
    /// By encoder and word vectors.
    at_hand: HashMap<String, Identity>,
    /// By cell.
    loaded: HashMap<usize, Identity>,
    /// The cells whose settings are sound, which no seed or fold can change.
    valid: HashSet<usize>,
    /// The first cell with each set of settings, once `auto` has become a head.
    by_settings: HashMap<Map<String, Value>, usize>,
}

impl Checker<'_> {
    fn check(&mut self, trial: Trial) -> Result<Checked> {
        let (folder, config) = (&self.study.folder, &trial.config);
        let (data, unread_data) = match self.data_facts(&trial) {
            Err(cause) if self.depth == Depth::Records => (DataFacts::default(), Some(cause)),
            facts => (facts?, None),
        };
        let now = self.model_identity(&trial)?.for_run(config, data);
        let is_first_run = config.seed == self.study.file.seeds[0]
            && config.data.fold.is_none_or(|fold| fold == 1);
        if is_first_run && self.depth != Depth::Records {
            let (cells, settings) = (&self.study.cells, now.config.in_effect());
            let first = *self.by_settings.entry(settings).or_insert(trial.cell);
            if first != trial.cell {
                return Err(twins(&cells[first], &cells[trial.cell]));
            }
        }
        let (record, work) = (folder.record(&trial)?, folder.work(&trial));
        let before = match &record {
            Some(record) => Some(record.run.identity_as_trained()),
            None if self.depth == Depth::Records => None,
            None => RunFolder::saved_identity(&work)?,
        };
        let mut differences = Vec::new();
        if let Some(before) = before {
            differences = before.differences(&now);
            differences.extend(
                unread_data
                    .as_ref()
                    .and_then(|_| other_path(&before.config, config)),
            );
        }
        let lacks_test = record.as_ref().is_some_and(|it| it.run.test.is_none());
        let file = &self.study.file;
        if lacks_test && file.split == Split::Test {
            differences
                .push("it was made with split = \"dev\", so it has no test scores".to_owned());
        } else if let (Some(record), Some(decode)) = (&record, file.also_decode)
            && record.findings.contains_key(file.split.name())
            && record.decoded(file.split, decode).is_none()
        {
            differences.push(format!("it was made without also_decode = \"{decode}\""));
        }
        let state = match (record, folder.failure(&trial)) {
            _ if !differences.is_empty() => State::Stale(differences),
            (Some(record), _) => State::Finished(Box::new(record)),
            _ if RunFolder::is_in_use(&work) => State::Busy,
            (_, Some(failure)) => State::Failed(failure),
            _ if RunFolder::has_checkpoint(&work) => State::Begun,
            _ => State::Waiting,
        };
        Ok(Checked {
            trial,
            state,
            unread_data,
        })
    }

    fn data_facts(&mut self, trial: &Trial) -> Result<DataFacts> {
        let config = &trial.config;
        self.study.cells[trial.cell]
            .absent_data
            .clone()
            .map_or(Ok(()), Err)?;
        if !self.valid.contains(&trial.cell) {
            config.validate()?;
            self.valid.insert(trial.cell);
        }
        let read = || {
            let data = Data::read(config)?;
            if self.depth != Depth::Records {
                self.monitor.warn_of(summarize(&data.warnings));
                check_split(self.study.file.split, config, &data)?;
            }
            Ok(DataFacts::new(&data))
        };
        self.data
            .entry(data_key(config))
            .or_insert_with(read)
            .clone()
    }

    fn model_identity(&mut self, trial: &Trial) -> Result<&Identity> {
        let (study, config) = (self.study, &trial.config);
        let model = &config.model;
        if self.depth == Depth::Models && !self.loaded.contains_key(&trial.cell) {
            // A cell whose runs are all finished needs no download.
            let seeds = study.file.seeds.iter();
            let mut runs = seeds.flat_map(|&seed| study.trials_of(trial.cell, seed));
            if runs.any(|run| !matches!(study.folder.record(&run), Ok(Some(_)))) {
                let identity = check_run(config, &Data::read(config)?, self.monitor)?;
                self.loaded.insert(trial.cell, identity);
            }
        }
        if let Some(identity) = self.loaded.get(&trial.cell) {
            return Ok(identity);
        }
        if self.depth == Depth::Settings {
            if model.kind.has_encoder() {
                check_encoder(config, self.monitor)?;
            }
            if let Some(path) = &model.vectors {
                path.metadata()
                    .map_err(|cause| Error::io("cannot read", path, cause))?;
            }
        }
        let key = json!([model.kind.has_encoder(), model.encoder, model.vectors]).to_string();
        if !self.at_hand.contains_key(&key) {
            self.at_hand.insert(key.clone(), Identity::at_hand(config)?);
        }
        Ok(&self.at_hand[&key])
    }
}

/// Two runs have the same key only if [`Data::read`] gives them the same data.
pub fn data_key(config: &Config) -> String {
    json!([config.data, config.data.dev_share.map(|_| config.seed)]).to_string()
}

fn check_split(split: Split, config: &Config, data: &Data) -> Result<()> {
    let (corpus, hint) = match split {
        Split::Dev => (
            data.held_out_dev(config),
            "name a dev file, and do not train on it",
        ),
        Split::Test => (
            data.test.as_ref(),
            "name a test file, or write `folds = 5` or `split = \"dev\"` at the top of the study",
        ),
    };
    match corpus {
        Some(_) => Ok(()),
        None => {
            Err(refusal(format!("it has no {} data to be scored on", split.name())).with_hint(hint))
        }
    }
}
