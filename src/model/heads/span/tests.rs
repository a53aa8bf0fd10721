//! The span head against PyTorch, and its decoding against enumeration of every set of spans.

use std::collections::HashMap;

use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::optim::GradientsParams;
use rand::RngExt;

use super::decoder::keep_best;
use super::*;
use crate::backend::testing::{F32_TOLERANCE, assert_close, largest, on_every_backend};
use crate::backend::{Kernels, graph_lock, round_rows, to_host};
use crate::config::Unit;
use crate::corpus::{Document, Entity, Sentence, Word};
use crate::encode::words_of;
use crate::model::heads::Head;
use crate::model::{DeviceBatch, HeadSpec, Network, NetworkSpec, WeightFile};
use crate::seed::Seed;
use crate::tagger::open_weights;
use crate::testing::{Tiny, fixture};

on_every_backend!(logits_loss_and_gradients_match_pytorch);

const LIMITS: SpanLimits = SpanLimits {
    max_words: 5,
    depth: 3,
    shared_spans: true,
};

fn entity(words: Range<usize>, label: &str) -> Entity {
    Entity {
        start: words.start,
        end: words.end,
        label: label.to_owned(),
    }
}

/// Those of `tests/fixtures/models/make_span.py`.
fn documents() -> [Document; 4] {
    let document = |text: &str, entities: &[(Range<usize>, &str)]| {
        let words = text.split(' ').map(|text| Word {
            text: text.to_owned(),
            line: 1,
        });
        let entities = entities
            .iter()
            .map(|(words, label)| entity(words.clone(), label));
        Document::new(vec![
            Sentence::new(words.collect(), entities.collect()).unwrap(),
        ])
    };
    [
        document(
            "the Bank of New Lima City fell",
            &[(1..6, "ORG"), (3..6, "LOC"), (4..5, "LOC")],
        ),
        document("Oslo", &[(0..1, "LOC"), (0..1, "ORG")]),
        document(
            "Mira Okafor Trust met them",
            &[(0..2, "PER"), (1..3, "ORG")],
        ),
        document(&["rain"; 45].join(" "), &[(2..10, "ORG"), (25..29, "PER")]),
    ]
}

fn logits_loss_and_gradients_match_pytorch<B: Kernels>(device: &B::Device) {
    let (tiny, documents) = (Tiny::new("softmax", &[]), documents());
    let expected = WeightFile::open(&fixture("span.safetensors")).unwrap();
    let weights = [
        open_weights(&tiny.files, true).unwrap(),
        vec![expected.clone()],
    ]
    .concat();
    let types = ["LOC", "ORG", "PER"].map(str::to_owned).into();
    let spec = NetworkSpec {
        head: HeadSpec::Span(SpanSpec::new(types, LIMITS).unwrap()),
        ..tiny.network_spec().clone()
    };
    let network =
        Network::<Autodiff<B>>::load(Loader::new(&weights, device), &spec, Start::Trained).unwrap();
    let context = tiny.spec.context().unwrap();
    let encoded = tiny.spec.encode(&words_of(&documents), &context).unwrap();
    let encoded = encoded.with_gold(&documents.each_ref());
    let mut batch = Batch::new(&encoded, &context.examples(&encoded), Unit::Words);
    // A GPU's batches have filler, which must change nothing.
    batch.fill_to(round_rows);
    let device_batch = DeviceBatch::new(&mut batch, &spec, Precision::F32, None, device);

    let _graph = graph_lock();
    let outputs = network.forward(&device_batch);
    let Head::Span(head) = &network.head else {
        panic!("it has another head")
    };
    let chains = batch.chains.iter().map(|chain| chain.rows.clone());
    let groups = Vec::from_iter(Candidates::of(chains, LIMITS.max_words));
    assert!(
        groups.len() > 1,
        "a sentence must be divided between groups"
    );
    let logits = groups.iter().flat_map(|group| {
        to_host(
            head.valid()
                .span_logits(outputs.clone().inner().slice([group.rows.clone()]), group),
        )
    });
    let logits = Vec::from_iter(logits);
    let expected_logits = expected.read("logits", &[logits.len() / 3, 3]).unwrap();
    assert_close("logits", &logits, &expected_logits, 10.0 * F32_TOLERANCE);

    let loss = head.loss(outputs, &batch);
    let grads = GradientsParams::from_grads(loss.backward(), &network);
    let expected_loss = expected.read("loss", &[1]).unwrap();
    assert_close(
        "loss",
        &to_host(loss),
        &expected_loss,
        F32_TOLERANCE * expected_loss[0],
    );
    let mut checked = 0;
    for parameter in network.valid().parameters() {
        let (name, shape) = (
            format!("grad.{}", parameter.tensor.name),
            parameter.tensor.shape,
        );
        if expected.names().contains(&name) {
            let found = match shape.len() {
                1 => to_host(grads.get::<B, 1>(parameter.id).unwrap()),
                _ => to_host(grads.get::<B, 2>(parameter.id).unwrap()),
            };
            let expected = expected.read(&name, &shape).unwrap();
            assert_close(&name, &found, &expected, F32_TOLERANCE * largest(&expected));
            checked += 1;
        }
    }
    assert_eq!(checked, 8);
}

