//! Choosing a routine for each kind of product, by trying them.
//!
//! CubeCL's own tuner looks only at time. Here a routine must first give exactly the safe routine's
//! result, on whole numbers that every precision holds. The choices are kept between runs.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::features::Plane;
use cubecl::prelude::*;

use super::routine::{Product, Routine};
use crate::backend::device::{cache, failure};
use crate::backend::gpu::launch::{array, count, cube_dim, cubes_for, dims, empty, empty_like};
use crate::backend::gpu::sums::total;
use crate::sync::lock;

/// With fewer multiplications, the choice makes too little difference to be worth its trials.
const LEAST_TUNED: usize = 1 << 26;

/// A class of matmuls for which one routine is chosen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    /// A hash of the device's properties.
    device: u64,
    /// Each size, rounded up to a power of 2.
    sizes: [usize; 3],
    /// The largest power of 2, up to 256, that divides each size. It decides the bounds checks.
    alignments: [usize; 3],
    is_transposed: [bool; 2],
    types: [&'static str; 2],
}

impl Kind {
    /// `None` unless the product is large and its sizes are round.
    fn of<R: CubeRuntime>(product: &Product<R>) -> Option<Self> {
        let (
            Product {
                left,
                right,
                result,
            },
            sizes,
        ) = (product, product.sizes()?);
        let device = left.client.properties();
        // A software renderer has no planes. It is used for tests, where its speed does not matter.
        if !device.features.plane.contains(Plane::Ops) {
            return None;
        }
        let mut strides = [left, right]
            .into_iter()
            .flat_map(|it| it.meta.strides().iter());
        let is_round = sizes.iter().all(|size| size.is_multiple_of(16))
            && strides.all(|&stride| stride == 1 || stride.is_multiple_of(16));
        (is_round && sizes.iter().product::<usize>() >= LEAST_TUNED).then(|| Self {
            device: device.checksum(),
            sizes: sizes.map(usize::next_power_of_two),
            alignments: sizes.map(|size| 1 << size.trailing_zeros().min(8)),
            is_transposed: [left, right].map(is_transposed),
            types: [left.dtype.name(), result.dtype.name()],
        })
    }

    fn file_name(&self) -> String {
        let [m, k, n] = [0, 1, 2].map(|at| format!("{}by{}", self.sizes[at], self.alignments[at]));
        let [factors, result] = self.types;
        let [left, right] = self.is_transposed.map(|it| if it { 't' } else { 'n' });
        let device = self.device;
        format!("products/{device:016x}/{m}-{k}-{n}-{left}{right}-{factors}-{result}.json")
    }
}

fn is_transposed<R: CubeRuntime>(factor: &CubeTensor<R>) -> bool {
    factor.meta.strides()[1] != 1
}

/// `None` for a matmul that is not worth tuning.
pub fn fastest<R: CubeRuntime>(product: &Product<R>) -> Option<Routine> {
    static CHOSEN: Mutex<BTreeMap<Kind, Routine>> = Mutex::new(BTreeMap::new());
    let kind = Kind::of(product)?;
    let mut chosen = lock(&CHOSEN);
    Some(*chosen.entry(kind).or_insert_with(|| {
        cache::recall(&kind.file_name()).unwrap_or_else(|| {
            let routine = race(product, kind.device);
            cache::remember(&kind.file_name(), &routine);
            routine
        })
    }))
}

fn race<R: CubeRuntime>(like: &Product<R>, device: u64) -> Routine {
    let trial = Trial::like(like);
    // An earlier failure must not be blamed on a routine that is being tried.
    failure::check(|| wait(&like.left.client));
    let is_right = |&rival: &Routine| {
        // A kernel that hangs or crashes the GPU ends the process. The next process skips it.
        let mark = format!("products/{device:016x}/{rival:?}-has-not-returned.json");
        if cache::recall(&mark) == Some(true) {
            return false;
        }
        cache::remember(&mark, &true);
        let is_right = trial.is_passed_by(rival);
        cache::remember(&mark, &false);
        is_right
    };
    let right = Vec::from_iter(trial.safe.rivals().iter().copied().filter(is_right));
    let all = [trial.safe].into_iter().chain(right);
    all.min_by_key(|&routine| trial.time(routine))
        .unwrap_or(trial.safe)
}

