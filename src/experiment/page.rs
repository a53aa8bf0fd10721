//! A study's plots and errors, and the files of its report.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use super::check::{Checked, data_key};
use super::results::Results;
use super::statistics::mean;
use super::{Split, Study, Summary};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::files;
use crate::report::{Line, Plot, Point, Scored, System, page};
use crate::train::{Data, EpochRecord};

impl Study {
    /// Writes every format to the study's folder, and returns the page's path.
    pub fn write_reports(&self, checked: &[Checked], summary: &Summary) -> Result<PathBuf> {
        self.check_folder(summary.split)?;
        self.folder.create()?;
        let path = |extension| self.report_path(summary.split, extension);
        let report = summary.report();
        // This comes first, because `check_folder` takes it as proof that the study wrote the
        // others.
        files::write_json(&path("json"), summary)?;
        files::write(&path("md"), report.markdown())?;
        files::write(&path("tex"), report.latex())?;
        files::write(&path("csv"), summary.csv())?;
        let results = Results::new(self, checked, summary.split);
        if let Some(plot) = self.factor_plots(&results, summary.split).first() {
            files::write(&path("svg"), plot.svg().into_string() + "\n")?;
        } else {
            // A plot left by an earlier version of the study would be taken for this one's.
            std::fs::remove_file(path("svg")).ok();
        }
        files::write(&path("html"), self.page(checked, summary)?)?;
        Ok(path("html"))
    }

    pub fn page(&self, checked: &[Checked], summary: &Summary) -> Result<String> {
        let results = Results::new(self, checked, summary.split);
        let mut corpora: HashMap<String, Option<Corpus>> = HashMap::new();
        for run in results
            .all()
            .filter(|run| run.checked.unread_data.is_none())
        {
            let config = &run.checked.trial.config;
            if let Entry::Vacant(slot) = corpora.entry(data_key(config)) {
                let Data { dev, test, .. } = Data::read(config)?;
                slot.insert(match summary.split {
                    Split::Dev => dev,
                    Split::Test => test,
                });
            }
        }
        let systems = self
            .cells
            .iter()
            .zip(&results.runs)
            .filter(|(_, seeds)| !seeds.is_empty())
            .map(|(cell, seeds)| {
                let runs = seeds.values().flatten().map(|run| Scored {
                    findings: run.findings,
                    corpus: corpora
                        .get(&data_key(&run.checked.trial.config))
                        .and_then(Option::as_ref),
                });
                System {
                    name: &cell.name,
                    seeds: seeds.len(),
                    runs: runs.collect(),
                }
            });
        let mut plots = self.factor_plots(&results, summary.split);
        plots.extend(self.learning_curves(&results));
        Ok(page(&summary.report(), &plots, &Vec::from_iter(systems)))
    }

    /// An interaction plot for each pair of factors; with no pair, a point for each cell.
    fn factor_plots(&self, results: &Results, split: Split) -> Vec<Plot> {
        let point = |x: usize, weights| {
            let estimate = Results::estimate(&results.scores.f1, &weights)?;
            let interval = estimate
                .interval
                .map(|(low, high)| (100.0 * low.max(0.0), 100.0 * high.min(1.0)));
            Some(Point {
                x: x as f64,
                y: 100.0 * estimate.value,
                interval,
            })
        };
        let plot = |title: String, categories: Vec<String>, lines: Vec<Line>| Plot {
            title,
            caption: "Bars are 95% intervals over seeds and documents. Where cells are scored on the same documents, \
                their differences are more precise than the bars suggest: see Effects.",
            x_label: "",
            y_label: format!("{} F1", split.name()),
            categories,
            lines,
        };
        let factors = &self.file.factors;
        let mut plots = Vec::new();
        for (across, factor) in factors.iter().enumerate() {
            for (within, other) in factors.iter().enumerate().skip(across + 1) {
                let lines = other.levels.iter().enumerate().map(|(line, level)| {
                    let at =
                        |x| point(x, self.average(&[(1.0, vec![(across, x), (within, line)])]));
                    Line {
                        name: level.name.clone(),
                        points: (0..factor.levels.len()).filter_map(at).collect(),
                    }
                });
                let categories = factor
                    .levels
                    .iter()
                    .map(|level| level.name.clone())
                    .collect();
                plots.push(plot(
                    format!("{} × {}", factor.name, other.name),
                    categories,
                    lines.collect(),
                ));
            }
        }
        if plots.is_empty() {
            let lines = self.cells.iter().enumerate().map(|(at, cell)| Line {
                name: cell.name.clone(),
                points: Vec::from_iter(point(at, vec![(1.0, at)])),
            });
            plots.push(plot(
                "F1 by cell".to_owned(),
                vec![String::new(); self.cells.len()],
                lines.collect(),
            ));
        }
        plots.retain(Plot::has_points);
        plots
    }

    fn learning_curves(&self, results: &Results) -> Vec<Plot> {
        let curve = |y_label: &str, figure: fn(&EpochRecord) -> Option<f64>| {
            let lines = self.cells.iter().zip(&results.runs).map(|(cell, seeds)| {
                let point = |epoch: usize| {
                    let runs = seeds
                        .values()
                        .flatten()
                        .filter(|_| cell.config.model.kind.is_neural());
                    let figures = Vec::from_iter(
                        runs.filter_map(|run| figure(run.record.run.epochs.get(epoch)?)),
                    );
                    (!figures.is_empty()).then(|| Point {
                        x: (epoch + 1) as f64,
                        y: mean(&figures),
                        interval: None,
                    })
                };
                Line {
                    name: cell.name.clone(),
                    points: (0..).map_while(point).collect(),
                }
            });
            Plot {
                title: format!("Learning curves: {y_label}"),
                caption: "The mean of the runs that reached each epoch.",
                x_label: "epoch",
                y_label: y_label.to_owned(),
                categories: Vec::new(),
                lines: lines.collect(),
            }
        };
        let curves = [
            curve("dev F1", |epoch| {
                Some(100.0 * epoch.dev.as_ref()?.overall.f1)
            }),
            curve("training loss", |epoch| Some(epoch.loss)),
        ];
        curves.into_iter().filter(Plot::has_points).collect()
    }
}
