//! On Windows a server and whatever it starts are a job object.

#[allow(unsafe_code)]
mod job;
mod launcher;

use std::os::windows::io::AsHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use self::job::Job;
use super::{PATIENCE, Pipes};
use crate::mcp::mount::config::Launch;

pub(super) const ALSO_INHERITED: &[&str] =
    &["COMSPEC", "HOMEDRIVE", "HOMEPATH", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA", "TMP", "WINDIR"];

/// Killed when dropped, or when this process dies.
pub(super) struct Family(Arc<Job>);

pub(super) fn command(launch: &Launch) -> io::Result<Command> {
    let own_path = launch.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = own_path.map(|(_, path)| path.into()).or_else(|| env::var_os("PATH"));
    let (path, dir) = (path.unwrap_or_default(), launch.cwd.as_deref().unwrap_or(Path::new(".")));
    let file = launcher::find_program(&launch.program, &path, dir)
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "not found on PATH"))?;
    launcher::command(&file, &launch.args, &path, dir)
}

impl Family {
    pub(super) fn start(mut command: Command) -> io::Result<(Self, Pipes)> {
        let family = Self(Arc::new(Job::new()?));
        let mut server = command.creation_flags(Job::CREATION_FLAGS).spawn()?;
        family.0.start(server.as_handle()).inspect_err(|_| drop(server.kill()))?;
        let pipes = Pipes::take(&mut server)?;
        // A process that the server left behind would hold its output open, and its death would go
        // unnoticed.
        let job = Arc::clone(&family.0);
        thread::Builder::new().name("catalog-mcp-wait".into()).spawn(move || {
            let _ = server.wait();
            job.kill();
        })?;
        Ok((family, pipes))
    }

    /// Windows has no polite request for a program without a window, so this kills.
    pub(super) fn ask_to_end(&self) {
        self.0.kill();
    }
}

impl Drop for Family {
    /// Waits for the job to be empty, since until then its members keep their files from deletion.
    fn drop(&mut self) {
        self.0.kill();
        let deadline = Instant::now() + PATIENCE;
        while !self.0.is_empty() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
    }
}
