//! What a step of ModernBERT-base asks of a CUDA GPU, from the log of `tests/cuda/with-standin`.

use std::path::Path;
use std::{env, fs};

use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::optim::Optimizer;
use burn::train::TrainStep;
use serde_json::json;

use crate::backend::{Device, DeviceChoice, Job, Kernels, settle};
use crate::config::Precision;
use crate::error::Result;
use crate::model::{EncoderConfig, Loader, NamedTensor, Network, NetworkSpec, Start};
use crate::seed::Seed;
use crate::tagger::Model;
use crate::testing::{Tiny, fixture_corpus};
use crate::train::optimizer::GroupedOptimizer;

const LAYERS: usize = 22;
const MOST_LAUNCHES: usize = 800;

fn base_spec(tiny: &Tiny, layers: usize) -> NetworkSpec {
    let file = json!({"model_type": "modernbert", "num_hidden_layers": layers, "vocab_size": 1000});
    tiny.with_encoder(EncoderConfig::new(Path::new("base"), file).unwrap())
}

/// Drawing every weight would be slow, so the later layers are copies of the second.
fn base_network<B: Kernels>(tiny: &Tiny, device: &B::Device) -> Result<Network<Autodiff<B>>> {
    let (seed, short) = (Seed::new(0), base_spec(tiny, 2));
    let short = Network::load(
        Loader::of_seed(seed, device),
        &short,
        Start::Pretrained(seed),
    )?;
    let tensors = short.tensors().into_iter().flat_map(|tensor| {
        (1..LAYERS).map(move |layer| NamedTensor {
            name: tensor
                .name
                .replace("layers.1.", &format!("layers.{layer}.")),
            values: tensor.values.clone().detach(),
            shape: tensor.shape.clone(),
        })
    });
    let loader = Loader::of_tensors(tensors.collect(), device);
    Network::load(loader, &base_spec(tiny, LAYERS), Start::Trained)
}

struct Steps {
    head: &'static str,
    precision: Precision,
    subwords: usize,
}

impl Job for Steps {
    type Output = ();

    fn run<B: Kernels>(self, device: &B::Device) -> Result<()> {
        let budget = format!("train.max_batch_subwords={}", self.subwords);
        let tiny = Tiny::new(
            self.head,
            &[&budget, "train.batch_size=999", "train.epochs=1"],
        );
        let corpus = fixture_corpus();
        let documents = Vec::from_iter(corpus.documents.iter().cycle().take(999));
        let plan = tiny.plan(&documents, self.precision);
        let step = plan.largest_micro_batch(|_| true).unwrap();
        let batch = step.micro_batches().next().unwrap()?;

        let mut network = base_network::<B>(&tiny, device)?;
        let mut optimizer =
            GroupedOptimizer::new(network.valid().parameters(), &tiny.config.train, None)?;
        let log = || {
            settle::<B>(device);
            fs::read_to_string(env::var("STANDIN_LOG").unwrap()).unwrap()
        };
        // The first step compiles and tunes, so the second is the one that is counted.
        let mut before = 0;
        for _ in 0..2 {
            before = log().len();
            let grads = network.step(step.clone()).grads;
            network = optimizer.step(1e-5, network, grads);
        }
        let events = log().split_off(before);
        let of = |kind: &'static str| {
            events
                .lines()
                .filter_map(move |line| line.strip_prefix(kind))
        };
        let launches = of("launch ").chain(of("skip ")).count();
        let bytes: usize = of("upload ").map(|it| it.parse::<usize>().unwrap()).sum();
        println!(
            "{}, {}, {} subwords: {launches} launches, and {} uploads of {bytes} bytes",
            self.head,
            self.precision,
            step.subwords(),
            of("upload ").count()
        );
        assert!((LAYERS..=MOST_LAUNCHES).contains(&launches));
        assert_eq!(of("read ").chain(of("compile ")).count(), 0);
        // One dropout mask or RoPE table would be more than this.
        assert!(bytes < 4096 + 100 * batch.ids.len());

        network.valid().frozen(self.precision)?.outputs(batch);
        assert!(!log().contains("reject "), "NVRTC refused a kernel");
        Ok(())
    }
}

/// It looks at no value, so the stand-in need not run the kernels.
#[test]
#[ignore = "needs tests/cuda/with-standin, and STANDIN_LOG"]
fn every_kernel_of_a_full_size_step_compiles_and_they_are_few() {
    let device = Device::open(DeviceChoice::Cuda(0), None).unwrap();
    for (precision, _) in device.precisions() {
        for (head, subwords) in [("softmax", 384), ("crf", 384), ("softmax", 16_384)] {
            let steps = Steps {
                head,
                precision,
                subwords,
            };
            device.run(steps).unwrap();
        }
    }
}
