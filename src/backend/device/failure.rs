//! Noticing that a GPU has failed, before anything that it computed is used.
//!
//! CubeCL runs a device on a thread of its own. When an allocation fails there it panics, catches
//! the panic and goes on, and later reads return garbage. On wgpu, a read also passes over a kernel
//! that could not be launched. So a panic hook records such panics, and every read is followed by
//! a [`check`].

use std::any::Any;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::sync::lock;

/// The first failure since the GPUs were last idle. Those after it are mostly its consequences.
static CAUSE: Mutex<Option<String>> = Mutex::new(None);
/// How many calls of [`guard`] are under way. A failure may have corrupted any of them, so it is
/// cleared only when all have ended.
static JOBS: Mutex<usize> = Mutex::new(0);
static IDLE: Condvar = Condvar::new();
/// CubeCL gives an error to the next thread that waits for the GPU, even if another caused it. This
/// is held from such a wait until its error is recorded.
static WAITING: Mutex<()> = Mutex::new(());
static IS_HOOKED: AtomicBool = AtomicBool::new(false);

/// Owned by our hook, so that we learn if the program replaces that with its own.
struct HookToken;

impl Drop for HookToken {
    fn drop(&mut self) {
        IS_HOOKED.store(false, Ordering::SeqCst);
    }
}

fn is_from_a_device(panic: &PanicHookInfo) -> bool {
    let (thread, file) = (std::thread::current(), panic.location());
    let is_device_thread = |name: &str| name.starts_with("DSD-") || name.starts_with("DSU-");
    let is_device_code = |file: &str| {
        ["cubecl-", "wgpu-", "cudarc-"]
            .iter()
            .any(|it| file.contains(it))
    };
    thread.name().is_some_and(is_device_thread) || file.is_some_and(|at| is_device_code(at.file()))
}

fn hook_panics() {
    if IS_HOOKED.swap(true, Ordering::SeqCst) {
        return;
    }
    let (earlier, token) = (panic::take_hook(), HookToken);
    panic::set_hook(Box::new(move |panic| {
        let _token = &token;
        if is_from_a_device(panic) {
            lock(&CAUSE).get_or_insert_with(|| message_of(panic.payload()));
        }
        earlier(panic);
    }));
}

pub fn message_of(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    text.unwrap_or("no cause given").to_owned()
}

/// Runs `wait`, which waits for a GPU's work, and records its error as a failure.
pub fn record<T, E: Display>(wait: impl FnOnce() -> Result<T, E>) -> Option<T> {
    let _waiting = lock(&WAITING);
    wait().map_err(note).ok()
}

fn note(error: impl Display) {
    lock(&CAUSE).get_or_insert_with(|| error.to_string());
}

/// [`record`], and then unwinds to [`guard`] if a GPU has failed in any way.
pub fn check<T, E: Display>(wait: impl FnOnce() -> Result<T, E>) -> T {
    let result = record(wait);
    let cause = lock(&CAUSE).clone();
    match (result, cause) {
        (Some(result), None) => result,
        (_, cause) => panic::resume_unwind(Box::new(cause.unwrap_or_default())),
    }
}

/// Whether `attempt`, which launches work and waits for it, succeeds. Its error is no failure,
/// unless it may be that of another job.
#[cfg(feature = "gpu")]
pub fn succeeds<E: Display>(attempt: impl FnOnce() -> Result<(), E>) -> bool {
    let _waiting = lock(&WAITING);
    let Err(error) = attempt() else {
        return true;
    };
    if *lock(&JOBS) > 1 {
        note(error);
    }
    false
}

/// Runs `work`, which uses a GPU, and returns the first cause if that has failed. `recover` then
/// waits for what is still queued, and frees memory.
pub fn guard<T>(work: impl FnOnce() -> T, recover: impl FnOnce()) -> Result<T, String> {
    // The jobs that a failure may have corrupted must end first, or it would never be cleared. The
    // timeout avoids a deadlock when one of them has started this job from an event listener.
    let is_failing = |jobs: &mut usize| *jobs > 0 && lock(&CAUSE).is_some();
    let waited = IDLE.wait_timeout_while(lock(&JOBS), Duration::from_secs(10), is_failing);
    let (mut jobs, _) = waited.unwrap_or_else(PoisonError::into_inner);
    hook_panics();
    *jobs += 1;
    drop(jobs);

    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    let outcome = outcome.map_err(|payload| {
        let cause = lock(&CAUSE).clone();
        // A device that cannot even recover will fail its next job too.
        panic::catch_unwind(AssertUnwindSafe(recover)).ok();
        cause.unwrap_or_else(|| message_of(&*payload))
    });
    let mut jobs = lock(&JOBS);
    *jobs -= 1;
    if *jobs == 0 {
        *lock(&CAUSE) = None;
        IDLE.notify_all();
    }
    outcome
}

/// `cause` without the backtraces and the kernel's source that CubeCL adds, on one line.
pub fn shorten(cause: &str) -> String {
    let ends = ["Backtrace", "[Source]", "\n   0: "].map(|mark| cause.find(mark));
    let cause = &cause[..ends.into_iter().flatten().min().unwrap_or(cause.len())];
    let cause = cause.trim_start_matches("called `Result::unwrap()` on an `Err` value: ");
    let words = Vec::from_iter(cause.split_whitespace().take(80));
    words.join(" ")
}

pub fn is_out_of_memory(cause: &str) -> bool {
    let cause = cause.to_lowercase().replace(['_', '-'], " ");
    ["can't allocate buffer", "out of memory", "outofmemory"]
        .iter()
        .any(|sign| cause.contains(sign))
}
