//! A CRC-32 of each tensor, kept in its own file's metadata.
//!
//! There they are replaced together with the weights, by us or by another program. One for each
//! tensor can be checked on the bytes that are being read anyway, so no second pass is needed.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::error::Result;
use crate::files::{self, CHECKSUM_KEY};

/// By the tensor's name. Empty for a file of another program's, or of an earlier release.
#[derive(Default)]
pub struct Checksums(BTreeMap<String, String>);

impl Checksums {
    pub fn from_metadata(path: &Path, metadata: &HashMap<String, String>) -> Result<Self> {
        let Some(text) = metadata.get(CHECKSUM_KEY) else {
            return Ok(Self::default());
        };
        let unreadable =
            |cause| files::damaged(path, format!("its checksums are invalid ({cause})"));
        serde_json::from_str(text).map(Self).map_err(unreadable)
    }

    /// Its length depends only on the names.
    pub fn to_metadata(&self) -> String {
        serde_json::json!(self.0).to_string()
    }

    pub fn set(&mut self, name: &str, checksum: u32) {
        self.0.insert(name.to_owned(), format!("{checksum:08x}"));
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn verify(&self, path: &Path, name: &str, found: u32) -> Result<()> {
        match self.0.get(name) {
            Some(saved) if *saved != format!("{found:08x}") => {
                Err(files::altered(path, &format!("`{name}`")))
            }
            _ => Ok(()),
        }
    }
}
