//! Flash attention over packed segments.
//!
//! The rows are cut into tiles, whatever segments they belong to. A tile goes through the band of
//! rows that any of its own can see, so the scores exist only in shared memory, a tile at a time.
//! They and the softmax are f32 in every precision.

mod backward;
mod forward;
mod mask;
mod tile;

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::dropout::Noise;
use super::launch::{array, dims, empty, empty_like, vector_size};
use mask::MaskLaunch;
use tile::Tiling;

pub struct Attention<R: CubeRuntime> {
    qkv: CubeTensor<R>,
    /// `[rows, 2]`: the start and end of each row's segment.
    segments: CubeTensor<R>,
    radius: usize,
    noise: Option<Noise<R>>,
    tiling: Tiling,
}

impl<R: CubeRuntime> Attention<R> {
    /// `None` if a head is too wide for the device's shared memory.
    pub fn new(
        qkv: CubeTensor<R>,
        segments: CubeTensor<R>,
        radius: usize,
        heads: usize,
        noise: Option<Noise<R>>,
    ) -> Option<Self> {
        let ([rows, columns], device) = (dims(&qkv), qkv.client.properties());
        let shape = [heads, columns / 3 / heads];
        Some(Self {
            tiling: Tiling::choose(device, qkv.dtype, shape, noise.is_some())?,
            qkv,
            segments,
            radius: radius.min(rows),
            noise,
        })
    }

    fn cubes(&self) -> CubeCount {
        let tiles = dims(&self.qkv)[0].div_ceil(self.tiling.rows);
        CubeCount::new_2d(tiles as u32, self.tiling.heads as u32)
    }

    fn mask(&self) -> MaskLaunch<R> {
        let noise = self.noise.as_ref();
        MaskLaunch::new(
            array(&self.segments),
            self.radius,
            array(noise.map_or(&self.segments, |noise| &noise.seeds)),
            noise.map_or(0.0, |noise| noise.rate),
            noise.map_or(0, |noise| noise.site),
        )
    }

    fn scale(&self) -> f32 {
        (self.tiling.head_width as f32).sqrt().recip()
    }

    /// Returns the output, and the logarithm of each softmax's denominator.
    pub fn forward(&self) -> [CubeTensor<R>; 2] {
        let (Self { qkv, tiling, .. }, [rows, columns]) = (self, dims(&self.qkv));
        let output = empty(qkv, [rows, columns / 3], qkv.dtype);
        let log_sums = empty(qkv, [rows, tiling.heads], DType::F32);
        forward::attend_kernel::launch(
            &qkv.client,
            self.cubes(),
            CubeDim::new_1d(tiling.units() as u32),
            vector_size(tiling.head_width),
            array(qkv),
            self.mask(),
            array(&output),
            array(&log_sums),
            self.scale(),
            *tiling,
            [qkv.dtype.into(), tiling.factor],
        );
        [output, log_sums]
    }

    pub fn backward(
        &self,
        [output, log_sums]: [CubeTensor<R>; 2],
        grad: CubeTensor<R>,
    ) -> CubeTensor<R> {
        let Self { qkv, tiling, .. } = self;
        assert_eq!(grad.dtype, qkv.dtype);
        let means = empty_like(&log_sums, DType::F32);
        let qkv_grad = empty_like(qkv, qkv.dtype);
        for as_queries in [true, false] {
            backward::attend_backward_kernel::launch(
                &qkv.client,
                self.cubes(),
                CubeDim::new_1d(tiling.units() as u32),
                vector_size(tiling.head_width),
                array(qkv),
                self.mask(),
                array(&output),
                array(&log_sums),
                array(&grad),
                array(&means),
                array(&qkv_grad),
                self.scale(),
                as_queries,
                *tiling,
                [qkv.dtype.into(), tiling.factor],
            );
        }
        qkv_grad
    }
}
