//! Setting CubeCL up for a device.

use std::fs;
use std::sync::{Arc, Mutex};

use cubecl::config::cache::CacheConfig;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};

use super::{cache, failed, failure};
use crate::error::Result;
use crate::files;
use crate::sync::lock;

/// Room for every kernel of a run, several times over.
const LEAST_FREE_BYTES: u64 = 512 << 20;

/// Runs `start`, which first uses the GPU `name`. The rest of any `cubecl.toml` is respected.
///
/// CubeCL would cache a compiled kernel under its name alone, though machines that share a home
/// folder need different ones. So `target` names the GPU's architecture and the compiler.
pub fn start_device<T>(name: &str, target: &str, start: impl FnOnce() -> T) -> Result<T> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = lock(&STARTING);
    let set_up = || {
        let mut settings = Arc::unwrap_or_clone(CubeClRuntimeConfig::get());
        // Otherwise each of our threads would get a stream, and a pool of memory, of its own.
        settings.streaming.max_streams = 1;
        // CubeCL panics on a cache that it cannot write.
        let kernels = cache::folder().map(|it| it.join(target)).filter(|it| {
            files::create_folder(it).is_ok()
                && fs::write(it.join("gpu.txt"), name).is_ok()
                && fs4::available_space(it).is_ok_and(|free| free >= LEAST_FREE_BYTES)
        });
        settings.compilation.cache = kernels.map(CacheConfig::File);
        *CubeClRuntimeConfig::storage().lock() = Some(Arc::new(settings));
        start()
    };
    failure::guard(set_up, || ()).map_err(|cause| failed(name, &cause))
}
