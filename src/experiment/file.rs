//! A study's TOML file. `docs/studies.md` describes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::fields::Fields;
use super::slurm::Request;
use super::{refusal, too_large};
use crate::config::{Decode, Layer, flatten};
use crate::error::Result;
use crate::message::{Control, message};

/// The most cells in the grid, and also the most `[[cells]]` tables.
const MOST_CELLS: usize = 1000;

pub struct StudyFile {
    pub path: PathBuf,
    pub title: String,
    pub(super) base: Changes,
    pub(super) factors: Vec<Factor>,
    pub(super) rules: Vec<CellRule>,
    /// Cells outside the grid.
    pub(super) extras: Vec<Level>,
    pub(super) seeds: Vec<u64>,
    pub(super) folds: Option<usize>,
    pub(super) keep_weights: bool,
    pub(super) also_decode: Option<Decode>,
    /// An interaction within ± this counts as additive. It is in F1 from 0 to 1.
    pub(super) margin: f64,
    pub split: Split,
    pub(super) slurm: Request,
}

/// The data whose scores are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Dev,
    Test,
}

impl Split {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dev => "dev",
            Self::Test => "test",
        }
    }
}

#[derive(Default)]
pub struct Changes {
    pub recipe: Option<String>,
    pub data: Option<PathBuf>,
    pub settings: Layer,
}

pub struct Factor {
    pub name: String,
    /// The others are compared with the first.
    pub levels: Vec<Level>,
}

pub struct Level {
    pub name: String,
    /// As it was written. `name` may add the key, where the value alone says too little.
    pub value: Value,
    pub changes: Changes,
}

/// What differs for some cells of the grid.
pub struct CellRule {
    /// Pairs of a factor and one of its levels.
    pub when: Vec<(usize, usize)>,
    pub skip: bool,
    pub changes: Changes,
}

type Table = Map<String, Value>;

