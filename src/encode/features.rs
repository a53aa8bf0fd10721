//! A vector for each word of a corpus, kept in a file.
//!
//! The system's page cache holds as much of it in memory as fits, so small and large corpora go
//! the same way.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use positioned_io::ReadAt;

use crate::error::{Error, Result};
use crate::files;

#[derive(Debug)]
pub struct FeatureFile {
    path: PathBuf,
    file: File,
    width: usize,
}

impl FeatureFile {
    pub fn bytes(words: usize, width: usize) -> u64 {
        (words * width * size_of::<f32>()) as u64
    }

    /// `rows` are parts of `[words, width]`, in order. After an error there is no file.
    pub fn write(path: &Path, rows: impl Iterator<Item = Result<Vec<f32>>>) -> Result<()> {
        let mut failure = None;
        let written = files::write_aside(path, |aside| {
            let mut file = BufWriter::new(File::create(aside)?);
            for rows in rows {
                let rows =
                    rows.map_err(|error| std::io::Error::other(failure.insert(error).clone()))?;
                file.write_all(bytemuck::cast_slice(&rows))?;
            }
            file.flush()
        });
        failure.map_or(written, Err)
    }

    pub fn is_whole(path: &Path, words: usize, width: usize) -> bool {
        path.metadata()
            .is_ok_and(|file| file.len() == Self::bytes(words, width))
    }

    pub fn open(path: &Path, width: usize) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            file: File::open(path).map_err(|cause| Error::io("cannot read", path, cause))?,
            width,
        })
    }

    /// Adds these words' vectors to the end of `values`.
    pub(super) fn read(&self, words: Range<usize>, values: &mut Vec<f32>) -> Result<()> {
        let start = values.len();
        values.resize(start + words.len() * self.width, 0.0);
        let bytes = bytemuck::cast_slice_mut(&mut values[start..]);
        let read = self
            .file
            .read_exact_at(Self::bytes(words.start, self.width), bytes);
        read.map_err(|cause| Error::io("cannot read", &self.path, cause))
    }
}
