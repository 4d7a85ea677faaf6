//! The keeper: a tiny process between the host and the program, which adopts every
//! orphaned descendant and ends them all.
//!
//! The keeper shares the host's memory instead of copying it, so its cost does not depend on the
//! host's size, and it keeps no old copy of that memory alive. In return, code that runs in the
//! keeper or its child must not allocate, lock, panic or touch thread-local storage, `errno`
//! included. All of the crate's `unsafe` code for Linux is in this module.

mod child;
mod keeper;
mod network;
mod syscall;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::sync::LazyLock;
use std::{env, io, ptr};

/// Room for the keeper's stack and, below it, its child's. Few pages are ever touched.
const STACK: usize = 64 * 1024;

/// What to run, in the forms that the kernel takes.
pub(super) struct Plan<'a> {
    pub program: CString,
    pub argv: Vec<CString>,
    pub env: Vec<CString>,
    pub dir: Option<CString>,
    pub stdio: [BorrowedFd<'a>; 3],
    /// A Landlock ruleset.
    pub ruleset: Option<BorrowedFd<'a>>,
    /// If there are any, the program gets a user and mount namespace.
    pub mounts: &'a [Step],
    /// Whether the keeper is the first process of a new PID namespace. The kernel then kills every
    /// process in the namespace when the keeper exits.
    pub has_own_processes: bool,
    pub has_own_network: bool,
}

/// One step in setting up a namespace.
pub(super) enum Step {
    Write(&'static CStr, String),
    /// Asks the host to map the namespace's ids, and waits for its answer.
    AskForIds,
    /// Takes the other steps if the first one fails.
    Either(Box<Step>, Vec<Step>),
    StopPropagation,
    /// Mounts an overlay at a path, with these options.
    Overlay(CString, CString),
    /// Binds the first path, with all below it, over the second.
    Bind(CString, CString),
    /// Keeps a copy of a subtree in a numbered slot.
    Hold(CString, usize),
    /// Mounts the copy in a slot.
    Attach(CString, usize),
    /// Mounts an empty tmpfs.
    Cover(CString),
    MakeDir(CString),
    MakeFile(CString),
    /// Makes a mount, and all below it, read-only and free of devices.
    Seal(CString),
    /// Makes every mount read-only. Devices go on working.
    SealRoot,
    /// Mounts the `/proc` of the new PID namespace.
    MountProc,
    RaiseLoopback,
    /// Listens on a loopback port, and sends the socket to the host.
    Listen(u16),
    DropCapabilities,
}

/// Where starting the program went wrong.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stage {
    Spawn,
    Confine,
    Directory,
    Exec,
}

/// What the keeper tells the host.
#[derive(Clone, Copy, Debug)]
pub(super) enum Message {
    /// Asks the host to map ids for the keeper's child, which waits for the answer. The value is
    /// the id by which `/proc` knows that child.
    NeedsIds(i32),
    /// A socket is listening on this port, and is attached to the message.
    Listening(i32),
    Started,
    /// The program could not be started. The value is the error number.
    Failed(Stage, i32),
    /// The program has ended. The value is its wait status.
    Exited(i32),
    /// The last message. `clean` means that no descendant is left.
    Done {
        clean: bool,
    },
}

impl Message {
    pub(super) const SIZE: usize = 5;

    fn encode(self) -> [u8; Self::SIZE] {
        let (tag, value) = match self {
            Self::Failed(stage, errno) => (stage as u8, errno),
            Self::NeedsIds(pid) => (b'I', pid),
            Self::Listening(port) => (b'L', port),
            Self::Started => (b'S', 0),
            Self::Exited(status) => (b'E', status),
            Self::Done { clean } => (b'D', clean.into()),
        };
        let [a, b, c, d] = value.to_ne_bytes();
        [tag, a, b, c, d]
    }

    pub(super) fn decode([tag, value @ ..]: [u8; Self::SIZE]) -> Self {
        let value = i32::from_ne_bytes(value);
        match tag {
            b'I' => Self::NeedsIds(value),
            b'L' => Self::Listening(value),
            b'S' => Self::Started,
            b'E' => Self::Exited(value),
            b'D' => Self::Done { clean: value != 0 },
            1 => Self::Failed(Stage::Confine, value),
            2 => Self::Failed(Stage::Directory, value),
            3 => Self::Failed(Stage::Exec, value),
            _ => Self::Failed(Stage::Spawn, value),
        }
    }
}

/// What the keeper borrows from the host until it sends its first message.
struct Launch<'a> {
    plan: &'a Plan<'a>,
    argv: Vec<*const c_char>,
    env: Vec<*const c_char>,
    control: c_int,
    host: u32,
    child_stack: *mut c_void,
}

/// A keeper process. Dropping this waits for it to exit.
pub(super) struct Keeper {
    pid: libc::pid_t,
    _stacks: Box<[MaybeUninit<u128>]>,
}

impl Keeper {
    /// Starts a keeper that speaks on `control`, and returns it with its first message, which
    /// is `None` if it died before that.
    ///
    /// `receive` blocks for that message, as `posix_spawn` blocks until the `exec`.
    pub(super) fn start(
        plan: &Plan<'_>,
        control: OwnedFd,
        receive: impl FnOnce() -> Option<Message>,
    ) -> io::Result<(Self, Option<Message>)> {
        let mut stacks = Box::<[u128]>::new_uninit_slice(2 * STACK / size_of::<u128>());
        let base = stacks.as_mut_ptr().cast::<c_void>();
        let launch = Launch {
            plan,
            argv: pointers(&plan.argv),
            env: pointers(&plan.env),
            control: control.as_raw_fd(),
            host: std::process::id(),
            child_stack: base.wrapping_byte_add(STACK),
        };
        let namespaces = match plan.has_own_processes {
            true => libc::CLONE_NEWUSER | libc::CLONE_NEWPID | libc::CLONE_NEWIPC,
            false => 0,
        };
        let clone = |flags: c_int| {
            let flags = flags | namespaces;
            let argument = ptr::from_ref(&launch).cast_mut().cast();
            // SAFETY: the stack is 16-byte aligned and is freed only after the keeper is
            // reaped. The keeper reads `launch` only before its first message, and this
            // function keeps `launch` alive until that message or the keeper's death.
            match unsafe {
                libc::clone(keeper::main, base.wrapping_byte_add(2 * STACK), flags, argument)
            } {
                -1 => Err(io::Error::last_os_error()),
                pid => Ok(pid),
            }
        };

        // The keeper inherits this mask, so none of the host's handlers can run in it.
        let mask = syscall::set_signal_mask(u64::MAX);
        // The keeper gets no exit signal, which hides it from the host's `wait` and SIGCHLD
        // handler. Emulators that cannot share memory between processes get a plain fork.
        let pid = match clone(if *UNDER_VALGRIND { libc::SIGCHLD } else { libc::CLONE_VM }) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => clone(libc::SIGCHLD),
            other => other,
        };
        syscall::set_signal_mask(mask);

        let keeper = Self { pid: pid?, _stacks: stacks };
        drop(control);
        Ok((keeper, receive()))
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // SAFETY: `waitpid` accepts a null status pointer.
        while unsafe { libc::waitpid(self.pid, ptr::null_mut(), libc::__WALL) } == -1
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
    }
}

/// Whether the host runs under Valgrind. This must be known beforehand, because Valgrind aborts,
/// instead of failing the call, when it is asked to share memory.
static UNDER_VALGRIND: LazyLock<bool> =
    LazyLock::new(|| env::var("LD_PRELOAD").is_ok_and(|list| list.contains("vgpreload_core")));

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}
