use burn::backend::{Flex, NdArray};

use super::*;
use crate::backend::testing::{F32_TOLERANCE, assert_close, on_every_backend, relative_error};
use crate::backend::{DeviceChoice, Kernels};
use crate::corpus::{Corpus, Tag};
use crate::hub::ModelFiles;
use crate::model::{Decoder, FrozenEncoder, Loader, PathScores, TagDecoder};
use crate::testing::{Tiny, corpus, fixture_corpus};

on_every_backend!(
    logits_match_pytorch_packed_and_alone,
    pooling_and_frozen_features_match_pytorch
);

fn scores(tiny: &Tiny, network: &dyn Model, documents: &[Document]) -> Vec<f32> {
    let tagging = Tagging::new(&tiny.spec, documents).unwrap();
    tagging.outputs(network, &Monitor::silent()).unwrap()
}

fn tags(tiny: &Tiny, corpus: &Corpus) -> Vec<Vec<Tag>> {
    let tagging = Tagging::new(&tiny.spec, &corpus.documents).unwrap();
    let network = tiny.network::<Flex>(&Default::default());
    let found = tagging.run(&network, &Monitor::silent()).unwrap();
    let sentences = corpus.sentences().zip(found);
    sentences
        .map(|(sentence, found)| Prediction::to_tags(&found, sentence.words().len()).concat())
        .collect()
}

fn is_well_formed(tags: &[Tag]) -> bool {
    let before = [&Tag::Outside].into_iter().chain(tags);
    before
        .zip(tags)
        .all(|(before, tag)| !matches!(tag, Tag::Inside(_)) || before.label() == tag.label())
}

fn logits_match_pytorch_packed_and_alone<B: Kernels>(device: &B::Device) {
    let corpus = fixture_corpus();
    for head in Tiny::ALL {
        let tiny = Tiny::new(head, &[]);
        let network = tiny.network::<B>(device);
        let expected = tiny
            .expected()
            .read("logits", &[corpus.word_count(), 9])
            .unwrap();
        let packed = scores(&tiny, &network, &corpus.documents);
        let alone = corpus
            .documents
            .chunks(1)
            .flat_map(|one| scores(&tiny, &network, one));
        assert_close("packed", &packed, &expected, F32_TOLERANCE);
        assert_close(
            "alone",
            &alone.collect::<Vec<_>>(),
            &expected,
            F32_TOLERANCE,
        );
    }
}

fn pooling_and_frozen_features_match_pytorch<B: Kernels>(device: &B::Device) {
    let corpus = fixture_corpus();
    let check = |tiny: &Tiny, name: &str, found: Vec<f32>| {
        let shape = [corpus.word_count(), found.len() / corpus.word_count()];
        assert_close(
            name,
            &found,
            &tiny.expected().read(name, &shape).unwrap(),
            F32_TOLERANCE,
        );
    };
    for pooling in ["last", "mean"] {
        let tiny = Tiny::new("bert", &[&format!("model.pooling={pooling}")]);
        check(
            &tiny,
            &format!("logits.{pooling}"),
            scores(&tiny, &tiny.network::<B>(device), &corpus.documents),
        );
    }
    for layers in ["mean", "last-four"] {
        let tiny = Tiny::new(
            "bert",
            &["model.kind=features", &format!("model.layers={layers}")],
        );
        let weights = open_weights(&tiny.files, true).unwrap();
        let frozen = FrozenEncoder::load(Loader::<B>::new(&weights, device), tiny.network_spec())
            .unwrap()
            .unwrap();
        let (tagging, monitor) = (
            Tagging::new(&tiny.spec, &corpus.documents).unwrap(),
            Monitor::silent(),
        );
        let batches = tagging.batches(500, &monitor);
        let found: Vec<f32> = batches
            .flat_map(|batch| crate::backend::to_host(frozen.features(&batch.unwrap())))
            .collect();
        assert_eq!(
            found.len(),
            corpus.word_count() * tiny.network_spec().feature_width()
        );
        check(&tiny, &format!("features.{layers}"), found);
    }
}

