//! Settings, by the keys that the command line and TOML files use.

use std::fmt::Display;
use std::path::Path;

use crate::config::{Config, Kind, Layer};
use crate::error::Result;

/// Changes to the default settings. A later change overrides an earlier one, and `docs/settings.md`
/// lists the keys.
///
/// ```
/// use burn_ner::{ErrorKind, Settings};
///
/// let settings = Settings::recipe("document-crf")?.set("train.epochs", 3)?;
///
/// let error = settings.set("train.epoch", 3).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Settings);
/// assert!(error.hint().unwrap().contains("train.epochs"));
/// # Ok::<(), burn_ner::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) layers: Vec<Layer>,
    has_recipe: bool,
}

impl Settings {
    /// The default recipe.
    pub fn new() -> Self {
        Self::default()
    }

    /// Those of a TOML file, or of a built-in recipe such as `document-crf`.
    pub fn recipe(name: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            layers: vec![Layer::recipe(&name.as_ref().to_string_lossy())?],
            has_recipe: true,
        })
    }

    /// Takes the train, dev and test files from a folder, by their usual names. Given a file, it
    /// trains on that.
    pub fn data(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.layers.push(Layer::data(path.as_ref())?);
        Ok(self)
    }

    /// Sets one key, as `--set KEY=VALUE` does.
    pub fn set(mut self, key: &str, value: impl Display) -> Result<Self> {
        self.layers
            .push(Layer::assignments(&[format!("{key}={value}")])?);
        Ok(self)
    }

    /// The keys that were set, other than by a recipe.
    pub(super) fn own_keys(&self) -> impl Iterator<Item = &str> {
        let layers = self.layers.iter().skip(usize::from(self.has_recipe));
        layers.flat_map(Layer::keys)
    }

    /// For a new run. The default recipe is kept apart from each key's default, so that improving it
    /// changes the meaning of no one's file, study or record.
    pub(super) fn resolve(&self) -> Result<Config> {
        let config = Config::default().layered(&self.layers)?;
        if self.has_recipe || config.model.kind != Kind::Finetune {
            return Ok(config);
        }
        let recipe = Layer::built_in(match config.data.train {
            Some(_) => "default",
            None => "sample",
        })?;
        Config::default().layered(&[&[recipe], &self.layers[..]].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Head, TrainPrecision};

    #[test]
    fn with_no_recipe_a_run_has_the_settings_of_the_recorded_result() {
        let record = include_str!("../../experiments/modernbert-base/run.json");
        let record: serde_json::Value = serde_json::from_str(record).unwrap();
        let mut recorded: Config = serde_json::from_value(record["config"].clone()).unwrap();
        (recorded.data.dev, recorded.data.test) = (None, None);
        // That is what `auto` is on the processor that it ran on.
        assert_eq!(recorded.train.precision, TrainPrecision::F32);
        recorded.train.precision = TrainPrecision::Auto;
        // And that is what it is on data that does not nest.
        assert_eq!(recorded.model.head, Head::Softmax);
        recorded.model.head = Head::Auto;
        let path = recorded.data.train.as_deref().unwrap().display();
        let resolve = |settings: Settings| settings.set("data.train", &path)?.resolve();
        assert_eq!(resolve(Settings::new()).unwrap(), recorded);

        let other = resolve(Settings::recipe("document").unwrap()).unwrap();
        assert_eq!(other.train, Config::default().train);
    }
}
