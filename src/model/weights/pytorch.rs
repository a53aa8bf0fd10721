//! Where the tensors lie in a file from `torch.save`: a pickle describes each as a view of a
//! storage, and the storages' bytes are kept beside the pickle.
//!
//! `burn-store` 0.21 is not used because it ignores strides, and so would scramble the transposed
//! weights of checkpoints that were converted from TensorFlow.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::ops::Range;
use std::path::Path;

use zip::{CompressionMethod, ZipArchive};

use super::pickle::{Id, Object, Pickle, invalid};
use super::{Contents, Element, Scattered, Stored};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

const LEGACY_MAGIC: [u8; 10] = [0x6c, 0xfc, 0x9c, 0x46, 0xf9, 0x20, 0x6a, 0xa8, 0x50, 0x19];
const MOST_DIMENSIONS: usize = 64;

/// The bytes of the file that each storage takes, by its key.
type Places = HashMap<String, Range<u64>>;

#[derive(Clone, Copy)]
pub(super) enum Container {
    Zip,
    /// Before PyTorch 1.6.
    Legacy,
}

impl Container {
    pub(super) fn of(signature: &[u8]) -> Option<Self> {
        if signature.starts_with(b"PK\x03\x04") {
            return Some(Self::Zip);
        }
        let mut windows = signature.windows(LEGACY_MAGIC.len());
        windows
            .any(|bytes| bytes == LEGACY_MAGIC)
            .then_some(Self::Legacy)
    }

    pub(super) fn contents(self, path: &Path, file: &File, size: u64) -> Result<Contents> {
        let read = || {
            let mut reader = BufReader::new(file);
            reader.rewind()?;
            let (pickle, places) = match self {
                Self::Zip => read_zip(reader)?,
                Self::Legacy => read_legacy(reader, size)?,
            };
            if places.values().any(|place| place.end > size) {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            tensors(&pickle, &places)
        };
        read().map_err(|cause: io::Error| match cause.kind() {
            io::ErrorKind::UnexpectedEof => files::damaged(path, "it ends too soon"),
            io::ErrorKind::InvalidData => files::damaged(path, cause),
            io::ErrorKind::Unsupported => {
                Error::new(ErrorKind::Model, format!("{} {cause}", path.display())).with_hint(
                    "load the model in transformers, and write it again with `save_pretrained`",
                )
            }
            _ => Error::io("cannot read", path, cause),
        })
    }
}

fn unsupported(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, what)
}

/// An uncompressed archive of `NAME/data.pkl`, and `NAME/data/KEY` for each storage.
fn read_zip(reader: BufReader<&File>) -> io::Result<(Pickle, Places)> {
    let broken = |cause| invalid(format!("its archive is cut short or invalid ({cause})"));
    let mut archive = ZipArchive::new(reader).map_err(broken)?;
    let mut pickle = None;
    let mut places = Places::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(broken)?;
        let name = entry
            .name()
            .split_once('/')
            .unwrap_or_default()
            .1
            .to_owned();
        let key = name.strip_prefix("data/");
        if key.is_none() && name != "data.pkl" && name != "byteorder" {
            continue;
        }
        let is_plain = entry.compression() == CompressionMethod::Stored && !entry.encrypted();
        let Some(start) = entry.data_start().filter(|_| is_plain) else {
            return Err(unsupported(
                "has been compressed or encrypted since PyTorch wrote it",
            ));
        };
        if let Some(key) = key {
            places.insert(key.to_owned(), start..start.saturating_add(entry.size()));
        } else if name == "data.pkl" {
            pickle = Some(Pickle::read(&mut BufReader::new(entry))?);
        } else if io::read_to_string(entry.take(3))? == "big" {
            return Err(unsupported("is big-endian"));
        }
    }
    let pickle = pickle.ok_or_else(|| invalid("it is a zip archive, but not one of PyTorch's"))?;
    Ok((pickle, places))
}

/// Five pickles, and then each storage after its number of values.
fn read_legacy(mut reader: BufReader<&File>, size: u64) -> io::Result<(Pickle, Places)> {
    let mut next = || Pickle::read(&mut reader);
    let [_magic, _version, system, pickle, keys] = [next()?, next()?, next()?, next()?, next()?];
    let is_big_endian =
        |(key, value)| key == "little_endian" && matches!(system.get(value), Object::Bool(false));
    if system.entries(system.root).into_iter().any(is_big_endian) {
        return Err(unsupported("is big-endian"));
    }
    let storages = pickle
        .persistent()
        .filter_map(|id| Storage::described(&pickle, id));
    let widths: HashMap<&str, u64> = storages
        .map(|storage| (storage.key, storage.width))
        .collect();
    let unlisted = || invalid("its list of storages does not match its tensors");
    let mut places = Places::new();
    for &key in keys.sequence(keys.root).ok_or_else(unlisted)? {
        let key = keys.text(key).ok_or_else(unlisted)?;
        let width = widths
            .get(key)
            .ok_or_else(|| unsupported("has a kind of storage that is not known"))?;
        let mut count = [0; 8];
        reader.read_exact(&mut count)?;
        let start = reader.stream_position()?;
        let end = start.saturating_add(u64::from_le_bytes(count).saturating_mul(*width));
        reader.seek(io::SeekFrom::Start(end.min(size)))?;
        places.insert(key.to_owned(), start..end);
    }
    Ok((pickle, places))
}

