//! Making parameters from files or from a seed, and remembering what each is called.

use std::collections::{HashMap, HashSet};

use burn::module::{Param, ParamId};
use burn::tensor::backend::Backend;
use burn::tensor::{Tensor, TensorData};
use rand_distr::{Distribution, StandardNormal};

use super::WeightFile;
use crate::error::Result;
use crate::seed::Seed;

/// What the names of an encoder's weights begin with, after its prefix.
const ENCODER_PARTS: [&str; 4] = ["embeddings.", "encoder.", "layers.", "final_norm."];
/// The names that checkpoints converted from TensorFlow have.
const OLD_NAMES: [(&str, &str); 2] = [
    ("LayerNorm.weight", "LayerNorm.gamma"),
    ("LayerNorm.bias", "LayerNorm.beta"),
];

/// How a parameter that no file holds begins.
#[derive(Clone, Copy)]
pub enum Fresh {
    Constant(f32),
    /// Normal with this deviation, cut off at twice that, as in transformers.
    Normal(f32),
}

pub struct Loader<'a, B: Backend> {
    /// The first is the one that an error blames.
    pub(super) files: &'a [WeightFile],
    device: &'a B::Device,
    /// While this is set, parameters are made from it and no file is read.
    pub(super) fresh_seed: Option<Seed>,
    /// Of the encoder that is loaded; empty until there is one.
    pub(super) encoder_prefix: &'static str,
    names: HashMap<ParamId, String>,
}

impl<'a, B: Backend> Loader<'a, B> {
    pub fn new(files: &'a [WeightFile], device: &'a B::Device) -> Self {
        Self {
            files,
            device,
            fresh_seed: None,
            encoder_prefix: "",
            names: HashMap::new(),
        }
    }

    /// The ways that a file may spell `name`: a bare encoder is saved with no prefix.
    fn spellings(&self, name: &str) -> Vec<String> {
        let old = OLD_NAMES
            .iter()
            .fold(name.to_owned(), |name, (new, old)| name.replace(new, old));
        let with_and_without_prefix = |name: &str| [name, self.bare(name)].map(str::to_owned);
        [name, &old]
            .into_iter()
            .flat_map(with_and_without_prefix)
            .collect()
    }

    fn bare<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix(self.encoder_prefix).unwrap_or(name)
    }

    /// The file that has `name`, and its spelling there.
    fn find(&self, name: &str) -> Option<(&'a WeightFile, String)> {
        self.spellings(name)
            .into_iter()
            .find_map(|name| Some((self.files.iter().find(|file| file.has(&name))?, name)))
    }

    pub(super) fn has_any(&self, prefix: &str) -> bool {
        self.files.iter().any(|file| file.has_any(prefix))
    }

    /// Values are made at once: Burn's lazy parameters would differ between a module's clones.
    pub(super) fn parameter<const D: usize>(
        &mut self,
        name: String,
        shape: [usize; D],
        fresh: Fresh,
    ) -> Result<Param<Tensor<B, D>>> {
        let count = || shape.iter().product();
        let values = match (self.fresh_seed, fresh) {
            (None, _) => {
                let (file, name) = self
                    .find(&name)
                    .unwrap_or_else(|| (&self.files[0], name.clone()));
                file.read(&name, &shape)?
            }
            (Some(_), Fresh::Constant(value)) => vec![value; count()],
            (Some(seed), Fresh::Normal(deviation)) => {
                let draws = StandardNormal.sample_iter(seed.named(&name).rng());
                let draws = draws.filter(|draw: &f32| draw.abs() <= 2.0);
                draws.map(|draw| draw * deviation).take(count()).collect()
            }
        };
        let tensor = Tensor::from_data(TensorData::new(values, shape), self.device);
        let parameter = Param::from_tensor(tensor);
        self.names.insert(parameter.id, name);
        Ok(parameter)
    }

    /// Gives up the names. An encoder weight that nothing asked for means that `config.json`
    /// describes some other model, so it is an error.
    pub(super) fn finish(self) -> Result<HashMap<ParamId, String>> {
        let used: HashSet<String> = self
            .names
            .values()
            .flat_map(|name| self.spellings(name))
            .collect();
        let is_stray = |name: &String| {
            let is_encoders = ENCODER_PARTS
                .iter()
                .any(|part| self.bare(name).starts_with(part));
            // Old checkpoints hold buffers of ids among their weights.
            is_encoders && !name.ends_with("_ids") && !used.contains(name)
        };
        for file in self
            .files
            .iter()
            .filter(|_| !self.encoder_prefix.is_empty())
        {
            if let Some(name) = file.names().into_iter().find(is_stray) {
                return Err(
                    file.misfit(format!("has `{name}`, which config.json has no place for"))
                );
            }
        }
        Ok(self.names)
    }
}
