//! Blockwise attention in plain Burn.
//!
//! The rows are cut into tiles. Each tile is scored against the band of rows that it can see, and
//! many tiles go through one batched product, so the number of launches does not grow with the
//! number of segments. Scores are never kept: the backward pass computes them again.

use std::ops::Range;

use burn::tensor::backend::Backend;
use burn::tensor::{Int, Tensor};

use super::split;
use crate::backend::attention_mask::visible;
use crate::backend::kernels::Attended;
use crate::backend::{AttentionMask, IMPOSSIBLE, Matmul, Matrix, indices, matrix};

/// The most scores that exist at once. Tests use a small limit to reach the code for many groups.
const SCORE_BUDGET: usize = if cfg!(test) { 1 << 17 } else { 1 << 26 };

/// A group of tiles that are scored together.
pub struct Tiles<B: Backend> {
    /// The tiles' rows, and the rows of their bands. Past the end the last row is repeated.
    own: Tensor<B, 1, Int>,
    band: Tensor<B, 1, Int>,
    /// The first and last row that each own row sees: `[tiles, 1, tile, 1]`.
    first_visible: Tensor<B, 4>,
    last_visible: Tensor<B, 4>,
    /// The bands' row numbers, which go on past the end and so are hidden: `[tiles, 1, 1, band]`.
    band_numbers: Tensor<B, 4>,
}

impl<B: Backend> Tiles<B> {
    fn plan(mask: &AttentionMask<B>, device: &B::Device) -> Vec<Self> {
        let rows = mask.segments().iter().flat_map(|segment| {
            let rows = segment.clone();
            rows.map(move |row| visible(row, segment, mask.radius))
        });
        let seen: Vec<Range<usize>> = rows.collect();
        let last = seen.len() - 1;
        let widest = seen.iter().map(Range::len).max().unwrap_or(1);
        let tile = if widest > 1024 { 512 } else { 64 };
        let bands = seen.chunks(tile);
        let band = bands.map(|rows| rows[rows.len() - 1].end - rows[0].start);
        let band = band.max().unwrap_or(1);

        let starts: Vec<usize> = (0..seen.len()).step_by(tile).collect();
        let groups = starts.chunks((SCORE_BUDGET / (mask.heads * tile * band)).max(1));
        let group = |starts: &[usize]| {
            let own = starts.iter().flat_map(|&start| start..start + tile);
            let own = own.map(|row| row.min(last));
            let band_starts = starts.iter().map(|&start| seen[start].start);
            let band_rows = band_starts.flat_map(|start| start..start + band);
            let numbers = |values: &mut dyn Iterator<Item = usize>, [height, width]: [usize; 2]| {
                let values = values.map(|value| value as f32).collect();
                matrix::<B>(values, width, device).reshape([starts.len(), 1, height, width])
            };
            Self {
                first_visible: numbers(&mut own.clone().map(|row| seen[row].start), [tile, 1]),
                last_visible: numbers(&mut own.clone().map(|row| seen[row].end - 1), [tile, 1]),
                band_numbers: numbers(&mut band_rows.clone(), [1, band]),
                own: indices(own, device),
                band: indices(band_rows.map(|row| row.min(last)), device),
            }
        };
        groups.map(group).collect()
    }

    /// The additive mask, 0 where a row may attend and [`IMPOSSIBLE`] elsewhere:
    /// `[tiles, 1, tile, band]`.
    fn bias(&self) -> Tensor<B, 4> {
        let before = self.first_visible.clone() - self.band_numbers.clone();
        let after = self.band_numbers.clone() - self.last_visible.clone();
        (before.clamp(0, 1) + after.clamp(0, 1)) * IMPOSSIBLE
    }

    /// Applies any dropout to `[tiles, heads, tile, band]`, where the tiles' own rows are the queries,
    /// or else the keys.
    fn dropout(
        &self,
        mask: &AttentionMask<B>,
        own_are_queries: bool,
    ) -> impl Fn(Tensor<B, 4>) -> Tensor<B, 4> {
        let mask = mask.weight_dropout().map(|dropout| {
            let mut draws = dropout.draws::<B>(&self.own.device());
            draws.rotate_left(usize::from(!own_are_queries));
            let [[own, _], [_, band]] = draws.map(|draws| self.gather(&draws, mask.heads));
            dropout.mask(own + band.transpose())
        });
        move |weights| mask.iter().cloned().fold(weights, Tensor::mul)
    }

