//! The scores of a study's finished runs, by cell and seed. A seed's folds are pooled into one score.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::check::{Checked, State};
use super::effects::Weights;
use super::folder::TrialRecord;
use super::statistics::{Estimate, Score, estimate};
use super::{Split, Study};
use crate::score::{EvalRecord, Tally};

/// A value for each of micro F1, macro F1 and the F1 of each type.
#[derive(Clone, Default, Serialize)]
pub struct ByMeasure<T> {
    pub f1: T,
    pub macro_f1: T,
    pub types: BTreeMap<String, T>,
}

impl<T> ByMeasure<T> {
    /// Each with its heading in a table.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &T)> {
        let types = self
            .types
            .iter()
            .map(|(label, value)| (label.as_str(), value));
        [("micro F1", &self.f1), ("macro F1", &self.macro_f1)]
            .into_iter()
            .chain(types)
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> ByMeasure<U> {
        ByMeasure {
            f1: convert(&self.f1),
            macro_f1: convert(&self.macro_f1),
            types: self
                .types
                .iter()
                .map(|(label, value)| (label.clone(), convert(value)))
                .collect(),
        }
    }
}

pub struct Finished<'a> {
    pub checked: &'a Checked,
    pub record: &'a TrialRecord,
    pub findings: &'a EvalRecord,
}

pub struct Results<'a> {
    /// By cell and seed: the seeds whose every fold is finished.
    pub runs: Vec<BTreeMap<u64, Vec<Finished<'a>>>>,
    /// For each measure, by row of the report and seed. A type has no score where it is neither gold nor predicted.
    pub scores: ByMeasure<Vec<BTreeMap<u64, Score>>>,
}

impl<'a> Results<'a> {
    pub fn new(study: &Study, checked: &'a [Checked], split: Split) -> Self {
        let mut runs = Vec::from_iter(
            study
                .cells
                .iter()
                .map(|_| BTreeMap::<u64, Vec<Finished>>::new()),
        );
        for checked in checked {
            if let State::Finished(record) = &checked.state
                && let Some(findings) = record.findings.get(split.name())
            {
                let folds = runs[checked.trial.cell]
                    .entry(checked.trial.config.seed)
                    .or_default();
                folds.push(Finished {
                    checked,
                    record,
                    findings,
                });
            }
        }
        for seeds in &mut runs {
            seeds.retain(|_, folds| folds.len() == study.file.folds.unwrap_or(1));
        }

        let blank = vec![BTreeMap::new(); study.rows().count()];
        let mut scores = ByMeasure {
            f1: blank.clone(),
            macro_f1: blank.clone(),
            types: BTreeMap::new(),
        };
        for (row, (_, cell, config)) in study.rows().enumerate() {
            for (&seed, folds) in &runs[cell] {
                let findings = folds.iter().map(|fold| match row == cell {
                    true => Some(fold.findings),
                    false => fold.record.decoded(split, config.model.decode),
                });
                let Some(findings) = findings.collect::<Option<Vec<_>>>() else {
                    continue;
                };
                let test_set = String::from_iter(
                    folds
                        .iter()
                        .filter_map(|fold| fold.record.run.identity().data_hash(split.name())),
                );
                let (all, types) = pool(&findings);
                scores.f1[row].insert(seed, Score::new(&[&all], &test_set));
                // Only the gold types, so that every run's mean is over the same ones.
                let is_gold = |tallies: &&[Tally]| tallies.iter().any(|tally| tally.gold > 0);
                let groups = Vec::from_iter(types.values().map(Vec::as_slice).filter(is_gold));
                scores.macro_f1[row].insert(seed, Score::new(&groups, &test_set));
                for (label, tallies) in types {
                    let rows = scores
                        .types
                        .entry(label.to_owned())
                        .or_insert_with(|| blank.clone());
                    rows[row].insert(seed, Score::new(&[&tallies], &test_set));
                }
            }
        }
        Self { runs, scores }
    }

    pub fn estimate(cells: &[BTreeMap<u64, Score>], weights: &Weights) -> Option<Estimate> {
        estimate(&Vec::from_iter(
            weights.iter().map(|&(weight, cell)| (weight, &cells[cell])),
        ))
    }

    pub fn all(&self) -> impl Iterator<Item = &Finished<'a>> {
        self.runs.iter().flat_map(BTreeMap::values).flatten()
    }

    /// The devices that trained the runs, each with its precision.
    pub fn devices(&self) -> BTreeSet<String> {
        let describe = |run: &Finished| {
            let record = &run.record.run;
            let precisions = record.precision.iter().flat_map(|it| &it.training);
            match Vec::from_iter(precisions.map(ToString::to_string)).join(" and ") {
                precisions if precisions.is_empty() => record.device.clone(),
                precisions => format!("{} in {precisions}", record.device),
            }
        };
        self.all().map(describe).collect()
    }
}

/// A tally for each document of each fold: of all types, and of each.
fn pool<'a>(folds: &[&'a EvalRecord]) -> (Vec<Tally>, BTreeMap<&'a str, Vec<Tally>>) {
    let blank = vec![Tally::default(); folds.iter().map(|fold| fold.documents).sum()];
    let (mut all, mut types, mut before) = (blank.clone(), BTreeMap::new(), 0);
    for fold in folds {
        for (label, tallies) in fold.tallies() {
            let own = types.entry(label).or_insert_with(|| blank.clone());
            for (document, tally) in tallies {
                own[before + document] = tally;
                all[before + document] += tally;
            }
        }
        before += fold.documents;
    }
    (all, types)
}
