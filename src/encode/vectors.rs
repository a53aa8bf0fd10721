//! Pretrained word vectors, and the one file that a saved model keeps them in.

#[cfg(test)]
mod tests;
mod text;

use std::collections::HashMap;
use std::path::Path;
use std::{fmt, fs, io};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::error::{Error, Result};
use crate::files;

/// About the root mean square of GloVe's numbers, which the published recipes assume.
const USUAL_SCALE: f64 = 0.4;

/// At least one word, each with a vector of finite numbers.
#[derive(Clone, PartialEq)]
pub struct Vectors {
    width: usize,
    /// `[rows, width]`. Words with the same vector share a row.
    values: Vec<f32>,
    rows: HashMap<Box<str>, u32>,
}

impl Vectors {
    /// Reads the text format of GloVe, fastText or word2vec, gzipped or not.
    /// A word that comes twice keeps its first vector.
    pub fn read(path: &Path) -> Result<Self> {
        text::read(path)
    }

    /// All multiplied by one factor. Vectors of a larger scale saturate an LSTM and drown what
    /// they are joined to, and smaller ones are drowned.
    pub fn at_usual_scale(mut self) -> Self {
        let squares: f64 = self
            .values
            .iter()
            .map(|&value| f64::from(value).powi(2))
            .sum();
        if squares > 0.0 {
            let factor = USUAL_SCALE / (squares / self.values.len() as f64).sqrt();
            for value in &mut self.values {
                *value = (f64::from(*value) * factor) as f32;
            }
        }
        self
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Tries the word, then its lower case, then that with each digit as `0`, then as `#`:
    /// published vectors were made from text in each of these forms.
    pub fn get(&self, word: &str) -> Option<&[f32]> {
        let row = self.rows.get(word).or_else(|| {
            let lower = word.to_lowercase();
            let masked = |mask| {
                self.rows
                    .get(&*lower.replace(|c: char| c.is_ascii_digit(), mask))
            };
            self.rows
                .get(&*lower)
                .or_else(|| masked("0"))
                .or_else(|| masked("#"))
        })?;
        Some(&self.values[*row as usize * self.width..][..self.width])
    }

    /// Writes a safetensors file of `vectors`, `[rows, width]`; `words`, sorted, as lines of
    /// UTF-8; and `rows`, `[words]`, which leads from one to the other.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut entries = Vec::from_iter(self.rows.iter().map(|(word, &row)| (&**word, row)));
        entries.sort_unstable();
        let (words, rows): (Vec<&str>, Vec<u32>) = entries.into_iter().unzip();
        let words = words.join("\n");
        let shape = vec![self.values.len() / self.width, self.width];
        let write = |aside: &Path| {
            let vectors = TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(&self.values))?;
            let words = TensorView::new(Dtype::U8, vec![words.len()], words.as_bytes())?;
            let rows = TensorView::new(Dtype::U32, vec![rows.len()], bytemuck::cast_slice(&rows))?;
            let tensors = [("vectors", vectors), ("words", words), ("rows", rows)];
            let checksum = checksum(tensors.each_ref().map(|(_, tensor)| tensor.data()));
            let metadata = HashMap::from([(files::CHECKSUM_KEY.to_owned(), checksum)]);
            safetensors::serialize_to_file(tensors, Some(metadata), aside)
        };
        files::write_aside(path, |aside| {
            write(aside).map_err(|cause| match cause {
                SafeTensorError::IoError(cause) => cause,
                other => io::Error::other(other),
            })
        })
    }

    /// Reads what [`Self::save`] wrote.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|cause| Error::io("cannot read", path, cause))?;
        let vectors = Self::from_saved(&bytes).map_err(|cause| files::damaged(path, cause))?;
        match is_altered(&bytes) {
            Some(true) => Err(files::altered(path, "its data")),
            _ => Ok(vectors),
        }
    }

    fn from_saved(bytes: &[u8]) -> Result<Self, String> {
        let file = SafeTensors::deserialize(bytes).map_err(|cause| cause.to_string())?;
        let tensor = |name: &str, dtype: Dtype| {
            let found = file.tensor(name).ok().filter(|it| it.dtype() == dtype);
            found.ok_or_else(|| format!("it has no `{name}` of type {dtype}"))
        };
        let vectors = tensor("vectors", Dtype::F32)?;
        let &[height, width @ 1..=usize::MAX] = vectors.shape() else {
            return Err(format!("`vectors` has the shape {:?}", vectors.shape()));
        };
        let values: Vec<f32> = bytemuck::pod_collect_to_vec(vectors.data());
        if !values.iter().all(|value| value.is_finite()) {
            return Err("a vector holds NaN or infinity".to_owned());
        }
        let words = tensor("words", Dtype::U8)?;
        let words = str::from_utf8(words.data())
            .map_err(|_| "its words are not UTF-8")?
            .split('\n');
        let rows: Vec<u32> = bytemuck::pod_collect_to_vec(tensor("rows", Dtype::U32)?.data());
        if words.clone().count() != rows.len() || rows.iter().any(|&row| row as usize >= height) {
            return Err("its words do not match its vectors".to_owned());
        }
        let rows = words.map(Box::from).zip(rows).collect();
        Ok(Self {
            width,
            values,
            rows,
        })
    }
}

/// Of the bytes of `vectors`, `words` and `rows`.
fn checksum(tensors: [&[u8]; 3]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    tensors.iter().for_each(|bytes| hasher.update(bytes));
    format!("{:08x}", hasher.finalize())
}

/// `None` for a file that was saved with no checksum.
fn is_altered(bytes: &[u8]) -> Option<bool> {
    let (_, header) = SafeTensors::read_metadata(bytes).ok()?;
    let saved = header.metadata().as_ref()?.get(files::CHECKSUM_KEY)?;
    let file = SafeTensors::deserialize(bytes).ok()?;
    let [vectors, words, rows] = ["vectors", "words", "rows"].map(|name| file.tensor(name).ok());
    Some(*saved != checksum([vectors?.data(), words?.data(), rows?.data()]))
}

impl fmt::Debug for Vectors {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (words, rows, width) = (self.rows.len(), self.values.len() / self.width, self.width);
        write!(formatter, "Vectors({words} words, [{rows}, {width}])")
    }
}
