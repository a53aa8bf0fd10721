//! Making a study's runs, one after another.

use std::time::{Duration, Instant};

use super::check::{Checked, State};
use super::{Split, Study, Trial};
use crate::backend::Device;
use crate::corpus::counted;
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Control, message};
use crate::monitor::Monitor;
use crate::train::{Data, RunFolder, check_device, train_and_score};

const MOST_LISTED: usize = 5;

/// What became of the runs that were tried.
#[derive(Default)]
pub struct Outcome {
    pub failed: Vec<(String, Error)>,
}

/// Where a study stands as a run starts.
pub struct Position<'a> {
    pub name: &'a str,
    /// Its place among the runs that were left to make, from 1.
    pub number: usize,
    pub runs: usize,
    /// Estimated from the mean time of this command's runs so far.
    pub time_left: Option<Duration>,
}

impl Study {
    /// The runs that are left to make. Work that was done with other settings or data is an error,
    /// unless it is to be replaced.
    pub fn unfinished(
        &self,
        checked: Vec<Checked>,
        replace: bool,
        monitor: &Monitor,
    ) -> Result<Vec<Trial>> {
        if !replace {
            refuse_stale(&checked)?;
        }
        self.folder.create()?;
        if self.keeps_earlier_defaults {
            self.folder.note_earlier_defaults()?;
        }
        let mut left = Vec::new();
        for Checked { trial, state, .. } in checked {
            match state {
                State::Finished(_) => continue,
                State::Stale(_) => {
                    let place = self.folder.set_aside(&trial)?;
                    monitor.note(format!(
                        "Moved the earlier {} to {}.",
                        trial.name,
                        place.display()
                    ));
                }
                _ => {}
            }
            left.push(trial);
        }
        Ok(left)
    }

    /// Goes on past a run that fails, but not past a request to stop.
    pub fn run(
        &self,
        trials: &[Trial],
        device: &Device,
        monitor: &Monitor,
        announce: impl Fn(Position),
    ) -> Result<Outcome> {
        for trial in trials {
            check_device(&trial.config, device).map_err(|error| error.at(&trial.name))?;
        }
        let (mut outcome, mut times) = (Outcome::default(), Vec::<Duration>::new());
        for (at, trial) in trials.iter().enumerate() {
            monitor.check_stop()?;
            let pace = times
                .iter()
                .sum::<Duration>()
                .checked_div(times.len() as u32);
            let time_left = pace.map(|pace| pace * (trials.len() - at) as u32);
            announce(Position {
                name: &trial.name,
                number: at + 1,
                runs: trials.len(),
                time_left,
            });
            let started = Instant::now();
            match self.run_one(trial, device, monitor) {
                Ok(true) => times.push(started.elapsed()),
                Ok(false) => monitor
                    .note("Another burn-ner process is training this run, or has finished it."),
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err(error) => {
                    monitor.warn(format!("{} failed: {error}", trial.name));
                    monitor.warn_of(self.folder.note_failure(trial, &error).err());
                    outcome.failed.push((trial.name.clone(), error));
                }
            }
        }
        Ok(outcome)
    }

    /// False if another process has it, or has finished it since the check.
    fn run_one(&self, trial: &Trial, device: &Device, monitor: &Monitor) -> Result<bool> {
        let work = self.folder.work(trial);
        let folder = match RunFolder::claim(&work, true) {
            Err(_) if RunFolder::is_in_use(&work) => return Ok(false),
            claimed => claimed?,
        };
        if self.folder.record(trial)?.is_some() {
            return Ok(false);
        }
        self.folder.forget_failure(trial);
        // A study that chooses settings on dev must not be swayed by test.
        let scored: &[&str] = match self.file.split {
            Split::Dev => &["dev"],
            Split::Test => &["dev", "test"],
        };
        let record = train_and_score(
            &trial.config,
            Data::read(&trial.config)?,
            folder,
            device,
            monitor,
            scored,
            self.file.also_decode,
        )?;
        let scores = [("dev", &record.dev), ("test", &record.test)].into_iter();
        let scores = scores.filter(|(split, _)| scored.contains(split));
        let scores = scores.filter_map(|(split, scores)| {
            Some(format!(
                ", {split} F1 {:.2}",
                100.0 * scores.as_ref()?.overall.f1
            ))
        });
        let line = format!("Finished {}{}.", trial.name, String::from_iter(scores));
        self.folder.keep(trial, record, self.file.keep_weights)?;
        monitor.note(line);
        Ok(true)
    }
}

pub fn refuse_stale(checked: &[Checked]) -> Result<()> {
    let stale = checked.iter().filter_map(|checked| match &checked.state {
        State::Stale(differences) => Some(format!(
            "\n  {}: {}",
            checked.trial.name,
            differences.join("; ")
        )),
        _ => None,
    });
    let stale = Vec::from_iter(stale);
    if stale.is_empty() {
        return Ok(());
    }
    let more = if stale.len() > MOST_LISTED {
        "\n  and others"
    } else {
        ""
    };
    let listed = stale[..stale.len().min(MOST_LISTED)].concat();
    let message = format!(
        "the study's folder has {} made with other settings or data:{listed}{more}",
        counted(stale.len(), "run")
    );
    Err(Error::new(ErrorKind::Run, message).with_hint(message![
        "undo the change, give ",
        Control::Out,
        " another folder, or add ",
        Control::Replace,
        " to set them aside and run them again"
    ]))
}
