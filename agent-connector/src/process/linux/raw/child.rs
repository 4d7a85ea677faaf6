//! The code that the keeper's child runs until it calls `exec`.

use std::ffi::{CStr, c_int, c_void};
use std::{io, ptr};

use super::syscall::{
    CONTROL, Outcome, RULESET, close, open, prctl, set_signal_mask, syscall, tell_host,
};
use super::{Launch, Message, Stage, Step, network};

/// Held subtrees get descriptors from this number up, which the keeper does not use.
const FIRST_SLOT: usize = 16;

/// Starts the program, and returns its id once it has called `exec` or failed.
pub(super) fn spawn(launch: &Launch<'_>) -> Outcome {
    let mut flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    if !launch.plan.mounts.is_empty() {
        // A keeper with a PID namespace is in the new user namespace already.
        flags |=
            libc::CLONE_NEWNS | if launch.plan.has_own_processes { 0 } else { libc::CLONE_NEWUSER };
    }
    if launch.plan.has_own_network {
        flags |= libc::CLONE_NEWNET;
    }
    // SAFETY: the stack is the child's alone, and the keeper sleeps while the child uses
    // it and `launch`. The host's thread is waiting too, so its `errno` can be borrowed.
    match unsafe {
        libc::clone(main, launch.child_stack, flags, ptr::from_ref(launch).cast_mut().cast())
    } {
        -1 => Err(io::Error::last_os_error().raw_os_error().unwrap_or(libc::EAGAIN)),
        pid => Ok(pid as usize),
    }
}

extern "C" fn main(launch: *mut c_void) -> c_int {
    // SAFETY: `spawn` passed a reference that outlives this function.
    let launch = unsafe { &*launch.cast::<Launch<'_>>() };
    if let Err(failure) = become_program(launch) {
        tell_host(CONTROL, failure);
    }
    127
}

fn become_program(launch: &Launch<'_>) -> Result<usize, Message> {
    let plan = launch.plan;
    let at = |stage| move |errno| Message::Failed(stage, errno);
    for step in plan.mounts {
        apply(step).map_err(at(Stage::Confine))?;
    }
    // SAFETY: every pointer is to a C string, or to a null-terminated array of them.
    unsafe {
        if plan.ruleset.is_some() {
            prctl(libc::PR_SET_NO_NEW_PRIVS, 1).map_err(at(Stage::Confine))?;
            syscall!(SYS_landlock_restrict_self, RULESET).map_err(at(Stage::Confine))?;
        }
        if let Some(dir) = &plan.dir {
            syscall!(SYS_chdir, dir.as_ptr()).map_err(at(Stage::Directory))?;
        }
        syscall!(SYS_setsid).map_err(at(Stage::Spawn))?;
        // This kills the program itself, though not its descendants, if the keeper is killed.
        prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize).map_err(at(Stage::Spawn))?;
        set_signal_mask(0);
        syscall!(SYS_execve, plan.program.as_ptr(), launch.argv.as_ptr(), launch.env.as_ptr())
            .map_err(at(Stage::Exec))
    }
}