fn tagger(tiny: &Tiny, precision: Precision, threads: usize) -> Result<Tagger> {
    let device = Device::open(DeviceChoice::Cpu, threads.try_into().ok())?;
    Tagger::new(&tiny.files, tiny.spec.clone(), &device, precision)
}

#[test]
fn packed_logits_are_near_pytorchs_and_the_same_alone_and_on_any_threads() {
    let corpus = fixture_corpus();
    for name in Tiny::ALL {
        let tiny = Tiny::new(name, &[]);
        let expected = tiny.expected().read("logits", &[corpus.word_count(), 9]);
        // These models have large random weights, which magnify any rounding.
        for (precision, errors) in [
            (Precision::F32, 0.0..1e-5),
            (Precision::Bf16, 1e-4..0.05),
            (Precision::Int8, 1e-3..0.2),
        ] {
            let scores_on = |threads, documents_at_once| {
                let tagger = tagger(&tiny, precision, threads).unwrap();
                let batches = corpus.documents.chunks(documents_at_once);
                let all = batches.flat_map(|some| scores(&tiny, tagger.model.as_ref(), some));
                tagger.device.enter(|| Ok(Vec::from_iter(all))).unwrap()
            };
            let together = scores_on(1, usize::MAX);
            let error = relative_error(&together, expected.as_ref().unwrap());
            assert!(errors.contains(&error), "{name} in {precision}: {error}");
            assert!(scores_on(3, 1) == together, "{name} in {precision}");
        }
    }
}

/// int8 reads its weights later than the other precisions do.
#[test]
fn damaged_weights_are_refused_in_every_precision() {
    let (mut tiny, folder) = (Tiny::new("softmax", &[]), tempfile::tempdir().unwrap());
    let mut tensors = tiny.network::<Flex>(&Default::default()).tensors();
    let name = "model.layers.1.mlp.Wo.weight";
    let spoilt = tensors.iter_mut().find(|it| it.name == name).unwrap();
    spoilt.values = spoilt.values.clone() / 0.0;
    tiny.spec
        .save(tiny.network_spec(), tensors, &[], folder.path())
        .unwrap();
    tiny.files = ModelFiles::local(folder.path(), &[]).unwrap();
    for precision in [Precision::F32, Precision::Bf16, Precision::Int8] {
        let error = tagger(&tiny, precision, 1).err().unwrap().to_string();
        assert!(error.contains(&format!("`{name}` holds NaN")), "{error}");
    }
    tiny.change_encoder(|encoder| encoder.file["intermediate_size"] = (1_u64 << 40).into());
    let error = tagger(&tiny, Precision::Int8, 1).err().unwrap().to_string();
    assert!(error.contains("Wi.weight` of shape"), "{error}");
}

#[test]
fn every_form_of_weights_gives_the_same_scores() {
    let corpus = fixture_corpus();
    for (form, tolerance) in [
        ("old", 1e-4),
        ("legacy", 1e-4),
        ("sharded", 1e-4),
        ("half", 2e-2),
    ] {
        let mut tiny = Tiny::new("bert", &[]);
        let expected = tiny
            .expected()
            .read("logits", &[corpus.word_count(), 9])
            .unwrap();
        tiny.files =
            ModelFiles::local(&crate::testing::fixture(&format!("bert-{form}")), &[]).unwrap();
        let found = scores(
            &tiny,
            &tiny.network::<Flex>(&Default::default()),
            &corpus.documents,
        );
        assert_close(form, &found, &expected, tolerance);
    }
}

#[test]
fn a_table_of_positions_is_used_to_its_end_and_no_further() {
    let long = corpus(&["the"; 1500].join(" "));
    for name in ["bert", "roberta"] {
        let tiny = Tiny::new(name, &[]);
        assert_eq!(tiny.spec.context().unwrap().room, 510);
        assert_eq!(tags(&tiny, &long).concat().len(), 1500);
    }
}

