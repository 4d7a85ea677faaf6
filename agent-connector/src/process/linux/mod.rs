//! The host's side of the keeper.

mod ids;
mod landlock;
mod namespace;
#[allow(unsafe_code)]
mod raw;

use std::ffi::{CString, OsStr};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, Shutdown,
    SocketFlags, SocketType,
};
use rustix::pipe::{PipeFlags, pipe_with};
use tokio::io::{AsyncWrite, Interest};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::task::JoinSet;

use self::raw::{Keeper, Message, Plan, Stage};
use super::{Mechanism, Process, Status};

pub(super) const IS_BEST_EFFORT: bool = false;

/// A running program, reached through its keeper.
pub(super) struct Child {
    /// The socket to the keeper. It carries whole messages, so Tokio is used only to wait for one,
    /// and `receive` reads it.
    control: UnixStream,
    keeper: Option<Keeper>,
    status: Status,
    /// The host keeps the reading end of standard input open, so that writing to it can never raise
    /// SIGPIPE.
    _stdin_reader: OwnedFd,
    /// The tasks that serve a private network's ports. They end when this is dropped.
    _services: JoinSet<()>,
}

pub(super) fn spawn(
    process: &Process,
    program: &Path,
) -> io::Result<(Child, impl AsyncWrite + Unpin + use<>, Receiver, Receiver)> {
    let (stdin_reader, stdin) = pipe_with(PipeFlags::CLOEXEC)?;
    let (stdout, stdout_writer) = pipe_with(PipeFlags::CLOEXEC)?;
    let (stderr, stderr_writer) = pipe_with(PipeFlags::CLOEXEC)?;
    let (control, keeper_end) =
        net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    for ours in [&stdin, &stdout, &stderr, &control] {
        rustix::io::ioctl_fionbio(ours, true)?;
    }
    // Everything that can fail in the host is done before the keeper exists.
    let control = UnixStream::from_std(control.into())?;
    let stdin = Sender::from_owned_fd_unchecked(stdin)?;
    let stdout = Receiver::from_owned_fd_unchecked(stdout)?;
    let stderr = Receiver::from_owned_fd_unchecked(stderr)?;

    let (mounts, ruleset) = match &process.jail {
        None => (Vec::new(), None),
        Some(jail) => match jail.mechanism {
            Mechanism::Namespace => (namespace::steps(jail)?, landlock::signal_scope()),
            Mechanism::Landlock => (Vec::new(), Some(landlock::ruleset(jail)?)),
        },
    };
    let namespace = process.jail.as_ref().filter(|jail| jail.mechanism == Mechanism::Namespace);
    let services = namespace.and_then(|jail| jail.network.as_deref());
    let argv = std::iter::once(&process.program).chain(&process.args);
    let plan = Plan {
        program: c_string(program)?,
        argv: argv.map(c_string).collect::<io::Result<_>>()?,
        env: process
            .env
            .iter()
            .map(|(name, value)| variable(name, value))
            .collect::<io::Result<_>>()?,
        dir: process.dir.as_ref().map(c_string).transpose()?,
        stdio: [stdin_reader.as_fd(), stdout_writer.as_fd(), stderr_writer.as_fd()],
        ruleset: ruleset.as_ref().map(AsFd::as_fd),
        mounts: &mounts,
        has_own_processes: namespace.is_some_and(|jail| jail.has_own_processes),
        has_own_network: services.is_some(),
    };
    let mut listeners = Vec::new();
    let (keeper, first) =
        Keeper::start(&plan, keeper_end, || await_start(&control, &mut listeners))?;
    let serving = services
        .into_iter()
        .flatten()
        .zip(listeners)
        .map(|(service, socket)| (service.serve)(socket.into()));
    let child = Child {
        control,
        keeper: Some(keeper),
        status: Status::default(),
        _stdin_reader: stdin_reader,
        _services: serving.collect(),
    };
    match first {
        Some(Message::Failed(stage, errno)) => Err(start_error(process, stage, errno)),
        // A keeper that died without a message counts as a start, because the program may have run
        // and killed it.
        _ => Ok((child, stdin, stdout, stderr)),
    }
}