fn wait<R: CubeRuntime>(client: &ComputeClient<R>) -> Result<(), impl std::fmt::Display> {
    cubecl::future::block_on(client.sync())
}

/// Whole numbers from −2 to 2 that look random. `salt` tells tensors apart.
#[cube(launch)]
fn fill_kernel<T: Float>(values: &mut Array<T>, salt: u32, #[define(T)] _type: StorageType) {
    if ABSOLUTE_POS < values.len() {
        let bits = (ABSOLUTE_POS as u32 + salt) * 0x2C1B_3C6Du32;
        let bits = (bits ^ (bits >> 15)) * 0x297A_2D39u32;
        values[ABSOLUTE_POS] = T::cast_from(f32::cast_from((bits >> 16) % 5) - 2.0f32);
    }
}

fn fill<R: CubeRuntime>(tensor: &CubeTensor<R>, salt: u32) {
    fill_kernel::launch(
        &tensor.client,
        cubes_for(tensor, count(tensor)),
        cube_dim(),
        array(tensor),
        salt,
        tensor.dtype.into(),
    );
}

/// A unit takes a column, and writes 1 if all of it is equal.
#[cube(launch)]
fn compare_kernel<T: Float>(
    found: &Array<T>,
    expected: &Array<T>,
    verdicts: &mut Array<f32>,
    #[define(T)] _type: StorageType,
) {
    if ABSOLUTE_POS < verdicts.len() {
        let mut equal = 0usize;
        for at in range_stepped(ABSOLUTE_POS, found.len(), verdicts.len()) {
            equal += usize::cast_from(f32::cast_from(found[at]) == f32::cast_from(expected[at]));
        }
        verdicts[ABSOLUTE_POS] = f32::cast_from(equal * verdicts.len() == found.len());
    }
}

/// A product of whole numbers, and what the safe routine makes of it.
pub struct Trial<R: CubeRuntime> {
    product: Product<R>,
    pub safe: Routine,
    expected: CubeTensor<R>,
}

impl<R: CubeRuntime> Trial<R> {
    /// With the shapes, types and layouts of another product.
    pub fn like(
        Product {
            left,
            right,
            result,
        }: &Product<R>,
    ) -> Self {
        let [left, right] = [(left, 0), (right, 1 << 30)].map(|(like, salt)| {
            let [rows, columns] = dims(like);
            let transposes = is_transposed(like);
            let shape = if transposes {
                [columns, rows]
            } else {
                [rows, columns]
            };
            let mut factor = empty(like, shape, like.dtype);
            fill(&factor, salt);
            if transposes {
                factor.meta.swap(0, 1);
            }
            factor
        });
        let mut product = Product::new(left, right, result.dtype);
        let safe = product.make_safely();
        let expected = std::mem::replace(&mut product.result, empty_like(result, result.dtype));
        Self {
            product,
            safe,
            expected,
        }
    }

    /// Whether `routine` can be launched, compiles, and gives the expected result.
    pub fn is_passed_by(&self, routine: Routine) -> bool {
        let found = &self.product.result;
        // Otherwise a routine that wrote nothing would pass with the result of the one before.
        fill(found, 0);
        let mut is_launched = false;
        let has_run = failure::succeeds(|| {
            is_launched = routine.launch(&self.product).is_ok();
            wait(&found.client)
        });
        if !(is_launched && has_run) {
            // This unwinds if the routine has left the GPU unusable.
            failure::check(|| wait(&found.client));
            return false;
        }
        let [_, columns] = dims(found);
        let right_columns = empty(found, [columns], DType::F32);
        compare_kernel::launch(
            &found.client,
            cubes_for(found, columns),
            cube_dim(),
            array(found),
            array(&self.expected),
            array(&right_columns),
            found.dtype.into(),
        );
        let right = total(right_columns).handle;
        f32::from_bytes(&failure::check(|| found.client.read_one(right)))[0] == columns as f32
    }

    fn time(&self, routine: Routine) -> Duration {
        let mean_of = |runs: u32| {
            let start = Instant::now();
            let launched = (0..runs).try_for_each(|_| routine.launch(&self.product));
            failure::check(|| wait(&self.expected.client));
            launched.map_or(Duration::MAX, |()| start.elapsed() / runs)
        };
        // Timing one quick matmul would mostly measure the wait for the device.
        match mean_of(1) {
            time if time < Duration::from_millis(5) => mean_of(16),
            time => time,
        }
    }
}
