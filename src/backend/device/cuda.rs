//! Finding an NVIDIA GPU. Burn panics on first use if anything that it needs is missing, so each
//! of those things is looked for first.

use std::path::PathBuf;

use burn::backend::cuda::CudaDevice;
use burn::tensor::backend::Backend;
use cudarc::driver::CudaContext;
use cudarc::{driver, nvrtc};

use super::cubecl::start_device;
use super::{Found, Handle};
use crate::backend::gpu::Cuda;
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Control, message};

/// What CubeCL's kernels include, or those headers in turn. Some packagings split them up.
const HEADERS: [&str; 4] = ["cuda_runtime.h", "cuda_bf16.h", "mma.h", "crt/mma.h"];

pub fn find(number: usize) -> Result<Found> {
    let unusable = |cause: String, mend: &str| {
        Error::new(ErrorKind::Device, format!("no usable CUDA GPU: {cause}"))
            .with_hint(message![format!("{mend}, or use "), Control::Cpu])
    };
    let driver_failed = |cause| {
        let cause = format!("the NVIDIA driver answered {cause}");
        unusable(cause, "check that `nvidia-smi` lists a GPU")
    };
    // SAFETY: these only try to load NVIDIA's libraries, as launching any kernel would.
    let (has_driver, has_compiler) = unsafe {
        (
            driver::sys::is_culib_present(),
            nvrtc::sys::is_culib_present(),
        )
    };
    if !has_driver {
        let cause = "the NVIDIA driver (libcuda) is not installed";
        return Err(unusable(cause.into(), "install the driver"));
    }
    let count = CudaContext::device_count().map_err(driver_failed)? as usize;
    if number >= count {
        let cause = format!("GPU {number} was asked for, and {count} are visible");
        return Err(unusable(cause, "count from 0, check CUDA_VISIBLE_DEVICES"));
    }
    if !has_compiler {
        let cause = "NVIDIA's run-time compiler (libnvrtc) was not found";
        let mend = "install the CUDA toolkit and put its libraries on LD_LIBRARY_PATH";
        return Err(unusable(cause.into(), mend));
    }
    let headers = HEADERS.map(|name| toolkit().join("include").join(name));
    if let Some(header) = headers.iter().find(|header| !header.is_file()) {
        let cause = format!("the toolkit's header {} is missing", header.display());
        return Err(unusable(
            cause,
            "set CUDA_PATH to the CUDA toolkit's folder",
        ));
    }
    let context = CudaContext::new(number).map_err(driver_failed)?;
    let name = context.name().map_err(driver_failed)?;
    let (major, minor) = context.compute_capability().map_err(driver_failed)?;
    let [driver, compiler] = versions();
    let device = CudaDevice::new(number);
    let target = format!("sm_{major}{minor}-nvrtc-{compiler}");
    start_device(&name, &target, || Cuda::name(&device))?;
    let release = std::fs::read_to_string("/sys/module/nvidia/version");
    let release = release.map(|it| format!(" {}", it.trim()));
    Ok(Found {
        handle: Handle::Cuda(device),
        name: format!("cuda:{number} ({name})"),
        details: format!(
            "{name}, compute capability {major}.{minor}, driver{} for CUDA {driver}, NVRTC {compiler}",
            release.unwrap_or_default()
        ),
        is_ampere_or_later: major >= 8,
    })
}

/// The newest CUDA version that the driver supports, and NVRTC's version, each as `MAJOR.MINOR`.
fn versions() -> [String; 2] {
    let (mut driver, mut major, mut minor) = (0, 0, 0);
    // SAFETY: both libraries are present, and each call only writes the numbers that it is given.
    unsafe {
        driver::sys::cuDriverGetVersion(&mut driver);
        nvrtc::sys::nvrtcVersion(&mut major, &mut minor);
    }
    let versions = [(driver / 1000, driver % 1000 / 10), (major, minor)];
    versions.map(|(major, minor)| format!("{major}.{minor}"))
}

/// Says why the trial kernel failed, where the cause is one of the usual ones.
pub fn explain(error: Error) -> Error {
    let cause = error.to_string();
    if cause.contains("UNSUPPORTED_PTX_VERSION") {
        let [driver, compiler] = versions();
        let message = format!(
            "no usable CUDA GPU: NVRTC {compiler} is newer than the driver, which is for CUDA {driver}"
        );
        return Error::new(ErrorKind::Device, message).with_hint(format!(
            "update the driver, or put the NVRTC of CUDA {driver} first on LD_LIBRARY_PATH"
        ));
    }
    match cause.contains("open source file") {
        true => error.with_hint("set CUDA_PATH to a whole CUDA toolkit of NVRTC's version"),
        false => error,
    }
}

/// Where CubeCL will look for the toolkit.
fn toolkit() -> PathBuf {
    if let Some(path) = std::env::var_os("CUDA_PATH") {
        return path.into();
    }
    let marks = [
        ("/usr/local/cuda", "/usr/local/cuda"),
        ("/opt/cuda", "/opt/cuda"),
        ("/usr/bin/nvcc", "/usr"),
    ];
    let found = marks
        .iter()
        .find(|(mark, _)| std::path::Path::new(mark).exists());
    found.unwrap_or(&marks[0]).1.into()
}
