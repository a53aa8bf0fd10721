//! What the numerical tests share.

use rand::RngExt;

use crate::seed::Seed;

/// Uniform in `-spread..spread`.
pub fn random(seed: Seed, count: usize, spread: f32) -> Vec<f32> {
    let mut rng = seed.rng();
    (0..count)
        .map(|_| rng.random_range(-spread..spread))
        .collect()
}

/// Every value is within `tolerance` of the expected one. NaN never is.
#[track_caller]
pub fn assert_close(what: &str, found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len(), "{what}: lengths");
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= tolerance;
        assert!(
            is_close,
            "{what}[{at}] is {found}, not {expected} ± {tolerance}"
        );
    }
}

/// The length of the difference, over that of `expected`.
pub fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let errors = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2));
    let error = (errors.sum::<f32>() / expected.iter().map(|b| b * b).sum::<f32>()).sqrt();
    assert!(!error.is_nan());
    error
}

pub fn largest(values: &[f32]) -> f32 {
    values
        .iter()
        .fold(0.0, |largest, value| value.abs().max(largest))
}

/// Makes a test for each backend from each `fn name<B: Kernels>(device: &B::Device)`.
/// Those for a GPU exist only with its feature, and run only with `--ignored`.
macro_rules! on_every_backend {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use crate::backend::{Device, DeviceChoice, Job, Kernels};

            struct Check;

            impl Job for Check {
                type Output = ();

                fn run<B: Kernels>(self, device: &B::Device) -> crate::error::Result<()> {
                    super::$name::<B>(device);
                    Ok(())
                }
            }

            fn check(choice: DeviceChoice) {
                Device::open(choice, None).unwrap().run(Check).unwrap();
            }

            #[test]
            fn ndarray() {
                check(DeviceChoice::Ndarray);
            }

            #[test]
            fn flex() {
                check(DeviceChoice::Cpu);
            }

            #[cfg(feature = "wgpu")]
            #[test]
            #[ignore = "needs a wgpu adapter"]
            fn on_wgpu() {
                check(DeviceChoice::Wgpu);
            }

            #[cfg(feature = "cuda")]
            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn on_cuda() {
                check(DeviceChoice::Cuda(0));
            }
        }
    )+};
}
pub(crate) use on_every_backend;

/// For values of about 1 that were computed in f32 throughout. The tiny models' are, on every device.
pub const F32_TOLERANCE: f32 = 1e-4;

/// For values of about 1 from a large product or a wide head. From Ampere on, CUDA rounds their
/// factors to TF32, which is off by up to 5e-4 of each.
pub fn tensor_core_tolerance<B: super::Kernels>(device: &B::Device) -> f32 {
    let cuda = || super::Device::open(super::DeviceChoice::Cuda(0), None).unwrap();
    match B::name(device).contains("cuda") && cuda().has_bf16_cores() {
        true => 4e-3,
        false => F32_TOLERANCE,
    }
}
