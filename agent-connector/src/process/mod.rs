//! Runs one program to its end, and leaves nothing behind.

mod capture;
mod jail;
pub(crate) mod variables;

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(kumiki_portable)) => {
        mod linux;
        use linux as platform;
    }
    windows => {
        mod windows;
        use windows as platform;
    }
    _ => {
        mod portable;
        use portable as platform;
    }
}

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep_until, timeout};

pub use capture::Output;
pub(crate) use capture::{Capture, Lines};
#[cfg_attr(not(feature = "gate"), allow(unused_imports))]
pub(crate) use jail::{Jail, Mechanism, Mount, Overlay, Service};

use crate::kill_switch::Watch;

/// Whether a descendant can escape unnoticed. If so, [`Status::contained`] speaks only of the
/// descendants that were seen.
pub(crate) const CONTAINMENT_IS_BEST_EFFORT: bool = platform::IS_BEST_EFFORT;

/// How long processes get between the polite request and the kill. Every measured
/// CLI exits within one second. Windows has no such request.
#[cfg(unix)]
const GRACE: Duration = Duration::from_secs(2);
/// How long a program may keep running after its final event.
const LINGER: Duration = Duration::from_secs(3);
/// Stands in for durations too long to add to a clock.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 3600);
const CHUNK: usize = 64 * 1024;

/// Everything that decides how a program runs.
#[derive(Clone, Debug)]
pub(crate) struct Process {
    /// The program, which is looked up on the `PATH` in `env` unless it has a slash.
    pub program: OsString,
    pub args: Vec<OsString>,
    pub dir: Option<PathBuf>,
    /// The whole environment; nothing is added or inherited.
    pub env: Vec<(OsString, OsString)>,
    /// The bytes to write to stdin, which is then closed.
    pub stdin: Vec<u8>,
    /// Whether stdin stays open after those bytes, so that a program which reads more waits for ever.
    pub holds_stdin: bool,
    pub timeout: Duration,
    /// The longest silence allowed on both streams together.
    pub stall_timeout: Option<Duration>,
    pub jail: Option<Jail>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// A reader's answer to each piece of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Continue,
    /// The final event has been read, so the program should exit by itself soon.
    Finished,
}

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Exited,
    TimedOut,
    Stalled,
    /// It was ended because it stayed on after [`Flow::Finished`].
    Lingered,
    /// The kill switch stopped it, for this reason.
    Aborted(String),
}

/// What the operating system reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Status {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    /// False if something that the program started may still be running: the keeper
    /// was killed, or a descendant could not be. See also [`CONTAINMENT_IS_BEST_EFFORT`].
    pub contained: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Exit {
    pub end: End,
    pub status: Status,
    pub elapsed: Duration,
}