impl StudyFile {
    pub(super) fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut fields = Fields::parse(text)?;
        let all_differ =
            |seeds: &Vec<u64>| !seeds.is_empty() && BTreeSet::from_iter(seeds).len() == seeds.len();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut file = Self {
            path: path.to_owned(),
            title: fields.take("title", "text")?.unwrap_or_else(|| stem.into()),
            base: Changes {
                recipe: fields.take("recipe", "a recipe's name or file")?,
                data: fields.take(
                    "data",
                    "a folder or a file; data's other keys go under [settings]",
                )?,
                settings: settings(
                    &fields
                        .take::<Table>("settings", "a table")?
                        .unwrap_or_default()
                        .into(),
                )
                .map_err(|error| error.at("[settings]"))?,
            },
            seeds: fields
                .take_if("seeds", "a list of different whole numbers", all_differ)?
                .unwrap_or(vec![21, 42, 63]),
            folds: fields.take_if("folds", "from 2 to 1000", |folds| {
                (2..=1000).contains(folds)
            })?,
            keep_weights: fields
                .take("keep_weights", "true or false")?
                .unwrap_or(false),
            also_decode: fields.take("also_decode", "\"constrained\" or \"argmax\"")?,
            margin: fields
                .take_if("margin", "points of F1, above 0", |margin| *margin > 0.0)?
                .unwrap_or(0.3)
                / 100.0,
            split: fields
                .take("split", "\"test\" or \"dev\"")?
                .unwrap_or(Split::Test),
            slurm: Request::parse(fields.take("slurm", "a table")?.unwrap_or_default())
                .map_err(|error| error.at("[slurm]"))?,
            factors: Vec::new(),
            rules: Vec::new(),
            extras: Vec::new(),
        };
        let factors: Table = fields.take("factors", "a table")?.unwrap_or_default();
        let cells: Vec<Table> = fields
            .take("cells", "tables headed [[cells]]")?
            .unwrap_or_default();
        fields.finish()?;
        if cells.len() > MOST_CELLS {
            return Err(too_large(format!(
                "it has more than {MOST_CELLS} [[cells]] tables"
            )));
        }
        for (name, node) in factors {
            file.add_factors(name, node)
                .map_err(|error| error.at("[factors]"))?;
        }
        for (at, cell) in cells.into_iter().enumerate() {
            file.add_cell(cell)
                .map_err(|error| error.at(format!("[[cells]] number {}", at + 1)))?;
        }
        if file.folds.is_some() && file.split == Split::Dev {
            return Err(refusal("the folds are test sets, but `split` is dev")
                .with_hint("leave out one of the two"));
        }
        Ok(file)
    }

    /// A list is a setting's values, and a table of tables is named levels.
    fn add_factors(&mut self, name: String, node: Value) -> Result<()> {
        let levels: Result<Vec<Level>> = match node {
            Value::Array(values) => {
                self.check_room(values.len())?;
                let level = |value| Level::of_setting(&name, value);
                values.into_iter().map(level).collect()
            }
            Value::Object(levels) if levels.values().all(Value::is_object) => {
                self.check_room(levels.len())?;
                let level = |(name, level): (String, Value)| {
                    let level = level.as_object().cloned().unwrap_or_default();
                    Level::named(name, Fields::new(level))
                };
                levels.into_iter().map(level).collect()
            }
            Value::Object(keys) => {
                return keys
                    .into_iter()
                    .try_for_each(|(key, node)| self.add_factors(format!("{name}.{key}"), node));
            }
            _ => {
                refuse_top_level(&name)?;
                let error = refusal(format!("`{name}` is not a list of values"));
                return Err(error.with_hint(
                    "write KEY = [A, B]; a setting that does not vary goes under [settings]",
                ));
            }
        };
        let factor = Factor {
            levels: levels.map_err(|error| error.at(&name))?,
            name,
        };
        let name = &factor.name;
        if BTreeSet::from_iter(factor.levels.iter().map(|level| &level.name)).len()
            < factor.levels.len().max(2)
        {
            return Err(refusal(format!(
                "`{name}` needs two levels or more, all different"
            )));
        }
        if let Some((other, key)) = self.factor_setting(factor.keys()) {
            return Err(refusal(format!("`{other}` and `{name}` both set `{key}`"))
                .with_hint("set it in only one factor"));
        }
        self.factors.push(factor);
        Ok(())
    }

    /// Whether the grid can take another factor. It is asked before any level is made.
    fn check_room(&self, levels: usize) -> Result<()> {
        let cells: usize = self.factors.iter().map(|it| it.levels.len()).product();
        if cells * levels > MOST_CELLS {
            return Err(too_large(format!(
                "the factors make more than {MOST_CELLS} cells"
            )));
        }
        Ok(())
    }

    /// A factor that sets one of `keys`, and that key.
    fn factor_setting<'a>(
        &self,
        mut keys: impl Iterator<Item = &'a str>,
    ) -> Option<(&str, &'a str)> {
        keys.find_map(|key| {
            let factor = self
                .factors
                .iter()
                .find(|factor| factor.keys().any(|own| own == key))?;
            Some((factor.name.as_str(), key))
        })
    }

    fn add_cell(&mut self, cell: Table) -> Result<()> {
        let mut fields = Fields::new(cell);
        let name = fields.take_if("name", "text", |name: &String| !name.trim().is_empty())?;
        match (
            name,
            fields.take::<Table>("when", "a table of factors and levels")?,
        ) {
            (Some(name), None) => self.extras.push(Level::named(name, fields)?),
            (None, Some(when)) => {
                let when = flatten(&when.into());
                let when = when
                    .iter()
                    .map(|(factor, level)| self.find_level(factor, level));
                let rule = CellRule {
                    when: when.collect::<Result<_>>()?,
                    skip: fields.take("skip", "true or false")?.unwrap_or(false),
                    changes: Changes::new(fields)?,
                };
                if let Some((factor, key)) = self.factor_setting(rule.changes.keys()) {
                    let error = refusal(format!(
                        "it sets `{key}`, which belongs to the factor `{factor}`"
                    ));
                    return Err(
                        error.with_hint("add a level to the factor, or a cell with a `name`")
                    );
                }
                self.rules.push(rule);
            }
            _ => {
                let error = refusal("it needs either `when` or `name`");
                return Err(error
                    .with_hint("`when` changes cells of the grid, and `name` adds one beside it"));
            }
        }
        Ok(())
    }

    fn find_level(&self, name: &str, value: &Value) -> Result<(usize, usize)> {
        let Some(factor) = self.factors.iter().position(|factor| factor.name == name) else {
            let names = Vec::from_iter(self.factors.iter().map(|factor| factor.name.as_str()));
            return Err(refusal(format!("`{name}` is not a factor"))
                .with_hint(format!("the factors are: {}", names.join(", "))));
        };
        let levels = &self.factors[factor].levels;
        let level = levels
            .iter()
            .position(|level| level.value == *value)
            .ok_or_else(|| {
                let values = Value::from_iter(levels.iter().map(|level| level.value.clone()));
                refusal(format!("`{name}` has no level {value}"))
                    .with_hint(format!("its levels are {values}"))
            })?;
        Ok((factor, level))
    }

    /// The changes of every level and of every `[[cells]]` table.
    pub(super) fn cell_changes(&self) -> impl Iterator<Item = &Changes> {
        let levels = self
            .factors
            .iter()
            .flat_map(|factor| &factor.levels)
            .chain(&self.extras);
        levels
            .map(|level| &level.changes)
            .chain(self.rules.iter().map(|rule| &rule.changes))
    }

    pub(super) fn replace_data(&mut self, data: &Path) -> Result<()> {
        let clash = self
            .cell_changes()
            .flat_map(Changes::keys)
            .chain(self.base.settings.keys())
            .find(|key| ["data", "data.train"].contains(key));
        if let Some(key) = clash {
            let error = refusal(message![
                Control::Data,
                format!(" replaces only the top-level `data`, but the study also sets `{key}`")
            ]);
            return Err(error.with_hint("change the paths in the file, or link your copy to them"));
        }
        self.base.data = Some(data.to_owned());
        Ok(())
    }
}

