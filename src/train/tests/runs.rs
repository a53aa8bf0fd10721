//! Whole runs on the tiny models.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::tempdir;

use crate::backend::testing::{F32_TOLERANCE, assert_close};
use crate::backend::{Device, DeviceChoice};
use crate::config::{Config, Precision, TrainPrecision};
use crate::corpus::Corpus;
use crate::error::{ErrorKind, Result};
use crate::hub::WEIGHTS;
use crate::monitor::{Event, Monitor};
use crate::score::{Rule, score_corpus};
use crate::tagger::Tagger;
use crate::testing::{Tiny, corpus, fixture_corpus};
use crate::train::{Data, Record, RunFolder, train};

/// Several steps an epoch, with dropout, so that order and noise matter.
const SMALL_STEPS: [&str; 5] = [
    "context.mode=sentence",
    "train.batch_size=6",
    "train.epochs=4",
    "train.lr=2e-2",
    "model.dropout=0.2",
];

fn splits(train: Corpus, dev: Option<Corpus>) -> Data {
    Data::new(&Config::default(), train, dev, None).unwrap()
}

pub(super) fn data() -> Data {
    splits(fixture_corpus(), Some(fixture_corpus()))
}

pub(super) fn cpu(threads: usize) -> Device {
    Device::open(DeviceChoice::Cpu, threads.try_into().ok()).unwrap()
}

pub(super) fn load(folder: &Path) -> Tagger {
    let folder = folder.to_str().unwrap();
    Tagger::load(folder, &cpu(1), Some(Precision::F32), &Monitor::silent()).unwrap()
}

pub(super) fn run_with(
    tiny: &Tiny,
    data: Data,
    folder: &Path,
    device: &Device,
    monitor: &Monitor,
) -> Result<Record> {
    train(
        &tiny.config,
        data,
        RunFolder::claim(folder, true)?,
        device,
        monitor,
    )
}

fn run(tiny: &Tiny, data: Data, folder: &Path) -> Result<Record> {
    run_with(tiny, data, folder, &cpu(2), &Monitor::silent())
}

pub(super) fn stop_when(wanted: impl Fn(&Event) -> bool + Send + Sync + 'static) -> Monitor {
    let stop = Arc::new(AtomicBool::new(false));
    Monitor::new(stop.clone(), move |event| {
        stop.fetch_or(wanted(&event), Ordering::Relaxed);
    })
}

pub(super) fn stop_after(step: usize) -> Monitor {
    stop_when(
        move |event| matches!(event, Event::Step(progress) if progress.steps_done == step - 1),
    )
}

/// The record without what the clock and the device decide.
pub(super) fn repeatable(record: &Record) -> serde_json::Value {
    let mut record = record.clone();
    record
        .epochs
        .iter_mut()
        .for_each(|epoch| (epoch.seconds, epoch.words_per_second) = (0.0, 0.0));
    let mut json = serde_json::json!(record);
    json["device"].take();
    json
}

fn five_steps_match_pytorch(choice: DeviceChoice) {
    for head in Tiny::ALL {
        let (tiny, folder) = (
            Tiny::new(head, &["train.precision=f32"]),
            tempdir().unwrap(),
        );
        let (data, device) = (
            Data {
                dev: None,
                ..data()
            },
            Device::open(choice, None).unwrap(),
        );
        let record = run_with(&tiny, data, folder.path(), &device, &Monitor::silent()).unwrap();
        let expected = tiny.expected();
        let losses: Vec<f32> = record
            .epochs
            .iter()
            .map(|epoch| epoch.loss as f32)
            .collect();
        assert_close(
            "losses",
            &losses,
            &expected.read("losses", &[5]).unwrap(),
            F32_TOLERANCE,
        );
        let trained = Tiny {
            files: crate::hub::ModelFiles::local(folder.path(), &[]).unwrap(),
            ..tiny
        };
        for tensor in trained
            .network::<burn::backend::NdArray>(&Default::default())
            .tensors()
        {
            // Its gradient is only rounding, which AdamW scales up to whole steps.
            if crate::testing::is_key_bias(&tensor.name) {
                continue;
            }
            let expected = expected
                .read(&format!("trained.{}", tensor.name), &tensor.shape)
                .unwrap();
            assert_close(
                &tensor.name,
                &crate::backend::to_host(tensor.values),
                &expected,
                F32_TOLERANCE,
            );
        }
    }
}

#[test]
fn five_steps_match_pytorch_with_ndarray_and_flex() {
    five_steps_match_pytorch(DeviceChoice::Ndarray);
    five_steps_match_pytorch(DeviceChoice::Cpu);
}

