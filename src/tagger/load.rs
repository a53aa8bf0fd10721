//! Putting a trained model's weights on a device, in a precision.

use std::slice;
use std::sync::Arc;

use super::{Model, ModelSpec, Tagger, TaggerSpec, Tagging, folder, open_weights, precision};
use crate::backend::{Device, Job, Kernels};
use crate::config::Precision;
use crate::error::Result;
use crate::hub::ModelFiles;
use crate::model::{Freezing, FrozenEncoder, Loader, Network, NetworkSpec, Start, WeightFile};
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
        let (files, manifest) = folder::find_trained(name, monitor)?;
        let spec = TaggerSpec::read_without_tokenizer(&files, manifest)?;
        let precision = precision::choose(precision, &spec, device, monitor)?;
        // Parsing a tokenizer takes one thread about as long as the weights take the others.
        let (subworder, loaded) = device.cpu().enter(|| {
            Ok(rayon::join(
                || spec.read_tokenizer(&files),
                || Uncalibrated::open(&files, spec.clone(), device, precision),
            ))
        })?;
        let (subworder, mut loaded) = (subworder?, loaded?);
        Arc::make_mut(&mut loaded.tagger.spec).subworder = subworder;
        loaded.calibrate()
    }

    pub fn new(
        files: &ModelFiles,
        spec: TaggerSpec,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        Uncalibrated::open(files, spec, device, precision)?.calibrate()
    }

    fn of_parts(
        model: Box<dyn Model>,
        spec: TaggerSpec,
        weights: Vec<WeightFile>,
        device: &Device,
        precision: Precision,
    ) -> Self {
        Self {
            model: model.into(),
            spec: spec.into(),
            weights,
            precision,
            batch_limit: Arc::new(usize::MAX.into()),
            device: device.clone(),
            keeps_doubtful: false,
            min_score: None,
            rules: Arc::default(),
            stop: Arc::default(),
        }
    }

    /// The same model on `device` and in `precision`. It has an encoder.
    pub fn reloaded(&self, device: &Device, precision: Precision) -> Result<Self> {
        let (weights, spec) = (self.weights.clone(), (*self.spec).clone());
        Uncalibrated::of_weights(weights, spec, device, precision)?.calibrate()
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
        spec: TaggerSpec,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        let ModelSpec::Baseline(tags) = &spec.model else {
            let weights = open_weights(files, spec.encoder().is_some())?;
            return Self::of_weights(weights, spec, device, precision);
        };
        let model = Box::new((folder::read_baseline(files, tags)?, tags.clone()));
        let tagger = Tagger::of_parts(model, spec, Vec::new(), device, precision);
        let freezing = Freezing::new(precision);
        Ok(Self { tagger, freezing })
    }

    fn of_weights(
        weights: Vec<WeightFile>,
        spec: TaggerSpec,
        device: &Device,
        precision: Precision,
    ) -> Result<Self> {
        let freezing = Freezing::new(precision);
        let load = Load {
            weights: &weights,
            network: spec.network().expect("only a network has weight files"),
            freezing: &freezing,
        };
        let tagger = Tagger::of_parts(device.run(load)?, spec, weights, device, precision);
        Ok(Self { tagger, freezing })
    }

    /// Each layer is calibrated on its first input, and packed then.
    fn calibrate(self) -> Result<Tagger> {
        let Self { tagger, freezing } = self;
        if tagger.precision == Precision::Int8 {
            let text = vec![precision::CALIBRATION_TEXT.split(' ').collect()];
            let context = tagger.spec.context()?;
            let tagging = Tagging::of_words(&tagger.spec, slice::from_ref(&text), context)?;
            let model = tagger.model.as_ref();
            let scores = tagger
                .device
                .enter(|| tagging.outputs(model, &Monitor::silent()));
            freezing.check().and(scores)?;
        }
        Ok(tagger)
    }
}

struct Load<'a> {
    weights: &'a [WeightFile],
    network: &'a NetworkSpec,
    freezing: &'a Freezing,
}

impl Job for Load<'_> {
    type Output = Box<dyn Model>;

    fn run<B: Kernels>(self, device: &B::Device) -> Result<Self::Output> {
        let loader = || Loader::<B>::new(self.weights, device).freezing(self.freezing);
        let network = Network::load(loader(), self.network, Start::Trained)?;
        Ok(match FrozenEncoder::load(loader(), self.network)? {
            Some(frozen) => Box::new((frozen, network)),
            None => Box::new(network),
        })
    }
}