#[test]
fn every_span_is_a_candidate_once_and_groups_stay_small_in_a_long_sentence() {
    let sentences = [0..3, 3..4, 4..5004, 5004..5010];
    let mut times: HashMap<Range<usize>, usize> = HashMap::new();
    for group in Candidates::of(sentences.iter().cloned(), 7) {
        assert!(group.spans.len() <= 200 && group.rows.len() <= 200);
        for (at, span) in group.spans.iter().enumerate() {
            assert!(group.rows.start <= span.start && span.end <= group.rows.end);
            assert_eq!(group.find(span), Some(at));
            *times.entry(span.clone()).or_default() += 1;
        }
    }
    let all = sentences.iter().flat_map(|words| {
        let spans = words
            .clone()
            .flat_map(|start| (1..=7).map(move |length| start..start + length));
        spans.filter(|span| span.end <= words.end)
    });
    assert_eq!(times, all.map(|span| (span, 1)).collect());
}

fn is_allowed(entities: &[&Entity], limits: SpanLimits) -> bool {
    let pairs = (0..entities.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let mut pairs = pairs.map(|(one, other)| (entities[one], entities[other]));
    let covering = |word| {
        entities
            .iter()
            .filter(|it| it.words().contains(&word))
            .count()
    };
    (0..9).all(|word| covering(word) <= limits.depth)
        && pairs.all(|(one, other)| {
            let are_apart = one.end <= other.start || other.end <= one.start;
            (are_apart || one.contains(other) || other.contains(one))
                && (limits.shared_spans || one.words() != other.words())
        })
}

/// Of all the allowed sets, the best has the likeliest span if any does, then the next, and so on.
#[test]
fn decoding_keeps_the_best_allowed_set_of_spans() {
    for seed in 0..300 {
        let mut rng = Seed::new(seed).rng();
        let limits = SpanLimits {
            depth: rng.random_range(1..4),
            shared_spans: rng.random(),
            ..LIMITS
        };
        let mut spans = Vec::from_iter((0..9).map(|label| {
            let start = rng.random_range(0..5);
            (
                entity(start..start + rng.random_range(1..5), &label.to_string()),
                rng.random::<f32>(),
            )
        }));
        let found = keep_best(spans.clone(), limits);
        assert!(found.is_sorted_by_key(|it| it.entity.order()));

        // With the likeliest span as the highest bit, the best set is the highest number.
        spans.sort_by(|one, other| one.1.total_cmp(&other.1));
        let set = |bits: usize| {
            Vec::from_iter(
                (0..9)
                    .filter(|at| bits >> at & 1 == 1)
                    .map(|at| &spans[at].0),
            )
        };
        let mut best = (0..1 << 9)
            .rev()
            .map(set)
            .find(|set| is_allowed(set, limits))
            .unwrap();
        let mut found = Vec::from_iter(found.iter().map(|it| &it.entity));
        for entities in [&mut best, &mut found] {
            entities.sort_by_key(|it| &it.label);
        }
        assert_eq!(found, best, "seed {seed}");
    }
}
