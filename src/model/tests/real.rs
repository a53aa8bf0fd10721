//! The real ModernBERT-base against transformers.

use burn::backend::Flex;

use crate::backend::testing::assert_close;
use crate::backend::to_host;
use crate::config::{Config, Layers, Precision, Unit};
use crate::corpus::{Corpus, ReadOptions};
use crate::encode::{Batch, TagSet, words_of};
use crate::hub::ModelFiles;
use crate::model::{DeviceBatch, HeadSpec, Loader, Network, Start, WeightFile};
use crate::monitor::Monitor;
use crate::seed::Seed;
use crate::tagger::{Manifest, TaggerSpec, open_weights};
use crate::testing::fixture;

#[test]
#[ignore = "downloads ModernBERT-base"]
fn modernbert_base_gives_the_ids_and_hidden_states_of_transformers() {
    let (config, tags, device) = (Config::default(), TagSet::of_types([]), Default::default());
    let files = ModelFiles::find_model(&config.model.encoder, &Monitor::silent()).unwrap();
    let spec = TaggerSpec::read(
        &files,
        Manifest::new(&config, &HeadSpec::Softmax(tags), Default::default()),
    )
    .unwrap();
    let expected = WeightFile::open(&fixture("modernbert-base.safetensors")).unwrap();
    let ids: Vec<u32> = expected
        .read("ids", &[600])
        .unwrap()
        .iter()
        .map(|&id| id as u32)
        .collect();

    let sample = Corpus::read(
        &fixture("../../../sample/train.conll"),
        &ReadOptions::default(),
    );
    let encoded = spec
        .encode(
            &words_of(&sample.unwrap().documents),
            &spec.context().unwrap(),
        )
        .unwrap();
    let words = 0..encoded.word_count();
    let example = crate::encode::Example {
        seen: words.clone(),
        supervised: words,
    };
    assert_eq!(
        Batch::new(&encoded, [&example], Unit::Words).ids[..599],
        ids[..599]
    );

    let weights = open_weights(&files, true).unwrap();
    let (loader, start) = (
        Loader::<Flex>::new(&weights, &device),
        Start::Pretrained(Seed::new(0)),
    );
    let network = Network::load(loader, spec.network().unwrap(), start).unwrap();
    let segments = std::iter::once(0..600).collect();
    let mut batch = Batch {
        ids,
        segments,
        scored: (7..600).step_by(8).collect(),
        ..Batch::default()
    };
    let device_batch = DeviceBatch::new(
        &mut batch,
        spec.network().unwrap(),
        Precision::F32,
        None,
        &device,
    );
    let hidden = to_host(
        network
            .body
            .finetune()
            .unwrap()
            .encoder
            .features(device_batch.encoder_inputs(), Layers::Last),
    );
    assert_close(
        "hidden",
        &hidden,
        &expected.read("hidden", &[75, 768]).unwrap(),
        1e-3,
    );
}
