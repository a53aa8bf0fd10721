//! What the `Learner` asks of a network: one step's gradient, and the entities of the dev set.

use std::sync::Arc;

use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::optim::{GradientsAccumulator, GradientsParams};
use burn::tensor::Tensor;
use burn::train::{InferenceStep, ItemLazy, TrainOutput, TrainStep};

use super::plan::Step;
use super::sparse::UsedRows;
use crate::backend::{Kernels, Matrix, graph_lock};
use crate::config::Precision;
use crate::corpus::Prediction;
use crate::encode::Batch;
use crate::error::Result;
use crate::model::{DeviceBatch, Finetune, Network};
use crate::monitor::Monitor;
use crate::tagger::Tagging;

/// A step's or the dev set's result. Burn's metrics are not used, so nothing needs syncing.
pub struct Output<T>(pub T);

impl<T: Send> ItemLazy for Output<T> {
    type ItemSync = ();

    fn sync(self) {}
}

impl<B: Kernels> TrainStep for Network<Autodiff<B>> {
    type Input = Step;
    /// The loss summed over the step's words: `[1]`.
    type Output = Output<Result<Tensor<B, 1>>>;

    fn step(&self, step: Step) -> TrainOutput<Self::Output> {
        let _graph = graph_lock();
        let mut network = self.clone().rounded(step.set.precision);
        let mut grads = GradientsParams::new();
        let batches: Result<Vec<Batch>> = step.micro_batches().collect();
        let loss = batches.map(|mut batches| {
            let used_rows = UsedRows::select(&mut network, &mut batches);
            let mut backprop = Backprop {
                network: &network,
                step: &step,
                grads: GradientsAccumulator::new(),
            };
            let losses = batches.into_iter().map(|batch| backprop.run(batch));
            let loss = losses.reduce(Tensor::add).expect("a step has examples");
            grads = backprop.grads.grads();
            if let Some(used_rows) = used_rows {
                used_rows.attach::<B>(&mut grads, &self.device());
            }
            loss
        });
        TrainOutput {
            grads,
            item: Output(loss),
        }
    }
}

struct Backprop<'a, B: Kernels> {
    network: &'a Network<Autodiff<B>>,
    step: &'a Step,
    grads: GradientsAccumulator<Network<Autodiff<B>>>,
}

impl<B: Kernels> Backprop<'_, B> {
    /// Adds one micro-batch's share of the gradient, and returns its loss.
    fn run(&mut self, mut batch: Batch) -> Tensor<B, 1> {
        let (network, set) = (self.network, &self.step.set);
        let is_long = batch.ids.len() > set.max_batch_subwords;
        let noise = Some(self.step.noise);
        let device_batch = DeviceBatch::new(
            &mut batch,
            &network.spec,
            set.precision,
            noise,
            &network.device(),
        );
        if let Some(body) = network.body.finetune().filter(|_| is_long) {
            return self.run_layer_by_layer(body, &batch, &device_batch);
        }
        let loss = network
            .head
            .loss(network.forward(&device_batch), &batch, set.label_smoothing);
        self.backward(loss.clone() / self.step.divisor(), None);
        loss.inner()
    }

    /// Keeps only each layer's input, and computes the layer again on the way back. That costs a
    /// third more time, and about a tenth of the memory.
    fn run_layer_by_layer(
        &mut self,
        body: &Finetune<Autodiff<B>>,
        batch: &Batch,
        device_batch: &DeviceBatch<B>,
    ) -> Tensor<B, 1> {
        let (network, inputs) = (self.network, device_batch.encoder_inputs());
        let track = |hidden: Matrix<B>| Matrix::<Autodiff<B>>::from_inner(hidden).require_grad();
        let encoder = &body.encoder;
        let untracked = encoder.valid();
        let mut hidden = untracked.parts().embed(inputs);
        let mut layer_inputs = Vec::new();
        for number in 0..inputs.layers {
            layer_inputs.push(hidden.clone());
            hidden = untracked.parts().layer(number, hidden, inputs);
        }

        let hidden = track(hidden);
        let outputs = network
            .head
            .forward(body.pool(hidden.clone(), device_batch));
        let loss = network
            .head
            .loss(outputs, batch, self.step.set.label_smoothing);
        let mut grad = self.backward(loss.clone() / self.step.divisor(), Some(hidden));
        // The gradient of Σ output × grad with respect to the output is `grad` itself.
        let onward = |output: Matrix<Autodiff<B>>, grad: Option<Matrix<B>>| {
            (output * Tensor::from_inner(grad.expect("the input was tracked"))).sum()
        };
        for (number, input) in layer_inputs.into_iter().enumerate().rev() {
            let input = track(input);
            grad = self.backward(
                onward(encoder.parts().layer(number, input.clone(), inputs), grad),
                Some(input),
            );
        }
        self.backward(onward(encoder.parts().embed(inputs), grad), None);
        loss.inner()
    }

    /// Accumulates the parameters' gradients, and returns that of `input`.
    fn backward(
        &mut self,
        total: Tensor<Autodiff<B>, 1>,
        input: Option<Matrix<Autodiff<B>>>,
    ) -> Option<Matrix<B>> {
        let mut grads = total.backward();
        let input_grad = input.and_then(|input| input.grad_remove(&mut grads));
        self.grads.accumulate(
            self.network,
            GradientsParams::from_grads(grads, self.network),
        );
        input_grad
    }
}

/// The whole dev set is one item, because F1 is not a mean over batches.
#[derive(Clone, Debug)]
pub struct Validation {
    pub tagging: Arc<Tagging>,
    pub precision: Precision,
    pub monitor: Monitor,
}

impl<B: Kernels> InferenceStep for Network<B> {
    type Input = Validation;
    type Output = Output<Result<Vec<Vec<Prediction>>>>;

    fn step(&self, dev: Validation) -> Self::Output {
        let frozen = self.frozen(dev.precision);
        Output(frozen.and_then(|frozen| dev.tagging.run(&frozen, &dev.monitor)))
    }
}
