//! Fitting a dictionary or a feature CRF. The whole fit is recorded as one epoch.

use std::time::Instant;

use burn::backend::Flex;

use super::Run;
use super::checkpoint::Checkpoint;
use super::progress::{EpochRecord, Progress};
use crate::baseline::{Baseline, Dictionary, FeatureCrf, Fitting};
use crate::config::{Kind, TrainConfig};
use crate::corpus::Sentence;
use crate::encode::TagSet;
use crate::error::Result;
use crate::monitor::{Event, StepProgress};

/// Saves the model, and then a checkpoint with no tensors, which says that it is fitted. A fit
/// that is broken off starts again, and ends with the same model.
pub fn fit(run: &Run, tags: &TagSet) -> Result<Progress> {
    let documents = run.documents().into_iter();
    let sentences: Vec<&Sentence> = documents.flat_map(|document| &document.sentences).collect();
    let words: usize = sentences
        .iter()
        .map(|sentence| sentence.words().len())
        .sum();
    let started = Instant::now();
    let speed = |passes: usize| (passes * words) as f64 / started.elapsed().as_secs_f64().max(1e-9);
    let (mut steps_done, mut loss) = (1, 0.0);
    let baseline = if run.config.model.kind == Kind::Dictionary {
        Baseline::Dictionary(Dictionary::learn(sentences.iter().copied()))
    } else {
        let TrainConfig {
            l1, l2, iterations, ..
        } = run.config.train;
        let fitting = Fitting { l1, l2, iterations };
        let crf = FeatureCrf::learn(&sentences, tags, fitting, |done, mean_loss| {
            (steps_done, loss) = (done, mean_loss);
            run.monitor.emit(Event::Step(StepProgress {
                epoch: 1,
                epochs: 1,
                steps_done,
                steps: iterations,
                loss,
                words_per_second: speed(done),
                words_left: iterations.saturating_sub(done).saturating_mul(words),
            }));
            run.monitor.check_stop()
        });
        run.monitor.emit(Event::Finished);
        Baseline::FeatureCrf(crf?)
    };
    let epoch = EpochRecord {
        epoch: 1,
        loss,
        seconds: started.elapsed().as_secs_f64(),
        words_per_second: speed(steps_done),
        dev: None,
    };
    let progress = Progress {
        steps_done,
        epochs: vec![epoch],
        kept_epoch: 1,
        ..Progress::default()
    };
    run.spec.save_baseline(&baseline, run.folder.path())?;
    Checkpoint::write::<Flex>(&run.folder.checkpoint(), &run.identity, &progress, &[])?;
    Ok(progress)
}
