//! An encoder that is not trained, and only gives features.

use super::encoders::{Encoder, HeadSource};
use super::network::parameters;
use super::rounding::round_factors;
use super::{BodySpec, EncoderInfo, EncoderInputs, Loader, NamedTensor, NetworkSpec};
use crate::backend::{Kernels, Matrix, round_rows};
use crate::config::{Layers, Pooling, Precision};
use crate::encode::Batch;
use crate::error::Result;

pub struct FrozenEncoder<K: Kernels> {
    encoder: Encoder<K>,
    /// Its weights, but for any that are packed.
    pub tensors: Vec<NamedTensor<K>>,
    precision: Precision,
    info: EncoderInfo,
    pooling: Pooling,
    layers: Layers,
}

impl<K: Kernels> FrozenEncoder<K> {
    /// `None` unless the network is feature-based.
    pub fn load(mut loader: Loader<K>, spec: &NetworkSpec) -> Result<Option<Self>> {
        let BodySpec::Features(config) = &spec.body else {
            return Ok(None);
        };
        let encoder = Encoder::load(&mut loader, config, HeadSource::Unused)?;
        let precision = loader.precision();
        let factors = loader.factors.clone();
        let parameters = parameters(&encoder, &loader.finish()?).into_iter();
        Ok(Some(Self {
            tensors: parameters.map(|parameter| parameter.tensor).collect(),
            encoder: round_factors(encoder, &factors, precision),
            precision,
            info: config.info.clone(),
            pooling: spec.model.pooling,
            layers: spec.model.layers,
        }))
    }

    /// `[words, width]`
    pub fn features(&self, batch: &Batch) -> Matrix<K> {
        let (mut batch, device) = (batch.clone(), self.tensors[0].values.device());
        if K::IS_GPU {
            batch.fill_to(round_rows);
        }
        let inputs = EncoderInputs::new(
            &batch,
            &self.info,
            self.pooling,
            self.precision,
            Vec::new(),
            &device,
        );
        self.encoder
            .features(&inputs, self.layers)
            .narrow(0, 0, batch.positions.len())
    }
}