#[cfg(feature = "wgpu")]
#[test]
#[ignore = "needs a wgpu adapter"]
fn five_steps_match_pytorch_on_wgpu() {
    five_steps_match_pytorch(DeviceChoice::Wgpu);
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn five_steps_match_pytorch_on_cuda() {
    five_steps_match_pytorch(DeviceChoice::Cuda(0));
}

/// A step is divided here, and its longest document is recomputed layer by layer.
#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn auto_takes_any_bf16_and_stays_near_pytorch_on_cuda() {
    let device = Device::open(DeviceChoice::Cuda(0), None).unwrap();
    for head in ["crf", "bert"] {
        let (tiny, folder) = (
            Tiny::new(head, &["train.max_batch_subwords=150"]),
            tempdir().unwrap(),
        );
        let record = run_with(&tiny, data(), folder.path(), &device, &Monitor::silent()).unwrap();
        let losses = Vec::from_iter(record.epochs.iter().map(|epoch| epoch.loss as f32));
        let expected = tiny.expected().read("losses", &[5]).unwrap();
        let error = crate::backend::testing::relative_error(&losses, &expected);
        let allowed = if device.has_bf16_cores() {
            2e-5..1e-2
        } else {
            0.0..2e-5
        };
        assert!(allowed.contains(&error), "{head}: {error}");
    }
}

#[test]
fn five_steps_of_sgd_match_pytorch() {
    let changes = [
        "train.optimizer=sgd",
        "train.lr=0.1",
        "train.warmup=0",
        "train.schedule=constant",
    ];
    let (tiny, name) = (
        Tiny::new("bert", &changes),
        "bert.encoder.layer.0.output.dense.weight",
    );
    let info = tiny.spec.encoder().unwrap();
    let shape =
        ["hidden_size", "intermediate_size"].map(|key| info.file[key].as_u64().unwrap() as usize);
    for choice in [DeviceChoice::Cpu, DeviceChoice::Ndarray] {
        let (folder, device) = (tempdir().unwrap(), Device::open(choice, None).unwrap());
        run_with(
            &tiny,
            Data {
                dev: None,
                ..data()
            },
            folder.path(),
            &device,
            &Monitor::silent(),
        )
        .unwrap();
        let saved = crate::model::WeightFile::open(&folder.path().join(WEIGHTS)).unwrap();
        let expected = tiny
            .expected()
            .read(&format!("sgd.{name}"), &shape)
            .unwrap();
        assert_close(name, &saved.read(name, &shape).unwrap(), &expected, 1e-5);
    }
}

#[test]
fn a_seed_gives_one_run_whatever_the_threads_and_wherever_it_is_stopped() {
    for (head, precision) in [
        ("softmax", "train.precision=f32"),
        ("crf", "train.precision=f32"),
        ("bert", "train.precision=bf16"),
    ] {
        let settings = [&SMALL_STEPS[..], &[precision]].concat();
        let (tiny, straight, broken) = (
            Tiny::new(head, &settings),
            tempdir().unwrap(),
            tempdir().unwrap(),
        );
        let expected = run(&tiny, data(), straight.path()).unwrap();
        let epoch = expected.steps / 4;
        // Inside an epoch, at an epoch's last step, between epochs, and before the final scores.
        let after_epoch = |name| {
            stop_when(move |event| matches!(event, Event::Note(note) if note.starts_with(name)))
        };
        for monitor in [
            stop_after(2),
            stop_after(epoch),
            after_epoch("Epoch 2"),
            after_epoch("Epoch 4"),
        ] {
            let error = run_with(&tiny, data(), broken.path(), &cpu(1), &monitor).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Interrupted);
        }
        let resumed = run_with(&tiny, data(), broken.path(), &cpu(3), &Monitor::silent()).unwrap();
        assert_eq!(repeatable(&resumed), repeatable(&expected));

        let reseeded = Tiny::new(head, &[&settings[..], &["seed=22"]].concat());
        let other = run(&reseeded, data(), tempdir().unwrap().path()).unwrap();
        assert_ne!(
            repeatable(&other)["weights_sha256"],
            repeatable(&expected)["weights_sha256"]
        );
    }
}

#[test]
fn auto_goes_on_in_the_precision_that_a_run_named_and_another_is_refused() {
    let (folder, named) = (tempdir().unwrap(), |precision| {
        Tiny::new("softmax", &[precision])
    });
    let bf16 = named("train.precision=bf16");
    run_with(&bf16, data(), folder.path(), &cpu(1), &stop_after(2)).unwrap_err();
    let refusal = run(&named("train.precision=f32"), data(), folder.path()).unwrap_err();
    assert!(refusal.to_string().contains("train.precision was"));
    let resumed = run(&named("train.precision=auto"), data(), folder.path()).unwrap();
    let unbroken = run(&bf16, data(), tempdir().unwrap().path()).unwrap();
    assert_eq!(repeatable(&resumed), repeatable(&unbroken));
}

