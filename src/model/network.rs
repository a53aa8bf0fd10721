//! The whole tagger as one Burn module, for every kind of model that is trained by gradient.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use burn::module::{Module, ModuleVisitor, Param, ParamId};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::bodies::Body;
use super::heads::Head;
use super::rounding::round_factors;
use super::{DeviceBatch, Freezing, Loader, NamedTensor, NetworkSpec, Start};
use crate::backend::{Fused, Matrix};
use crate::config::Precision;
use crate::error::Result;

#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    pub body: Body<B>,
    pub head: Head<B>,
    #[module(skip)]
    pub spec: Arc<NetworkSpec>,
    /// The precision that it tags in. A training step brings its own.
    #[module(skip)]
    pub precision: Precision,
    /// What each parameter is called in a file.
    #[module(skip)]
    names: Arc<HashMap<ParamId, String>>,
    /// The encoder's weight matrices, which a GPU rounds to bf16 once a step.
    #[module(skip)]
    factors: Arc<HashSet<ParamId>>,
}

impl<B: Fused> Network<B> {
    pub fn load(mut loader: Loader<B>, spec: &NetworkSpec, start: Start) -> Result<Self> {
        let (body, width) = Body::load(&mut loader, spec, start)?;
        let head = Head::load(&mut loader, spec, width, start)?;
        let precision = loader.precision();
        let network = Self {
            body,
            head,
            spec: Arc::new(spec.clone()),
            precision,
            factors: Arc::new(loader.factors.clone()),
            names: Arc::new(loader.finish()?),
        };
        Ok(network.rounded(precision))
    }

    /// With the encoder's weights ready for products in `precision`. It is not for saving.
    pub fn rounded(self, precision: Precision) -> Self {
        let factors = self.factors.clone();
        round_factors(self, &factors, precision)
    }

    /// A copy for tagging, with its encoder packed or rounded. It is not for int8, which needs calibrating.
    pub fn frozen(&self, precision: Precision) -> Result<Self> {
        let device = self.device();
        let loader =
            Loader::of_tensors(self.tensors(), &device).freezing(&Freezing::new(precision));
        Self::load(loader, &self.spec, Start::Trained)
    }

    /// The head's outputs: `[scored, output width]`.
    pub fn forward(&self, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        self.head.forward(self.body.forward(batch))
    }
}

pub struct Parameter<B: Backend> {
    pub id: ParamId,
    pub tensor: NamedTensor<B>,
}

/// A module's parameters, in a fixed order.
pub(super) fn parameters<B: Backend>(
    module: &impl Module<B>,
    names: &HashMap<ParamId, String>,
) -> Vec<Parameter<B>> {
    struct Collect<'a, B: Backend>(&'a HashMap<ParamId, String>, Vec<Parameter<B>>);

    impl<B: Backend> ModuleVisitor<B> for Collect<'_, B> {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<B, D>>) {
            let (id, values) = (parameter.id, parameter.val());
            let (name, shape) = (self.0[&id].clone(), values.dims().to_vec());
            let tensor = NamedTensor {
                name,
                shape,
                values: values.reshape([-1]),
            };
            self.1.push(Parameter { id, tensor });
        }
    }

    let mut collect = Collect(names, Vec::new());
    module.visit(&mut collect);
    collect.1
}

impl<B: Backend> Network<B> {
    pub fn device(&self) -> B::Device {
        self.head.devices().swap_remove(0)
    }

    pub fn parameters(&self) -> Vec<Parameter<B>> {
        parameters(self, &self.names)
    }

    pub fn tensors(&self) -> Vec<NamedTensor<B>> {
        self.parameters()
            .into_iter()
            .map(|parameter| parameter.tensor)
            .collect()
    }
}
