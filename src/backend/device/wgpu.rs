//! Finding a GPU for wgpu. Burn panics if there is none, so the adapters are listed first.

use burn::backend::wgpu::WgpuDevice;
use burn::backend::wgpu::graphics::{AutoGraphicsApi, GraphicsApi};
use burn::tensor::backend::Backend;
use wgpu::{DeviceType, Instance, InstanceDescriptor};

use super::cubecl::start_device;
use super::{Found, Handle};
use crate::backend::gpu::Wgpu;
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Control, message};

/// A software adapter is far slower than the CPU backend, so it serves only when asked for.
pub fn find(accept_software: bool) -> Result<Found> {
    let backends = AutoGraphicsApi::backend().into();
    let instance = Instance::new(InstanceDescriptor {
        backends,
        ..InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(backends));
    let adapters: Vec<_> = adapters.iter().map(wgpu::Adapter::get_info).collect();
    let mut preferred = vec![
        (DeviceType::DiscreteGpu, WgpuDevice::DiscreteGpu(0)),
        (DeviceType::IntegratedGpu, WgpuDevice::IntegratedGpu(0)),
        (DeviceType::VirtualGpu, WgpuDevice::VirtualGpu(0)),
        (DeviceType::Other, WgpuDevice::DefaultDevice),
    ];
    preferred.extend(accept_software.then_some((DeviceType::Cpu, WgpuDevice::Cpu)));
    let found = preferred.into_iter().find_map(|(kind, device)| {
        let adapter = adapters
            .iter()
            .find(|adapter| adapter.device_type == kind)?;
        Some((device, adapter))
    });
    let (device, adapter) = found.ok_or_else(|| {
        let cause = match adapters.first() {
            Some(adapter) => format!("{} is a software renderer", adapter.name),
            None => "no Vulkan, Metal or DirectX adapter was found".to_owned(),
        };
        Error::new(ErrorKind::Device, format!("no usable wgpu GPU: {cause}"))
            .with_hint(message!["install your GPU's driver, or use ", Control::Cpu])
    })?;
    let (name, api) = (&adapter.name, adapter.backend);
    start_device(name, "wgpu", || Wgpu::name(&device))?;
    let driver = format!("{} {}", adapter.driver, adapter.driver_info);
    Ok(Found {
        handle: Handle::Wgpu(device),
        name: format!("wgpu ({name})"),
        details: format!("{name}, through {api}, driver {}", driver.trim()),
        is_ampere_or_later: false,
    })
}
