//! A study's `also_decode`: the same weights, scored again under the other decoding.

use super::effects::{Contrast, Kind};
use super::file::StudyFile;
use super::grid::Cell;
use super::{Study, refusal};
use crate::config::Config;
use crate::error::Result;

/// A row of the report that has no runs of its own. These rows are numbered on from the study's cells.
pub struct Redecoded {
    /// The cell whose runs it scores.
    pub cell: usize,
    pub name: String,
    /// Those of its cell, with the other decoding.
    pub config: Config,
}

pub fn redecoded(file: &StudyFile, cells: &[Cell]) -> Result<Vec<Redecoded>> {
    let Some(decode) = file.also_decode else {
        return Ok(Vec::new());
    };
    let changed = cells.iter().enumerate().filter_map(|(at, cell)| {
        Some(Redecoded {
            cell: at,
            name: format!("{} ({decode})", cell.name),
            config: cell.config.with_other_decoding(decode)?,
        })
    });
    let changed = Vec::from_iter(changed);
    if changed.is_empty() {
        let message = format!(
            "`also_decode` would change nothing, since no softmax cell has a decoding other than \"{decode}\""
        );
        return Err(refusal(message).with_hint("name the other decoding, or leave it out"));
    }
    Ok(changed)
}

impl Study {
    /// The effect of the decoding itself, and then each of `contrasts` that it changes.
    pub(super) fn redecoded_contrasts(&self, contrasts: &[Contrast]) -> Vec<Contrast> {
        let (Some(decode), Some(first)) = (self.file.also_decode, self.redecoded.first()) else {
            return Vec::new();
        };
        let row_of = |cell: usize| {
            let at = self.redecoded.iter().position(|it| it.cell == cell);
            at.map_or(cell, |at| self.cells.len() + at)
        };
        let share = 1.0 / self.redecoded.len() as f64;
        let pairs = self.redecoded.iter();
        let pairs = pairs.flat_map(|it| [(share, row_of(it.cell)), (-share, it.cell)]);
        let own = Contrast {
            kind: Kind::Main,
            name: format!("{} → {decode}", self.cells[first.cell].config.model.decode),
            weights: pairs.collect(),
        };
        let changed = contrasts.iter().filter_map(|contrast| {
            let weights = contrast.weights.iter();
            let weights = Vec::from_iter(weights.map(|&(weight, cell)| (weight, row_of(cell))));
            (weights != contrast.weights).then(|| Contrast {
                kind: contrast.kind,
                name: format!("{} ({decode})", contrast.name),
                weights,
            })
        });
        std::iter::once(own).chain(changed).collect()
    }
}
