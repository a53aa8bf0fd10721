//! What every kind of model does: give each position of a batch some outputs, and decode them.

use crate::backend::{Kernels, to_host};
use crate::baseline::Baseline;
use crate::config::Decode;
use crate::encode::{Batch, TagSet};
use crate::model::{Decoder, DeviceBatch, FrozenEncoder, Network, PathScores, TagDecoder};

pub trait Model: Send + Sync {
    /// How many subwords to put in a batch.
    fn batch_subwords(&self) -> usize;

    /// `[positions, output width]` in row order. For a head that tags words, these are the logits.
    fn outputs(&self, batch: Batch) -> Vec<f32>;

    /// `decode` matters only to a softmax head.
    fn decoder(&self, decode: Decode) -> Box<dyn Decoder + '_>;
}

fn outputs<B: Kernels>(
    network: &Network<B>,
    frozen: Option<&FrozenEncoder<B>>,
    mut batch: Batch,
) -> Vec<f32> {
    let (spec, device) = (&network.spec, network.device());
    let mut device_batch = DeviceBatch::new(&mut batch, spec, network.precision, None, &device);
    if let Some(frozen) = frozen {
        device_batch.features = Some(frozen.features(&batch));
    }
    let mut outputs = to_host(network.forward(&device_batch));
    outputs.truncate(batch.positions.len() * spec.head.output_width());
    outputs
}

/// A feature-based network alone needs batches that bring their features.
impl<B: Kernels> Model for Network<B> {
    fn batch_subwords(&self) -> usize {
        B::batch_subwords(&self.device())
    }

    fn outputs(&self, batch: Batch) -> Vec<f32> {
        outputs(self, None, batch)
    }

    fn decoder(&self, decode: Decode) -> Box<dyn Decoder + '_> {
        self.head.decoder(decode)
    }
}

impl<B: Kernels> Model for (FrozenEncoder<B>, Network<B>) {
    fn batch_subwords(&self) -> usize {
        self.1.batch_subwords()
    }

    fn outputs(&self, batch: Batch) -> Vec<f32> {
        outputs(&self.1, Some(&self.0), batch)
    }

    fn decoder(&self, decode: Decode) -> Box<dyn Decoder + '_> {
        self.1.decoder(decode)
    }
}

impl Model for (Baseline, TagSet) {
    fn batch_subwords(&self) -> usize {
        8192
    }

    fn outputs(&self, batch: Batch) -> Vec<f32> {
        let words: Vec<&str> = batch.words.iter().map(AsRef::as_ref).collect();
        let sentences = batch.chains.iter().map(|chain| &words[chain.rows.clone()]);
        let scores = |words| match &self.0 {
            Baseline::Dictionary(dictionary) => dictionary.scores(words, &self.1),
            Baseline::FeatureCrf(crf) => crf.scores(words),
        };
        sentences.flat_map(scores).collect()
    }

    fn decoder(&self, _: Decode) -> Box<dyn Decoder + '_> {
        let (baseline, tags) = self;
        Box::new(match baseline {
            Baseline::Dictionary(_) => TagDecoder::argmax(tags),
            Baseline::FeatureCrf(crf) => {
                let paths = PathScores::constraints(tags).with_transitions(crf.transitions());
                TagDecoder::viterbi(tags, paths)
            }
        })
    }
}
