//! The safetensors format, which is the only one that is written.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;
use positioned_io::ReadAt;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::json;

use super::{Checksums, Contents, Element, Stored, WeightFile};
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
    let metadata = header.metadata().clone().unwrap_or_default();
    Ok(Contents {
        tensors: tensors.map(|(name, info)| (name, stored(info))).collect(),
        checksums: Checksums::from_metadata(path, &metadata)?,
        metadata,
    })
}

impl WeightFile {
    /// `entry` goes into the metadata, beside the checksums.
    ///
    /// The `safetensors` crate's own writer would need the checksums first, which takes a second
    /// copy from the device, and it orders the metadata at random.
    pub fn write<B: Fused>(
        path: &Path,
        tensors: &[NamedTensor<B>],
        entry: [&str; 2],
    ) -> Result<()> {
        let mut tensors = Vec::from_iter(tensors);
        tensors.sort_by_key(|tensor| &tensor.name);
        let mut checksums = Checksums::default();
        for tensor in &tensors {
            checksums.set(&tensor.name, 0);
        }
        files::write_aside(path, |aside| {
            let mut file = File::create(aside)?;
            file.write_all(&header(&tensors, entry, &checksums)?)?;
            for tensor in &tensors {
                let values = to_host(tensor.values.clone());
                let bytes: &[u8] = bytemuck::cast_slice(&values);
                checksums.set(&tensor.name, crc32fast::hash(bytes));
                file.write_all(bytes)?;
            }
            file.seek(SeekFrom::Start(0))?;
            file.write_all(&header(&tensors, entry, &checksums)?)
        })
    }
}

/// All that comes before the values.
fn header<B: Backend>(
    tensors: &[&NamedTensor<B>],
    [key, value]: [&str; 2],
    checksums: &Checksums,
) -> io::Result<Vec<u8>> {
    let mut end = 0;
    let places = tensors.iter().map(|tensor| {
        let start = end;
        end += tensor.shape.iter().product::<usize>() * size_of::<f32>();
        let place = TensorInfo {
            dtype: Dtype::F32,
            shape: tensor.shape.clone(),
            data_offsets: (start, end),
        };
        (tensor.name.clone(), place)
    });
    let mut header = json!(Metadata::new(None, places.collect()).map_err(io::Error::other)?);
    header["__metadata__"] = json!({key: value, files::CHECKSUM_KEY: checksums.to_metadata()});
    let mut header = header.to_string().into_bytes();
    // Readers that map the file need its values aligned.
    header.resize(header.len().next_multiple_of(LENGTH_BYTES as usize), b' ');
    Ok([&(header.len() as u64).to_le_bytes(), &header[..]].concat())
}

#[derive(Clone, Debug)]
pub struct NamedTensor<B: Backend> {
    pub name: String,
    pub shape: Vec<usize>,
    /// In row order.
    pub values: Tensor<B, 1>,
}