impl Process {
    /// `program` with no arguments, input or environment.
    pub(crate) fn new(program: impl Into<OsString>, timeout: Duration) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            dir: None,
            env: Vec::new(),
            stdin: Vec::new(),
            holds_stdin: false,
            timeout,
            stall_timeout: None,
            jail: None,
        }
    }

    /// The file that would be executed.
    pub(crate) fn resolve(&self) -> io::Result<PathBuf> {
        let program = Path::new(&self.program);
        let path = self.search_path();
        let dir = self.dir.as_deref().unwrap_or(Path::new("."));
        let found = cfg_select! {
            windows => windows::find_program(program, &path.unwrap_or_default(), dir),
            _ => self.find_program(program, path, dir),
        };
        found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "not found on PATH"))
    }

    fn search_path(&self) -> Option<OsString> {
        let listed = variables::find(&self.env, "PATH").map(ToOwned::to_owned);
        listed.or_else(|| std::env::var_os("PATH"))
    }

    #[cfg(unix)]
    fn find_program(&self, program: &Path, path: Option<OsString>, dir: &Path) -> Option<PathBuf> {
        use std::ffi::OsStr;

        if program.components().nth(1).is_some() {
            return Some(program.to_owned());
        }
        let path = path.as_deref().unwrap_or(OsStr::new("/usr/local/bin:/usr/bin:/bin"));
        let find = |path: &OsStr| which::which_in(program, Some(path), dir).ok();
        let Some(jail) = &self.jail else { return find(path) };
        std::env::split_paths(path).map(|entry| dir.join(entry)).find_map(|entry| {
            jail.sources(&entry).iter().find_map(|source| find(source.as_os_str()))?;
            Some(entry.join(program))
        })
    }

    /// The index of the first argument that the system would refuse for its length, and why.
    pub(crate) fn overlong_argument(&self) -> Option<(usize, String)> {
        cfg_select! {
            windows => { windows::overlong_argument(self) }
            _ => {
                /// The longest argument that Linux accepts, less its final NUL.
                const MOST: usize = 128 * 1024 - 1;
                let index = self.args.iter().position(|arg| arg.len() > MOST)?;
                let len = self.args[index].len();
                Some((index, format!("is too long for an argument ({len} bytes, at most {MOST})")))
            }
        }
    }

    /// The directory to start in. It is checked here, because the system would report a missing
    /// directory as a missing program.
    #[allow(dead_code, reason = "the Linux keeper confines, and tells the two apart itself")]
    fn unconfined_dir(&self) -> io::Result<&Path> {
        let dir = self.dir.as_deref().unwrap_or(Path::new("."));
        if self.jail.is_some() {
            Err(io::Error::new(io::ErrorKind::Unsupported, "confinement needs Linux"))
        } else if dir.is_dir() {
            Ok(dir)
        } else {
            Err(io::Error::other(format!("{} is not a directory", dir.display())))
        }
    }

    /// Runs the program, passing its output to `sink` as it arrives.
    ///
    /// The caller has been admitted by `watch`. An error means that nothing ran, and
    /// its kind is `NotFound` only if the program is missing. Dropping the future
    /// ends the program and all that it started.
    pub(crate) async fn run(
        &self,
        watch: &Watch,
        mut sink: impl FnMut(Stream, &[u8]) -> Flow,
    ) -> io::Result<Exit> {
        let started = Instant::now();
        let (mut child, mut stdin, stdout, stderr) = platform::spawn(self, &self.resolve()?)?;
        let mut pipes = Pipes::new(stdout, stderr);
        let mut feed = pin!(async move {
            // A program is free not to read its input.
            let _ = stdin.write_all(&self.stdin).await;
            let _held = self.holds_stdin.then_some(stdin);
            std::future::pending::<()>().await;
        });
        let mut stopped = pin!(watch.stopped());
        let mut clock = Clock { started, last_output: started, finished: None };
        let mut end = None;

        let status = loop {
            let (deadline, overdue) = clock.next_deadline(self);
            tokio::select! {
                biased;
                () = &mut feed => {}
                status = child.wait() => break status,
                reason = &mut stopped, if end.is_none() => {
                    end = Some(End::Aborted(reason));
                    child.stop();
                }
                () = sleep_until(deadline), if end.is_none() => {
                    end = Some(overdue);
                    child.stop();
                }
                Some((stream, bytes)) = pipes.read() => clock.saw(sink(stream, bytes)),
            }
            // Yield now and then, because a flood of output would otherwise keep the timers from firing.
            tokio::task::coop::consume_budget().await;
        };
        pipes.drain(&mut sink).await;
        Ok(Exit { end: end.unwrap_or(End::Exited), status, elapsed: started.elapsed() })
    }
}

struct Clock {
    started: Instant,
    last_output: Instant,
    finished: Option<Instant>,
}

impl Clock {
    fn saw(&mut self, flow: Flow) {
        self.last_output = Instant::now();
        self.finished = match flow {
            Flow::Continue => None,
            Flow::Finished => self.finished.or(Some(self.last_output)),
        };
    }

    fn next_deadline(&self, process: &Process) -> (Instant, End) {
        let limit = self.started + process.timeout.min(FOREVER);
        let stall = process.stall_timeout.map(|stall| self.last_output + stall.min(FOREVER));
        match (self.finished, stall) {
            (Some(finished), _) => (limit.min(finished + LINGER), End::Lingered),
            (None, Some(stall)) if stall < limit => (stall, End::Stalled),
            (None, _) => (limit, End::TimedOut),
        }
    }
}

