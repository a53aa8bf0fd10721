//! Matrix products in f32, bf16 and int8.
//!
//! Every precision has the same layout, counted in 32-bit *words*. A word holds one f32, two bf16
//! or four int8 values that are neighbours along the depth, which is the dimension that is summed
//! over. A *step* is one word of depth.
//!
//! - The left factor is rows of words.
//! - The right factor is *panels* of 16 columns. Each step of a panel is one cache line.
//!
//! AMX, AVX-512 and Arm's dot products all read that layout as it is, so an instruction set needs
//! only an inner loop, a [`Kernel`]. A kernel adds each sum in one fixed order, whatever the
//! tile, task or thread that it falls in.
//!
//! Nothing here uses Burn, so `tests/kernels` can build it alone for other processors.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod amx;
mod int8;
mod kernel;
mod left;
mod linear;
mod matmul;
#[cfg(target_arch = "aarch64")]
mod neon;
mod pack;
mod plain;
mod product;
mod select;
mod tasks;
#[cfg(test)]
mod tests;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod tile;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use kernel::Kernel;
pub use linear::{Activation, PackedLinear};
pub use matmul::{Factor, matmul};
pub use pack::{Float, PANEL, Panels};
pub use select::{bf16_is_faster, faulty_kernels};