impl Factor {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.levels.iter().flat_map(|level| level.changes.keys())
    }
}

impl Level {
    fn named(name: String, fields: Fields) -> Result<Self> {
        let changes = Changes::new(fields).map_err(|error| error.at(&name))?;
        Ok(Self {
            value: name.as_str().into(),
            name,
            changes,
        })
    }

    fn of_setting(key: &str, value: Value) -> Result<Self> {
        let last_part = key.rsplit('.').next().unwrap_or(key);
        let name = match value.as_str() {
            Some("none") => format!("{last_part}=none"),
            Some(text) => text.to_owned(),
            None => format!("{last_part}={value}"),
        };
        let changes = Changes::new(Fields::new(Map::from_iter([(
            key.to_owned(),
            json!(value),
        )])))?;
        Ok(Self {
            name,
            value,
            changes,
        })
    }
}

impl Changes {
    fn new(mut fields: Fields) -> Result<Self> {
        Ok(Self {
            recipe: fields.take("recipe", "a recipe's name or file")?,
            data: if fields.has_table("data") {
                None
            } else {
                fields.take("data", "a folder or a file")?
            },
            settings: settings(&fields.into_rest())?,
        })
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        let named = [
            self.recipe.as_ref().map(|_| "recipe"),
            self.data.as_ref().map(|_| "data"),
        ];
        named.into_iter().flatten().chain(self.settings.keys())
    }
}

/// TOML puts a key under the last header above it, which is easily forgotten.
fn refuse_top_level(key: &str) -> Result<()> {
    let top_level = [
        "title",
        "recipe",
        "data",
        "seeds",
        "folds",
        "split",
        "margin",
        "keep_weights",
        "also_decode",
    ];
    if !top_level.contains(&key) {
        return Ok(());
    }
    Err(refusal(format!("`{key}` belongs to the whole study"))
        .with_hint("move it above the first [table]"))
}

fn settings(tree: &Value) -> Result<Layer> {
    flatten(tree)
        .keys()
        .try_for_each(|key| refuse_top_level(key))?;
    let layer = Layer::from_tree(tree)?;
    let instead = |key| match key {
        "seed" => Some((key, "`seeds = [21, 42, 63]`")),
        "data.fold" | "data.folds" => Some((key, "`folds = 5`")),
        _ => None,
    };
    let misplaced = layer.keys().find_map(instead).map(|(key, instead)| {
        refusal(format!("the study sets `{key}` for each run"))
            .with_hint(format!("write {instead} at the top of the file"))
    });
    misplaced.map_or(Ok(layer), Err)
}
