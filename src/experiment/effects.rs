//! Which cells are compared, and with what weights.

use serde::Serialize;

use super::Study;

/// Pairs of a weight and a row of the report, which is a cell unless it is redecoded.
pub type Weights = Vec<(f64, usize)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A level against its factor's first, averaged over the other factors.
    Main,
    /// The joint effect of two changes minus the sum of their separate effects.
    Interaction,
    /// A cell outside the grid against the first cell.
    Comparison,
}

pub struct Contrast {
    pub kind: Kind,
    pub name: String,
    pub weights: Weights,
}

impl Study {
    pub(super) fn contrasts(&self) -> Vec<Contrast> {
        let mut contrasts = self.all_contrasts();
        contrasts.retain(|contrast| !contrast.weights.is_empty());
        contrasts.extend(self.redecoded_contrasts(&contrasts));
        contrasts
    }

    /// What skipped cells do to the comparisons.
    pub fn skipping_notes(&self) -> Vec<String> {
        let factors = &self.file.factors;
        let whole: usize = factors.iter().map(|factor| factor.levels.len()).product();
        if factors.is_empty()
            || self
                .cells
                .iter()
                .filter(|cell| cell.levels.is_some())
                .count()
                == whole
        {
            return Vec::new();
        }
        let lost = self
            .all_contrasts()
            .into_iter()
            .filter(|contrast| contrast.weights.is_empty());
        let lost = lost.map(|contrast| {
            format!(
                "{} cannot be estimated, since a cell that it needs is skipped.",
                contrast.name
            )
        });
        let averaged = "Cells are skipped, so each effect is averaged only over the comparisons whose cells were all run.";
        std::iter::once(averaged.to_owned()).chain(lost).collect()
    }

    /// A contrast has no weights if skipped cells leave nothing to compare.
    fn all_contrasts(&self) -> Vec<Contrast> {
        let factors = &self.file.factors;
        let changes = factors
            .iter()
            .enumerate()
            .flat_map(|(at, factor)| (1..factor.levels.len()).map(move |level| (at, level)));
        let changes = Vec::from_iter(changes);
        let name = |(factor, level): (usize, usize)| &factors[factor].levels[level].name;
        let mut contrasts = Vec::new();
        let mut add = |kind, name, weights| {
            contrasts.push(Contrast {
                kind,
                name,
                weights,
            })
        };
        for &change in &changes {
            let weights = self.average(&[(1.0, vec![change]), (-1.0, vec![(change.0, 0)])]);
            add(
                Kind::Main,
                format!("{} → {}", name((change.0, 0)), name(change)),
                weights,
            );
        }
        for &one in &changes {
            for &other in changes.iter().filter(|other| other.0 > one.0) {
                let (neither, nor) = ((one.0, 0), (other.0, 0));
                let corners = [
                    (1.0, [one, other]),
                    (-1.0, [one, nor]),
                    (-1.0, [neither, other]),
                    (1.0, [neither, nor]),
                ];
                let weights =
                    self.average(&corners.map(|(weight, levels)| (weight, levels.to_vec())));
                add(
                    Kind::Interaction,
                    format!("{} × {}", name(one), name(other)),
                    weights,
                );
            }
        }
        for (at, cell) in self
            .cells
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, cell)| cell.levels.is_none())
        {
            add(
                Kind::Comparison,
                format!("{} → {}", self.cells[0].name, cell.name),
                vec![(1.0, at), (-1.0, 0)],
            );
        }
        contrasts
    }

    /// A weighted sum of corners, each of which fixes the same factors at some levels. It is
    /// averaged over each setting of the other factors at which no corner is skipped.
    pub(super) fn average(&self, corners: &[(f64, Vec<(usize, usize)>)]) -> Weights {
        let moved = |levels: &[usize], fixed: &[(usize, usize)]| {
            let mut levels = levels.to_vec();
            fixed
                .iter()
                .for_each(|&(factor, level)| levels[factor] = level);
            levels
        };
        let grid = self.cells.iter().filter_map(|cell| cell.levels.as_ref());
        let sums = grid
            .filter(|levels| moved(levels, &corners[0].1) == **levels)
            .filter_map(|levels| {
                let term = |(weight, fixed): &(f64, Vec<(usize, usize)>)| {
                    let wanted = Some(moved(levels, fixed));
                    Some((
                        *weight,
                        self.cells.iter().position(|cell| cell.levels == wanted)?,
                    ))
                };
                corners.iter().map(term).collect::<Option<Weights>>()
            });
        let sums = Vec::from_iter(sums);
        sums.iter()
            .flatten()
            .map(|(weight, cell)| (weight / sums.len() as f64, *cell))
            .collect()
    }
}
