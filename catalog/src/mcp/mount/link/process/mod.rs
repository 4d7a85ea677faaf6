//! A mounted server's process, with whatever it starts.

cfg_select! {
    windows => {
        mod windows;
        use windows as platform;
    }
    _ => {
        mod unix;
        use unix as platform;
    }
}

use std::io::{self, Read};
use std::process::{self, Stdio};
use std::time::Duration;

use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;

use self::platform::Family;
use crate::mcp::mount::config::Launch;

/// How much of the end of a server's standard error is kept, to explain why it died.
const LAST_WORDS_BYTES: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(1);

/// A server inherits only these variables, so that it does not see this process's keys.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "APPDATA", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP",
    "USERNAME", "USERPROFILE",
];

/// A running server. It is killed when this is dropped.
pub(crate) struct Process {
    family: Family,
    /// The end of its standard error. The channel closes with that stream, which is the sign that
    /// the server has ended.
    stderr: watch::Receiver<Vec<u8>>,
}

impl Process {
    pub(super) fn spawn(launch: &Launch) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        if let Some(cwd) = launch.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(io::Error::other(format!(
                "its `cwd`, {}, is not a directory",
                cwd.display()
            )));
        }
        let inherited = INHERITED.iter().chain(platform::ALSO_INHERITED);
        let inherited = inherited.filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = platform::command(launch)?;
        command.env_clear().envs(inherited).envs(&launch.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = &launch.cwd {
            command.current_dir(cwd);
        }
        let (family, Pipes { input, output, mut errors }) = Family::start(command)?;
        let (tail, stderr) = watch::channel(Vec::new());
        let process = Self { family, stderr };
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
            self.family.ask_to_end();
            watcher.ended_soon().await;
        }
    }
}

struct Pipes {
    input: process::ChildStdin,
    output: process::ChildStdout,
    errors: process::ChildStderr,
}

impl Pipes {
    fn new(
        input: Option<process::ChildStdin>,
        output: Option<process::ChildStdout>,
        errors: Option<process::ChildStderr>,
    ) -> io::Result<Self> {
        match (input, output, errors) {
            (Some(input), Some(output), Some(errors)) => Ok(Self { input, output, errors }),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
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

    /// Adds what the server last wrote to its standard error to the message `what`.
    pub(crate) async fn explain(mut self, what: String) -> String {
        self.ended_soon().await;
        match String::from_utf8_lossy(&self.0.borrow()).trim() {
            "" => what,
            words => format!("{what}; its last output was {words:?}"),
        }
    }
}
