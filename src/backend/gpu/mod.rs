//! Kernels for GPUs, written once with CubeCL for both CUDA and wgpu.
//!
//! In CubeCL's terms a *unit* is a thread, a *plane* is a warp, and a *cube* is a block. No kernel
//! uses atomics, so a run can be repeated exactly. Only attention's products need planes.

mod attention;
mod chain;
mod dropout;
mod elementwise;
mod launch;
mod loss;
mod many;
mod matmul;
mod norm;
mod rope;
mod rows;
mod sums;

use std::ops::Range;

use burn::tensor::{DType, Int, Tensor, TensorPrimitive};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeBackend, CubeRuntime};

use super::kernels::{Attended, ForwardBackward};
use super::{
    AttentionMask, Dropout, Kernels, Matmul, Matrix, Moments, Update, Updated, indices, portable,
};
use crate::config::Precision;
use attention::Attention;
use dropout::Noise;
use many::unshared;

// Burn's own `Wgpu` and `Cuda` gain its kernel fusion if any crate in the build asks for that, and
// fusion would choose its own kernels for products. See `matmul/routine.rs`.
type Gpu<R, Bool> = CubeBackend<R, f32, i32, Bool>;
#[cfg(feature = "wgpu")]
pub type Wgpu = Gpu<cubecl::wgpu::WgpuRuntime, u32>;
#[cfg(feature = "cuda")]
pub type Cuda = Gpu<cubecl::cuda::CudaRuntime, u8>;

/// In row order with no gaps, as the kernels read it.
fn dense<R: CubeRuntime, Bool: BoolElement, const D: usize>(
    tensor: Tensor<Gpu<R, Bool>, D>,
) -> CubeTensor<R> {
    into_contiguous(tensor.into_primitive().tensor())
}

fn dense_integers<R: CubeRuntime, Bool: BoolElement>(
    tensor: Tensor<Gpu<R, Bool>, 1, Int>,
) -> CubeTensor<R> {
    into_contiguous(tensor.into_primitive())
}

fn wrap<R: CubeRuntime, Bool: BoolElement, const D: usize>(
    tensor: CubeTensor<R>,
) -> Tensor<Gpu<R, Bool>, D> {
    Tensor::from_primitive(TensorPrimitive::Float(tensor))
}

fn noise<R: CubeRuntime, Bool: BoolElement>(
    dropout: &Dropout<Gpu<R, Bool>>,
    device: &R::Device,
) -> Noise<R> {
    Noise {
        seeds: dense_integers(dropout.seeds.on_device(device)),
        rate: dropout.rate,
        site: dropout.site as u32,
    }
}

fn attention<R: CubeRuntime, Bool: BoolElement>(
    qkv: &Matrix<Gpu<R, Bool>>,
    mask: &AttentionMask<Gpu<R, Bool>>,
) -> Option<Attention<R>> {
    let device = qkv.device();
    Attention::new(
        dense(qkv.clone()),
        dense_integers(mask.segments_by_row(&device)),
        mask.radius,
        mask.heads,
        mask.dropout.as_ref().map(|it| noise(it, &device)),
    )
}

impl<R: CubeRuntime, Bool: BoolElement> Matmul for Gpu<R, Bool> {
    fn matmul<const D: usize>(left: Tensor<Self, D>, right: Tensor<Self, D>) -> Tensor<Self, D> {
        let [left, right] = [left, right].map(|factor| factor.into_primitive().tensor());
        wrap(matmul::multiply(left, right, DType::F32))
    }
}

impl<R: CubeRuntime, Bool: BoolElement> Kernels for Gpu<R, Bool> {
    const IS_GPU: bool = true;

    /// CubeCL's CUDA server returns pending errors from a read, and its wgpu server does not.
    #[cfg(feature = "wgpu")]
    fn read_hides_failures() -> bool {
        use std::any::TypeId;
        TypeId::of::<R>() == TypeId::of::<cubecl::wgpu::WgpuRuntime>()
    }

    /// A subword's widest activation takes at most 16 KB, and CubeCL's largest buffer is a quarter
    /// of a CUDA GPU's memory.
    fn batch_subwords(device: &R::Device) -> usize {
        let largest_buffer = R::client(device).properties().memory.max_page_size;
        (largest_buffer as usize >> 16).clamp(1024, 32_768)
    }

    fn factor_type(precision: Precision) -> DType {
        match precision {
            Precision::Bf16 => DType::BF16,
            Precision::F32 | Precision::Int8 => DType::F32,
        }
    }

    fn convert_all(values: Vec<Matrix<Self>>, dtype: DType) -> Vec<Matrix<Self>> {
        let converted = many::convert(values.into_iter().map(dense).collect(), dtype);
        converted.into_iter().map(wrap).collect()
    }

    fn mixed_matmul(
        left: Matrix<Self>,
        right: Matrix<Self>,
        _: Precision,
        dtype: DType,
    ) -> Matrix<Self> {
        let [left, right] = [left, right].map(|factor| factor.into_primitive().tensor());
        wrap(matmul::multiply(left, right, dtype))
    }

    fn add(left: Matrix<Self>, right: Matrix<Self>, dtype: DType) -> Matrix<Self> {
        wrap(elementwise::add(dense(left), dense(right), dtype))
    }

    fn column_sums(values: Matrix<Self>) -> Matrix<Self> {
        wrap(sums::column_sums(dense(values)))
    }

    fn layer_norm(
        input: Matrix<Self>,
        change: Option<Matrix<Self>>,
        gain: Matrix<Self>,
        epsilon: f32,
        dtype: DType,
    ) -> [Matrix<Self>; 2] {
        norm::forward(dense(input), change.map(dense), dense(gain), epsilon, dtype).map(wrap)
    }

