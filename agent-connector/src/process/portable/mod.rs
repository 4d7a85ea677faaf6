//! The best that a Unix system without a keeper can do: follow the program's descendants by looking
//! at the process table, and end those that were seen.

mod family;
mod table;
mod warden;

use std::io::{self, PipeReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use tokio::net::unix::pipe::Sender;
use tokio::process::{ChildStderr, ChildStdout, Command};
use tokio::time::{Instant, sleep_until};

use self::family::Family;
use self::warden::Warden;
use super::{GRACE, Process, Status};

pub(super) const IS_BEST_EFFORT: bool = true;

/// How long to go on killing before reporting survivors, such as setuid programs.
const PATIENCE: Duration = Duration::from_secs(10);
/// The pause between two looks at the process table starts at the first of these, and doubles up to the second.
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Child {
    inner: tokio::process::Child,
    family: Family,
    /// `None` on a system that has no `/bin/sh`.
    warden: Option<Warden>,
    exit: Option<io::Result<ExitStatus>>,
    /// When to kill the processes that were asked to end and have not.
    kill_at: Option<Instant>,
    next_look: Instant,
    pause: Duration,
    /// While the host holds the reading end too, writing can never raise SIGPIPE.
    _stdin_reader: PipeReader,
}

pub(super) fn spawn(
    process: &Process,
    program: &Path,
) -> io::Result<(Child, Sender, ChildStdout, ChildStderr)> {
    let (stdin_reader, stdin) = io::pipe()?;
    let stdin = Sender::from_owned_fd(stdin.into())?;
    let mut command = Command::new(program);
    command.current_dir(process.unconfined_dir()?).process_group(0).kill_on_drop(true);
    command.args(&process.args).env_clear().envs(process.env.iter().cloned());
    command.stdin(stdin_reader.try_clone()?).stdout(Stdio::piped()).stderr(Stdio::piped());

    let warden = Warden::start()?;
    let mut inner = command.spawn()?;
    let parts = inner.id().zip(inner.stdout.take()).zip(inner.stderr.take());
    let ((id, stdout), stderr) = parts.ok_or_else(|| io::Error::other("no pipes"))?;
    let mut child = Child {
        inner,
        family: Family::of_leader(id.cast_signed()),
        warden,
        exit: None,
        kill_at: None,
        next_look: Instant::now(),
        pause: SHORTEST_PAUSE,
        _stdin_reader: stdin_reader,
    };
    child.brief_warden();
    Ok((child, stdin, stdout, stderr))
}

impl Child {
    /// Asks everything to end. What stays is killed by [`wait`](Self::wait).
    pub(super) fn stop(&mut self) {
        if self.kill_at.is_none() {
            self.family.look();
            self.family.signal(Signal::TERM);
            self.kill_at = Some(Instant::now() + GRACE);
            (self.next_look, self.pause) = (Instant::now(), SHORTEST_PAUSE);
        }
    }

    /// Waits until the program and the descendants that were seen are gone. Safe to cancel.
    pub(super) async fn wait(&mut self) -> Status {
        loop {
            tokio::select! {
                exit = self.inner.wait(), if self.exit.is_none() => {
                    self.exit = Some(exit);
                    self.stop();
                }
                () = sleep_until(self.next_look) => {}
            }
            self.family.look();
            self.brief_warden();
            let now = Instant::now();
            let overdue = self.kill_at.and_then(|kill_at| now.checked_duration_since(kill_at));
            if overdue.is_some() {
                self.family.signal(Signal::KILL);
            }
            let contained = self.exit.is_some() && self.family.is_gone();
            if contained || overdue > Some(PATIENCE) {
                let status = self.exit.as_ref().and_then(|exit| exit.as_ref().ok());
                let code = status.and_then(ExitStatus::code);
                return Status { code, signal: status.and_then(ExitStatus::signal), contained };
            }
            (self.next_look, self.pause) = (now + self.pause, LONGEST_PAUSE.min(self.pause * 2));
        }
    }

    fn brief_warden(&mut self) {
        if let Some(warden) = &mut self.warden {
            warden.brief(self.family.groups());
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.family.is_gone() {
            self.family.look();
            self.family.signal(Signal::KILL);
        }
    }
}
