//! Keeping compiled GPU kernels between runs, which CubeCL does not do unless told to.

use std::sync::Arc;

use burn::cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};

/// They go beside the autotune results. A `cubecl.toml`, or a program that has already configured
/// CubeCL, is respected.
pub fn keep_compiled_kernels() {
    CubeClRuntimeConfig::storage()
        .lock()
        .get_or_insert_with(|| {
            let mut config = CubeClRuntimeConfig::from_current_dir().override_from_env();
            config
                .compilation
                .cache
                .get_or_insert(config.autotune.cache.clone());
            Arc::new(config)
        });
}