/// Both output pipes, read as one.
struct Pipes<O, E> {
    stdout: Option<O>,
    stderr: Option<E>,
    out: Vec<u8>,
    err: Vec<u8>,
}

impl<O: AsyncRead + Unpin, E: AsyncRead + Unpin> Pipes<O, E> {
    fn new(stdout: O, stderr: E) -> Self {
        let buffer = || Vec::with_capacity(CHUNK);
        Self { stdout: Some(stdout), stderr: Some(stderr), out: buffer(), err: buffer() }
    }

    /// The next output, or `None` once both pipes are closed. Safe to cancel.
    async fn read(&mut self) -> Option<(Stream, &[u8])> {
        tokio::select! {
            Some(()) = fill(&mut self.stdout, &mut self.out) => Some((Stream::Stdout, &self.out[..])),
            Some(()) = fill(&mut self.stderr, &mut self.err) => Some((Stream::Stderr, &self.err[..])),
            else => None,
        }
    }

    /// Reads what is left after the program has ended. A process outside its tree
    /// may hold a pipe open, so this is bounded in time and in size.
    async fn drain(&mut self, sink: &mut impl FnMut(Stream, &[u8]) -> Flow) {
        const QUIET: Duration = Duration::from_millis(250);
        const MOST_READS: usize = 64;
        for _ in 0..MOST_READS {
            let Ok(Some((stream, bytes))) = timeout(QUIET, self.read()).await else { break };
            sink(stream, bytes);
        }
    }
}

async fn fill(pipe: &mut Option<impl AsyncRead + Unpin>, buffer: &mut Vec<u8>) -> Option<()> {
    buffer.clear();
    if let Ok(1..) = pipe.as_mut()?.read_buf(buffer).await {
        return Some(());
    }
    *pipe = None;
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::KillSwitch;

    async fn shell(script: &str, timeout: Duration) -> (Exit, String) {
        let mut process = Process::new("sh", timeout);
        process.args = vec!["-c".into(), script.into()];
        process.stdin = b"input".to_vec();
        let mut output = Capture::new(1024);
        let sink = |_, bytes: &[u8]| {
            output.push(bytes);
            Flow::Continue
        };
        let exit = process.run(&KillSwitch::new().watch(), sink).await.unwrap();
        (exit, output.finish().text)
    }

    #[tokio::test]
    async fn input_output_and_exit_code_pass_through() {
        let (exit, output) = shell("cat; exit 7", Duration::MAX).await;
        assert_eq!((exit.end, output.as_str()), (End::Exited, "input"));
        assert_eq!(exit.status, Status { code: Some(7), signal: None, contained: true });
    }

    #[tokio::test]
    async fn a_timeout_ends_a_descendant_that_left_and_ignores_requests() {
        let script = "setsid sh -c 'trap \"\" TERM; echo $$; exec sleep 300' & sleep 300";
        let (exit, pid) = shell(script, Duration::from_secs(2)).await;
        assert_eq!((exit.end, exit.status.contained), (End::TimedOut, true));
        // Without a keeper it is left to init to reap, which may take a moment.
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
        assert!(stat.ok().is_none_or(|stat| CONTAINMENT_IS_BEST_EFFORT && stat.contains(") Z ")));
    }

    #[tokio::test]
    async fn only_a_missing_program_is_not_found() {
        let watch = KillSwitch::new().watch();
        let mut process = Process::new("/no/such/program", LINGER);
        let error = process.run(&watch, |_, _| Flow::Continue).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
        (process.program, process.dir) = ("true".into(), Some("/no/such/dir".into()));
        let error = process.run(&watch, |_, _| Flow::Continue).await.unwrap_err();
        assert_ne!(error.kind(), io::ErrorKind::NotFound);
        assert!(error.to_string().contains("/no/such/dir"), "{error}");
    }
}
