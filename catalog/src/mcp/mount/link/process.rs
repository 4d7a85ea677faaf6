//! A mounted server's process, with whatever it starts.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;

use crate::mcp::mount::config::Launch;

/// How much of the end of its standard error is kept, to explain a death.
const LAST_WORDS_BYTES: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(1);

/// All that a server inherits, so that it does not see this process's keys.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "APPDATA", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP",
    "USERNAME", "USERPROFILE",
];

/// Leads the server's process group, and ends the group when its own input closes. The kernel
/// closes that however this process dies, so not even SIGKILL leaves a server behind.
#[cfg(unix)]
const WARDEN: &str = "trap '' HUP INT TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// Killed when dropped. No child is reaped before then, so the group's id cannot pass to another.
pub(crate) struct Process {
    child: Child,
    /// Absent on a system that has no `/bin/sh`, where the server leads its own group.
    warden: Option<Child>,
    /// Closes when standard error does, which is the sign that the server has ended.
    stderr: watch::Receiver<Vec<u8>>,
    sweeper: Option<JoinHandle<()>>,
}

impl Process {
    pub(super) fn spawn(launch: &Launch) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        if let Some(cwd) = launch.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(io::Error::other(format!(
                "its `cwd`, {}, is not a directory",
                cwd.display()
            )));
        }
        let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(&launch.program);
        command.args(&launch.args).env_clear().envs(inherited).envs(&launch.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = &launch.cwd {
            command.current_dir(cwd);
        }
        let mut warden = join_new_group(&mut command)?;
        let child = command.spawn().inspect_err(|_| warden.iter_mut().for_each(reap))?;
        let (tail, stderr) = watch::channel(Vec::new());
        let mut process = Self { child, warden, stderr, sweeper: None };
        #[cfg(unix)]
        process.sweep_on_exit()?;

        let child = &mut process.child;
        let (Some(input), Some(output), Some(mut errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        std::thread::Builder::new().name("catalog-mcp-stderr".into()).spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = errors.read(&mut chunk) {
                tail.send_modify(|tail| {
                    tail.extend_from_slice(&chunk[..length]);
                    tail.drain(..tail.len().saturating_sub(LAST_WORDS_BYTES));
                });
            }
        })?;
        Ok((process, ChildStdout::from_std(output)?, ChildStdin::from_std(input)?))
    }

    pub(crate) fn last_words(&self) -> LastWords {
        LastWords(self.stderr.clone())
    }

    /// Ends a server whose input has been closed.
    pub(crate) async fn end(self) {
        let mut watcher = self.last_words();
        if !watcher.ended_soon().await {
            #[cfg(unix)]
            self.signal(rustix::process::Signal::TERM);
            watcher.ended_soon().await;
        }
    }

    /// Kills the group when the server exits. Otherwise a process that it left behind would hold
    /// its output open, and its death would go unnoticed.
    #[cfg(unix)]
    fn sweep_on_exit(&mut self) -> io::Result<()> {
        use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

        let (pid, group) = (Pid::from_child(&self.child), self.group());
        let exit = move || waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        let sweeper =
            std::thread::Builder::new().name("catalog-mcp-wait".into()).spawn(move || {
                if rustix::io::retry_on_intr(exit).is_ok() {
                    let _ = kill_process_group(group, Signal::KILL);
                }
            });
        self.sweeper = Some(sweeper?);
        Ok(())
    }

    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        // Fails only if the whole group has already ended.
        let _ = rustix::process::kill_process_group(self.group(), signal);
    }

    #[cfg(unix)]
    fn group(&self) -> rustix::process::Pid {
        rustix::process::Pid::from_child(self.warden.as_ref().unwrap_or(&self.child))
    }
}

/// Gives `server` a process group, since launchers such as npx run the real server as a grandchild.
/// The group's warden starts first, so that the server is never without one.
#[cfg(unix)]
fn join_new_group(server: &mut Command) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;

    let mut warden = Command::new("/bin/sh");
    warden.args(["-c", WARDEN]).env_clear().current_dir("/").process_group(0);
    let warden =
        match warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            started => Some(started?),
        };
    server.process_group(warden.as_ref().map_or(0, |warden| warden.id().cast_signed()));
    Ok(warden)
}

#[cfg(not(unix))]
fn join_new_group(_server: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}

fn reap(child: &mut Child) {
    let _ = child.kill().and_then(|()| child.wait());
}

impl Drop for Process {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal(rustix::process::Signal::KILL);
        if self.child.kill().is_ok() {
            let _ = self.sweeper.take().map(JoinHandle::join);
            let _ = self.child.wait();
        }
        self.warden.iter_mut().for_each(reap);
    }
}

#[derive(Clone)]
pub(crate) struct LastWords(watch::Receiver<Vec<u8>>);

impl LastWords {
    async fn ended_soon(&mut self) -> bool {
        tokio::time::timeout(PATIENCE, async { while self.0.changed().await.is_ok() {} })
            .await
            .is_ok()
    }

    /// `what` went wrong, followed by what the server last wrote to its standard error.
    pub(crate) async fn explain(mut self, what: String) -> String {
        self.ended_soon().await;
        match String::from_utf8_lossy(&self.0.borrow()).trim() {
            "" => what,
            words => format!("{what}; its last output was {words:?}"),
        }
    }
}
