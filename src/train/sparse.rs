//! The gradient of the subword table, for only the rows that a step uses.
//!
//! A step uses a few hundred of the table's rows. It runs on a copy of the network whose table has
//! only those, and the gradient goes to the optimizer with a list of which they are.

use burn::backend::Autodiff;
use burn::module::ParamId;
use burn::optim::GradientsParams;
use burn::tensor::{Tensor, TensorData};

use crate::backend::{Kernels, to_host};
use crate::encode::Batch;
use crate::model::Network;

/// Burn's gradients hold only floats, and f32 counts exactly up to here.
const MOST_ROWS: usize = 1 << 24;

pub struct UsedRows {
    table: ParamId,
    /// Ascending.
    rows: Vec<usize>,
}

impl UsedRows {
    /// Cuts down the network's table, and renumbers the batches' subwords to match. A GPU keeps the
    /// whole table, where updating all of it takes less than uploading a list.
    pub fn select<B: Kernels>(
        network: &mut Network<Autodiff<B>>,
        batches: &mut [Batch],
    ) -> Option<Self> {
        let encoder = &mut network.body.finetune_mut().filter(|_| !B::IS_GPU)?.encoder;
        let ids = batches.iter().flat_map(|batch| &batch.ids);
        let mut rows = Vec::from_iter(ids.map(|&id| id as usize));
        rows.sort_unstable();
        rows.dedup();
        rows.last().filter(|&&last| last < MOST_ROWS)?;
        let table = encoder.parts_mut().subwords().keep_only(&rows)?;
        for id in batches.iter_mut().flat_map(|batch| &mut batch.ids) {
            *id = rows.partition_point(|&row| row < *id as usize) as u32;
        }
        Some(Self { table, rows })
    }

    pub fn attach<B: Kernels>(self, grads: &mut GradientsParams, device: &B::Device) {
        let rows = Vec::from_iter(self.rows.iter().map(|&row| row as f32));
        let rows = Tensor::<B, 1>::from_data(TensorData::new(rows, [self.rows.len()]), device);
        grads.register(list_id(self.table), rows);
    }
}

/// The rows of `parameter` that its gradient is for, unless that is all of them.
pub fn rows_of<B: Kernels>(grads: &GradientsParams, parameter: ParamId) -> Option<Vec<usize>> {
    let rows = to_host(grads.get::<B, 1>(list_id(parameter))?);
    Some(rows.into_iter().map(|row| row as usize).collect())
}

/// Ids are random, so this is no other parameter's.
fn list_id(table: ParamId) -> ParamId {
    ParamId::from(!table.val())
}
