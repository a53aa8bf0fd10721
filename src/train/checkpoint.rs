//! All that a run needs to go on, in one file, so that one rename replaces it whole.
//!
//! It holds no random state: order and dropout are functions of the seed and the step.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::progress::Progress;
use super::{FORMAT_VERSION, Identity};
use crate::backend::Fused;
use crate::error::Result;
use crate::files;
use crate::model::{NamedTensor, WeightFile};

const METADATA_KEY: &str = "burn-ner";

#[derive(Serialize, Deserialize)]
struct State {
    format_version: u32,
    identity: Identity,
    progress: Progress,
}

pub struct Checkpoint {
    identity: Identity,
    pub progress: Progress,
    /// The network's parameters, and the optimizer's moments.
    pub tensors: WeightFile,
}

impl Checkpoint {
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let open = || {
            let tensors = WeightFile::open(path)?;
            let state = serde_json::from_str(tensors.metadata(METADATA_KEY).unwrap_or_default());
            let state = state.map_err(|cause| files::damaged(path, cause))?;
            let State {
                identity, progress, ..
            } = files::parse_versioned(path, state, FORMAT_VERSION)?;
            Ok(Self {
                identity,
                progress,
                tensors,
            })
        };
        path.is_file().then(open).transpose()
    }

    /// What a later run's identity is compared with.
    pub fn identity_as_trained(&self) -> Identity {
        self.identity.as_trained(&self.progress.precisions)
    }

    pub fn write<B: Fused>(
        path: &Path,
        identity: &Identity,
        progress: &Progress,
        tensors: &[NamedTensor<B>],
    ) -> Result<()> {
        let state = serde_json::json!(State {
            format_version: FORMAT_VERSION,
            identity: identity.clone(),
            progress: progress.clone(),
        });
        WeightFile::write(path, tensors, [METADATA_KEY, &state.to_string()])
    }
}
