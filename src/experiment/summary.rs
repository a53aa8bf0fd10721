//! What a study found. This is its JSON report; the other formats are made from it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::check::{Checked, State};
use super::effects::Kind;
use super::results::{ByMeasure, Results};
use super::statistics::{Estimate, Lack, Score, Verdict, mean, variance};
use super::{Split, Study};
use crate::corpus::counted;

/// F1 is from 0 to 1 throughout.
#[derive(Serialize)]
pub struct Summary {
    pub(super) title: String,
    pub(super) split: Split,
    pub(super) margin: f64,
    pub(super) runs: usize,
    /// The runs that the figures come from.
    pub runs_used: usize,
    pub(super) devices: BTreeSet<String>,
    pub(super) cells: Vec<CellSummary>,
    /// The one with the highest mean F1, in a report on dev whose cells are all scored on the same data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) best_cell: Option<String>,
    pub(super) effects: Vec<Effect>,
    pub(super) unfinished: Vec<Unfinished>,
    pub(super) notes: Vec<String>,
}

#[derive(Serialize)]
pub struct CellSummary {
    pub name: String,
    /// By factor.
    levels: BTreeMap<String, serde_json::Value>,
    pub seeds: Vec<u64>,
    /// The time spent in training steps, over all its runs.
    pub seconds: f64,
    #[serde(flatten)]
    pub scores: ByMeasure<Option<Spread>>,
}

#[derive(Serialize)]
pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation, which needs two seeds.
    pub deviation: Option<f64>,
    pub by_seed: BTreeMap<u64, f64>,
}

#[derive(Serialize)]
pub struct Effect {
    pub name: String,
    pub kind: Kind,
    #[serde(flatten)]
    pub change: ByMeasure<Option<Estimate>>,
    /// For an interaction whose micro F1 has an interval.
    pub verdict: Option<Verdict>,
}

#[derive(Serialize)]
pub struct Unfinished {
    run: String,
    state: &'static str,
    cause: Option<String>,
}

impl Spread {
    fn new(scores: &BTreeMap<u64, Score>) -> Option<Self> {
        let values = Vec::from_iter(scores.values().map(|score| score.value));
        (!values.is_empty()).then(|| Self {
            mean: mean(&values),
            deviation: (values.len() > 1).then(|| variance(&values).sqrt()),
            by_seed: scores.keys().copied().zip(values.iter().copied()).collect(),
        })
    }
}

impl Summary {
    pub fn new(study: &Study, checked: &[Checked], split: Split) -> Self {
        let results = Results::new(study, checked, split);
        let cells = study.rows().enumerate().map(|(row, (name, cell, _))| {
            let (levels, runs) = (&study.cells[cell].levels, &results.runs[cell]);
            let levels = study.file.factors.iter().zip(levels.iter().flatten());
            // A redecoded row took no training of its own.
            let trained = runs.values().flatten().filter(|_| row == cell);
            let epochs = trained.flat_map(|run| &run.record.run.epochs);
            CellSummary {
                name: name.to_owned(),
                levels: levels
                    .map(|(factor, &level)| {
                        (factor.name.clone(), factor.levels[level].value.clone())
                    })
                    .collect(),
                seeds: results.scores.f1[row].keys().copied().collect(),
                seconds: epochs.fold(0.0, |seconds, epoch| seconds + epoch.seconds),
                scores: results.scores.map(|rows| Spread::new(&rows[row])),
            }
        });
        let effects = study.contrasts().into_iter().map(|contrast| {
            let change = results
                .scores
                .map(|cells| Results::estimate(cells, &contrast.weights));
            let interval = change
                .f1
                .and_then(|estimate| estimate.interval)
                .filter(|_| contrast.kind == Kind::Interaction);
            let verdict = interval.map(|interval| Verdict::of(interval, study.file.margin));
            Effect {
                name: contrast.name,
                kind: contrast.kind,
                change,
                verdict,
            }
        });
        let unfinished = checked.iter().filter_map(|Checked { trial, state, .. }| {
            let cause = match state {
                State::Finished(_) => return None,
                State::Stale(differences) => Some(differences.join("; ")),
                State::Failed(cause) => Some(cause.clone()),
                _ => None,
            };
            Some(Unfinished {
                run: trial.name.clone(),
                state: state.name(),
                cause,
            })
        });
        let mut summary = Self {
            title: study.file.title.clone(),
            split,
            margin: study.file.margin,
            runs: checked.len(),
            runs_used: results.all().count(),
            devices: results.devices(),
            cells: cells.collect(),
            best_cell: None,
            effects: effects.collect(),
            unfinished: unfinished.collect(),
            notes: Vec::new(),
        };
        if split == Split::Dev && share_dev_data(&results) {
            summary.best_cell = summary.leader().map(|(cell, _)| cell.name.clone());
        }
        summary.notes = [
            summary.gaps(),
            study.skipping_notes(),
            caveats(study, checked, &results),
        ]
        .concat();
        summary
    }

