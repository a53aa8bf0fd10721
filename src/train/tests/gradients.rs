//! One step's loss and gradient.

use std::collections::BTreeMap;

use burn::backend::{Autodiff, Flex};
use burn::module::AutodiffModule;
use burn::optim::Optimizer;
use burn::train::TrainStep;

use crate::backend::testing::{
    F32_TOLERANCE, assert_close, largest, on_every_backend, relative_error,
};
use crate::backend::{Kernels, indices, round_rows, to_host};
use crate::config::{Precision, TrainPrecision};
use crate::corpus::Corpus;
use crate::model::DeviceBatch;
use crate::testing::{Tiny, corpus, fixture_corpus, is_key_bias};
use crate::train::optimizer::GroupedOptimizer;
use crate::train::plan::Plan;
use crate::train::sparse::rows_of;

on_every_backend!(every_gradient_matches_pytorch);

/// By parameter, with the loss for a word under "loss".
type Outcome = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

fn plan(tiny: &Tiny, corpus: &Corpus) -> Plan {
    tiny.plan(&Vec::from_iter(&corpus.documents), precision_of(tiny))
}

fn precision_of(tiny: &Tiny) -> Precision {
    match tiny.config.train.precision {
        TrainPrecision::Bf16 => Precision::Bf16,
        _ => Precision::F32,
    }
}

fn first_step<B: Kernels>(tiny: &Tiny, corpus: &Corpus, device: &B::Device) -> Outcome {
    let network = tiny.network::<Autodiff<B>>(device);
    let step = plan(tiny, corpus).steps.swap_remove(0);
    assert_eq!(step.words, corpus.word_count());
    let output = network.step(step);
    let grads = network.valid().parameters().into_iter().map(|parameter| {
        let grad = match parameter.tensor.shape.len() {
            1 => output.grads.get::<B, 1>(parameter.id).map(to_host),
            _ => output.grads.get::<B, 2>(parameter.id).map(|grad| {
                to_host(match rows_of::<B>(&output.grads, parameter.id) {
                    Some(rows) => {
                        B::scatter_rows(grad, indices(rows, device), parameter.tensor.shape[0])
                    }
                    None => grad,
                })
            }),
        };
        (
            parameter.tensor.name,
            (parameter.tensor.shape, grad.unwrap()),
        )
    });
    let loss = to_host(output.item.0.clone().unwrap() / corpus.word_count() as f32);
    grads.chain([("loss".to_owned(), (vec![], loss))]).collect()
}

#[track_caller]
fn assert_same(found: &Outcome, expected: &Outcome) {
    for (name, (_, expected)) in expected.iter().filter(|(name, _)| !is_key_bias(name)) {
        assert_close(name, &found[name].1, expected, 1e-4 * largest(expected));
    }
}

fn every_gradient_matches_pytorch<B: Kernels>(device: &B::Device) {
    // All documents packed together; each alone; and each alone with its layers recomputed.
    for budget in [2048, 250, 1] {
        for head in Tiny::ALL {
            let tiny = Tiny::new(head, &[&format!("train.max_batch_subwords={budget}")]);
            let (mut found, expected) = (
                first_step::<B>(&tiny, &fixture_corpus(), device),
                tiny.expected(),
            );
            let loss = found.remove("loss").unwrap().1;
            assert_close(
                "loss",
                &loss,
                &expected.read("losses", &[5]).unwrap()[..1],
                F32_TOLERANCE,
            );
            let names = expected.names();
            assert_eq!(
                found.len(),
                names
                    .iter()
                    .filter(|name| name.starts_with("grad."))
                    .count()
            );
            for (name, (shape, grad)) in found {
                let expected = expected.read(&format!("grad.{name}"), &shape).unwrap();
                // Relative where the gradient is small, so that a missing one cannot pass.
                let scale = if is_key_bias(&name) {
                    1.0
                } else {
                    largest(&expected).min(1.0)
                };
                assert_close(&name, &grad, &expected, F32_TOLERANCE * scale);
            }
        }
    }
}

#[test]
fn in_bf16_every_gradient_is_near_pytorchs_in_f32() {
    for name in Tiny::ALL {
        let (tiny, device) = (
            Tiny::new(name, &["train.precision=bf16"]),
            Default::default(),
        );
        let mut found = first_step::<Flex>(&tiny, &fixture_corpus(), &device);
        found.retain(|name, _| name != "loss" && !is_key_bias(name));
        let errors = found.into_iter().map(|(name, (shape, grad))| {
            let expected = tiny.expected().read(&format!("grad.{name}"), &shape);
            relative_error(&grad, &expected.unwrap())
        });
        let worst = errors.fold(0.0, f32::max);
        assert!((1e-3..0.15).contains(&worst), "{name}: {worst}");
    }
}

#[test]
fn dividing_a_step_changes_neither_gradient_nor_loss_even_with_dropout() {
    let corpus = corpus(&format!(
        "Oslo/B-LOC won || Mira/B-PER {}",
        ["rain"; 39].join(" ")
    ));
    for (head, unit) in [
        ("softmax", "words"),
        ("bert", "words"),
        ("crf", "words"),
        ("crf", "subwords"),
    ] {
        let step = |budget: usize, rate: f32| {
            let changes = [
                format!("train.max_batch_subwords={budget}"),
                format!("model.crf_over={unit}"),
            ];
            let mut tiny = Tiny::new(head, &changes.each_ref().map(String::as_str));
            tiny.change_encoder(|encoder| {
                for key in [
                    "embedding_dropout",
                    "mlp_dropout",
                    "attention_dropout",
                    "hidden_dropout_prob",
                    "attention_probs_dropout_prob",
                ] {
                    encoder.file[key] = rate.into();
                }
                encoder.info.classifier_dropout = rate;
            });
            first_step::<Flex>(&tiny, &corpus, &Default::default())
        };
        let whole = step(2048, 0.2);
        assert_same(&step(20, 0.2), &whole);
        assert_ne!(step(2048, 0.0)["loss"], whole["loss"]);
    }
}

