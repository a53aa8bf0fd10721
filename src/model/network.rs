//! The whole tagger as one Burn module.

use std::collections::HashMap;
use std::sync::Arc;

use burn::module::{Module, ModuleVisitor, Param, ParamId};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::crf::Crf;
use super::layers::Linear;
use super::modernbert::{ModernBert, PredictionHead};
use super::pass::dropout;
use super::{CRF_PREFIX, EncoderConfig, Loader, NamedTensor, Pass};
use crate::backend::{Fused, Matrix, ops};
use crate::config::{Head, Precision};
use crate::encode::TagSet;
use crate::error::Result;
use crate::seed::Seed;

/// What the files that a network is loaded from hold.
#[derive(Clone, Copy)]
pub enum Start {
    /// An encoder. Whatever they lack above it is made from this seed, and so is a classifier or
    /// CRF that was trained for other tags.
    Pretrained(Seed),
    /// Every weight.
    Trained,
}

#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    pub encoder: ModernBert<B>,
    head: PredictionHead<B>,
    classifier: Linear<B>,
    pub crf: Option<Crf<B>>,
    #[module(skip)]
    pub config: Arc<EncoderConfig>,
    /// What each parameter is called in a file.
    #[module(skip)]
    names: Arc<HashMap<ParamId, String>>,
}

impl<B: Fused> Network<B> {
    pub fn load(
        mut loader: Loader<B>,
        config: &EncoderConfig,
        head: Head,
        tags: &TagSet,
        start: Start,
    ) -> Result<Self> {
        let seed_unless = |saved: bool| match start {
            Start::Pretrained(seed) if !saved => Some(seed),
            _ => None,
        };
        let same_tags = config.has_tags(&tags.names());
        let encoder = ModernBert::load(&mut loader, config)?;
        loader.fresh_seed = seed_unless(loader.has_any("head."));
        let prediction_head = PredictionHead::load(&mut loader, config)?;
        loader.fresh_seed = seed_unless(same_tags && loader.has_any("classifier."));
        let shape = [tags.len(), config.hidden_size];
        let classifier = Linear::load(&mut loader, "classifier", shape, true)?;
        loader.fresh_seed = seed_unless(same_tags && loader.has_any(CRF_PREFIX));
        let crf = (head == Head::Crf).then(|| Crf::load(&mut loader, tags.len()));
        Ok(Self {
            encoder,
            head: prediction_head,
            classifier,
            crf: crf.transpose()?,
            config: Arc::new(config.clone()),
            names: Arc::new(loader.finish()?),
        })
    }

    /// Returns `[scored, tags]`.
    pub fn forward(&self, pass: &Pass<B::Plain>) -> Matrix<B> {
        self.classify(self.encoder.forward(pass), pass)
    }

    /// From the last layer's `[rows, width]` to `[scored, tags]`.
    pub fn classify(&self, hidden: Matrix<B>, pass: &Pass<B::Plain>) -> Matrix<B> {
        let hidden = self
            .encoder
            .final_norm
            .forward(ops::pick_rows(hidden, pass.scored.clone()));
        let features = self.head.forward(hidden, pass.precision);
        let site = self.encoder.layers.len() + 1;
        let features = dropout(
            features,
            self.config.classifier_dropout,
            &pass.scored_seeds,
            site,
        );
        // The product is tiny, and bf16 would round away small differences between tags.
        self.classifier.forward(features, Precision::F32)
    }
}

pub struct Parameter<B: Backend> {
    pub id: ParamId,
    pub tensor: NamedTensor<B>,
}

impl<B: Backend> Network<B> {
    pub fn device(&self) -> B::Device {
        self.classifier.devices().swap_remove(0)
    }

    /// In a fixed order.
    pub fn parameters(&self) -> Vec<Parameter<B>> {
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

        let mut collect = Collect(&self.names, Vec::new());
        self.visit(&mut collect);
        collect.1
    }

    pub fn tensors(&self) -> Vec<NamedTensor<B>> {
        self.parameters()
            .into_iter()
            .map(|parameter| parameter.tensor)
            .collect()
    }
}
