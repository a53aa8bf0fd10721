//! Running a frozen encoder over the data once, rather than in every epoch.

use std::path::Path;
use std::sync::Arc;

use super::Run;
use crate::backend::{Kernels, to_host};
use crate::corpus::{Corpus, Document};
use crate::encode::{FeatureFile, words_of};
use crate::error::Result;
use crate::model::{Freezing, FrozenEncoder, Loader, NetworkSpec};
use crate::monitor::Event;
use crate::tagger::Tagging;

/// How many values the features and the frozen weights add to the run's folder.
pub fn values_to_store<B: Kernels>(
    run: &Run,
    network: &NetworkSpec,
    frozen: &FrozenEncoder<B>,
) -> usize {
    let corpora = run
        .data
        .training(&run.config)
        .chain(run.data.held_out_dev(&run.config));
    let words: usize = corpora.map(Corpus::word_count).sum();
    let weights: usize = frozen
        .tensors
        .iter()
        .map(|tensor| tensor.values.dims()[0])
        .sum();
    words * network.feature_width() + weights
}

/// For the training data and for dev. Files from before are trusted only when `resuming` from a
/// checkpoint, which vouches for the settings and data that made them.
pub fn compute<B: Kernels>(
    run: &Run,
    network: &NetworkSpec,
    frozen: &FrozenEncoder<B>,
    device: &B::Device,
    resuming: bool,
    batch_limit: usize,
) -> Result<[Option<Arc<FeatureFile>>; 2]> {
    let (spec, monitor) = (&run.spec, &run.monitor);
    let loader = Loader::of_tensors(frozen.tensors.clone(), device);
    let packed = FrozenEncoder::load(loader.freezing(&Freezing::new(run.precision)), network)?;
    let frozen = packed.as_ref().unwrap_or(frozen);
    let width = network.feature_width();
    let of = |documents: Vec<&Document>, path: &Path| -> Result<_> {
        let documents = words_of(documents);
        let words = documents.iter().flatten().map(Vec::len).sum();
        if !(resuming && FeatureFile::is_whole(path, words, width)) {
            monitor.note(format!("Computing the features of {words} words."));
            let tagging = Tagging::of_words(spec, &documents, spec.context()?)?;
            let batches = tagging.batches(B::batch_subwords(device).min(batch_limit), monitor);
            let written = FeatureFile::write(
                path,
                batches.map(|batch| Ok(to_host(frozen.features(&batch?)))),
            );
            monitor.emit(Event::Finished);
            written?;
        }
        Ok(Arc::new(FeatureFile::open(path, width)?))
    };
    let [train_path, dev_path] = run.folder.features();
    let train = of(run.documents(), &train_path)?;
    let dev = run
        .data
        .held_out_dev(&run.config)
        .map(|dev| of(dev.documents.iter().collect(), &dev_path));
    Ok([Some(train), dev.transpose()?])
}
