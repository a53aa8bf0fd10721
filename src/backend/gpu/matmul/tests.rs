//! Every routine that a device has, against products made on the host.

use burn::tensor::{DType, TensorData};
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::routine::{Product, Routine};
use super::tuner::Trial;
use crate::backend::gpu::launch::empty;
use crate::backend::gpu::many::convert;
use crate::backend::{Device, DeviceChoice};

fn whole_numbers(count: usize, salt: usize) -> Vec<f32> {
    let number = |at: usize| ((at + salt) * 7919 % 1009 % 7) as f32 - 3.0;
    (0..count).map(number).collect()
}

/// `values` are in row order. The matrix is followed by more numbers, so that a read past its end
/// shows.
fn upload<R: CubeRuntime>(
    device: &R::Device,
    values: &[f32],
    [rows, columns]: [usize; 2],
    is_transposed: bool,
    dtype: DType,
) -> CubeTensor<R> {
    let place = |at: usize| match is_transposed {
        true => at % rows * columns + at / rows,
        false => at,
    };
    let stored = (0..values.len()).map(|at| values[place(at)]);
    let stored = Vec::from_iter(stored.chain(whole_numbers(values.len(), 5)));
    let (client, shape) = (R::client(device), [stored.len()].into());
    let handle = client.create_from_slice(f32::as_bytes(&stored));
    let all = CubeTensor::new_contiguous(client, device.clone(), shape, handle, DType::F32);
    let mut matrix = convert(vec![all], dtype).swap_remove(0);
    matrix.meta = match is_transposed {
        true => empty(&matrix, [columns, rows], dtype).meta,
        false => empty(&matrix, [rows, columns], dtype).meta,
    };
    if is_transposed {
        matrix.meta.swap(0, 1);
    }
    matrix
}

/// `depths` should make odd and even numbers of stages.
fn check_routines<R: CubeRuntime>(device: &R::Device, dtype: DType, depths: &[usize]) {
    let (rows, columns) = (80, 48);
    for (&depth, transposes) in depths
        .iter()
        .zip([[false, true], [true, false]].iter().cycle())
    {
        let (left, right) = (
            whole_numbers(rows * depth, 0),
            whole_numbers(depth * columns, 1),
        );
        let value = |at: usize| {
            let terms = (0..depth)
                .map(|k| left[at / columns * depth + k] * right[k * columns + at % columns]);
            terms.sum::<f32>()
        };
        let expected = Vec::from_iter((0..rows * columns).map(value));
        let product = || {
            Product::<R>::new(
                upload(device, &left, [rows, depth], transposes[0], dtype),
                upload(device, &right, [depth, columns], transposes[1], dtype),
                DType::F32,
            )
        };
        let trial = Trial::like(&product());
        let mut double_buffered = 0;
        for &routine in [trial.safe].iter().chain(trial.safe.rivals()) {
            // The stand-in CUDA driver does not run this routine, and the tuner must notice.
            if routine == Routine::Tma && !trial.is_passed_by(routine) {
                continue;
            }
            let product = product();
            if routine.launch(&product).is_err() {
                continue;
            }
            let bytes = product
                .result
                .client
                .read_one(product.result.handle)
                .unwrap();
            let found = TensorData::from_bytes(bytes, [rows, columns], DType::F32);
            assert!(
                found.as_slice::<f32>().unwrap() == expected,
                "{routine:?}, depth {depth}"
            );
            assert!(trial.is_passed_by(routine), "{routine:?}, depth {depth}");
            double_buffered +=
                usize::from([Routine::Ordered, Routine::UnitDouble].contains(&routine));
        }
        assert_eq!(double_buffered, 1, "depth {depth}");
    }
}

#[cfg(feature = "wgpu")]
#[test]
#[ignore = "needs a wgpu adapter"]
fn an_odd_number_of_stages_is_right_on_wgpu() {
    Device::open(DeviceChoice::Wgpu, None).unwrap();
    let depths = [24, 24];
    check_routines::<cubecl::wgpu::WgpuRuntime>(&Default::default(), DType::F32, &depths);
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn an_odd_number_of_stages_is_right_on_cuda() {
    let device = Device::open(DeviceChoice::Cuda(0), None).unwrap();
    let dtype = if device.has_bf16_cores() {
        DType::BF16
    } else {
        DType::F32
    };
    check_routines::<cubecl::cuda::CudaRuntime>(&Default::default(), dtype, &[96, 96, 64]);
}
