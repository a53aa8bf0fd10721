//! The real ModernBERT-base against transformers.

use burn::backend::Flex;

use crate::backend::testing::assert_close;
use crate::backend::to_host;
use crate::config::{Config, Head, Precision, Unit};
use crate::corpus::{Corpus, ReadOptions};
use crate::encode::{Batch, TagSet, words_of};
use crate::hub::{CONFIG, ModelFiles, TOKENIZER, WEIGHTS};
use crate::model::{Loader, Network, Pass, Start, WeightFile};
use crate::monitor::Monitor;
use crate::seed::Seed;
use crate::tagger::{Blueprint, Manifest, open_weights};
use crate::testing::fixture;

#[test]
#[ignore = "downloads ModernBERT-base"]
fn modernbert_base_gives_the_ids_and_hidden_states_of_transformers() {
    let (config, tags, device) = (Config::default(), TagSet::of_types([]), Default::default());
    let needed = [CONFIG, TOKENIZER, WEIGHTS];
    let files = ModelFiles::find(&config.model.encoder, &needed, &Monitor::silent()).unwrap();
    let Blueprint {
        encoder, subworder, ..
    } = Blueprint::read(&files, Manifest::new(&config, &tags, Default::default())).unwrap();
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
    let encoded = subworder
        .encode(&words_of(&sample.unwrap().documents), 600)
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

    let weights = open_weights(&files).unwrap();
    let (loader, start) = (
        Loader::<Flex>::new(&weights, &device),
        Start::Pretrained(Seed::new(0)),
    );
    let network = Network::load(loader, &encoder, Head::Softmax, &tags, start).unwrap();
    let segments = std::iter::once(0..600).collect();
    let batch = Batch {
        ids,
        segments,
        scored: (7..600).step_by(8).collect(),
        ..Batch::default()
    };
    let pass = Pass::new(&batch, &encoder, Precision::F32, None, &device);
    let hidden = network
        .encoder
        .final_norm
        .forward(network.encoder.forward(&pass));
    let hidden = to_host(hidden.select(0, pass.scored));
    assert_close(
        "hidden",
        &hidden,
        &expected.read("hidden", &[75, 768]).unwrap(),
        1e-3,
    );
}
