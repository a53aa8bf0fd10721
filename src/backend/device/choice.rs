//! The names of devices.

use std::str::FromStr;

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
