//! The left factor of a product, as chunks of rows that tasks share.

use rayon::prelude::*;

use super::pack::Words;
use crate::backend::cpu::view::{Block, Rows};

pub enum LeftChunks<'a> {
    /// f32 in row order already has the kernels' layout, so it is not copied.
    InPlace {
        rows: Rows<'a, u32>,
        chunk_rows: usize,
    },
    Packed {
        chunks: Vec<Words>,
        stride: usize,
    },
}

impl<'a> LeftChunks<'a> {
    pub fn in_place(source: Block<'a>, chunk_rows: usize) -> Self {
        let rows = source.rows.cast();
        Self::InPlace { rows, chunk_rows }
    }

    /// Packs `count` chunks on all threads. `pack` returns one as rows of `stride` words.
    pub fn packed(
        count: usize,
        stride: usize,
        pack: impl Fn(usize) -> Words + Send + Sync,
    ) -> Self {
        let chunks = (0..count).into_par_iter().map(pack).collect();
        Self::Packed { chunks, stride }
    }

    pub fn chunk(&self, number: usize) -> Rows<'_, u32> {
        match self {
            Self::InPlace { rows, chunk_rows } => rows.at(number * chunk_rows, 0),
            Self::Packed { chunks, stride } => Rows {
                values: &chunks[number],
                stride: *stride,
            },
        }
    }
}