    fn layer_norm_backward(
        sum: Matrix<Self>,
        gain: Matrix<Self>,
        epsilon: f32,
        grad: Matrix<Self>,
        bypass: Option<Matrix<Self>>,
    ) -> [Matrix<Self>; 2] {
        let bypass = bypass.map(dense);
        norm::backward(dense(sum), dense(gain), epsilon, dense(grad), bypass).map(wrap)
    }

    fn gelu_exact(input: Matrix<Self>) -> Matrix<Self> {
        wrap(elementwise::gelu(dense(input), false))
    }

    fn gelu_exact_backward(input: Matrix<Self>, grad: Matrix<Self>) -> Matrix<Self> {
        wrap(elementwise::gelu_backward(dense(input), dense(grad), false))
    }

    fn geglu(input: Matrix<Self>) -> Matrix<Self> {
        wrap(elementwise::gelu(dense(input), true))
    }

    fn geglu_backward(input: Matrix<Self>, grad: Matrix<Self>) -> Matrix<Self> {
        wrap(elementwise::gelu_backward(dense(input), dense(grad), true))
    }

    fn drop_out(input: Matrix<Self>, dropout: &Dropout<Self>) -> Matrix<Self> {
        let noise = noise(dropout, &input.device());
        wrap(dropout::apply(dense(input), noise))
    }

    fn rope_cos_sin(mask: &AttentionMask<Self>, rates: &[f32], device: &R::Device) -> Matrix<Self> {
        let segments = dense_integers(mask.segments_by_row(device));
        wrap(rope::rope_cos_sin(segments, rates))
    }

    fn apply_rope(qkv: Matrix<Self>, cos_sin: Matrix<Self>, direction: f32) -> Matrix<Self> {
        wrap(rope::apply_rope(dense(qkv), dense(cos_sin), direction))
    }

    fn attend(qkv: Matrix<Self>, mask: &AttentionMask<Self>, _: Precision) -> Attended<Self> {
        if let Some(attention) = attention(&qkv, mask) {
            let [output, log_sums] = attention.forward().map(wrap);
            return Attended { output, log_sums };
        }
        let dtype = qkv.dtype();
        let Attended { output, log_sums } = portable::attend(Self::convert(qkv, DType::F32), mask);
        let output = Self::convert(output, dtype);
        Attended { output, log_sums }
    }

    fn attend_backward(
        qkv: Matrix<Self>,
        mask: &AttentionMask<Self>,
        _: Precision,
        Attended { output, log_sums }: Attended<Self>,
        grad: Matrix<Self>,
    ) -> Matrix<Self> {
        if let Some(attention) = attention(&qkv, mask) {
            return wrap(attention.backward([output, log_sums].map(dense), dense(grad)));
        }
        let dtype = qkv.dtype();
        let [qkv, output, grad] = [qkv, output, grad].map(|it| Self::convert(it, DType::F32));
        let grad = portable::attend_backward(qkv, mask, Attended { output, log_sums }, grad);
        Self::convert(grad, dtype)
    }

    fn scatter_rows(grad: Matrix<Self>, picked: Tensor<Self, 1, Int>, rows: usize) -> Matrix<Self> {
        wrap(rows::scatter(dense(grad), dense_integers(picked), rows))
    }

    fn cross_entropy(scores: Matrix<Self>, gold: &[usize], smoothing: f32) -> [Matrix<Self>; 2] {
        let gold = dense_integers(indices::<Self>(gold.iter().copied(), &scores.device()));
        loss::cross_entropy(dense(scores), gold, smoothing).map(wrap)
    }

    fn crf_forward_backward(
        emissions: Matrix<Self>,
        transitions: Matrix<Self>,
        chains: &[Range<usize>],
    ) -> ForwardBackward<Self> {
        let ([positions, tags], device) = (emissions.dims(), emissions.device());
        let starts = chains.iter().map(|chain| chain.start).chain([positions]);
        let depths = chains.iter().flat_map(|chain| 0..chain.len());
        let continues = indices::<Self>(depths.map(|depth| depth.min(1)), &device);
        let [starts, continues] = [indices(starts, &device), continues].map(dense_integers);
        let [log_partition, marginals, counts] =
            chain::crf_forward_backward(dense(emissions), dense(transitions), starts, continues)
                .map(wrap);
        ForwardBackward {
            log_partition,
            marginals,
            transition_counts: counts.reshape([tags, tags]),
        }
    }

    fn sum_of_squares(tensors: Vec<Tensor<Self, 1>>) -> Tensor<Self, 1> {
        let sum = many::sum_of_squares(tensors.into_iter().map(dense).collect());
        wrap::<R, Bool, 2>(sum).reshape([1])
    }

    fn update(updates: Vec<Update<Self>>, grad_scale: Tensor<Self, 1>) -> Vec<Updated<Self>> {
        let overwritten = |tensor| unshared(dense::<R, Bool, 1>(tensor));
        let prepare = |update: Update<Self>| many::Update {
            grad: overwritten(update.grad.whole(update.weights.dims()[0])),
            weights: dense(update.weights),
            moments: update
                .moments
                .map(|it| [it.first, it.second].map(overwritten)),
            step: update.step,
        };
        let updates = Vec::from_iter(updates.into_iter().map(prepare));
        many::update(&updates, dense(grad_scale));
        let finish = |update: many::Update<R>| {
            let moments = update.moments.map(|both| both.map(wrap));
            let moments = moments.map(|[first, second]| Moments { first, second });
            (wrap(update.grad), moments)
        };
        updates.into_iter().map(finish).collect()
    }
}