    /// `[rows, heads × n]` to `[tiles, heads, tile, n]` and `[tiles, heads, band, n]`.
    fn gather(&self, source: &Matrix<B>, heads: usize) -> [Tensor<B, 4>; 2] {
        let count = self.band_numbers.dims()[0];
        [&self.own, &self.band].map(|rows| {
            let shape = [
                count,
                rows.dims()[0] / count,
                heads,
                source.dims()[1] / heads,
            ];
            let picked = source.clone().select(0, rows.clone());
            picked.reshape(shape).swap_dims(1, 2)
        })
    }
}

fn tiles<'a, B: Backend>(mask: &'a AttentionMask<B>, device: &B::Device) -> &'a [Tiles<B>] {
    mask.tiles.get_or_init(|| Tiles::plan(mask, device))
}

/// Groups of `[tiles, heads, tile, n]` to `[rows, heads × n]`.
fn join<B: Backend>(groups: Vec<Tensor<B, 4>>, rows: usize) -> Matrix<B> {
    let tiles = Tensor::cat(groups, 0);
    let [count, heads, tile, width] = tiles.dims();
    let joined = tiles.swap_dims(1, 2).reshape([count * tile, heads * width]);
    joined.narrow(0, 0, rows)
}

/// The factor on every score: 1 / √(head width).
fn score_scale<B: Backend>(qkv: &Matrix<B>, heads: usize) -> f32 {
    ((qkv.dims()[1] / 3 / heads) as f32).sqrt().recip()
}

pub fn attend<B: Matmul>(qkv: Matrix<B>, mask: &AttentionMask<B>) -> Attended<B> {
    let [rows, _] = qkv.dims();
    let scale = score_scale(&qkv, mask.heads);
    let (mut outputs, mut log_sums) = (Vec::new(), Vec::new());
    for tiles in tiles(mask, &qkv.device()) {
        let [own, band] = tiles.gather(&qkv, 3 * mask.heads);
        let ([queries, _, _], [_, keys, values]) = (split(own, 1), split(band, 1));
        let scores = B::matmul(queries, keys.transpose()) * scale + tiles.bias();
        let highest = scores.clone().detach().max_dim(3);
        let weights = (scores - highest.clone()).exp();
        let sums = weights.clone().sum_dim(3);
        let weights = tiles.dropout(mask, true)(weights);
        outputs.push(B::matmul(weights, values) / sums.clone());
        log_sums.push(sums.log() + highest);
    }
    Attended {
        output: join(outputs, rows),
        log_sums: join(log_sums, rows),
    }
}

/// The mask is symmetric, so a tile's band holds both the keys of its queries and the queries of
/// its keys. Each tile therefore sums the whole gradient of its own rows, and nothing is scattered.
pub fn attend_backward<B: Matmul>(
    qkv: Matrix<B>,
    mask: &AttentionMask<B>,
    attended: Attended<B>,
    grad: Matrix<B>,
) -> Matrix<B> {
    let ([rows, width], heads) = (grad.dims(), mask.heads);
    let scale = score_scale(&qkv, heads);
    let times = |left: &Tensor<B, 4>, right| B::matmul(left.clone(), right);
    // Softmax's backward pass subtracts the weighted mean of the gradient, which is grad · output.
    let means = (grad.clone() * attended.output).reshape([rows, heads, width / heads]);
    let means = means.sum_dim(2).reshape([rows, heads]);

    let groups = tiles(mask, &qkv.device()).iter().map(|tiles| {
        let [own, band] = tiles.gather(&qkv, 3 * heads);
        let [queries, keys, values] = split(own, 1);
        let [band_queries, band_keys, band_values] = split(band, 1);
        let [grads, band_grads] = tiles.gather(&grad, heads);
        let [log_sums, band_log_sums] = tiles.gather(&attended.log_sums, heads);
        let [means, band_means] = tiles.gather(&means, heads);
        let bias = tiles.bias();

        let scores = times(&queries, band_keys.clone().transpose()) * scale + bias.clone();
        let slopes = tiles.dropout(mask, true)(times(&grads, band_values.transpose())) - means;
        let query_grads = times(&((scores - log_sums).exp() * slopes * scale), band_keys);

        let scores = times(&keys, band_queries.clone().transpose()) * scale + bias;
        let weights = (scores - band_log_sums.transpose()).exp();
        let drop_some = tiles.dropout(mask, false);
        let slopes =
            drop_some(times(&values, band_grads.clone().transpose())) - band_means.transpose();
        let value_grads = times(&drop_some(weights.clone()), band_grads);
        let key_grads = times(&(weights * slopes * scale), band_queries);
        Tensor::cat(vec![query_grads, key_grads, value_grads], 1)
    });
    join(groups.collect(), rows)
}