struct Storage<'a> {
    key: &'a str,
    element: Element,
    /// The bytes in a value.
    width: u64,
}

impl<'a> Storage<'a> {
    /// From `("storage", class, key, device, length)`. The legacy format adds a sixth item, which
    /// has been `None` since PyTorch 0.4.
    fn described(pickle: &'a Pickle, description: Id) -> Option<Self> {
        let [_, class, key, _, _, rest @ ..] = pickle.sequence(description)? else {
            return None;
        };
        if rest
            .iter()
            .take(1)
            .any(|&view| !matches!(pickle.get(view), Object::None))
        {
            return None;
        }
        let class = pickle.global(*class)?.rsplit('.').next()?;
        let other = || Element::Other(class.to_owned());
        let (element, width) = match class.strip_suffix("Storage")? {
            "Float" => (Element::F32, 4),
            "Half" => (Element::F16, 2),
            "BFloat16" => (Element::Bf16, 2),
            "Bool" | "Byte" | "Char" | "QInt8" | "QUInt8" | "Untyped" => (other(), 1),
            "Short" => (other(), 2),
            "Int" | "QInt32" => (other(), 4),
            "Long" | "Double" | "ComplexFloat" => (other(), 8),
            "ComplexDouble" => (other(), 16),
            _ => return None,
        };
        Some(Self {
            key: pickle.text(*key)?,
            element,
            width,
        })
    }
}

/// Entries that are not tensors are passed over.
fn tensors(pickle: &Pickle, places: &Places) -> io::Result<Contents> {
    let mut contents = Contents::default();
    for (name, value) in pickle.entries(pickle.root) {
        let tensor = match pickle.call(value) {
            Some((function, [tensor, ..]))
                if function.starts_with("torch._utils._rebuild_parameter") =>
            {
                *tensor
            }
            _ => value,
        };
        if let Some((function, arguments)) = pickle.call(tensor)
            && function.starts_with("torch._utils._rebuild_tensor")
        {
            let stored = locate(pickle, arguments, places)
                .ok_or_else(|| invalid(format!("`{name}` is not a view of one of its storages")))?;
            contents.tensors.insert(name.to_owned(), stored);
        }
    }
    if contents.tensors.is_empty() {
        return Err(unsupported("is not a dictionary of tensors"));
    }
    Ok(contents)
}

/// From `(storage, offset, shape, strides, …)`, measured in values.
fn locate(pickle: &Pickle, arguments: &[Id], places: &Places) -> Option<Stored> {
    let &[storage, offset, shape, strides, ..] = arguments else {
        return None;
    };
    let &Object::Persistent(description) = pickle.get(storage) else {
        return None;
    };
    let storage = Storage::described(pickle, description)?;
    let place = places.get(storage.key)?;
    let counts = |id| -> Option<Vec<usize>> {
        let items = pickle
            .sequence(id)
            .filter(|items| items.len() <= MOST_DIMENSIONS)?;
        items.iter().map(|&item| pickle.count(item)).collect()
    };
    let (shape, strides) = (counts(shape)?, counts(strides)?);
    if shape.len() != strides.len() {
        return None;
    }
    let (mut length, mut span, mut is_in_row_order) = (1_usize, 1_usize, true);
    for (&size, &stride) in shape.iter().zip(&strides).rev() {
        is_in_row_order &= size == 1 || stride == length;
        length = length.checked_mul(size)?;
        span = span.checked_add(size.saturating_sub(1).checked_mul(stride)?)?;
    }
    let span = if length == 0 { 0 } else { span };
    let after =
        |byte: u64, values: usize| byte.checked_add(storage.width.checked_mul(values as u64)?);
    let start = after(place.start, pickle.count(offset)?)?;
    (after(start, span)? <= place.end).then_some(Stored {
        element: storage.element,
        shape,
        start,
        scattered: (!is_in_row_order).then_some(Scattered { strides, span }),
    })
}
