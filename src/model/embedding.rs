//! An encoder's table of subword vectors, which is a quarter of its weights or more.

use std::fmt;
use std::sync::Arc;

use burn::module::{Module, Param, ParamId};
use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor};
use half::bf16;

use super::Loader;
use super::loader::Source;
use crate::backend::{Fused, Matrix, indices, matrix, ops};
use crate::error::Result;

#[derive(Module, Debug)]
pub enum Embedding<B: Backend> {
    /// `[vocabulary, width]`
    Trainable(Param<Tensor<B, 2>>),
    /// In half the memory, for tagging in bf16 or int8.
    Rounded(Rounded),
}

#[derive(Module, Clone)]
pub struct Rounded {
    values: Arc<Vec<bf16>>,
    width: usize,
}

impl fmt::Debug for Rounded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Rounded").finish_non_exhaustive()
    }
}

impl<B: Fused> Embedding<B> {
    /// `shape` is `[vocabulary, width]`.
    pub fn load(loader: &mut Loader<B>, name: String, shape: [usize; 2]) -> Result<Self> {
        Ok(match loader.rounded(&name, &shape)? {
            Some(values) => Self::Rounded(Rounded {
                values: Arc::new(values),
                width: shape[1],
            }),
            None => Self::Trainable(loader.parameter(name, shape, Source::Files)?),
        })
    }

    /// Returns `[ids, width]`.
    pub fn forward(&self, ids: Tensor<B::Plain, 1, Int>) -> Matrix<B> {
        match self {
            Self::Trainable(table) => ops::pick_rows(table.val(), ids),
            Self::Rounded(Rounded { values, width }) => {
                let (device, ids) = (ids.device(), ids.into_data());
                let row = |id: i64| &values[id as usize * width..][..*width];
                let picked = ids.iter().flat_map(row).map(|value| value.to_f32());
                matrix(picked.collect(), *width, &device)
            }
        }
    }

    /// Leaves only `rows` in a trainable table, so that its gradient has only those. Returns the
    /// parameter's id, which does not change.
    pub fn keep_only(&mut self, rows: &[usize]) -> Option<ParamId> {
        let Self::Trainable(table) = self else {
            return None;
        };
        let whole = table.val().set_require_grad(false);
        let rows = indices(rows.iter().copied(), &whole.device());
        *table = Param::initialized(table.id, whole.select(0, rows).require_grad());
        Some(table.id)
    }
}
