//! Sharing out the blocks of a product's output among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::pack::PANEL;
use crate::backend::cpu::view::Scratch;

/// A task's columns are a *strip*: enough to fill the widest tile, and few enough that their part
/// of the right factor stays in the L2 cache.
pub const STRIP_PANELS: usize = 4;
pub const STRIP: usize = STRIP_PANELS * PANEL;

pub struct Task {
    /// The left factor is packed in chunks of rows.
    pub chunks: Range<usize>,
    pub strip: usize,
    /// The strip that this thread does next, which is worth fetching meanwhile.
    pub next_strip: Option<usize>,
}

/// Runs `work` on all threads, for tasks of at most `most_chunks` that cover every chunk of every
/// strip once.
pub fn for_each_task(
    [chunks, strips]: [usize; 2],
    most_chunks: usize,
    work: impl Fn(Task, &mut Scratch) + Sync,
) {
    let threads = rayon::current_num_threads();
    let bands = chunks
        .div_ceil(most_chunks)
        .max((2 * threads).div_ceil(strips))
        .min(chunks);
    let claimed = AtomicUsize::new(0);
    let claim = || Some(claimed.fetch_add(1, Ordering::Relaxed)).filter(|&it| it < bands * strips);
    (0..threads).into_par_iter().for_each(|_| {
        Scratch::with(|scratch| {
            let mut next = claim();
            while let Some(number) = next {
                // Near the end, a task that is claimed early could leave another thread idle.
                let is_early = number + 2 * threads <= bands * strips;
                next = if is_early { claim() } else { None };
                let band = number / strips;
                let task = Task {
                    chunks: band * chunks / bands..(band + 1) * chunks / bands,
                    strip: number % strips,
                    next_strip: next.map(|number| number % strips),
                };
                work(task, scratch);
                next = next.or_else(claim);
            }
        })
    });
}
