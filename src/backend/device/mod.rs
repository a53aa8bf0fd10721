//! Choosing a device, and running generic code on it.

#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod cache;
#[cfg(feature = "cuda")]
mod cuda;
mod precision;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::fmt;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;
use std::sync::Arc;

use burn::backend::Flex;

use super::Kernels;
use crate::error::{Error, ErrorKind, Result};

/// The device that a user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The best one that is compiled in and present: CUDA, then wgpu, then the CPU.
    #[default]
    Auto,
    /// The CPU, with threaded SIMD kernels.
    Cpu,
    /// The CPU, in plain Burn operations: slow, but an independent check on the kernels.
    Ndarray,
    /// A GPU through Vulkan, Metal or DirectX.
    Wgpu,
    /// The NVIDIA GPU with this number.
    Cuda(usize),
}

impl DeviceChoice {
    /// As `--device` takes it.
    pub(crate) fn name(self) -> String {
        match self {
            Self::Auto => "auto".to_owned(),
            Self::Cpu => "cpu".to_owned(),
            Self::Ndarray => "ndarray".to_owned(),
            Self::Wgpu => "wgpu".to_owned(),
            Self::Cuda(number) => format!("cuda:{number}"),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "ndarray" => Ok(Self::Ndarray),
            "wgpu" => Ok(Self::Wgpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => {
                let number = text.strip_prefix("cuda:").and_then(|n| n.parse().ok());
                let expected = "expected auto, cpu, ndarray, wgpu, cuda or cuda:N";
                number
                    .map(Self::Cuda)
                    .ok_or_else(|| Error::new(ErrorKind::Settings, expected))
            }
        }
    }
}

/// Work that can run on any backend.
pub trait Job: Send {
    type Output: Send;

    fn run<B: Kernels>(self, device: &B::Device) -> Result<Self::Output>;
}

#[derive(Clone, Debug)]
enum Handle {
    Cpu,
    #[cfg(any(test, feature = "ndarray"))]
    Ndarray,
    #[cfg(feature = "wgpu")]
    Wgpu(burn::backend::wgpu::WgpuDevice),
    #[cfg(feature = "cuda")]
    Cuda(burn::backend::cuda::CudaDevice),
}

/// A usable device, and its name.
type Found = (Handle, String);

/// A device that is known to be present, with the threads that work on it or feed it.
#[derive(Clone, Debug)]
pub struct Device {
    handle: Handle,
    name: String,
    threads: Arc<rayon::ThreadPool>,
    /// Why `auto` passed over each better device that this build supports.
    pub passed_over: Vec<String>,
}

impl Device {
    pub fn open(choice: DeviceChoice, threads: Option<NonZeroUsize>) -> Result<Self> {
        #[cfg(any(feature = "cuda", feature = "wgpu"))]
        cache::keep_compiled_kernels();
        let mut passed_over = Vec::new();
        let cpu = || (Handle::Cpu, "cpu".to_owned());
        let (handle, name) = match choice {
            DeviceChoice::Auto => {
                let mut worth_trying = |found: Result<Found>| {
                    found
                        .map_err(|error| passed_over.push(error.to_string()))
                        .ok()
                };
                let cuda = cfg!(feature = "cuda").then(|| worth_trying(find_cuda(0)));
                let mut wgpu = || cfg!(feature = "wgpu").then(|| worth_trying(find_wgpu(false)));
                cuda.flatten()
                    .or_else(|| wgpu().flatten())
                    .unwrap_or_else(cpu)
            }
            DeviceChoice::Cpu => cpu(),
            DeviceChoice::Ndarray => find_ndarray()?,
            DeviceChoice::Wgpu => find_wgpu(true)?,
            DeviceChoice::Cuda(number) => find_cuda(number)?,
        };
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.map_or(0, NonZeroUsize::get))
            // Burn's generic code has large stack frames in debug builds.
            .stack_size(32 << 20)
            .build()
            .map_err(|cause| {
                Error::new(ErrorKind::Device, format!("cannot start threads: {cause}"))
                    .with_hint("ask for fewer with --threads")
            })?;
        Ok(Self {
            handle,
            name,
            threads: Arc::new(threads),
            passed_over,
        })
    }

    /// The CPU, with this device's threads.
    pub fn cpu(&self) -> Self {
        Self {
            handle: Handle::Cpu,
            name: "cpu".to_owned(),
            ..self.clone()
        }
    }

    pub fn run<J: Job>(&self, job: J) -> Result<J::Output> {
        self.enter(|| match &self.handle {
            Handle::Cpu => job.run::<Flex>(&Default::default()),
            #[cfg(any(test, feature = "ndarray"))]
            Handle::Ndarray => job.run::<burn::backend::NdArray>(&Default::default()),
            #[cfg(feature = "wgpu")]
            Handle::Wgpu(device) => job.run::<super::kernels::Wgpu>(device),
            #[cfg(feature = "cuda")]
            Handle::Cuda(device) => job.run::<super::kernels::Cuda>(device),
        })
    }

    /// Runs `work` on this device's threads. Burn reports a failing device, such as one that is
    /// out of memory, by panicking; here that becomes an error.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        catch_unwind(AssertUnwindSafe(|| self.threads.install(work))).unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map(String::as_str);
            let cause = cause.or(panic.downcast_ref::<&str>().copied());
            let message = format!(
                "{} failed: {}",
                self.name,
                cause.unwrap_or("no cause given")
            );
            Err(Error::new(ErrorKind::Device, message).with_hint(
                "if it is out of memory, lower train.max_batch_subwords and context.max_subwords; \
                 otherwise try another --device",
            ))
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = self.threads.current_num_threads();
        match self.handle {
            Handle::Cpu if threads == 1 => write!(formatter, "{} (1 thread)", self.name),
            Handle::Cpu => write!(formatter, "{} ({threads} threads)", self.name),
            #[cfg(any(test, feature = "ndarray", feature = "wgpu", feature = "cuda"))]
            _ => formatter.write_str(&self.name),
        }
    }
}

#[cfg(not(all(any(test, feature = "ndarray"), feature = "wgpu", feature = "cuda")))]
fn not_built(feature: &str) -> Result<Found> {
    let message = format!("this build has no {feature} backend");
    let hint = format!("build with `--features {feature}`, or use `--device cpu`");
    Err(Error::new(ErrorKind::Device, message).with_hint(hint))
}

fn find_ndarray() -> Result<Found> {
    cfg_select! {
        any(test, feature = "ndarray") => Ok((Handle::Ndarray, "ndarray".to_owned())),
        _ => not_built("ndarray"),
    }
}

#[cfg(feature = "cuda")]
use cuda::find as find_cuda;
#[cfg(not(feature = "cuda"))]
fn find_cuda(_number: usize) -> Result<Found> {
    not_built("cuda")
}

#[cfg(feature = "wgpu")]
use self::wgpu::find as find_wgpu;
#[cfg(not(feature = "wgpu"))]
fn find_wgpu(_accept_software: bool) -> Result<Found> {
    not_built("wgpu")
}