    /// The cell with the highest mean F1, and that mean, once two cells have one. The first wins a tie.
    fn leader(&self) -> Option<(&CellSummary, f64)> {
        let means = self
            .cells
            .iter()
            .filter_map(|cell| Some((cell, cell.scores.f1.as_ref()?.mean)));
        let means = Vec::from_iter(means);
        let best = means
            .iter()
            .rev()
            .max_by(|one, other| one.1.total_cmp(&other.1));
        best.copied().filter(|_| means.len() > 1)
    }

    /// What is missing from the figures.
    fn gaps(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for Unfinished { run, state, cause } in &self.unfinished {
            groups.entry((state, cause)).or_default().push(run);
        }
        for ((state, cause), runs) in groups {
            let count = counted(runs.len(), "run");
            notes.push(match cause {
                Some(cause) => format!(
                    "Not included: {count} {state} ({}): {cause}.",
                    runs.join(", ")
                ),
                None => format!("Not included: {count} {state}."),
            });
        }
        let unused = self.runs - self.unfinished.len() - self.runs_used;
        if unused > 0 {
            let (count, split) = (counted(unused, "finished run"), self.split.name());
            notes.push(format!(
                "Not included: {count} with no {split} scores, or whose seed has unfinished folds."
            ));
        }
        let estimates = self
            .effects
            .iter()
            .flat_map(|effect| effect.change.entries());
        let lacks: BTreeSet<Lack> = estimates
            .filter_map(|(_, estimate)| estimate.as_ref()?.no_interval)
            .collect();
        notes.extend(
            lacks
                .into_iter()
                .map(|lack| format!("Some effects have no interval, because {}.", lack.reason())),
        );
        notes
    }

    /// One sentence for each interaction, and one for the best cell.
    pub(super) fn verdicts(&self) -> Vec<String> {
        let margin = format!("±{}", (self.margin * 1e6).round() / 1e4);
        let sentence = |effect: &Effect| {
            let name = &effect.name;
            let lack = effect
                .change
                .f1
                .map_or(Some(Lack::TooFewSeeds), |estimate| estimate.no_interval);
            let (
                Some(Estimate {
                    value,
                    interval: Some((low, high)),
                    ..
                }),
                Some(verdict),
            ) = (effect.change.f1, effect.verdict)
            else {
                return format!(
                    "No verdict on {name}: {}.",
                    lack.map(Lack::reason).unwrap_or_default()
                );
            };
            let figures = format!(
                "{:+.2} F1, 95% interval {:+.2} to {:+.2}",
                100.0 * value,
                100.0 * low,
                100.0 * high
            );
            match verdict {
                Verdict::Synergistic => format!(
                    "{name} is synergistic: the joint effect is larger than the sum of the two separate effects ({figures})."
                ),
                Verdict::Antagonistic => format!(
                    "{name} is antagonistic: the joint effect is smaller than the sum of the two separate effects ({figures})."
                ),
                Verdict::Additive => format!(
                    "{name} is additive: the joint effect equals the sum of the two separate effects, to within {margin} F1 ({figures})."
                ),
                Verdict::CantTell => format!(
                    "We can't tell whether {name} is additive: the interaction may be zero, and may lie beyond {margin} F1 ({figures})."
                ),
            }
        };
        let best = self.leader().filter(|_| self.best_cell.is_some());
        let best = best.map(|(cell, f1)| {
            let so_far = if self.runs_used < self.runs {
                " so far"
            } else {
                ""
            };
            format!(
                "The best cell on dev{so_far} is {}, with a mean F1 of {:.2}.",
                cell.name,
                100.0 * f1
            )
        });
        self.effects
            .iter()
            .filter(|effect| effect.kind == Kind::Interaction)
            .map(sentence)
            .chain(best)
            .collect()
    }
}

