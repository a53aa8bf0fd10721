//! Running out of a GPU's memory. Mesa's software renderer refuses a buffer of more than 128 MiB.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use burn::backend::Flex;
use serde_json::json;
use tempfile::tempdir;

use super::runs::{data, run_with};
use crate::backend::testing::assert_close;
use crate::backend::{Device, DeviceChoice};
use crate::corpus::Corpus;
use crate::error::{ErrorKind, Result};
use crate::hub::CONFIG;
use crate::model::{EncoderConfig, Loader, Network, Start, WeightFile};
use crate::monitor::{Event, Monitor};
use crate::seed::Seed;
use crate::testing::{Tiny, corpus, fixture};
use crate::train::checkpoint::Checkpoint;
use crate::train::{Data, Record};

/// Writes an encoder whose widest activation is 128 KiB a subword, so that 1,024 of them fit.
fn wide_model(folder: &Path, changes: &[&str]) -> Tiny {
    let file = json!({
        "model_type": "modernbert", "num_hidden_layers": 1, "vocab_size": 1000,
        "hidden_size": 4, "num_attention_heads": 1, "intermediate_size": 16_384,
    });
    fs::write(folder.join(CONFIG), file.to_string()).unwrap();
    let tokenizer = "tokenizer.json";
    fs::copy(fixture("softmax").join(tokenizer), folder.join(tokenizer)).unwrap();
    let encoder = format!("model.encoder={}", folder.display());
    let tiny = Tiny::new(
        "softmax",
        &[changes, &[&encoder, "train.epochs=1"]].concat(),
    );
    let spec = tiny.with_encoder(EncoderConfig::read(&folder.join(CONFIG)).unwrap());
    let (seed, device) = (Seed::new(0), Default::default());
    let loader = Loader::<Flex>::of_seed(seed, &device);
    let tensors = Network::load(loader, &spec, Start::Pretrained(seed))
        .unwrap()
        .tensors();
    WeightFile::write(
        &folder.join("model.safetensors"),
        &tensors,
        ["format", "pt"],
    )
    .unwrap();
    tiny
}

/// About 1,100 subwords, as sentences with `between` between them.
fn too_much(between: &str) -> Corpus {
    corpus(&["a/B-LOC a a a a a a a a a a a a a a a a a a a"; 52].join(between))
}

/// Returns the warnings too.
fn run(tiny: &Tiny, data: Data, folder: &Path, device: DeviceChoice) -> (Result<Record>, String) {
    let warnings = Arc::new(Mutex::new(String::new()));
    let heard = warnings.clone();
    let monitor = Monitor::new(Arc::default(), move |event| {
        if let Event::Warning(text) = event {
            *heard.lock().unwrap() += &text;
        }
    });
    let device = Device::open(device, None).unwrap();
    let outcome = run_with(tiny, data, folder, &device, &monitor);
    (outcome, warnings.lock().unwrap().clone())
}

fn assert_as_on_the_cpu(record: &Record, tiny: &Tiny, data: Data) {
    let (expected, _) = run(tiny, data, tempdir().unwrap().path(), DeviceChoice::Cpu);
    let [found, expected] = [record, &expected.unwrap()].map(|record| {
        let f1 = record
            .test
            .iter()
            .chain(&record.dev)
            .map(|it| it.overall.f1 as f32);
        Vec::from_iter(f1.chain([record.epochs[0].loss as f32]))
    });
    assert_close("F1 and loss", &found, &expected, 1e-4);
}

#[test]
#[ignore = "needs Mesa's software renderer"]
fn batches_that_do_not_fit_are_made_smaller_on_wgpu() {
    let (model, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let tiny = wide_model(model.path(), &["train.batch_size=99"]);
    let data = || Data {
        train: too_much(" || "),
        dev: None,
        test: Some(too_much(" || ")),
        ..data()
    };
    let (record, warnings) = run(&tiny, data(), folder.path(), DeviceChoice::Wgpu);
    assert!(
        warnings.contains("goes on with train.max_batch_subwords = 572"),
        "{warnings}"
    );
    assert_as_on_the_cpu(&record.unwrap(), &tiny, data());
}

#[test]
#[ignore = "needs Mesa's software renderer"]
fn a_document_that_does_not_fit_ends_the_run_and_leaves_its_checkpoint_on_wgpu() {
    let (model, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let changes = [
        "train.batch_size=1",
        "train.checkpoint_minutes=1e-9",
        "context.max_subwords=2048",
    ];
    let tiny = wide_model(model.path(), &changes);
    let data = || Data {
        train: corpus("Oslo/B-LOC won || in Lima/B-LOC"),
        dev: Some(too_much(" | ")),
        test: None,
        ..data()
    };
    let error = run(&tiny, data(), folder.path(), DeviceChoice::Wgpu)
        .0
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
    assert!(
        error
            .to_string()
            .contains("ran out of memory: can't allocate buffer"),
        "{error}"
    );
    assert!(!folder.path().join("model.safetensors").exists());
    let checkpoint = Checkpoint::open(&folder.path().join("checkpoint.safetensors"));
    assert_eq!(checkpoint.unwrap().unwrap().progress.steps_done, 2);

    let (resumed, _) = run(&tiny, data(), folder.path(), DeviceChoice::Cpu);
    assert_as_on_the_cpu(&resumed.unwrap(), &tiny, data());
}
