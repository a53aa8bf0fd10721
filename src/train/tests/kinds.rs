//! Every kind of model through the same run: training, stopping, saving and tagging.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use burn::backend::{Autodiff, Flex};
use burn::module::AutodiffModule;
use burn::tensor::Tensor;
use burn::train::TrainStep;
use tempfile::tempdir;

use super::runs::{cpu, load, repeatable, stop_after, stop_when};
use crate::backend::testing::{assert_close, on_every_backend, random};
use crate::backend::{Kernels, to_host};
use crate::config::{Config, Layer};
use crate::error::{ErrorKind, Result};
use crate::model::{Loader, Network, Start, WeightFile};
use crate::monitor::{Event, Monitor};
use crate::seed::Seed;
use crate::testing::{corpus, fixture, fixture_corpus};
use crate::train::plan::{Plan, TrainingSet};
use crate::train::{Data, Record, Run, RunFolder, train};

on_every_backend!(the_bilstm_crfs_gradient_is_the_slope_of_its_loss);

/// `ENCODER` and `VECTORS` stand for a tiny BERT, and for random vectors written into `scratch`.
fn config(changes: &str, scratch: &Path) -> Config {
    let corpus = fixture_corpus();
    let words: BTreeSet<_> = corpus
        .sentences()
        .flat_map(|sentence| sentence.words())
        .map(|word| word.text.to_lowercase())
        .collect();
    let line = |word: &String| {
        let values = random(Seed::new(0).named(word), 12, 1.0)
            .into_iter()
            .map(|value| format!(" {value}"));
        format!("{word}{}\n", String::from_iter(values))
    };
    let vectors = scratch.join("vectors.txt");
    fs::write(&vectors, String::from_iter(words.iter().map(line))).unwrap();
    let changes = changes.split_whitespace().map(|change| match change {
        "ENCODER" => format!("model.encoder={}", fixture("bert").display()),
        "VECTORS" => format!("model.vectors={}", vectors.display()),
        _ => change.to_owned(),
    });
    Config::default()
        .layered(&[Layer::assignments(&Vec::from_iter(changes)).unwrap()])
        .unwrap()
}

fn run(config: &Config, folder: &Path, threads: usize, monitor: &Monitor) -> Result<Record> {
    let data = Data::new(config, fixture_corpus(), Some(fixture_corpus()), None)?;
    train(
        config,
        data,
        RunFolder::claim(folder, true)?,
        &cpu(threads),
        monitor,
    )
}

const LSTM: &str = "model.lstm_width=24 train.batch_words=100 train.lr=2e-2";

#[test]
fn every_kind_learns_and_its_folder_needs_no_other_file() {
    let long = "train.batch_words=30 train.epochs=45 train.lr=1e-2 model.dropout=0.1";
    let bilstm =
        format!("model.kind=bilstm-crf model.char_width=6 model.word_dropout=0.1 {LSTM} {long}");
    let finetune = "model.pooling=mean model.head=crf model.tags=bioes context.mode=window \
        context.window=4 train.schedule=one-cycle train.lr=5e-3 train.batch_words=30 train.epochs=45";
    for changes in [
        "model.kind=dictionary".to_owned(),
        "model.kind=feature-crf".to_owned(),
        format!("{bilstm} model.word_width=16"),
        format!("{bilstm} VECTORS model.head=softmax model.tags=iob2"),
        format!("model.kind=features ENCODER VECTORS model.layers=last-four {LSTM} {long}"),
        format!("ENCODER VECTORS {finetune}"),
    ] {
        let (scratch, folder) = (tempdir().unwrap(), tempdir().unwrap());
        let record = run(
            &config(&changes, scratch.path()),
            folder.path(),
            2,
            &Monitor::silent(),
        )
        .unwrap();
        let dev = record.dev.unwrap();
        assert!(dev.overall.f1 > 0.85, "{changes}: {}", dev.overall.f1);
        // For a feature-based model, that epoch's score came from the stored features.
        assert!(
            record.epochs[record.kept_epoch - 1]
                .dev
                .as_ref()
                .is_none_or(|kept| *kept == dev),
            "{changes}"
        );

        drop(scratch);
        let names = fs::read_dir(&folder)
            .unwrap()
            .map(|file| file.unwrap().file_name().into_string().unwrap());
        assert_eq!(
            names
                .filter(|name| name.contains("features") || name.contains("checkpoint"))
                .count(),
            0
        );
        let tagger = load(folder.path());
        let unseen = corpus(&format!(
            "Ξ || {} || {}",
            "z".repeat(9000),
            ["rain"; 5000].join(" ")
        ));
        let found = tagger.tag(&unseen.documents, &Monitor::silent()).unwrap();
        assert_eq!(found.len(), 3, "{changes}");
        for (found, words) in found.iter().zip([1, 1, 5000]) {
            assert!(found.iter().all(|it| it.entity.end <= words), "{changes}");
        }
    }
}

