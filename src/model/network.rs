//! The whole tagger as one Burn module, for every kind of model that is trained by gradient.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use burn::module::{Module, ModuleVisitor, Param, ParamId};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::crf::{Crf, EDGES as CRF_EDGES};
use super::encoders::{Encoder, HeadSource};
use super::layers::Linear;
use super::lstm::{BiLstm, Input};
use super::rounding::round_factors;
use super::word_embeddings::WordEmbeddings;
use super::{DeviceBatch, Freezing, Loader, NamedTensor, NetworkSpec};
use crate::backend::{Fused, Matrix, matrix, ops};
use crate::config::{Head, Kind, Precision};
use crate::error::Result;
use crate::seed::Seed;

/// What the names of the weights that transformers does not know begin with, the CRF's aside.
pub const WORDS_PREFIX: &str = "words.";

/// Tells the dropout before the classifier from an encoder's own, which count from 0.
const CLASSIFIER_SITE: usize = 1 << 30;

/// What the files that a network is loaded from hold.
#[derive(Clone, Copy)]
pub enum Start {
    /// An encoder, if the model has one. Whatever they lack above it is made from this seed, and
    /// so is a classifier or CRF that was trained for other tags.
    Pretrained(Seed),
    /// Every weight.
    Trained,
}

/// | Kind | A word's vector | Then |
/// |---|---|---|
/// | `finetune` | `encoder`, and any word vectors | `classifier` |
/// | `features` | A frozen encoder's features, and any word vectors | `lstm`, `classifier` |
/// | `bilstm-crf` | `embeddings` | `lstm`, `hidden`, `classifier` |
#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    pub encoder: Option<Encoder<B>>,
    embeddings: Option<WordEmbeddings<B>>,
    lstm: Option<BiLstm<B>>,
    hidden: Option<Linear<B>>,
    classifier: Linear<B>,
    pub crf: Option<Crf<B>>,
    #[module(skip)]
    pub spec: Arc<NetworkSpec>,
    /// That which it tags in. A training step brings its own.
    #[module(skip)]
    pub precision: Precision,
    /// What each parameter is called in a file.
    #[module(skip)]
    names: Arc<HashMap<ParamId, String>>,
    /// The encoder's matrices that are factors of its products.
    #[module(skip)]
    factors: Arc<HashSet<ParamId>>,
}

impl<B: Fused> Network<B> {
    pub fn load(mut loader: Loader<B>, spec: &NetworkSpec, start: Start) -> Result<Self> {
        let (model, tags) = (&spec.model, &spec.tags);
        let (seed, head) = match start {
            Start::Pretrained(seed) => (Some(seed), HeadSource::FilesOr(seed)),
            Start::Trained => (None, HeadSource::Files),
        };
        let tuned = spec
            .encoder
            .as_ref()
            .filter(|_| model.kind == Kind::Finetune);
        let encoder = tuned
            .map(|config| Encoder::load(&mut loader, config, head))
            .transpose()?;

        loader.fresh_seed = seed;
        let name = |part: &str| format!("{WORDS_PREFIX}{part}");
        let lexicon = spec.lexicon.as_ref();
        let embeddings = lexicon
            .map(|lexicon| WordEmbeddings::load(&mut loader, lexicon, spec))
            .transpose()?;
        let (mut width, mut lstm, mut hidden) = (spec.word_width(), None, None);
        if model.kind.has_lstm() {
            lstm = Some(BiLstm::load(
                &mut loader,
                &name("lstm"),
                width,
                model.lstm_width,
            )?);
            width = 2 * model.lstm_width;
        }
        if model.kind == Kind::BilstmCrf {
            hidden = Some(Linear::load(
                &mut loader,
                &name("hidden"),
                [model.lstm_width, width],
                true,
            )?);
            width = model.lstm_width;
        }

        let goes_on = spec.keeps_classifier(loader.files);
        loader.fresh_seed = seed.filter(|_| !goes_on);
        let classifier = if spec.opens_in_transformers() {
            "classifier".to_owned()
        } else {
            name("classifier")
        };
        let classifier = Linear::load(&mut loader, &classifier, [tags.len(), width], true)?;
        loader.fresh_seed = seed.filter(|_| !(goes_on && loader.has_any(CRF_EDGES)));
        let crf = (model.head == Head::Crf).then(|| Crf::load(&mut loader, tags.len()));
        let precision = loader.precision();
        let network = Self {
            encoder,
            embeddings,
            lstm,
            hidden,
            classifier,
            crf: crf.transpose()?,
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

    /// Returns `[scored, tags]`.
    pub fn forward(&self, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        match (&self.encoder, &self.lstm) {
            (Some(encoder), _) => {
                self.classify(encoder, encoder.forward(batch.encoder_inputs()), batch)
            }
            (None, Some(lstm)) => self.read_sentences(lstm, batch),
            (None, None) => unreachable!("every neural kind has one or the other"),
        }
    }

    /// From the last layer's `[rows, width]` to `[scored, tags]`.
    pub fn classify(
        &self,
        encoder: &Encoder<B>,
        hidden: Matrix<B>,
        batch: &DeviceBatch<B::Plain>,
    ) -> Matrix<B> {
        let parts = encoder.parts();
        let words = batch
            .encoder_inputs()
            .pool(hidden, |rows| parts.finish(rows));
        let mut words = parts.head(words, batch.precision);
        if let Some(vectors) = &batch.vectors {
            words = Tensor::cat(vec![words, B::constant(vectors.clone())], 1);
        }
        let dropout = batch
            .word_seeds
            .dropout(self.spec.dropout(), CLASSIFIER_SITE);
        self.score(ops::dropout(words, dropout))
    }

    fn read_sentences(&self, lstm: &BiLstm<B>, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        let rate = self.spec.dropout();
        let read = |input| lstm.forward(input, &batch.sentences, batch.precision);
        if let (Some(embeddings), Some(hidden)) = (&self.embeddings, &self.hidden) {
            let words = ops::dropout(embeddings.forward(batch), batch.word_seeds.dropout(rate, 0));
            return self.score(
                hidden
                    .forward(read(Input::Learned(words)), batch.precision)
                    .clamp(-10, 10)
                    .tanh(),
            );
        }
        // As in Flair, whole words are dropped, and all words of a sentence lose the same units.
        let parts = batch.features.iter().chain(&batch.vectors).cloned();
        let dropout = |site| batch.sentence_seeds.dropout(rate, site);
        let mut words = ops::dropout(Tensor::cat(parts.collect(), 1), dropout(0));
        if !batch.dropped_words.is_empty() {
            let kept = batch
                .dropped_words
                .iter()
                .map(|&dropped| f32::from(!dropped));
            words = words * matrix(kept.collect(), 1, &self.device());
        }
        self.score(ops::dropout(read(Input::Constant(words)), dropout(1)))
    }

    fn score(&self, words: Matrix<B>) -> Matrix<B> {
        // The product is tiny, and bf16 would round away small differences between tags.
        self.classifier.forward(words, Precision::F32)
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
        self.classifier.devices().swap_remove(0)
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
