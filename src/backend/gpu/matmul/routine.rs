//! Those of CubeCL's matrix kernels that we use, and a way of launching them that mends a fault.
//!
//! A double-buffered kernel reads the inner dimension two stages at a time, but CubeCL has it check
//! that dimension's bound only if it is not a multiple of *one* stage. With an odd number of stages
//! it then reads past the end of each row.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;
use cubek::matmul::components::tile::TileMatmulKind;
use cubek::matmul::definition::{
    AvailableVectorSizes, MatmulGlobalElems, MatmulProblem, MatmulSetupError, TilingBlueprint,
};
use cubek::matmul::launch::{
    ConcreteInputsFactory, ConcreteOutputFactory, InputArg, MatmulArgs, OutputArg, TensorArgs,
    TensorMapArgs, launch_kernel,
};
use cubek::matmul::routines::double_unit::DoubleUnitAlgorithm;
use cubek::matmul::routines::ordered_double_buffering::{
    OrderedDoubleBufferingAlgorithm, OrderedSelectionArgs,
};
use cubek::matmul::routines::simple::{SimpleAlgorithm, SimpleArgs};
use cubek::matmul::routines::simple_unit::{SimpleUnitAlgorithm, SimpleUnitSelectionArgs};
use cubek::matmul::routines::specialized::{SpecializedAlgorithm, SpecializedStrategy};
use cubek::matmul::routines::{self, BlueprintStrategy, TileSizeSelection};
use cubek::std::InputBinding;
use serde::{Deserialize, Serialize};

/// Why a routine cannot run a matmul: usually that the device lacks its instructions.
pub type Unfit = Box<MatmulSetupError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Routine {
    /// On tensor cores, single-buffered. It takes any shape.
    Simple,
    /// The same, with several rows of tiles for each plane and `mma` instructions.
    MultiRow,
    /// On tensor cores, double-buffered.
    Ordered,
    /// On tensor cores, with planes of their own that load through Hopper's TMA.
    Tma,
    /// With no tensor cores, single-buffered. It takes any shape, on any device.
    Unit,
    UnitSmallTiles,
    UnitDouble,
}

impl Routine {
    /// The routines that may be faster on a device that runs this one.
    pub fn rivals(self) -> &'static [Self] {
        match self {
            Self::Simple => &[Self::MultiRow, Self::Ordered, Self::Tma],
            Self::Unit => &[Self::UnitSmallTiles, Self::UnitDouble],
            _ => &[],
        }
    }

    pub fn launch<R: CubeRuntime>(self, product: &Product<R>) -> Result<(), Unfit> {
        let tile_matmul = TileMatmulKind::Mma;
        match self {
            Self::Simple => product.plainly::<SimpleAlgorithm>(SimpleArgs::default()),
            Self::MultiRow => product.plainly::<SimpleAlgorithm>(SimpleArgs {
                tile_matmul,
                multi_rows: true,
            }),
            Self::Ordered => {
                product.plainly::<OrderedDoubleBufferingAlgorithm>(OrderedSelectionArgs {
                    tile_matmul,
                    partition_k: Some(2),
                    row_count: Some(8),
                    rows_per_plane: Some(2),
                })
            }
            Self::Tma => {
                let Product { result, .. } = product;
                product.launch::<TensorMapArgs, SpecializedAlgorithm>(
                    SpecializedStrategy { tile_matmul },
                    AvailableVectorSizes::from_type_size_tma(&result.client, result.elem_size()),
                )
            }
            Self::Unit => product.plainly::<SimpleUnitAlgorithm>(Default::default()),
            Self::UnitSmallTiles => {
                product.plainly::<SimpleUnitAlgorithm>(SimpleUnitSelectionArgs {
                    tile_size: TileSizeSelection::MinTileSize,
                })
            }
            Self::UnitDouble => product.plainly::<DoubleUnitAlgorithm>(Default::default()),
        }
    }
}

