//! Keeping the kernels' buffers out of the operating system's hands between steps.

/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;

/// Makes mimalloc keep freed memory, unless `MIMALLOC_PURGE_DELAY` says otherwise. A step frees
/// gigabytes that the next one needs, and having the system clear them anew costs a third of the
/// speed. Call it before any other thread starts.
pub fn keep_freed_memory() {
    if std::env::var_os("MIMALLOC_PURGE_DELAY").is_none() {
        // SAFETY: this only stores an integer, and no other thread is reading it yet.
        unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, -1) };
    }
}
