//! Reading and writing safetensors files a tensor at a time, so that no second copy of a model is
//! ever in memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;
use half::{bf16, f16};
use positioned_io::ReadAt;
use rayon::prelude::*;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensorError, View};

use crate::backend::to_host;
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// The file begins with its header's length, in this many bytes.
const LENGTH_BYTES: u64 = 8;
const VALUES_PER_READ: usize = 1 << 16;

pub struct WeightFile {
    path: PathBuf,
    file: File,
    header: Metadata,
    data_start: u64,
}

impl WeightFile {
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |cause| Error::io("cannot read", path, cause);
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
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
                "it is not a safetensors file (is it a Git LFS pointer?)",
            ));
        };
        let mut header = vec![0; length as usize];
        file.read_exact_at(LENGTH_BYTES, &mut header)
            .map_err(unreadable)?;
        let header: Metadata = serde_json::from_slice(&header)
            .map_err(|cause| files::damaged(path, format!("its header is invalid ({cause})")))?;
        let data_start = LENGTH_BYTES + length;
        let expected = data_start.saturating_add(header.data_len() as u64);
        if size != expected {
            let cause = format!("it has {size} bytes, and its header promises {expected}");
            return Err(files::damaged(path, cause));
        }
        Ok(Self {
            path: path.to_owned(),
            file,
            header,
            data_start,
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        Some(self.header.metadata().as_ref()?.get(key)?)
    }

    /// A tensor that must be there, with this shape, and finite.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let Some(info) = self.header.info(name) else {
            return Err(self.misfit(format!("has no `{name}`")));
        };
        if info.shape != shape {
            let found = &info.shape;
            return Err(self.misfit(format!("has `{name}` of shape {found:?}, not {shape:?}")));
        }
        let mut values = vec![0.0; shape.iter().product()];
        let chunks = values.par_chunks_mut(VALUES_PER_READ).enumerate();
        chunks.try_for_each(|(chunk, values)| {
            self.read_values(name, info, chunk * VALUES_PER_READ, values)?;
            if values
                .iter()
                .fold(true, |all, value| all & value.is_finite())
            {
                return Ok(());
            }
            Err(files::damaged(
                &self.path,
                format!("`{name}` holds NaN or infinity"),
            ))
        })?;
        Ok(values)
    }

    fn read_values(
        &self,
        name: &str,
        info: &TensorInfo,
        skip: usize,
        values: &mut [f32],
    ) -> Result<()> {
        let skipped = info.data_offsets.0 + skip * info.dtype.bitsize() / 8;
        let read = |bytes: &mut [u8]| {
            let read = self
                .file
                .read_exact_at(self.data_start + skipped as u64, bytes);
            read.map_err(|cause| Error::io("cannot read", &self.path, cause))
        };
        let widen: fn(u16) -> f32 = match info.dtype {
            Dtype::F32 => return read(bytemuck::cast_slice_mut(values)),
            Dtype::F16 => |bits| f16::from_bits(bits).to_f32(),
            Dtype::BF16 => |bits| bf16::from_bits(bits).to_f32(),
            other => {
                return Err(self.misfit(format!("has `{name}` as {other}, not F32, F16 or BF16")));
            }
        };
        let mut halves = vec![0_u16; values.len()];
        read(bytemuck::cast_slice_mut(&mut halves))?;
        for (value, bits) in values.iter_mut().zip(halves) {
            *value = widen(bits);
        }
        Ok(())
    }

    pub(super) fn misfit(&self, what: String) -> Error {
        Error::new(ErrorKind::Model, format!("{} {what}", self.path.display()))
            .with_hint("the weights and config.json must come from the same model")
    }

    /// One entry of metadata, because more would be written in a random order.
    pub fn write<B: Backend>(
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

impl<B: Backend> View for &NamedTensor<B> {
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