#[test]
fn every_kind_resumes_to_the_weights_of_an_unbroken_run() {
    let annealed =
        "train.optimizer=sgd train.schedule=anneal train.anneal_patience=0 train.min_lr=4e-3";
    for changes in [
        "model.kind=feature-crf train.iterations=20".to_owned(),
        format!("model.kind=bilstm-crf VECTORS train.epochs=3 {LSTM}"),
        format!("model.kind=features ENCODER train.epochs=99 {LSTM} {annealed}"),
    ] {
        let [scratch, straight, broken] = [(); 3].map(|()| tempdir().unwrap());
        let config = config(&changes, scratch.path());
        let expected = run(&config, straight.path(), 2, &Monitor::silent()).unwrap();
        assert!(expected.epochs.len() < 99);
        let at_the_end = move |event: &Event| matches!(event, Event::Step(step) if step.steps_done == expected.steps);
        for monitor in [stop_after(3), stop_after(8), stop_when(at_the_end)] {
            let error = run(&config, broken.path(), 1, &monitor).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Interrupted, "{changes}");
        }
        let no_second_pass = Monitor::new(Default::default(), |event| {
            assert!(!matches!(event, Event::Note(note) if note.starts_with("Computing")));
        });
        let resumed = run(&config, broken.path(), 3, &no_second_pass).unwrap();
        assert_eq!(repeatable(&resumed), repeatable(&expected), "{changes}");
    }
}

#[test]
fn other_word_vectors_make_another_run() {
    let (scratch, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let config = config(
        &format!("model.kind=bilstm-crf VECTORS {LSTM}"),
        scratch.path(),
    );
    run(&config, folder.path(), 1, &stop_after(2)).unwrap_err();
    fs::write(scratch.path().join("vectors.txt"), "the 1 2\n").unwrap();
    let message = run(&config, folder.path(), 1, &Monitor::silent())
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("the hash of the word vectors was"),
        "{message}"
    );
}

#[test]
fn a_sentence_scores_alike_alone_and_beside_a_longer_one() {
    let (scratch, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let run = prepared(
        &config("model.kind=bilstm-crf", scratch.path()),
        folder.path(),
    );
    let network = fresh::<Flex>(&run, &Default::default()).valid();
    let scores = |text: &str| {
        let tagging = crate::tagger::Tagging::new(&run.spec, &corpus(text).documents).unwrap();
        tagging.outputs(&network, &Monitor::silent()).unwrap()
    };
    let alone = scores("Oslo won");
    assert_close(
        "scores",
        &scores("Oslo won | the unbelievably long river rose again")[..alone.len()],
        &alone,
        1e-6,
    );
    assert_ne!(scores("Oslo won again")[..alone.len()], alone);
}

fn prepared(config: &Config, folder: &Path) -> Run {
    let data = Data::new(
        config,
        corpus("Mira/B-PER Okafor/I-PER left | Oslo/B-LOC | the sea , the sky"),
        None,
        None,
    )
    .unwrap();
    Run::prepare(
        config,
        data,
        RunFolder::claim(folder, false).unwrap(),
        &cpu(1),
        &Monitor::silent(),
    )
    .unwrap()
}

fn fresh<B: Kernels>(run: &Run, device: &B::Device) -> Network<Autodiff<B>> {
    Network::load(
        Loader::new(&[], device),
        run.spec.network().unwrap(),
        Start::Pretrained(Seed::new(1)),
    )
    .unwrap()
}

/// Each parameter is moved a little way along its own gradient, with the dropout masks held.
fn the_bilstm_crfs_gradient_is_the_slope_of_its_loss<B: Kernels>(device: &B::Device) {
    const DISTANCE: f32 = 0.02;
    let (scratch, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let run = prepared(
        &config(
            "model.kind=bilstm-crf VECTORS model.lstm_width=5 model.char_width=3",
            scratch.path(),
        ),
        folder.path(),
    );
    let set = TrainingSet::new(
        &run.config,
        &run.spec,
        &run.documents(),
        None,
        run.precision,
    );
    let step = Plan::new(&run.config, |_| set.clone())
        .unwrap()
        .steps
        .swap_remove(0);
    let network = fresh::<B>(&run, device);
    let grads = network.step(step.clone()).grads;
    for (at, parameter) in network.valid().parameters().into_iter().enumerate() {
        let grad: Tensor<B, 1> = match parameter.tensor.shape.len() {
            1 => grads.get::<B, 1>(parameter.id).unwrap(),
            _ => grads.get::<B, 2>(parameter.id).unwrap().reshape([-1]),
        };
        let norm = to_host(grad.clone().square().sum())[0].sqrt();
        let [above, below] = [DISTANCE, -DISTANCE].map(|distance| {
            let (mut tensors, path) = (network.valid().tensors(), scratch.path().join("moved"));
            tensors[at].values = tensors[at].values.clone() + grad.clone() * (distance / norm);
            WeightFile::write(&path, &tensors, ["format", "pt"]).unwrap();
            let (files, cpu) = ([WeightFile::open(&path).unwrap()], Default::default());
            let moved = Network::<Autodiff<Flex>>::load(
                Loader::new(&files, &cpu),
                run.spec.network().unwrap(),
                Start::Trained,
            );
            to_host(moved.unwrap().step(step.clone()).item.0.unwrap())[0] / step.divisor()
        });
        assert_close(
            &parameter.tensor.name,
            &[(above - below) / (2.0 * DISTANCE)],
            &[norm],
            0.03 * norm + 2e-5,
        );
    }
}
