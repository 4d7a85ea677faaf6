//! On Windows a server and whatever it starts are a job object.

mod launcher;

use std::any::Any;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, mpsc};
use std::{env, io, thread};

use process_wrap::std::{
    CommandWrap, CreationFlags, JobObject, JobObjectChild, JobObjectHandle, KillOnDrop,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::{PATIENCE, Pipes};
use crate::mcp::mount::config::Launch;

pub(super) const ALSO_INHERITED: &[&str] =
    &["COMSPEC", "HOMEDRIVE", "HOMEPATH", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA", "TMP", "WINDIR"];

/// A server and its descendants. They are killed when this is dropped, or when this process dies.
pub(super) struct Family {
    job: JobObjectHandle,
    /// Disconnects once every member has ended. The mutex is there only to make it `Sync`.
    ended: Mutex<mpsc::Receiver<()>>,
}

pub(super) fn command(launch: &Launch) -> io::Result<Command> {
    let own_path = launch.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = own_path.map(|(_, path)| path.into()).or_else(|| env::var_os("PATH"));
    let (path, dir) = (path.unwrap_or_default(), launch.cwd.as_deref().unwrap_or(Path::new(".")));
    let file = launcher::find_program(&launch.program, &path, dir)
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "not found on PATH"))?;
    launcher::command(&file, &launch.args, &path, dir)
}

impl Family {
    pub(super) fn start(command: Command) -> io::Result<(Self, Pipes)> {
        // The server gets a console of its own, so that Ctrl-C reaches only the host.
        let mut server = CommandWrap::from(command)
            .wrap(CreationFlags(CREATE_NO_WINDOW))
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        let pipes =
            Pipes::new(server.stdin().take(), server.stdout().take(), server.stderr().take())?;
        let in_job = (&*server as &dyn Any).downcast_ref::<JobObjectChild>();
        let job =
            in_job.ok_or_else(|| io::Error::other("it has no job object"))?.job_handle().clone();
        let (running, ended) = mpsc::channel();
        // The job is killed when the server exits. Otherwise a process that the server left behind
        // would hold its output open, and its death would go unnoticed.
        thread::Builder::new().name("catalog-mcp-wait".into()).spawn(move || {
            let _ = server.inner_mut().wait();
            let _ = server.kill();
            drop(running);
        })?;
        Ok((Self { job, ended: Mutex::new(ended) }, pipes))
    }

    /// Kills the family, because Windows has no polite request for a program without a window.
    pub(super) fn ask_to_end(&self) {
        let _ = self.job.terminate(1);
    }
}

impl Drop for Family {
    /// Waits for the job to be empty, because until then its members' files cannot be deleted.
    fn drop(&mut self) {
        self.ask_to_end();
        if let Ok(ended) = self.ended.get_mut() {
            let _ = ended.recv_timeout(PATIENCE);
        }
    }
}
