//! Reading and writing weights a tensor at a time, so that no second copy of a model is ever in
//! memory. Each format only says where its tensors lie; the values are read here.

mod checksums;
mod pickle;
mod pytorch;
mod safetensors;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crc32fast::Hasher;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use positioned_io::ReadAt;
use rayon::prelude::*;

use self::checksums::Checksums;
pub use self::safetensors::NamedTensor;
use crate::error::{Error, ErrorKind, Result};
use crate::files;

const VALUES_PER_READ: usize = 1 << 16;
/// Enough of a file's beginning to tell its format.
const SIGNATURE_BYTES: u64 = 32;

/// A safetensors file, or a state dictionary that `torch.save` wrote.
/// It stays open, so it can still be read after it is replaced or deleted.
#[derive(Clone)]
pub struct WeightFile {
    path: PathBuf,
    file: Arc<File>,
    contents: Arc<Contents>,
}

#[derive(Default)]
struct Contents {
    tensors: BTreeMap<String, Stored>,
    metadata: HashMap<String, String>,
    checksums: Checksums,
}

impl Contents {
    /// `DataParallel` and `torch.compile` each put a prefix before every name.
    fn unwrap_names(&mut self) {
        for wrapper in ["module.", "_orig_mod.", "module."] {
            if self.tensors.keys().all(|name| name.starts_with(wrapper)) {
                let tensors = std::mem::take(&mut self.tensors).into_iter();
                let unwrapped =
                    tensors.map(|(name, stored)| (name[wrapper.len()..].to_owned(), stored));
                self.tensors = unwrapped.collect();
            }
        }
    }
}

/// A tensor whose values all lie within the file.
struct Stored {
    element: Element,
    shape: Vec<usize>,
    /// The byte at which its first value begins.
    start: u64,
    /// `None` if the values are in row order.
    scattered: Option<Scattered>,
}

#[derive(Clone)]
enum Element {
    F32,
    F16,
    Bf16,
    /// By the format's name for it.
    Other(String),
}

/// A view of a storage, measured in values.
struct Scattered {
    strides: Vec<usize>,
    /// From its first value to just after its last.
    span: usize,
}

impl Scattered {
    /// Where the value that is `index`th in row order lies in the span.
    fn place(&self, shape: &[usize], mut index: usize) -> usize {
        let mut place = 0;
        for (size, stride) in shape.iter().zip(&self.strides).rev() {
            place += index % size * stride;
            index /= size;
        }
        place
    }
}