#[test]
fn a_run_may_go_on_under_the_name_of_the_precision_that_auto_chose() {
    let (folder, auto) = (tempdir().unwrap(), Tiny::new("softmax", &[]));
    run_with(&auto, data(), folder.path(), &cpu(1), &stop_after(2)).unwrap_err();
    let named = |precision| run(&Tiny::new("softmax", &[precision]), data(), folder.path());
    assert_eq!(
        named("train.precision=bf16").unwrap_err().kind(),
        ErrorKind::Run
    );
    assert_eq!(named("train.precision=f32").unwrap().steps, 5);
}

/// The checkpoint is made to say what one from a CPU with fast bf16 would.
#[test]
fn a_run_moves_to_a_cpu_that_chooses_another_precision_and_records_both() {
    let (bf16, folder) = (
        Tiny::new("softmax", &["train.precision=bf16"]),
        tempdir().unwrap(),
    );
    run_with(&bf16, data(), folder.path(), &cpu(1), &stop_after(2)).unwrap_err();
    let path = folder.path().join("checkpoint.safetensors");
    let mut bytes = fs::read(&path).unwrap();
    let setting = br#"precision\":\"bf16"#;
    let end = bytes
        .windows(setting.len())
        .position(|it| it == setting)
        .unwrap()
        + setting.len();
    bytes[end - 4..end].copy_from_slice(b"auto");
    fs::write(&path, bytes).unwrap();
    let path = folder.path().join("unfinished.json");
    let settings = fs::read_to_string(&path).unwrap();
    fs::write(&path, settings.replace("bf16", "auto")).unwrap();

    let record = run(&Tiny::new("softmax", &[]), data(), folder.path()).unwrap();
    assert_eq!(
        record.identity().config.train.precision,
        TrainPrecision::Auto
    );
    let used = record.precision.unwrap();
    assert_eq!(
        Vec::from_iter(used.training),
        [Precision::F32, Precision::Bf16]
    );
    assert_eq!(used.scores, Precision::F32);
}

#[test]
fn resuming_with_other_settings_or_data_is_refused() {
    let (tiny, folder) = (Tiny::new("softmax", &[]), tempdir().unwrap());
    run_with(&tiny, data(), folder.path(), &cpu(1), &stop_after(2)).unwrap_err();
    let refusal = |tiny: &Tiny, data| run(tiny, data, folder.path()).unwrap_err().to_string();
    let message = refusal(&Tiny::new("softmax", &["train.lr=0.1"]), data());
    assert!(
        message.ends_with("a different run:\n  train.lr was 0.001, and is now 0.1"),
        "{message}"
    );
    let message = refusal(
        &tiny,
        Data {
            dev: Some(corpus("Oslo/B-LOC")),
            ..data()
        },
    );
    assert!(
        message.contains("the hash of the dev data was"),
        "{message}"
    );
    let smaller_batches = Tiny::new("softmax", &["train.max_batch_subwords=100"]);
    assert_eq!(
        run(&smaller_batches, data(), folder.path()).unwrap().steps,
        5
    );
}

#[test]
fn the_best_epoch_is_kept_and_reloads_to_the_score_that_training_reported() {
    // Dev calls every person a place, so learning the training data makes it worse.
    let text = fs::read_to_string(crate::testing::fixture("corpus.conll")).unwrap();
    let dev = Corpus::parse("dev", &text.replace("-PER", "-LOC"), &Default::default()).unwrap();
    for head in Tiny::HEADS {
        let changes = [
            &SMALL_STEPS[..],
            &["train.epochs=60", "train.warmup=0", "train.patience=3"],
        ]
        .concat();
        let (data, folder) = (
            Data {
                dev: Some(dev.clone()),
                ..data()
            },
            tempdir().unwrap(),
        );
        let record = run(&Tiny::new(head, &changes), data, folder.path()).unwrap();
        let by_epoch: Vec<_> = record
            .epochs
            .iter()
            .map(|epoch| epoch.dev.clone().unwrap())
            .collect();
        let kept = &by_epoch[record.kept_epoch - 1];
        assert_eq!(by_epoch.len(), record.kept_epoch + 3);
        assert!(
            kept.overall.f1 > 0.0
                && by_epoch
                    .iter()
                    .all(|other| other.overall.f1 <= kept.overall.f1)
        );

        let tagger = load(folder.path());
        let predicted = tagger.tag(&dev.documents, &Monitor::silent()).unwrap();
        assert_eq!(&score_corpus(&dev, &predicted, Rule::Conlleval), kept);
        assert_eq!(record.dev.as_ref(), Some(kept));
    }
}