/// Whether each seed's runs were all scored on one dev set.
fn share_dev_data(results: &Results) -> bool {
    let mut by_seed = BTreeMap::new();
    results.all().all(|run| {
        let (config, hash) = (
            &run.checked.trial.config,
            run.record.run.identity().data_hash("dev"),
        );
        *by_seed
            .entry((config.seed, config.data.fold))
            .or_insert(hash)
            == hash
    })
}

/// The settings that were left to the runs, and that they chose differently for one seed and fold.
fn unlike_choices(results: &Results) -> Vec<String> {
    let (mut first, mut unlike) = (BTreeMap::new(), BTreeSet::new());
    for run in results.all() {
        let config = &run.checked.trial.config;
        for (key, value) in run.record.run.identity().choices() {
            let known = first.entry((config.seed, config.data.fold, key.clone()));
            if *known.or_insert_with(|| value.clone()) != value {
                unlike.insert(key);
            }
        }
    }
    unlike.into_iter().collect()
}

/// What a reader should know before trusting the figures.
fn caveats(study: &Study, checked: &[Checked], results: &Results) -> Vec<String> {
    let strays = study.folder.strays(&study.trials());
    let interactions = study
        .contrasts()
        .iter()
        .filter(|contrast| contrast.kind == Kind::Interaction)
        .count();
    let unlike = unlike_choices(results);
    let caveats = [
        (
            !unlike.is_empty(),
            format!("Each run chose its own {}, and the cells differ in that. Set it in the study to hold it fixed.", unlike.join(" and ")),
        ),
        (
            !study.unmatched.is_empty(),
            format!("The cells also differ in {}, so the effects are confounded with those settings.", study.unmatched.join(", ")),
        ),
        (
            checked.iter().any(|checked| checked.trial.config.data.train.is_none()),
            "The data is the built-in sample of invented, model-labelled news. Its scores show only that training works.".to_owned(),
        ),
        (
            results.all().any(|run| !run.findings.documents_known),
            "The data marks no documents, so each sentence counts as one. If sentences share a source, the intervals are too narrow.".to_owned(),
        ),
        (
            study.file.folds.is_some(),
            "Each seed's folds are pooled. The intervals do not include the variance from the choice of training documents.".to_owned(),
        ),
        (
            !study.redecoded.is_empty(),
            "A cell with a decoding after its name has the weights of the cell without it. An effect so named uses those cells in place of the others.".to_owned(),
        ),
        (interactions > 1, format!("The {interactions} verdicts each use a 95% interval, with no correction for multiple comparisons.")),
        (
            results.all().any(|run| run.checked.unread_data.is_some()),
            "The data could not be read here, so the records were checked against its path, the settings and each other.".to_owned(),
        ),
        (strays > 0, format!("Not included: {} of cells or seeds that the study no longer has.", counted(strays, "record"))),
    ];
    caveats
        .into_iter()
        .filter_map(|(holds, caveat)| holds.then_some(caveat))
        .collect()
}