impl Child {
    /// Asks the keeper to end everything. A shutdown, unlike a close, gets through
    /// even if a fork of the host holds a copy of the socket.
    pub(super) fn stop(&mut self) {
        let _ = net::shutdown(&self.control, Shutdown::Write);
    }

    /// Waits until the program and all its descendants are gone. Safe to cancel.
    pub(super) async fn wait(&mut self) -> Status {
        loop {
            let next = self
                .control
                .async_io(Interest::READABLE, || receive(&self.control, &mut Vec::new()));
            match next.await {
                Ok(Message::Exited(raw)) => {
                    let status = ExitStatus::from_raw(raw);
                    (self.status.code, self.status.signal) = (status.code(), status.signal());
                }
                Ok(Message::Done { clean }) => {
                    // The keeper exits right after this message, so reaping it does not block.
                    self.keeper = None;
                    self.status.contained = clean;
                    return self.status;
                }
                Ok(_) => {}
                Err(_) => return self.status,
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let Some(keeper) = self.keeper.take() else { return };
        self.stop();
        // The keeper is reaped on another thread, because that can take the whole grace period. If
        // no thread can be started, the closure is dropped here, and this thread waits instead.
        let _ =
            std::thread::Builder::new().name("kumiki-reaper".into()).spawn(move || drop(keeper));
    }
}

/// Blocks until the program has started or failed to. Meanwhile it answers the request for ids,
/// and collects the `listeners` of a private network in order.
fn await_start(control: &UnixStream, listeners: &mut Vec<OwnedFd>) -> Option<Message> {
    loop {
        while poll(&mut [PollFd::new(control, PollFlags::IN)], None).is_err() {}
        match receive(control, listeners).ok()? {
            Message::Listening(_) => {}
            Message::NeedsIds(pid) => {
                let answer = [u8::from(ids::map_all(pid).is_ok())];
                if net::send(control, &answer, SendFlags::NOSIGNAL).is_err() {
                    // If the answer cannot be sent, a shutdown keeps the child from waiting for it
                    // for ever.
                    let _ = net::shutdown(control, Shutdown::Write);
                }
            }
            first => return Some(first),
        }
    }
}

/// Reads one message, and adds any descriptors that come with it to `sockets`.
fn receive(control: &UnixStream, sockets: &mut Vec<OwnedFd>) -> io::Result<Message> {
    let (mut bytes, mut space) =
        ([0; Message::SIZE], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let received = retry_on_intr(|| {
        net::recvmsg(
            control,
            &mut [IoSliceMut::new(&mut bytes)],
            &mut attached,
            RecvFlags::CMSG_CLOEXEC,
        )
    })?;
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            sockets.extend(rights);
        }
    }
    match received.bytes {
        Message::SIZE => Ok(Message::decode(bytes)),
        _ => Err(io::Error::other("the keeper process was killed")),
    }
}

fn start_error(process: &Process, stage: Stage, errno: i32) -> io::Error {
    let cause = io::Error::from_raw_os_error(errno);
    let action = match stage {
        Stage::Exec => return cause,
        Stage::Spawn if process.jail.is_none() => "cannot create a process".into(),
        Stage::Spawn | Stage::Confine => "cannot confine it".into(),
        Stage::Directory => {
            format!("cannot enter {}", process.dir.as_deref().unwrap_or(Path::new(".")).display())
        }
    };
    io::Error::other(format!("{action}: {cause}"))
}

fn variable(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    c_string([name, value].join(OsStr::new("=")))
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    let problem = "an argument, variable or path contains a NUL byte";
    CString::new(text.as_ref().as_bytes())
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidInput, problem))
}
