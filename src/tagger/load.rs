//! Putting a trained model's weights on a device, in a precision.

use std::slice;

use super::{Blueprint, Scorer, Tagger, Tagging, folder, open_weights, precision};
use crate::backend::{Device, Job, Kernels};
use crate::config::Precision;
use crate::error::Result;
use crate::hub::ModelFiles;
use crate::model::{Design, Freezing, Frozen, Loader, Network, Start, WeightFile};
use crate::monitor::Monitor;

impl Tagger {
    /// `name` is a folder, or a model's name on the hub. With no `precision`, it takes the fastest
    /// that is safe for the model.
    pub fn load(
        name: &str,
        device: &Device,
        precision: Option<Precision>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (files, manifest) = folder::find(name, monitor)?;
        let blueprint = Blueprint::read_without_tokenizer(&files, manifest)?;
        let precision = precision::choose(precision, &blueprint, device, monitor)?;
        // Parsing a tokenizer takes one thread about as long as the weights take the others.
        let (subworder, loaded) = device.cpu().enter(|| {
            Ok(rayon::join(
                || blueprint.read_tokenizer(&files),
                || Uncalibrated::open(&files, blueprint.clone(), device, precision),
            ))
        })?;
        let (subworder, mut loaded) = (subworder?, loaded?);
        loaded.tagger.blueprint.subworder = subworder;
        loaded.calibrate()
    }

    pub fn new(
        files: &ModelFiles,
        blueprint: Blueprint,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        Uncalibrated::open(files, blueprint, device, precision)?.calibrate()
    }

    /// The same model on `device` and in `precision`. It has an encoder.
    pub fn reloaded(&self, device: &Device, precision: Precision) -> Result<Self> {
        let (weights, blueprint) = (self.weights.clone(), self.blueprint.clone());
        Uncalibrated::of_weights(weights, blueprint, device, precision)?.calibrate()
    }
}

/// A tagger that in int8 has yet to read and pack its encoder's layers.
struct Uncalibrated {
    tagger: Tagger,
    freezing: Freezing,
}

impl Uncalibrated {
    fn open(
        files: &ModelFiles,
        blueprint: Blueprint,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        let design = &blueprint.design;
        if design.model.kind.is_neural() {
            let weights = open_weights(files, design.model.kind)?;
            return Self::of_weights(weights, blueprint, device, precision);
        }
        let tagger = Tagger {
            network: Box::new((blueprint.read_baseline(files)?, design.tags.clone())),
            blueprint,
            weights: Vec::new(),
            precision,
            batch_limit: usize::MAX.into(),
            device: device.clone(),
        };
        let freezing = Freezing::new(precision);
        Ok(Self { tagger, freezing })
    }

    fn of_weights(
        weights: Vec<WeightFile>,
        blueprint: Blueprint,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        let freezing = Freezing::new(precision);
        let load = Load {
            weights: &weights,
            design: &blueprint.design,
            freezing: &freezing,
        };
        let tagger = Tagger {
            network: device.run(load)?,
            blueprint,
            weights,
            precision,
            batch_limit: usize::MAX.into(),
            device: device.clone(),
        };
        Ok(Self { tagger, freezing })
    }

    /// Each layer is calibrated on its first input, and packed then.
    fn calibrate(self) -> Result<Tagger> {
        let Self { tagger, freezing } = self;
        if tagger.precision == Precision::Int8 {
            let text = vec![precision::CALIBRATION_TEXT.split(' ').collect()];
            let context = tagger.blueprint.context()?;
            let tagging = Tagging::of_words(&tagger.blueprint, slice::from_ref(&text), context)?;
            let network = tagger.network.as_ref();
            let scores = tagger
                .device
                .enter(|| tagging.scores(network, &Monitor::silent()));
            freezing.check().and(scores)?;
        }
        Ok(tagger)
    }
}

struct Load<'a> {
    weights: &'a [WeightFile],
    design: &'a Design,
    freezing: &'a Freezing,
}

impl Job for Load<'_> {
    type Output = Box<dyn Scorer>;

    fn run<B: Kernels>(self, device: &B::Device) -> Result<Self::Output> {
        let loader = || Loader::<B>::new(self.weights, device).freezing(self.freezing);
        let network = Network::load(loader(), self.design, Start::Trained)?;
        Ok(match Frozen::load(loader(), self.design)? {
            Some(frozen) => Box::new((frozen, network)),
            None => Box::new(network),
        })
    }
}
