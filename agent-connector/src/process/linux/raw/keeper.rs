//! The code that the keeper runs. It starts the program, waits, and then ends every descendant.

use std::ffi::{c_int, c_void};
use std::os::fd::AsRawFd;
use std::time::Duration;

use super::syscall::{CONTROL, Outcome, RULESET, close, open, prctl, syscall, tell_host};
use super::{Launch, Message, Stage, child};
use crate::process::GRACE;

/// How long to go on killing before reporting survivors, such as setuid programs.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often to look for new children. The keeper gets no signal when it adopts the orphans of a
/// killed child.
const TICK: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// As a signal's target, this is every process that the sender can see, but for itself.
const WHOLE_NAMESPACE: isize = -1;

pub(super) extern "C" fn main(launch: *mut c_void) -> c_int {
    // SAFETY: the host keeps this alive until the first message, after which it is not used.
    let launch = unsafe { &*launch.cast::<Launch<'_>>() };
    let mut control = launch.control as usize;
    match start(launch, &mut control) {
        Ok(mut family) => {
            tell_host(CONTROL, Message::Started);
            family.wait();
            let clean = family.ask_to_end() || family.kill();
            tell_host(CONTROL, Message::Done { clean });
        }
        Err(errno) => tell_host(control, Message::Failed(Stage::Spawn, errno)),
    }
    0
}

/// Sets up the keeper and starts the program. `control` is updated whenever the socket to the host
/// moves to another descriptor, so that the caller can report a failure on it.
fn start(launch: &Launch<'_>, control: &mut usize) -> Result<Family, i32> {
    take_descriptors(launch, control)?;
    prctl(libc::PR_SET_CHILD_SUBREAPER, 1)?;
    prctl(libc::PR_SET_NAME, c"kumiki-keeper".as_ptr() as usize)?;
    // SAFETY: no memory is involved.
    let is_init = launch.plan.has_own_processes && unsafe { syscall!(SYS_getpid) } == Ok(1);
    let default_action = [0_u64; 4];
    let child_signal = 1_u64 << (libc::SIGCHLD - 1);
    // SAFETY: the pointers are to a zeroed kernel `sigaction` and an 8-byte signal set.
    let (signals, host) = unsafe {
        // Leave the host's process group, so as to outlive a signal sent to it.
        syscall!(SYS_setsid)?;
        for signal in 1..=64 {
            let _ = syscall!(SYS_rt_sigaction, signal, default_action.as_ptr(), 0, 8);
        }
        let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
        let signals = syscall!(SYS_signalfd4, -1_isize, &raw const child_signal, 8, flags)?;
        // The host is also watched through a pidfd, because its socket stays open after its death
        // if a fork of the host holds a copy. In a PID namespace the host has no id, so there only
        // the socket is watched.
        (signals, if is_init { None } else { syscall!(SYS_pidfd_open, launch.host).ok() })
    };
    let program = child::spawn(launch)?;
    (0..CONTROL).for_each(close);
    Ok(Family { program: Some(program), signals, host, is_init })
}

/// Puts the program's descriptors in their places and closes the rest of the host's.
fn take_descriptors(launch: &Launch<'_>, control: &mut usize) -> Outcome {
    const FIRST_FREE: usize = RULESET + 1;
    let [stdin, stdout, stderr] = launch.plan.stdio.map(|fd| fd.as_raw_fd());
    let ruleset = launch.plan.ruleset.map_or(launch.control, |fd| fd.as_raw_fd());
    let mut sources = [stdin, stdout, stderr, launch.control, ruleset].map(|fd| fd as usize);
    // SAFETY: only `prlimit64` touches memory, and `limit` has its layout. The descriptor
    // table is the keeper's own copy.
    unsafe {
        // Low descriptors are moved up first, because one of them may have the number that another
        // is about to get.
        for source in sources.iter_mut().filter(|source| **source < FIRST_FREE) {
            *source = syscall!(SYS_fcntl, *source, libc::F_DUPFD, FIRST_FREE)?;
        }
        *control = sources[CONTROL];
        for (place, source) in sources.into_iter().enumerate() {
            syscall!(SYS_dup3, source, place, if place < CONTROL { 0 } else { libc::O_CLOEXEC })?;
        }
        *control = CONTROL;
        if launch.plan.ruleset.is_none() {
            close(RULESET);
        }
        syscall!(SYS_close_range, FIRST_FREE, u32::MAX).or_else(|_| {
            let mut limit = [0_u64; 2];
            syscall!(SYS_prlimit64, 0, libc::RLIMIT_NOFILE, 0, limit.as_mut_ptr())?;
            (FIRST_FREE..limit[0] as usize).for_each(close);
            Ok(0)
        })
    }
}

/// The program and its descendants. Each of them becomes the keeper's child once its parent is
/// gone. The id of an unreaped child cannot be reused, so a signal never reaches an unrelated
/// process.
struct Family {
    /// The program's id, which is also its process group's, until it is reaped.
    program: Option<usize>,
    /// Readable after a SIGCHLD.
    signals: usize,
    /// Readable once the host is dead.
    host: Option<usize>,
    /// Whether the keeper is the first process of its PID namespace. All others in it are then its
    /// descendants, and one signal reaches them all and nobody else.
    is_init: bool,
}

impl Family {
    /// Returns when the program exits, or the host asks for a stop or dies.
    fn wait(&mut self) {
        while self.program.is_some() {
            let mut watched = [Some(self.signals), Some(CONTROL), self.host].map(poll_entry);
            // SAFETY: the pointer and length describe `watched`; a null timeout means none.
            let _ = unsafe { syscall!(SYS_ppoll, watched.as_mut_ptr(), watched.len()) };
            if watched.iter().skip(1).any(|entry| entry.revents != 0) {
                return;
            }
            self.reap();
        }
    }

    /// Sends each process one SIGTERM. Returns whether all were gone in time.
    fn ask_to_end(&mut self) -> bool {
        let group = self.program;
        let ask = |target: isize| {
            signal(target, libc::SIGTERM);
            signal(target, libc::SIGCONT);
        };
        if self.is_init {
            ask(WHOLE_NAMESPACE);
            return self.until_gone(GRACE, || {});
        }
        if let Some(group) = group {
            ask(-(group as isize));
        }
        // Each process is asked only once, because a second SIGTERM makes many programs skip their
        // clean-up.
        let mut asked = [0; 256];
        let mut ask_once = |pid| {
            // SAFETY: no memory is involved.
            let in_group = group.is_some() && unsafe { syscall!(SYS_getpgid, pid) }.ok() == group;
            if in_group || asked.contains(&pid) {
                return;
            }
            if let Some(free) = asked.iter_mut().find(|entry| **entry == 0) {
                *free = pid;
            }
            ask(pid as isize);
        };
        self.until_gone(GRACE, || for_each_child(&mut ask_once))
    }

    /// Sends SIGKILL until no descendant is left. Returns whether all were gone in time.
    fn kill(&mut self) -> bool {
        if self.is_init {
            return self.until_gone(PATIENCE, || signal(WHOLE_NAMESPACE, libc::SIGKILL));
        }
        let mut kill = |pid: usize| {
            // The child's group is killed too. A child that leads a group made that group, so all
            // its members are descendants.
            signal(-(pid as isize), libc::SIGKILL);
            signal(pid as isize, libc::SIGKILL);
        };
        self.until_gone(PATIENCE, || for_each_child(&mut kill))
    }

    fn until_gone(&mut self, limit: Duration, mut act: impl FnMut()) -> bool {
        let deadline = now().saturating_add(limit);
        while self.reap() {
            if now() > deadline {
                return false;
            }
            act();
            let (mut watched, mut tick) = (poll_entry(Some(self.signals)), TICK);
            // SAFETY: the pointers are to one `pollfd` and one `timespec`.
            let _ = unsafe { syscall!(SYS_ppoll, &raw mut watched, 1, &raw mut tick) };
        }
        true
    }

    /// Collects dead children. Returns whether any child is left.
    fn reap(&mut self) -> bool {
        let mut notice = [0_u8; size_of::<libc::signalfd_siginfo>()];
        // SAFETY: the pointer and length describe `notice`.
        let _ = unsafe { syscall!(SYS_read, self.signals, notice.as_mut_ptr(), notice.len()) };
        loop {
            let mut status = 0_i32;
            // SAFETY: the pointer is to an `int`.
            match unsafe {
                syscall!(SYS_wait4, -1_isize, &raw mut status, libc::WNOHANG | libc::__WALL)
            } {
                Ok(0) => return true,
                Ok(pid) if self.program == Some(pid) => {
                    self.program = None;
                    tell_host(CONTROL, Message::Exited(status));
                }
                Ok(_) => {}
                Err(errno) => return errno != libc::ECHILD,
            }
        }
    }
}

fn for_each_child(act: &mut impl FnMut(usize)) {
    const LARGEST_PID: usize = 1 << 22;
    // Each id is confirmed with `waitid`, because /proc may belong to another PID namespace. If
    // /proc lists no child of ours, every possible id is tried.
    let mut found = false;
    let mut consider = |pid| {
        let is_ours = is_child(pid);
        if is_ours {
            act(pid);
        }
        is_ours
    };
    for_each_listed_child(&mut |pid| found |= consider(pid));
    if !found {
        (2..=LARGEST_PID).for_each(|pid| _ = consider(pid));
    }
}

fn for_each_listed_child(act: &mut impl FnMut(usize)) {
    let Ok(list) = open(c"/proc/thread-self/children", libc::O_RDONLY) else { return };
    let mut buffer = [0_u8; 1024];
    let mut pid = 0_usize;
    loop {
        // SAFETY: the pointer and length describe `buffer`.
        let read = unsafe { syscall!(SYS_read, list, buffer.as_mut_ptr(), buffer.len()) };
        let Ok(length @ 1..) = read else { break };
        for byte in buffer.iter().take(length) {
            if byte.is_ascii_digit() {
                pid = pid.wrapping_mul(10).wrapping_add(usize::from(byte & 0xf));
            } else {
                act(std::mem::take(&mut pid));
            }
        }
    }
    close(list);
}

fn is_child(pid: usize) -> bool {
    let mut info = [0_u64; size_of::<libc::siginfo_t>() / 8];
    let peek = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: `info` has the size of a `siginfo_t`.
    unsafe { syscall!(SYS_waitid, libc::P_PID, pid, info.as_mut_ptr(), peek) }.is_ok()
}

fn signal(target: isize, signal: c_int) {
    // SAFETY: no memory is involved.
    let _ = unsafe { syscall!(SYS_kill, target, signal) };
}

fn poll_entry(fd: Option<usize>) -> libc::pollfd {
    libc::pollfd { fd: fd.map_or(-1, |fd| fd as c_int), events: libc::POLLIN, revents: 0 }
}

fn now() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    let _ = unsafe { syscall!(SYS_clock_gettime, libc::CLOCK_MONOTONIC, &raw mut time) };
    Duration::from_secs(time.tv_sec as u64)
        .saturating_add(Duration::from_nanos(time.tv_nsec as u64))
}
