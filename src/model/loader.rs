//! Making parameters from files or from a seed, and remembering what each is called.

use std::collections::HashMap;

use burn::module::{Param, ParamId};
use burn::tensor::backend::Backend;
use burn::tensor::{Tensor, TensorData};
use rand_distr::{Distribution, StandardNormal};

use super::WeightFile;
use crate::error::Result;
use crate::seed::Seed;

/// What transformers puts before the encoder's names when there is a head beside it.
const ENCODER_PREFIX: &str = "model.";

/// How a parameter that no file holds begins.
#[derive(Clone, Copy)]
pub enum Fresh {
    Constant(f32),
    /// Normal with this deviation, cut off at twice that, as in transformers.
    Normal(f32),
}

pub struct Loader<'a, B: Backend> {
    /// The first is the one that an error blames.
    files: &'a [WeightFile],
    device: &'a B::Device,
    /// While this is set, parameters are made from it and no file is read.
    pub(super) fresh_seed: Option<Seed>,
    names: HashMap<ParamId, String>,
}

impl<'a, B: Backend> Loader<'a, B> {
    pub fn new(files: &'a [WeightFile], device: &'a B::Device) -> Self {
        Self {
            files,
            device,
            fresh_seed: None,
            names: HashMap::new(),
        }
    }

    /// The file that has `name`, and its spelling there: a bare encoder is saved with no prefix.
    fn find<'n>(&self, name: &'n str) -> Option<(&'a WeightFile, &'n str)> {
        let spellings = [name, name.strip_prefix(ENCODER_PREFIX).unwrap_or(name)];
        let mut places = self
            .files
            .iter()
            .flat_map(|file| spellings.map(|name| (file, name)));
        places.find(|(file, name)| file.has(name))
    }

    pub(super) fn has_any(&self, prefix: &str) -> bool {
        let mut names = self.files.iter().flat_map(WeightFile::names);
        names.any(|name| name.starts_with(prefix))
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
                let (file, name) = self.find(&name).unwrap_or((&self.files[0], &name));
                file.read(name, &shape)?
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
        let file = &self.files[0];
        let bare = |name: &str| name.strip_prefix(ENCODER_PREFIX).unwrap_or(name).to_owned();
        let used: Vec<String> = self.names.values().map(|name| bare(name)).collect();
        let stray = file.names().into_iter().find(|name| {
            let name = bare(name);
            let parts = ["embeddings.", "layers.", "final_norm."];
            parts.iter().any(|part| name.starts_with(part)) && !used.contains(&name)
        });
        match stray {
            Some(name) => {
                Err(file.misfit(format!("has `{name}`, which config.json has no place for")))
            }
            None => Ok(self.names),
        }
    }
}
