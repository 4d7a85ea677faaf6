//! On Windows each program runs in a job object of its own. No descendant can leave the job, and
//! Windows ends all of its members when the host dies.

mod launcher;

use std::ffi::OsStr;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{io, iter};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout_at};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

pub(super) use self::launcher::find_program;
use super::{Process, Status};

pub(super) const IS_BEST_EFFORT: bool = false;

/// How long to wait for killed processes before reporting survivors, such as one that is stuck in a
/// driver.
const PATIENCE: Duration = Duration::from_secs(10);

/// A running program. Dropping it closes the job, which ends everything in it.
pub(super) struct Child {
    job: Box<dyn ChildWrapper>,
    /// When to stop waiting for the descendants. It is set once the program itself has ended.
    deadline: Option<Instant>,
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

    // The program gets a console of its own, so that Ctrl-C reaches only the host.
    let mut job = CommandWrap::from(Command::from(command))
        .wrap(CreationFlags(CREATE_NO_WINDOW))
        .wrap(KillOnDrop)
        .wrap(JobObject)
        .spawn()?;
    let pipes = job.stdin().take().zip(job.stdout().take()).zip(job.stderr().take());
    let ((stdin, stdout), stderr) = pipes.ok_or_else(|| io::Error::other("no pipes"))?;
    Ok((Child { job, deadline: None }, stdin, stdout, stderr))
}

impl Child {
    /// Ends everything at once, since Windows has no polite request for a program without a window.
    pub(super) fn stop(&mut self) {
        // A failure shows in `wait`, which then finds that the job is not empty.
        let _ = self.job.start_kill();
    }

    /// Waits until the program has ended and its job is empty. Safe to cancel.
    pub(super) async fn wait(&mut self) -> Status {
        let code = self.job.inner_mut().wait().await.ok().and_then(|status| status.code());
        self.stop();
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
        let contained = matches!(timeout_at(deadline, self.job.wait()).await, Ok(Ok(_)));
        Status { code, signal: None, contained }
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
