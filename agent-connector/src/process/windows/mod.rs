//! On Windows each program runs in a job object of its own.

#[allow(unsafe_code)]
mod job;
mod launcher;

use std::ffi::OsStr;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::AsHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{io, iter};

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use self::job::Job;
pub(super) use self::launcher::find_program;
use super::{Process, Status};

pub(super) const IS_BEST_EFFORT: bool = false;

/// How long to go on killing before reporting survivors, such as one that is stuck in a driver.
const PATIENCE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(5);

/// A running program. Dropping it closes the job, which ends everything in it.
pub(super) struct Child {
    job: Job,
    exit: oneshot::Receiver<Option<i32>>,
    /// The program's exit code, and how long its descendants are waited for.
    exited: Option<(Option<i32>, Instant)>,
}

pub(super) fn spawn(
    process: &Process,
    program: &Path,
) -> io::Result<(Child, ChildStdin, ChildStdout, ChildStderr)> {
    let dir = process.unconfined_dir()?;
    if let Some((index, fault)) = overlong_argument(process) {
        let problem = format!("argument {} {fault}", index + 1);
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    let path = process.search_path().unwrap_or_default();
    let mut command = launcher::command(program, &process.args, &path, dir)?;
    command.current_dir(dir).env_clear().envs(process.env.iter().cloned());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

    let job = Job::new()?;
    let mut child = command.creation_flags(Job::CREATION_FLAGS).spawn()?;
    job.start(child.as_handle()).inspect_err(|_| drop(child.kill()))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((stdin, stdout), stderr) = pipes.ok_or_else(|| io::Error::other("no pipes"))?;
    let (tell, exit) = oneshot::channel();
    std::thread::Builder::new()
        .name("kumiki-waiter".into())
        .spawn(move || tell.send(child.wait().ok().and_then(|status| status.code())))?;
    Ok((
        Child { job, exit, exited: None },
        ChildStdin::from_std(stdin)?,
        ChildStdout::from_std(stdout)?,
        ChildStderr::from_std(stderr)?,
    ))
}

impl Child {
    /// Ends everything at once, since Windows has no polite request for a program without a window.
    pub(super) fn stop(&mut self) {
        self.job.kill();
    }

    /// Waits until the program has ended and its job is empty. Safe to cancel.
    pub(super) async fn wait(&mut self) -> Status {
        let (code, deadline) = match self.exited {
            Some(exited) => exited,
            None => {
                let code = (&mut self.exit).await.ok().flatten();
                *self.exited.insert((code, Instant::now() + PATIENCE))
            }
        };
        loop {
            self.job.kill();
            let contained = self.job.is_empty();
            if contained || Instant::now() >= deadline {
                return Status { code, signal: None, contained };
            }
            sleep(TICK).await;
        }
    }
}

/// Windows limits the whole command line, not each argument.
pub(super) fn overlong_argument(process: &Process) -> Option<(usize, String)> {
    const MOST: usize = 32_766;
    let mut length = 0;
    let mut words = iter::once(&process.program).chain(&process.args);
    let word = words.position(|word| {
        length += quoted_length(word);
        length > MOST
    })?;
    let fault = format!("is too long for an argument (a command line holds {MOST} characters)");
    Some((word.saturating_sub(1), fault))
}

/// The length of `word` with a space and quotes around it. A quote inside it needs a backslash, and
/// backslashes before any quote are doubled.
fn quoted_length(word: &OsStr) -> usize {
    let (mut length, mut backslashes) = (r#" """#.len(), 0);
    for unit in word.encode_wide() {
        length += if unit == u16::from(b'"') { backslashes + 2 } else { 1 };
        backslashes = if unit == u16::from(b'\\') { backslashes + 1 } else { 0 };
    }
    length + backslashes
}