/// Each factor is in row order or column order, and may have gaps between its rows or columns.
pub struct Product<R: CubeRuntime> {
    pub left: CubeTensor<R>,
    pub right: CubeTensor<R>,
    pub result: CubeTensor<R>,
}

impl<R: CubeRuntime> Product<R> {
    /// The rows, the inner size and the columns, unless it is a batch of products.
    pub fn sizes(&self) -> Option<[usize; 3]> {
        match (&self.left.meta.shape()[..], &self.right.meta.shape()[..]) {
            (&[rows, inner], &[_, columns]) => Some([rows, inner, columns]),
            _ => None,
        }
    }

    /// Launches the routine with ordinary loads rather than TMA.
    fn plainly<A>(&self, settings: A::Strategy) -> Result<(), Unfit>
    where
        A: routines::Routine<(), Blueprint = TilingBlueprint>,
    {
        let [left, right, result] = self.tensors().map(CubeTensor::elem_size);
        let sizes = AvailableVectorSizes::from_type_sizes(&self.left.client, left, right, result);
        self.launch::<TensorArgs, A>(settings, sizes)
    }

    fn tensors(&self) -> [&CubeTensor<R>; 3] {
        [&self.left, &self.right, &self.result]
    }

    fn problem(&self) -> Result<MatmulProblem, Unfit> {
        let tensors = self.tensors();
        let [left_shape, right_shape, shape] = tensors.map(|it| it.meta.shape().clone());
        let [left_strides, right_strides, strides] = tensors.map(|it| it.meta.strides().clone());
        let [lhs, rhs, out] = tensors.map(|it| it.dtype.into());
        let addresses = tensors.map(CubeTensor::required_address_type);
        Ok(MatmulProblem::from_shapes_and_strides(
            left_shape,
            right_shape,
            shape,
            left_strides,
            right_strides,
            strides,
            MatmulGlobalElems { lhs, rhs, out },
            addresses.into_iter().fold(AddressType::U32, Ord::max),
            None,
            None,
        )?)
    }

    fn launch<Loads, A>(
        &self,
        settings: A::Strategy,
        sizes: AvailableVectorSizes,
    ) -> Result<(), Unfit>
    where
        Loads: MatmulArgs<Config = ()>,
        A: routines::Routine<(), Blueprint = TilingBlueprint>,
        InputArg<Loads>: ConcreteInputsFactory<A>,
        OutputArg<Loads>: ConcreteOutputFactory<A>,
    {
        let (client, problem) = (&self.left.client, self.problem()?);
        let sizes = sizes
            .filter_lhs_with_tensor(&problem.lhs_strides, &problem.lhs_shape, problem.lhs_layout)
            .filter_rhs_with_tensor(&problem.rhs_strides, &problem.rhs_shape, problem.rhs_layout)
            .filter_out_with_tensor(&problem.out_strides, &problem.out_shape)
            .pick_max()?;
        let device = A::device_settings(client, sizes);
        let strategy = BlueprintStrategy::Inferred(settings);
        let mut plan = A::expand_blueprint(&problem, &device, &strategy)?;

        // This adds the missing bounds check. A single-buffered kernel loses nothing by it but a
        // needless check.
        let stage = plan.blueprint.tiling_scheme.elements_per_stage_along_k() as usize;
        plan.blueprint.check_k_bounds |= !problem.k.is_multiple_of(2 * stage);

        let plan = A::prepare(&problem, &device, plan)?;
        let (blueprint, sizes, types) = (&plan.blueprint, &plan.vector_sizes, &plan.dtypes);
        let [left, right] = [&self.left, &self.right]
            .map(|factor| InputBinding::new(factor.clone().binding(), factor.dtype.into()));
        let input = InputArg::<Loads>::create(left, right, blueprint, &problem, sizes, types);
        let result = self.result.clone().binding();
        let output = OutputArg::<Loads>::create(result, blueprint, &problem, sizes, types);
        Ok(launch_kernel::<Loads, R, A>(
            client,
            input,
            output,
            (),
            plan,
        )?)
    }
}
