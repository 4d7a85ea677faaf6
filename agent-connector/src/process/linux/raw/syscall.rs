//! System calls that bypass libc, whose wrappers write the host thread's `errno`.

use std::arch::asm;
use std::ffi::{CStr, c_int, c_long};

use super::Message;

/// The keeper's and its child's end of the socket to the host.
pub(super) const CONTROL: usize = 3;
/// The Landlock ruleset, if there is one.
pub(super) const RULESET: usize = 4;

/// A call's value, or its error number.
pub(super) type Outcome = Result<usize, i32>;

/// Makes a system call, casting each argument to a register.
macro_rules! syscall {
    ($number:ident $(, $argument:expr)*) => {
        $crate::process::linux::raw::syscall::call(libc::$number, &[$($argument as usize),*])
    };
}
pub(super) use syscall;

/// # Safety
///
/// The arguments must be what call `number` expects, and any memory that they point to
/// must be valid for what it does.
pub(super) unsafe fn call(number: c_long, arguments: &[usize]) -> Outcome {
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: this is the architecture's system call convention, with its clobbers.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "svc 0",
            in("x8") number,
            inlateout("x0") argument(0) => result,
            in("x1") argument(1), in("x2") argument(2), in("x3") argument(3),
            in("x4") argument(4), in("x5") argument(5),
            options(nostack),
        );
    }
    if (-4095..0).contains(&result) { Err(-result as i32) } else { Ok(result as usize) }
}

/// Sets the calling thread's signal mask and returns the old one.
pub(super) fn set_signal_mask(mask: u64) -> u64 {
    let mut old = 0_u64;
    // SAFETY: both pointers are to kernel signal sets, which are 8 bytes.
    let _ = unsafe {
        syscall!(SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const mask, &raw mut old, 8)
    };
    old
}

pub(super) fn tell_host(socket: usize, message: Message) {
    let bytes = message.encode();
    // SAFETY: the pointer and length describe `bytes`.
    let _ =
        unsafe { syscall!(SYS_sendto, socket, bytes.as_ptr(), bytes.len(), libc::MSG_NOSIGNAL) };
}

pub(super) fn open(path: &CStr, flags: c_int) -> Outcome {
    // SAFETY: `path` is a C string.
    unsafe { syscall!(SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags | libc::O_CLOEXEC) }
}

/// Closes a descriptor. Only the keeper and its child may call this, because they have their own
/// descriptor tables.
pub(super) fn close(fd: usize) {
    // SAFETY: no memory is involved.
    let _ = unsafe { syscall!(SYS_close, fd) };
}

pub(super) fn prctl(option: c_int, value: usize) -> Outcome {
    // SAFETY: none of the options in use writes memory, and the kernel checks its reads.
    unsafe { syscall!(SYS_prctl, option, value) }
}
