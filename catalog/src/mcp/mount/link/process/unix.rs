//! On Unix a server and whatever it starts are a process group.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::Pipes;
use crate::mcp::mount::config::Launch;

pub(super) const ALSO_INHERITED: &[&str] = &[];

/// The warden is a shell that leads the server's process group, and ends the group when its own
/// input closes. The kernel closes that input however this process dies, so not even SIGKILL leaves
/// a server behind.
const WARDEN: &str = "trap '' HUP INT TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// A server and its descendants, which are killed when this is dropped. No child is reaped before
/// then, so that the group's id cannot pass to another process.
pub(super) struct Family {
    server: Child,
    /// `None` on a system that has no `/bin/sh`. There the server leads its own group.
    warden: Option<Child>,
    sweeper: Option<JoinHandle<()>>,
}

pub(super) fn command(launch: &Launch) -> io::Result<Command> {
    let mut command = Command::new(&launch.program);
    command.args(&launch.args);
    Ok(command)
}

impl Family {
    pub(super) fn start(mut command: Command) -> io::Result<(Self, Pipes)> {
        let mut warden = join_new_group(&mut command)?;
        let server = command.spawn().inspect_err(|_| warden.iter_mut().for_each(reap))?;
        let mut family = Self { server, warden, sweeper: None };
        family.sweep_on_exit()?;
        let Child { stdin, stdout, stderr, .. } = &mut family.server;
        let pipes = Pipes::new(stdin.take(), stdout.take(), stderr.take())?;
        Ok((family, pipes))
    }

    pub(super) fn ask_to_end(&self) {
        self.signal(Signal::TERM);
    }

    /// Kills the group when the server exits. Otherwise a process that it left behind would hold
    /// its output open, and its death would go unnoticed.
    fn sweep_on_exit(&mut self) -> io::Result<()> {
        let (pid, group) = (Pid::from_child(&self.server), self.group());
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

    fn signal(&self, signal: Signal) {
        // This fails only if the whole group has already ended.
        let _ = kill_process_group(self.group(), signal);
    }

    fn group(&self) -> Pid {
        Pid::from_child(self.warden.as_ref().unwrap_or(&self.server))
    }
}

/// Gives `server` a process group, since launchers such as npx run the real server as a grandchild.
/// The group's warden starts first, so that the server is never without one.
fn join_new_group(server: &mut Command) -> io::Result<Option<Child>> {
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

fn reap(child: &mut Child) {
    let _ = child.kill().and_then(|()| child.wait());
}

impl Drop for Family {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        if self.server.kill().is_ok() {
            let _ = self.sweeper.take().map(JoinHandle::join);
            let _ = self.server.wait();
        }
        self.warden.iter_mut().for_each(reap);
    }
}
