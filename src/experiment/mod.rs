//! Studies: a grid of settings, run for several seeds, with statistics and a report.

mod check;
mod effects;
mod fields;
mod file;
mod folder;
mod grid;
mod ownership;
mod page;
mod redecoding;
mod results;
mod runner;
mod slurm;
mod statistics;
mod summary;
mod tables;
#[cfg(test)]
mod tests;

pub use check::Depth;
pub use file::Split;
pub use runner::{Outcome, Position, refuse_stale};
pub use summary::Summary;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Control, Message, message};
use file::StudyFile;
use folder::StudyFolder;
use grid::{Cell, Defaults};
use redecoding::{Redecoded, redecoded};

const MOST_FILE_BYTES: u64 = 4 << 20;

pub struct Study {
    pub file: StudyFile,
    cells: Vec<Cell>,
    redecoded: Vec<Redecoded>,
    /// The settings, other than the factors, that differ within the grid.
    unmatched: Vec<String>,
    /// Whether its folder has runs from before the defaults changed, and that changes some cell.
    keeps_earlier_defaults: bool,
    pub folder: StudyFolder,
}

/// One run of a study.
#[derive(Clone)]
pub struct Trial {
    /// Also its place in the study's folder, such as `document_crf/seed-21`.
    pub name: String,
    cell: usize,
    config: Config,
}

impl Study {
    /// `data` stands in for the file's own, and `out` for the folder beside it.
    pub fn open(path: &Path, data: Option<&Path>, out: Option<&Path>) -> Result<Self> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(MOST_FILE_BYTES + 1).read_to_string(&mut text))
            .map_err(|cause| Error::io("cannot read", path, cause))?;
        Self::parse(path, &text, data, out).map_err(|error| error.at(path.display()))
    }

    fn parse(path: &Path, text: &str, data: Option<&Path>, out: Option<&Path>) -> Result<Self> {
        if text.len() as u64 > MOST_FILE_BYTES {
            let limit = MOST_FILE_BYTES >> 20;
            return Err(too_large(format!(
                "a study's file may be up to {limit} MiB"
            )));
        }
        let mut file = StudyFile::parse(path, text)?;
        if let Some(data) = data {
            file.replace_data(data)?;
        }
        let folder = StudyFolder::new(path, out);
        let defaults = match folder.has_runs_with_earlier_defaults() {
            true => Defaults::Earlier,
            false => Defaults::Current,
        };
        let (cells, unmatched) = grid::cells(&file, defaults)?;
        let in_effect =
            |cells: &[Cell]| Vec::from_iter(cells.iter().map(|it| it.config.in_effect()));
        let keeps_earlier_defaults = defaults == Defaults::Earlier
            && !grid::cells(&file, Defaults::Current)
                .is_ok_and(|(current, _)| in_effect(&current) == in_effect(&cells));
        Ok(Self {
            redecoded: redecoded(&file, &cells)?,
            file,
            cells,
            unmatched,
            keeps_earlier_defaults,
            folder,
        })
    }

    /// The settings of the cell that `summary` names as the best.
    pub fn best_settings(&self, summary: &Summary) -> Option<&Config> {
        let name = summary.best_cell.as_ref()?;
        let (.., config) = self.rows().find(|(own, ..)| own == name)?;
        Some(config)
    }

    /// For each row of the report: its name, the cell whose runs it scores, and its settings.
    fn rows(&self) -> impl Iterator<Item = (&str, usize, &Config)> {
        let cells = self.cells.iter().enumerate();
        let redecoded = self.redecoded.iter();
        cells
            .map(|(at, cell)| (cell.name.as_str(), at, &cell.config))
            .chain(redecoded.map(|it| (it.name.as_str(), it.cell, &it.config)))
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// Every cell has its first seed before any has its second, so that a study that is half done
    /// already compares them all.
    pub fn trials(&self) -> Vec<Trial> {
        let of_seed =
            |&seed| (0..self.cells.len()).flat_map(move |cell| self.trials_of(cell, seed));
        self.file.seeds.iter().flat_map(of_seed).collect()
    }

    /// One, or one for each fold.
    fn trials_of(&self, cell: usize, seed: u64) -> impl Iterator<Item = Trial> {
        let folds = self.file.folds;
        (1..=folds.unwrap_or(1)).map(move |fold| {
            let mut config = Config {
                seed,
                ..self.cells[cell].config.clone()
            };
            let mut name = format!("{}/seed-{seed}", self.cells[cell].slug);
            if folds.is_some() {
                config.data.test = None;
                (config.data.fold, config.data.folds) = (Some(fold), folds);
                name += &format!("-fold-{fold}");
            }
            Trial { name, cell, config }
        })
    }

    /// The runs that `names` name, singly or by their cell's folder; with no names, all of them.
    pub fn trials_named(&self, names: &[String]) -> Result<Vec<Trial>> {
        let is_named = |trial: &Trial, name: &String| {
            *name == trial.name || *name == self.cells[trial.cell].slug
        };
        let mut trials = self.trials();
        if let Some(name) = names
            .iter()
            .find(|name| !trials.iter().any(|trial| is_named(trial, name)))
        {
            let hint = message![
                Control::Check,
                " lists the runs; the first is ",
                &trials[0].name
            ];
            return Err(refusal(format!("the study has no run or cell `{name}`")).with_hint(hint));
        }
        trials.retain(|trial| names.is_empty() || names.iter().any(|name| is_named(trial, name)));
        Ok(trials)
    }
}

fn refusal(message: impl Into<Message>) -> Error {
    Error::new(ErrorKind::Settings, message)
}

fn too_large(message: String) -> Error {
    refusal(message).with_hint("divide the study")
}
