//! Entering an operation with a hand-written backward pass into Burn's autodiff graph.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops};
use burn::tensor::backend::Backend;
use burn::tensor::ops::FloatTensor;
use burn::tensor::{Tensor, TensorPrimitive};

use super::{Kernels, Matrix};
use crate::sync::lock;

/// Hold this from a graph's first operation until its backward pass has ended.
///
/// After each backward pass, Burn 0.21 sweeps every graph in the process for unused nodes. It
/// takes for unused the input of an operation that another thread is in the middle of, and that
/// thread's gradients then come out missing or silently wrong.
pub fn graph_lock() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    lock(&LOCK)
}

/// A backend that the models run on: one with [`Kernels`], or autodiff over one.
pub trait Fused: Backend {
    /// The backend that does the arithmetic.
    type Plain: Kernels<Device = Self::Device>;

    /// The same values, as an input that needs no gradient.
    fn constant(values: Matrix<Self::Plain>) -> Matrix<Self>;

    /// The same values, cut off from any graph.
    fn plain(values: Matrix<Self>) -> Matrix<Self::Plain>;

    /// Runs `forward`, which returns its output and a function from the output's gradient to the
    /// inputs' gradients. Where nothing is tracked, that function is dropped with all it holds.
    fn fuse<const N: usize, G>(
        inputs: [Matrix<Self>; N],
        forward: impl FnOnce([Matrix<Self::Plain>; N]) -> (Matrix<Self::Plain>, G),
    ) -> Matrix<Self>
    where
        G: FnOnce(Matrix<Self::Plain>) -> [Matrix<Self::Plain>; N] + Send + 'static;

    /// [`Self::fuse`] with two outputs. One that nothing uses has no gradient.
    fn fuse_pair<const N: usize, G>(
        inputs: [Matrix<Self>; N],
        forward: impl FnOnce([Matrix<Self::Plain>; N]) -> ([Matrix<Self::Plain>; 2], G),
    ) -> [Matrix<Self>; 2]
    where
        G: FnOnce(PairGradients<Self::Plain>) -> [Matrix<Self::Plain>; N] + Send + 'static;
}

pub type PairGradients<B> = [Option<Matrix<B>>; 2];

impl<B: Kernels> Fused for B {
    type Plain = B;

    fn constant(values: Matrix<B>) -> Matrix<B> {
        values
    }

    fn plain(values: Matrix<B>) -> Matrix<B> {
        values
    }

    fn fuse<const N: usize, G>(
        inputs: [Matrix<B>; N],
        forward: impl FnOnce([Matrix<B>; N]) -> (Matrix<B>, G),
    ) -> Matrix<B> {
        forward(inputs).0
    }

    fn fuse_pair<const N: usize, G>(
        inputs: [Matrix<B>; N],
        forward: impl FnOnce([Matrix<B>; N]) -> ([Matrix<B>; 2], G),
    ) -> [Matrix<B>; 2] {
        forward(inputs).0
    }
}

impl<B: Kernels> Fused for Autodiff<B> {
    type Plain = B;

    fn constant(values: Matrix<B>) -> Matrix<Self> {
        Tensor::from_inner(values)
    }

    fn plain(values: Matrix<Self>) -> Matrix<B> {
        values.inner()
    }

    fn fuse<const N: usize, G>(
        inputs: [Matrix<Self>; N],
        forward: impl FnOnce([Matrix<B>; N]) -> (Matrix<B>, G),
    ) -> Matrix<Self>
    where
        G: FnOnce(Matrix<B>) -> [Matrix<B>; N] + Send + 'static,
    {
        record(inputs, |inputs| {
            let (output, backward) = forward(inputs);
            (output, Box::new(|grad| backward(grad).map(Some)))
        })
    }

    /// A node of Burn's graph has one output. So the operation is one node, and each output is a
    /// child of it that leaves its gradient where the operation will find it.
    fn fuse_pair<const N: usize, G>(
        inputs: [Matrix<Self>; N],
        forward: impl FnOnce([Matrix<B>; N]) -> ([Matrix<B>; 2], G),
    ) -> [Matrix<Self>; 2]
    where
        G: FnOnce(PairGradients<B>) -> [Matrix<B>; N] + Send + 'static,
    {
        let (arrived, mut outputs) = (Arc::<Mutex<PairGradients<B>>>::default(), Vec::new());
        let operation = Self::fuse(inputs, |inputs| {
            let (both, backward) = forward(inputs);
            outputs.extend(both);
            let arrived = arrived.clone();
            (outputs[0].clone(), move |token| {
                drop(token);
                backward(std::mem::take(&mut *lock(&arrived)))
            })
        });
        [0, 1].map(|at| {
            let arrived = arrived.clone();
            let leave = move |grad: Matrix<B>| {
                let mut arrived = lock(&arrived);
                // Burn needs one gradient for the operation's node, and would add a second to it.
                let token = arrived[1 - at].is_none().then(|| grad.clone());
                arrived[at] = Some(grad);
                [token]
            };
            record([operation.clone()], |_| {
                (outputs[at].clone(), Box::new(leave))
            })
        })
    }
}

fn record<B: Backend, const N: usize>(
    inputs: [Matrix<Autodiff<B>>; N],
    forward: impl FnOnce([Matrix<B>; N]) -> (Matrix<B>, Box<InputGradients<B, N>>),
) -> Matrix<Autodiff<B>> {
    let inputs = inputs.map(unwrap);
    let nodes = inputs.each_ref().map(|input| input.node.clone());
    let (output, backward) = forward(inputs.map(|input| wrap(input.primitive)));
    let step = BackwardStep(backward).prepare::<NoCheckpointing>(nodes);
    wrap(step.compute_bound().stateless(unwrap(output)))
}

fn wrap<B: Backend>(primitive: FloatTensor<B>) -> Matrix<B> {
    Tensor::from_primitive(TensorPrimitive::Float(primitive))
}

fn unwrap<B: Backend>(matrix: Matrix<B>) -> FloatTensor<B> {
    matrix.into_primitive().tensor()
}

type InputGradients<B, const N: usize> = dyn FnOnce(Matrix<B>) -> [Option<Matrix<B>>; N] + Send;

struct BackwardStep<B: Backend, const N: usize>(Box<InputGradients<B, N>>);

impl<B: Backend, const N: usize> fmt::Debug for BackwardStep<B, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("BackwardStep")
    }
}

impl<B: Backend, const N: usize> Backward<B, N> for BackwardStep<B, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let input_grads = self.0(wrap(grads.consume::<B>(&ops.node)));
        for (parent, grad) in ops.parents.into_iter().zip(input_grads) {
            if let Some((parent, grad)) = parent.zip(grad) {
                grads.register::<B>(parent.id, unwrap(grad));
            }
        }
    }
}