#[test]
fn context_does_not_leak_between_documents() {
    let tiny = Tiny::new("softmax", &[]);
    let network = tiny.network::<Flex>(&Default::default());
    let of = |text: &str| scores(&tiny, &network, &corpus(text).documents);
    let alone = of("Jordan agreed .");
    assert_eq!(of("Jordan agreed . || The river rose .")[..27], alone);
    assert_eq!(of("The river rose . || Jordan agreed .")[36..], alone);
    assert_ne!(of("Jordan agreed . | The river rose .")[..27], alone);
}

#[test]
fn two_words_beside_a_long_example_score_as_they_do_alone() {
    let tiny = Tiny::new("softmax", &[]);
    let network = tiny.network::<NdArray>(&Default::default());
    let of = |text: &str| scores(&tiny, &network, &corpus(text).documents);
    let together = of(&format!("Oslo won || {}", ["the"; 254].join(" ")));
    assert_close("scores", &together[..18], &of("Oslo won"), 1e-5);
}

#[test]
fn no_length_truncates_a_sentence() {
    let rain = corpus(&format!(
        "{} Mira/B-PER Okafor/I-PER",
        ["rain"; 9000].join(" ")
    ));
    let huge_word = corpus(&format!("a {} b", "z".repeat(20_000)));
    for limit in ["context.max_subwords=16", "context.max_subwords=512"] {
        for head in Tiny::HEADS {
            let tiny = Tiny::new(head, &[limit]);
            let [rain, huge_word] = [&rain, &huge_word].map(|corpus| tags(&tiny, corpus).concat());
            assert_eq!((rain.len(), huge_word.len()), (9002, 3));
            assert!(head != "crf" || is_well_formed(&rain));
        }
    }
}

/// Scores the two words numbered 5 and 6 as a person, from whichever window supervises them.
struct PersonAtFive(TagSet);

impl Model for PersonAtFive {
    fn batch_subwords(&self) -> usize {
        1
    }

    fn outputs(&self, batch: crate::encode::Batch) -> Vec<f32> {
        let scores = |&word: &usize| {
            (0..9).map(move |tag| f32::from([(5, 7), (6, 8)].contains(&(word, tag))))
        };
        batch.positions.iter().flat_map(scores).collect()
    }

    fn decoder(&self, _: Decode) -> Box<dyn Decoder + '_> {
        Box::new(TagDecoder::viterbi(
            &self.0,
            PathScores::constraints(&self.0),
        ))
    }
}

#[test]
fn an_entity_on_a_seam_appears_once() {
    // Six words fill a window, so the seam falls between words 5 and 6.
    let tiny = Tiny::new("crf", &["context.max_subwords=8", "context.overlap=0"]);
    let tagging = Tagging::new(&tiny.spec, &corpus(&["the"; 12].join(" ")).documents).unwrap();
    let found = tagging
        .run(
            &PersonAtFive(tiny.spec.tags().unwrap().clone()),
            &Monitor::silent(),
        )
        .unwrap();
    let person = crate::corpus::Entity {
        start: 5,
        end: 7,
        label: "PER".into(),
    };
    assert_eq!(
        Vec::from_iter(found[0].iter().map(|it| &it.entity)),
        [&person]
    );
}

#[test]
fn every_head_makes_one_decision_a_word_and_constraints_keep_it_well_formed() {
    let corpus = fixture_corpus();
    for (head, change, constrained) in [
        ("softmax", "model.decode=argmax", false),
        ("softmax", "model.decode=constrained", true),
        ("crf", "model.crf_over=words", true),
        ("crf", "model.crf_over=subwords", true),
    ] {
        let tags = tags(&Tiny::new(head, &[change]), &corpus);
        assert!(
            tags.iter()
                .map(Vec::len)
                .eq(corpus.sentences().map(|sentence| sentence.words().len()))
        );
        assert_eq!(
            tags.iter().all(|tags| is_well_formed(tags)),
            constrained,
            "{change}"
        );
    }
}