#[test]
fn every_context_and_head_learns_its_training_data() {
    for (head, changes) in [
        (
            "softmax",
            ["context.mode=document", "context.max_subwords=64"],
        ),
        ("softmax", ["context.mode=window", "context.window=8"]),
        ("crf", ["context.mode=sentence", "context.max_subwords=24"]),
        ("crf", ["context.mode=sentence", "model.crf_over=subwords"]),
    ] {
        let recipe = [
            "train.epochs=25",
            "train.weight_decay=0",
            "train.lr=1e-2",
            "train.warmup=0.1",
        ];
        let tiny = Tiny::new(head, &[&recipe[..], &changes].concat());
        let data = Data {
            dev: None,
            test: Some(fixture_corpus()),
            ..data()
        };
        let f1 = run(&tiny, data, tempdir().unwrap().path())
            .unwrap()
            .test
            .unwrap()
            .overall
            .f1;
        assert!(f1 > 0.9, "{changes:?}: {f1}");
    }
}

#[test]
fn a_loss_that_is_not_finite_stops_the_run_and_spares_the_best_model() {
    // Warming up, the first epoch's one step has rate 0; the later ones ruin the weights.
    let (tiny, folder) = (
        Tiny::new("softmax", &["train.lr=1e9", "train.epochs=9"]),
        tempdir().unwrap(),
    );
    let error = run(&tiny, data(), folder.path()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Diverged);
    assert!(error.to_string().contains("is intact in"), "{error}");
    assert!(folder.path().join(WEIGHTS).exists() && !folder.path().join("run.json").exists());
    let tagger = load(folder.path());
    assert_eq!(
        tagger
            .tag(&corpus("Oslo won").documents, &Monitor::silent())
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn data_with_no_entities_trains_and_keeps_the_last_epoch() {
    for head in Tiny::HEADS {
        let train = corpus("it rained || Oslo/B-LOC won");
        let data = splits(train, Some(corpus("all was quiet")));
        assert!(
            data.warnings
                .iter()
                .any(|warning| warning.code == "dev-without-entities")
        );
        let tiny = Tiny::new(head, &["train.batch_size=1", "train.patience=1"]);
        let record = run(&tiny, data, tempdir().unwrap().path()).unwrap();
        assert_eq!(
            (record.kept_epoch, record.dev.unwrap().overall.f1),
            (5, 0.0)
        );
    }
}

#[test]
fn a_type_only_in_dev_is_reported_and_missed_unless_dev_is_trained_on() {
    let data = splits(corpus("Ana/B-PER left"), Some(corpus("aspirin/B-DRUG")));
    assert!(
        data.warnings
            .iter()
            .any(|warning| warning.code == "unseen-type")
    );
    let record = run(
        &Tiny::new("crf", &[]),
        data.clone(),
        tempdir().unwrap().path(),
    )
    .unwrap();
    let drugs = &record.dev.unwrap().types["DRUG"];
    assert_eq!((drugs.gold, drugs.predicted), (1, 0));

    let folder = tempdir().unwrap();
    let record = run(
        &Tiny::new("crf", &["data.train_on_dev=true"]),
        data,
        folder.path(),
    )
    .unwrap();
    let tagger = load(folder.path());
    assert_eq!(
        (record.dev, Vec::from_iter(tagger.types())),
        (None, vec!["DRUG", "PER"])
    );
}

#[test]
fn a_file_with_no_sentence_breaks_still_trains() {
    let train = corpus(&["Oslo/B-LOC won"; 2500].join(" "));
    let data = splits(train, None);
    assert!(data.warnings.iter().any(|warning| warning.line.is_some()));
    let record = run(
        &Tiny::new("crf", &["train.epochs=1"]),
        data,
        tempdir().unwrap().path(),
    )
    .unwrap();
    assert!(record.steps > 1 && record.epochs[0].loss.is_finite());
}

#[test]
fn a_folder_in_use_finished_or_foreign_is_refused() {
    let folder = tempdir().unwrap();
    let refusal = |path: &Path| RunFolder::claim(path, false).err().unwrap().to_string();
    let claimed = RunFolder::claim(folder.path(), false).unwrap();
    assert!(refusal(folder.path()).starts_with("another burn-ner is training in"));
    drop(claimed);
    let tiny = Tiny::new("softmax", &[]);
    run_with(&tiny, data(), folder.path(), &cpu(1), &stop_after(2)).unwrap_err();
    assert!(refusal(folder.path()).ends_with("holds an unfinished run"));
    run(&tiny, data(), folder.path()).unwrap();
    assert!(refusal(folder.path()).ends_with("holds a finished run"));
    fs::remove_file(folder.path().join("run.json")).unwrap();
    assert!(refusal(folder.path()).ends_with("holds files that are not a run's"));
}
