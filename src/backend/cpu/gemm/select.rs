//! Choosing kernels for this processor. Each is checked against the plain loop before its first
//! use, so one that is wrong on some hardware is skipped there, and results stay right.

use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use super::int8;
use super::kernel::Kernel;
use super::pack::{Float, PANEL, Panels, Words};
use super::plain;
use crate::backend::cpu::view::{Block, Rows};
use crate::config::Precision;

/// By precision: the kernel in use, and any better ones that failed the check.
static CHOICES: [OnceLock<(&Kernel, Vec<&Kernel>)>; 3] = [const { OnceLock::new() }; 3];

impl Kernel {
    /// Those that this processor can run: the best first, and the plain loop last.
    pub(super) fn present(precision: Precision) -> impl Iterator<Item = &'static Self> {
        let families: &[&'static [Self]] = &[
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            &super::amx::KERNELS,
            #[cfg(target_arch = "x86_64")]
            &super::x86::KERNELS,
            #[cfg(target_arch = "aarch64")]
            &super::neon::KERNELS,
            &plain::KERNELS,
        ];
        let all = Vec::from_iter(families.iter().copied().flatten()).into_iter();
        all.filter(move |kernel| kernel.precision == precision && (kernel.is_present)())
    }

    pub fn best(precision: Precision) -> &'static Self {
        let choice = CHOICES[precision as usize].get_or_init(|| choose(Self::present(precision)));
        choice.0
    }

    pub fn is_plain(&self) -> bool {
        self.name == plain::NAME
    }

    /// Whether it gives exactly the plain loop's sums, on factors for which no sum rounds.
    pub(super) fn agrees_with_plain_loop(&self, size: [usize; 3]) -> bool {
        let (trial, plain) = (Trial::new(self.precision, size), self.plain());
        let adds = [false, self.precision != Precision::Int8];
        adds.into_iter().all(|add| {
            let [found, expected] = [self, plain].map(|kernel| {
                // The margin shows a kernel that writes outside its block.
                let mut output = Words::zeros((size[0] + 1) * trial.stride());
                output.fill(3.0_f32.to_bits());
                trial.run(kernel, &mut output, add);
                output
            });
            *found == *expected
        })
    }

    fn plain(&self) -> &'static Self {
        &plain::KERNELS[self.precision as usize]
    }
}

/// The first of `kernels` that passes the check, and those before it, which failed.
pub(super) fn choose(
    kernels: impl Iterator<Item = &'static Kernel>,
) -> (&'static Kernel, Vec<&'static Kernel>) {
    // Between them these reach every height and width of tile.
    const SIZES: [[usize; 3]; 4] = [[51, 32, 7], [5, 32, 7], [2, 64, 7], [3, 32, 7]];
    let mut faulty = Vec::new();
    for kernel in kernels {
        if kernel.is_plain() || SIZES.iter().all(|&it| kernel.agrees_with_plain_loop(it)) {
            return (kernel, faulty);
        }
        faulty.push(kernel);
    }
    unreachable!("the plain loop is always present")
}

/// The names of the kernels for `precision` that failed the check, and so are not used.
pub fn faulty_kernels(precision: Precision) -> Vec<&'static str> {
    Kernel::best(precision);
    let choice = CHOICES[precision as usize].get().into_iter();
    let faulty = choice.flat_map(|(_, faulty)| faulty);
    faulty.map(|kernel| kernel.name).collect()
}

/// Having the instructions is not enough: on Intel, AVX512-BF16 is no faster than f32.
pub fn bf16_is_faster() -> bool {
    // The speed-up is at most 1 or at least 2. The best of many short, alternating trials
    // is far steadier than that gap, so one processor always gets the same answer.
    const LEAST_GAIN: f64 = 1.35;
    static IS_FASTER: LazyLock<bool> = LazyLock::new(|| {
        let kernels = [Precision::F32, Precision::Bf16].map(Kernel::best);
        if kernels[1].is_plain() {
            return false;
        }
        // The same depth is half as many steps in bf16.
        let trials = [
            Trial::new(Precision::F32, [96, 64, 4]),
            Trial::new(Precision::Bf16, [96, 32, 4]),
        ];
        let mut output = Words::zeros(96 * trials[0].stride());
        let mut best = [Duration::MAX; 2];
        for _ in 0..200 {
            for at in 0..2 {
                let started = Instant::now();
                trials[at].run(kernels[at], &mut output, false);
                best[at] = best[at].min(started.elapsed());
            }
        }
        best[0].as_secs_f64() > LEAST_GAIN * best[1].as_secs_f64()
    });
    *IS_FASTER
}

/// Packed factors of small whole numbers, which every precision multiplies exactly.
struct Trial {
    left: Words,
    left_stride: usize,
    right: Words,
    /// Rows, steps and panels.
    size: [usize; 3],
}

impl Trial {
    fn new(precision: Precision, size @ [rows, steps, panels]: [usize; 3]) -> Self {
        let depth = steps << precision as usize;
        let whole = |at: usize| ((at as u32).wrapping_mul(0x9e37_79b9) >> 8) % 31;
        let count = (rows + panels * PANEL) * depth;
        let values = Vec::from_iter((0..count).map(|at| whole(at * at) as f32 - 15.0));
        let (left, right) = values.split_at(rows * depth);
        let (left, right) = (Block::of(left, depth), Block::of(right, depth));
        let mut packed = Words::zeros(panels * steps * PANEL);
        let (left, left_stride) = match Float::of(precision) {
            Some(float) => {
                let mut words = Words::zeros(rows * steps);
                float.pack_left(left, &mut words);
                float.pack_right_transposed(right, &mut packed);
                (words, steps)
            }
            None => {
                let channels = int8::Channels::uncalibrated(depth);
                for (panel, words) in packed.chunks_mut(steps * PANEL).enumerate() {
                    channels.pack_panel(right.part(panel * PANEL, PANEL), words);
                }
                (channels.pack_left(left), int8::row_words(steps))
            }
        };
        Self {
            left,
            left_stride,
            right: packed,
            size,
        }
    }

    /// The output's stride, with a panel to spare.
    fn stride(&self) -> usize {
        (self.size[2] + 1) * PANEL
    }

    fn run(&self, kernel: &Kernel, output: &mut [u32], add: bool) {
        let output = (bytemuck::cast_slice_mut(output), self.stride());
        let left = Rows {
            values: &self.left,
            stride: self.left_stride,
        };
        let right = Panels::packed(&self.right, self.size[1]);
        kernel.multiply_into(output, left, right, self.size, add);
    }
}