#[test]
fn the_gradient_through_mean_pooling_matches_pytorch() {
    let (tiny, name) = (
        Tiny::new("bert", &["model.pooling=mean"]),
        "bert.embeddings.LayerNorm.weight",
    );
    let (shape, found) = &first_step::<Flex>(&tiny, &fixture_corpus(), &Default::default())[name];
    let expected = tiny
        .expected()
        .read(&format!("grad-mean.{name}"), shape)
        .unwrap();
    assert_close(name, found, &expected, 1e-4 * largest(&expected));
}

#[test]
fn a_loss_per_sentence_scales_the_gradient_by_the_words_in_one() {
    let corpus = corpus("Oslo/B-LOC won again | it rained || Ana/B-PER");
    let [by_word, by_sentence] = ["word", "sentence"].map(|unit| {
        let tiny = Tiny::new("crf", &[&format!("train.loss_per={unit}")]);
        first_step::<Flex>(&tiny, &corpus, &Default::default())
            .remove("classifier.bias")
            .unwrap()
            .1
    });
    let doubled: Vec<f32> = by_word.iter().map(|grad| 2.0 * grad).collect();
    assert_close("gradient", &by_sentence, &doubled, 1e-5);
}

#[test]
fn the_filler_that_a_gpu_gets_changes_no_loss() {
    for (head, pooling) in [("softmax", "first"), ("crf", "last"), ("roberta", "mean")] {
        let tiny = Tiny::new(head, &[&format!("model.pooling={pooling}")]);
        let network = tiny.network::<Flex>(&Default::default());
        let step = plan(&tiny, &fixture_corpus()).steps.swap_remove(0);
        let plain = step.micro_batches().next().unwrap().unwrap();
        let mut filled = plain.clone();
        filled.fill_to(round_rows);
        assert!(filled.ids.len() > plain.ids.len() && filled.scored.len() > plain.scored.len());
        let [plain, filled] = [plain, filled].map(|mut batch| {
            let device_batch = DeviceBatch::new(
                &mut batch,
                &network.spec,
                Precision::F32,
                None,
                &Default::default(),
            );
            to_host(
                network
                    .head
                    .loss(network.forward(&device_batch), &batch, 0.1),
            )
        });
        assert_close(head, &filled, &plain, 1e-3);
    }
}

#[test]
fn iob1_gold_and_gold_cut_by_a_seam_are_possible_paths() {
    let corpus = corpus(&format!(
        "Lima/I-LOC Quito/B-LOC and {}",
        ["Ana/I-PER"; 30].join(" ")
    ));
    let tiny = Tiny::new("crf", &["context.max_subwords=12", "train.batch_size=99"]);
    let loss = first_step::<Flex>(&tiny, &corpus, &Default::default())["loss"].1[0];
    assert!((0.0..20.0).contains(&loss), "{loss}");
}

#[test]
fn each_epoch_has_every_word_once_in_a_new_order() {
    let corpus = fixture_corpus();
    let plan = plan(
        &Tiny::new(
            "softmax",
            &["context.mode=sentence", "train.batch_words=40"],
        ),
        &corpus,
    );
    let orders = plan.epochs.iter().map(|steps| {
        let batches = plan.steps[steps.clone()]
            .iter()
            .flat_map(|step| step.micro_batches());
        batches
            .flat_map(|batch| batch.unwrap().positions)
            .collect::<Vec<usize>>()
    });
    let orders: Vec<_> = orders.collect();
    assert_ne!(orders[0], orders[1]);
    for mut order in orders {
        order.sort_unstable();
        assert_eq!(order, Vec::from_iter(0..corpus.word_count()));
    }
    assert!(plan.steps.iter().all(|step| step.words <= 40));
}

/// AdamW all but cancels a constant factor, so the weights would not show this.
#[test]
fn the_norm_of_all_gradients_together_is_clipped() {
    let (corpus, device) = (fixture_corpus(), Default::default());
    let norm = |values: Vec<f32>| values.iter().map(|value| value * value).sum::<f32>().sqrt();
    let mut grads = first_step::<Flex>(&Tiny::new("crf", &[]), &corpus, &device);
    grads.remove("loss");
    let whole = norm(grads.into_values().flat_map(|(_, grad)| grad).collect());
    for (clip, expected) in [("0.5", 0.5), ("1e6", whole), ("none", whole)] {
        let tiny = Tiny::new("crf", &[&format!("train.clip={clip}")]);
        let network = tiny.network::<Autodiff<Flex>>(&device);
        let mut optimizer =
            GroupedOptimizer::new(network.valid().parameters(), &tiny.config.train, None).unwrap();
        let grads = network
            .step(plan(&tiny, &corpus).steps.swap_remove(0))
            .grads;
        optimizer.step(0.0, network, grads);
        let firsts = optimizer
            .tensors()
            .into_iter()
            .filter(|tensor| tensor.name.starts_with("adamw.first."));
        let found = 10.0 * norm(firsts.flat_map(|tensor| to_host(tensor.values)).collect());
        assert_close(clip, &[found], &[expected], 1e-3);
    }
}

#[test]
fn steps_on_several_threads_do_not_disturb_each_other() {
    let (tiny, corpus) = (Tiny::new("crf", &[]), corpus("Oslo/B-LOC won"));
    let step = || first_step::<Flex>(&tiny, &corpus, &Default::default());
    let expected = step();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..20).for_each(|_| assert_eq!(step(), expected)));
        }
    });
}
