//! The little that differs between operating systems. Paths do not: they are UTF-8 everywhere.

/// Makes this thread's writes to a closed pipe or socket fail, without ending the process. Threads
/// that it starts afterwards inherit that.
///
/// A C program, unlike a Rust one, dies of writing to a client that has left. Blocking the signal
/// on one thread leaves the host's own disposition untouched.
#[cfg(unix)]
pub(crate) fn block_sigpipe() {
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before the other two read it.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}

/// There is no such signal here, and the write simply fails.
#[cfg(not(unix))]
pub(crate) fn block_sigpipe() {}
