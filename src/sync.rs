//! Locking a mutex whose data stays valid when a thread panics while holding it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning. A failing GPU is reported by a panic, and the work after it must go on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
