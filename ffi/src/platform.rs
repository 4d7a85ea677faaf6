//! Blocking `SIGPIPE`, which only Unix has.

/// Makes this thread's writes to a closed pipe or socket fail, without ending the process. Threads
/// that this thread starts afterwards inherit the setting.
///
/// `SIGPIPE` ends a C program that writes to a client that has left. The signal is blocked on one
/// thread only, so that the host's own handling of it does not change.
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

/// Other systems have no such signal, and the write fails with an error.
#[cfg(not(unix))]
pub(crate) fn block_sigpipe() {}
