//! Finding an NVIDIA GPU. Burn panics on first use if anything that it needs is missing, so each
//! of those things is looked for first.

use std::path::PathBuf;

use burn::backend::cuda::CudaDevice;
use cudarc::driver::CudaContext;

use super::{Found, Handle};
use crate::error::{Error, ErrorKind, Result};

pub fn find(number: usize) -> Result<Found> {
    let unusable = |cause: String, mend: &str| {
        Error::new(ErrorKind::Device, format!("no usable CUDA GPU: {cause}"))
            .with_hint(format!("{mend}, or use `--device cpu`"))
    };
    let driver_failed = |cause| {
        let cause = format!("the NVIDIA driver answered {cause}");
        unusable(cause, "check that `nvidia-smi` lists a GPU")
    };
    // SAFETY: these only try to load NVIDIA's libraries, as launching any kernel would.
    let (has_driver, has_compiler) = unsafe {
        (
            cudarc::driver::sys::is_culib_present(),
            cudarc::nvrtc::sys::is_culib_present(),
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
    let header = toolkit().join("include").join("cuda_runtime.h");
    if !header.is_file() {
        let cause = format!("the toolkit's header {} is missing", header.display());
        return Err(unusable(
            cause,
            "set CUDA_PATH to the CUDA toolkit's folder",
        ));
    }
    let name = CudaContext::new(number).and_then(|context| context.name());
    let name = format!("cuda:{number} ({})", name.map_err(driver_failed)?);
    Ok((Handle::Cuda(CudaDevice::new(number)), name))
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