fn apply(step: &Step) -> Outcome {
    const OPEN_TREE_CLONE: c_int = 1;
    const MOVE_MOUNT_F_EMPTY_PATH: usize = 4;
    const MOUNT_ATTR_RDONLY: u64 = 1;
    const MOUNT_ATTR_NODEV: u64 = 4;
    let here = libc::AT_FDCWD;
    // SAFETY: every pointer is to a C string, or comes with the length of what it points to.
    unsafe {
        match step {
            Step::Write(path, text) => {
                let file = open(path, libc::O_WRONLY)?;
                syscall!(SYS_write, file, text.as_ptr(), text.len()).inspect(|_| close(file))
            }
            Step::AskForIds => ask_for_ids(),
            Step::Either(first, others) => {
                apply(first).or_else(|_| others.iter().try_fold(0, |_, step| apply(step)))
            }
            Step::Overlay(path, options) => {
                let kind = c"overlay".as_ptr();
                syscall!(SYS_mount, kind, path.as_ptr(), kind, 0, options.as_ptr())
            }
            Step::StopPropagation => mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE),
            Step::Bind(source, target) => mount(source, target, libc::MS_REC | libc::MS_BIND),
            Step::Cover(path) => mount(c"tmpfs", path, libc::MS_NOSUID),
            Step::Hold(path, slot) => {
                let flags = OPEN_TREE_CLONE | libc::O_CLOEXEC | libc::AT_RECURSIVE;
                let tree = syscall!(SYS_open_tree, here, path.as_ptr(), flags)?;
                syscall!(SYS_dup3, tree, FIRST_SLOT + slot, libc::O_CLOEXEC)
                    .inspect(|_| close(tree))
            }
            Step::Attach(path, slot) => {
                let (tree, itself) = (FIRST_SLOT + slot, c"".as_ptr());
                syscall!(SYS_move_mount, tree, itself, here, path.as_ptr(), MOVE_MOUNT_F_EMPTY_PATH)
            }
            Step::MakeDir(path) => syscall!(SYS_mkdirat, here, path.as_ptr(), 0o755),
            Step::MakeFile(path) => {
                syscall!(SYS_mknodat, here, path.as_ptr(), libc::S_IFREG | 0o600)
            }
            Step::Seal(path) => set_attributes(path, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV),
            Step::SealRoot => set_attributes(c"/", MOUNT_ATTR_RDONLY),
            Step::MountProc => {
                mount(c"proc", c"/proc", libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC)
            }
            Step::RaiseLoopback => network::raise_loopback(),
            Step::Listen(port) => network::listen_for_host(*port),
            Step::DropCapabilities => drop_capabilities(),
        }
    }
}

/// Sets attributes on the mount at `path` and on all below it.
fn set_attributes(path: &CStr, attributes: u64) -> Outcome {
    let request = [attributes, 0, 0, 0];
    // SAFETY: the path is a C string, and `request` has the layout of a `mount_attr`.
    unsafe {
        syscall!(
            SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            request.as_ptr(),
            size_of_val(&request)
        )
    }
}

fn ask_for_ids() -> Outcome {
    let (mut digits, mut answer) = ([0_u8; 16], 0_u8);
    // The id is read from /proc, which may belong to another PID namespace than this process.
    // SAFETY: the path is a C string, and the pointer and length describe `digits`.
    let length = unsafe {
        syscall!(
            SYS_readlinkat,
            libc::AT_FDCWD,
            c"/proc/self".as_ptr(),
            digits.as_mut_ptr(),
            digits.len()
        )
    }?;
    let add_digit =
        |pid: i32, digit: &u8| pid.wrapping_mul(10).wrapping_add(i32::from(digit & 0xf));
    tell_host(CONTROL, Message::NeedsIds(digits.iter().take(length).fold(0, add_digit)));
    // SAFETY: the pointer is to one byte.
    unsafe { syscall!(SYS_read, CONTROL, &raw mut answer, 1) }?;
    if answer == 1 { Ok(0) } else { Err(libc::EPERM) }
}

/// Mounts `source` at `target`. `source` is also passed as the file system type, which the kernel
/// ignores unless it makes a new mount.
fn mount(source: &CStr, target: &CStr, flags: libc::c_ulong) -> Outcome {
    // SAFETY: the pointers are to C strings.
    unsafe { syscall!(SYS_mount, source.as_ptr(), target.as_ptr(), source.as_ptr(), flags) }
}

/// Drops capabilities from the bounding set, because `exec` gives root back all that are in it.
/// Root keeps those over files, and the one that a nested sandbox needs. None of these can undo a
/// mount.
fn drop_capabilities() -> Outcome {
    const CAP_CHOWN: usize = 0;
    const CAP_DAC_OVERRIDE: usize = 1;
    const CAP_FOWNER: usize = 3;
    const CAP_SETFCAP: usize = 31;
    const KEPT: [usize; 4] = [CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_SETFCAP];
    for capability in (0..64).filter(|capability| !KEPT.contains(capability)) {
        match prctl(libc::PR_CAPBSET_DROP, capability) {
            Ok(_) | Err(libc::EINVAL) => {}
            Err(errno) => return Err(errno),
        }
    }
    Ok(0)
}
