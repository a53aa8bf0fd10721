//! A head that scores every span of a sentence for every type, so that entities may nest.
//!
//! For each type, each word gets three logits: that an entity starts there, that one ends there, and
//! that the word is inside one. It also gets one vector for being a span's first word, and one for
//! being its last. The logit of the span from word i to word j is
//!
//! ```text
//! log σ(start[i]) + log σ(end[j]) + Σ log σ(inside[k]) + classifier(gelu(first[i] + last[j] + length[j − i]))
//! ```
//!
//! with k from i to j. The first three terms rule out nearly every span, and make what is learned
//! from one span hold for the others that share its words.
//! The last tells which starts go with which ends.
//!
//! Each span and type is its own yes-or-no question, because the same words may be two entities, as
//! a city and its football club are. The loss is the binary cross-entropy of every span's logits.

mod candidates;
mod decoder;
mod spec;

pub use spec::{SpanLimits, SpanSpec};

use std::ops::Range;
use std::sync::Arc;

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::activation::log_sigmoid;
use burn::tensor::backend::Backend;

use crate::backend::{Fused, Matrix, indices, matrix, ops};
use crate::config::Precision;
use crate::encode::Batch;
use crate::error::Result;
use crate::model::layers::Linear;
use crate::model::loader::Init;
use crate::model::{Loader, Start};
use candidates::Candidates;
use decoder::SpanDecoder;

/// What the names of this head's parameters begin with.
pub const PREFIX: &str = "span.";

/// The width of a word's `first` and `last` vectors.
const PAIR_WIDTH: usize = 128;
/// Added to the logits, so that a new head takes few words for parts of entities, and takes a span
/// for an entity once its words agree.
const WORD_PRIOR: f32 = -3.0;
const SPAN_PRIOR: f32 = 1.0;

#[derive(Module, Debug)]
pub struct SpanHead<B: Backend> {
    /// To `start`, `end` and `inside`, for each type.
    words: Linear<B>,
    /// To `first` and `last`.
    pairs: Linear<B>,
    /// `[longest span, pair width]`
    lengths: Param<Tensor<B, 2>>,
    classifier: Linear<B>,
    #[module(skip)]
    spec: Arc<SpanSpec>,
}

impl<B: Fused> SpanHead<B> {
    pub fn load(
        loader: &mut Loader<B>,
        spec: &SpanSpec,
        width: usize,
        start: Start,
    ) -> Result<Self> {
        let (types, small) = (spec.types.len(), Init::truncated(0.02));
        let mut linear = |name: &str, shape, init| {
            Linear::load(
                loader,
                &format!("{PREFIX}{name}"),
                shape,
                true,
                start.source(init),
            )
        };
        Ok(Self {
            words: linear("words", [3 * types, width], small)?,
            pairs: linear("pairs", [2 * PAIR_WIDTH, width], Init::for_inputs(width))?,
            classifier: linear("classifier", [types, PAIR_WIDTH], small)?,
            lengths: loader.parameter(
                format!("{PREFIX}lengths.weight"),
                [spec.limits.max_words, PAIR_WIDTH],
                start.source(Init::Constant(0.0)),
            )?,
            spec: Arc::new(spec.clone()),
        })
    }

    /// Returns `[words, 3 × types + 2 × pair width]`: `start`, `end`, `inside`, `first` and `last`.
    pub fn forward(&self, words: Matrix<B>) -> Matrix<B> {
        let logits = self.words.forward(words.clone(), Precision::F32) + WORD_PRIOR;
        Tensor::cat(vec![logits, self.pairs.forward(words, Precision::F32)], 1)
    }

    /// From [`Self::forward`]'s outputs for the `rows` of `candidates`, to `[spans, types]`.
    fn span_logits(&self, outputs: Matrix<B>, candidates: &Candidates) -> Matrix<B> {
        let (types, device) = (self.spec.types.len(), outputs.device());
        let spans = &candidates.spans;
        let row = |word: usize| word - candidates.rows.start;
        let firsts = indices(spans.iter().map(|span| row(span.start)), &device);
        let lasts = indices(spans.iter().map(|span| row(span.end - 1)), &device);
        let lengths = indices(spans.iter().map(|span| span.len() - 1), &device);

        let logs = log_sigmoid(outputs.clone().narrow(1, 0, 3 * types));
        let [start, end, inside] = [0, 1, 2].map(|at| logs.clone().narrow(1, at * types, types));
        let [first, last] = [0, 1].map(|at| {
            outputs
                .clone()
                .narrow(1, 3 * types + at * PAIR_WIDTH, PAIR_WIDTH)
        });
        let pair = ops::pick_rows(first, firsts.clone())
            + ops::pick_rows(last, lasts.clone())
            + ops::pick_rows(self.lengths.val(), lengths);
        ops::pick_rows(start, firsts)
            + ops::pick_rows(end, lasts)
            + candidates.sum_over_words(inside)
            + self.classifier.forward(ops::gelu(pair), Precision::F32)
            + SPAN_PRIOR
    }

    /// Rows of `outputs` past the batch's last chain are filler. Spans that cross from one chain of
    /// a long sentence into the next are not trained on.
    pub fn loss(&self, outputs: Matrix<B>, batch: &Batch) -> Tensor<B, 1> {
        let (types, device) = (self.spec.types.len(), outputs.device());
        let (gold, chains) = (
            self.gold_spans(batch),
            batch.chains.iter().map(|chain| chain.rows.clone()),
        );
        let losses = Candidates::of(chains, self.spec.limits.max_words).map(|candidates| {
            let mut targets = vec![0.0; candidates.spans.len() * types];
            for (rows, label) in &gold {
                if let Some(span) = candidates.find(rows) {
                    targets[span * types + label] = 1.0;
                }
            }
            let logits = self.span_logits(
                outputs.clone().slice([candidates.rows.clone()]),
                &candidates,
            );
            ops::binary_cross_entropy(logits, matrix(targets, types, &device))
        });
        losses
            .reduce(Tensor::add)
            .expect("a batch has words")
            .reshape([1])
    }

    /// The rows and the type of each gold entity that lies within one of the batch's chains.
    fn gold_spans(&self, batch: &Batch) -> Vec<(Range<usize>, usize)> {
        let spans = batch
            .chains
            .iter()
            .zip(&batch.gold)
            .flat_map(|(chain, gold)| {
                let row = |place: usize| chain.rows.start + place - gold.part.start;
                let entities = gold.entities.iter();
                let within =
                    entities.filter(|it| gold.part.start <= it.start && it.end <= gold.part.end);
                within.map(move |it| (row(it.start)..row(it.end), self.spec.number(&it.label)))
            });
        spans.collect()
    }

    pub fn decoder(&self) -> SpanDecoder<'_, B> {
        SpanDecoder(self)
    }
}

#[cfg(test)]
mod tests;
