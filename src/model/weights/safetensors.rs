//! The safetensors format, which is the only one that is written.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::Path;

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;
use positioned_io::ReadAt;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensorError, View};

use super::{Contents, Element, Stored, WeightFile};
use crate::backend::{Fused, to_host};
use crate::error::{Error, Result};
use crate::files;

/// The file begins with its header's length, in this many bytes.
const LENGTH_BYTES: u64 = 8;

pub(super) fn contents(path: &Path, file: &File, size: u64) -> Result<Contents> {
    let mut length = [0; LENGTH_BYTES as usize];
    let length = file
        .read_exact_at(0, &mut length)
        .map(|()| u64::from_le_bytes(length));
    let Some(length) = length
        .ok()
        .filter(|&length| length <= (size - LENGTH_BYTES).min(1 << 27))
    else {
        return Err(files::damaged(
            path,
            "it is neither a safetensors file nor a PyTorch checkpoint (is it a Git LFS pointer?)",
        ));
    };
    let mut header = vec![0; length as usize];
    file.read_exact_at(LENGTH_BYTES, &mut header)
        .map_err(|cause| Error::io("cannot read", path, cause))?;
    let header: Metadata = serde_json::from_slice(&header)
        .map_err(|cause| files::damaged(path, format!("its header is invalid ({cause})")))?;
    let data_start = LENGTH_BYTES + length;
    let expected = data_start.saturating_add(header.data_len() as u64);
    if size != expected {
        let cause = format!("it has {size} bytes, and its header promises {expected}");
        return Err(files::damaged(path, cause));
    }
    let stored = |info: &TensorInfo| Stored {
        element: match info.dtype {
            Dtype::F32 => Element::F32,
            Dtype::F16 => Element::F16,
            Dtype::BF16 => Element::Bf16,
            other => Element::Other(other.to_string()),
        },
        shape: info.shape.clone(),
        start: data_start + info.data_offsets.0 as u64,
        scattered: None,
    };
    let tensors = header.tensors().into_iter();
    Ok(Contents {
        tensors: tensors.map(|(name, info)| (name, stored(info))).collect(),
        metadata: header.metadata().clone().unwrap_or_default(),
    })
}

impl WeightFile {
    /// One entry of metadata, because more would be written in a random order.
    pub fn write<B: Fused>(
        path: &Path,
        tensors: &[NamedTensor<B>],
        [key, value]: [&str; 2],
    ) -> Result<()> {
        let metadata = HashMap::from([(key.to_owned(), value.to_owned())]);
        let views = tensors.iter().map(|tensor| (&tensor.name, tensor));
        files::write_aside(path, |aside| {
            safetensors::serialize_to_file(views, Some(metadata), aside).map_err(
                |cause| match cause {
                    SafeTensorError::IoError(cause) => cause,
                    other => io::Error::other(other),
                },
            )
        })
    }
}

#[derive(Clone, Debug)]
pub struct NamedTensor<B: Backend> {
    pub name: String,
    pub shape: Vec<usize>,
    /// In row order.
    pub values: Tensor<B, 1>,
}

impl<B: Fused> View for &NamedTensor<B> {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        bytemuck::cast_slice(&to_host(self.values.clone()))
            .to_vec()
            .into()
    }

    fn data_len(&self) -> usize {
        self.shape.iter().product::<usize>() * size_of::<f32>()
    }
}