impl WeightFile {
    /// The format is told by the contents, not by the name.
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |cause| Error::io("cannot read", path, cause);
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let mut signature = Vec::new();
        let read = (&file).take(SIGNATURE_BYTES).read_to_end(&mut signature);
        read.map_err(unreadable)?;
        let mut contents = match pytorch::Container::of(&signature) {
            Some(container) => container.contents(path, &file, size)?,
            None => safetensors::contents(path, &file, size)?,
        };
        contents.unwrap_names();
        Ok(Self {
            path: path.to_owned(),
            file: Arc::new(file),
            contents: Arc::new(contents),
        })
    }

    /// In the file's order.
    pub fn names(&self) -> Vec<String> {
        let tensors = &self.contents.tensors;
        let mut names: Vec<String> = tensors.keys().cloned().collect();
        names.sort_by_key(|name| tensors[name].start);
        names
    }

    pub fn has_any(&self, prefix: &str) -> bool {
        let mut names = self.contents.tensors.keys();
        names.any(|name| name.starts_with(prefix))
    }

    pub fn has(&self, name: &str) -> bool {
        self.contents.tensors.contains_key(name)
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        Some(self.contents.metadata.get(key)?)
    }

    /// Fails as [`Self::read`] would for a tensor that is missing or has another shape.
    pub fn check(&self, name: &str, shape: &[usize]) -> Result<()> {
        self.stored(name, shape).map(|_| ())
    }

    fn stored(&self, name: &str, shape: &[usize]) -> Result<&Stored> {
        let Some(stored) = self.contents.tensors.get(name) else {
            return Err(self.misfit(format!("has no `{name}`")));
        };
        if stored.shape != shape {
            let found = &stored.shape;
            return Err(self.misfit(format!("has `{name}` of shape {found:?}, not {shape:?}")));
        }
        Ok(stored)
    }

    /// A tensor that must be there, with this shape, finite, and as it was saved. Returns it in row order.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.read_chunks(name, shape, |values, read| read(values))
    }

    /// As [`Self::read`], without ever holding the whole tensor in f32.
    pub fn read_as_bf16(&self, name: &str, shape: &[usize]) -> Result<Vec<bf16>> {
        self.read_chunks(name, shape, |rounded, read| {
            let mut values = vec![0.0; rounded.len()];
            read(&mut values)?;
            rounded.convert_from_f32_slice(&values);
            Ok(())
        })
    }

    /// `fill` is given each chunk of the result, and a function that reads that chunk's values.
    fn read_chunks<T: Clone + Default + Send>(
        &self,
        name: &str,
        shape: &[usize],
        fill: impl Fn(&mut [T], &mut dyn FnMut(&mut [f32]) -> Result<()>) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let stored = self.stored(name, shape)?;
        let read_run = |skip, values: &mut [f32]| self.read_run(name, stored, skip, values);
        let mut span = vec![0.0; stored.scattered.as_ref().map_or(0, |view| view.span)];
        read_run(0, &mut span)?;
        let read = |skip: usize, values: &mut [f32]| {
            match &stored.scattered {
                None => read_run(skip, values)?,
                Some(view) => {
                    for (value, index) in values.iter_mut().zip(skip..) {
                        *value = span[view.place(shape, index)];
                    }
                }
            }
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
        };
        // Cleared on all threads, since on one that takes as long as the reading.
        let mut values: Vec<T> =
            rayon::iter::repeat_n(T::default(), shape.iter().product()).collect();
        let chunks = values.par_chunks_mut(VALUES_PER_READ).enumerate();
        // We write only f32, so any other type is the work of a program that kept our metadata.
        let checksums = &self.contents.checksums;
        let is_checked = matches!(stored.element, Element::F32) && checksums.has(name);
        let hashed = chunks.map(|(chunk, values)| {
            let mut hasher = Hasher::new();
            fill(values, &mut |values| {
                read(chunk * VALUES_PER_READ, values)?;
                if is_checked {
                    hasher.update(bytemuck::cast_slice(values));
                }
                Ok(())
            })?;
            Ok(hasher)
        });
        let whole = hashed.try_reduce(Hasher::new, |mut before, after| {
            before.combine(&after);
            Ok::<_, Error>(before)
        })?;
        if is_checked {
            checksums.verify(&self.path, name, whole.finalize())?;
        }
        Ok(values)
    }

    /// Values that are neighbours in the file, from `skip` values after the tensor's first.
    fn read_run(&self, name: &str, stored: &Stored, skip: usize, values: &mut [f32]) -> Result<()> {
        let read = |width: usize, bytes: &mut [u8]| {
            let start = stored.start + (skip * width) as u64;
            let read = self.file.read_exact_at(start, bytes);
            read.map_err(|cause| Error::io("cannot read", &self.path, cause))
        };
        let widen: fn(u16) -> f32 = match &stored.element {
            Element::F32 => return read(size_of::<f32>(), bytemuck::cast_slice_mut(values)),
            Element::F16 => |bits| f16::from_bits(bits).to_f32(),
            Element::Bf16 => |bits| bf16::from_bits(bits).to_f32(),
            Element::Other(other) => {
                return Err(self.misfit(format!("has `{name}` as {other}, not F32, F16 or BF16")));
            }
        };
        let mut halves = vec![0_u16; values.len()];
        read(size_of::<u16>(), bytemuck::cast_slice_mut(&mut halves))?;
        for (value, bits) in values.iter_mut().zip(halves) {
            *value = widen(bits);
        }
        Ok(())
    }

    pub(super) fn misfit(&self, what: String) -> Error {
        Error::new(ErrorKind::Model, format!("{} {what}", self.path.display()))
            .with_hint("the weights and config.json must come from the same model")
    }
}
