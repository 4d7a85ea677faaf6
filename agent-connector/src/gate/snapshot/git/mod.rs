//! Runs git, to learn which files it tracks and ignores, and to give each tree a history.
//!
//! Git is run only on the user's repositories and on the gate's own, never on one that an agent has
//! touched.

mod config;
mod repository;
mod template;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

pub(crate) use repository::Repository;
pub(crate) use template::{History, Reach};

use crate::kill_switch::Watch;
use crate::process::{Capture, Flow, Process, Stream};
use crate::{Error, Result};

/// These settings keep git from running a repository's hooks or monitor, from doing maintenance,
/// and from fetching.
const SETTINGS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.allow=never",
];

/// Runs git on one repository, whoever owns it, since the user chose the workspace.
#[derive(Clone, Copy, Debug)]
struct Git<'a> {
    git_dir: &'a Path,
    work_tree: &'a Path,
    /// The directory in the work tree that paths are relative to.
    dir: &'a Path,
    watch: &'a Watch,
}

impl Git<'_> {
    async fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.ask(args, Vec::new()).await?;
        output.ok_or_else(|| self.error(args, "it exited with code 1"))
    }

    /// Runs a command that says "no" or "none" with exit code 1, for which this returns `None`.
    async fn ask(&self, args: &[&str], stdin: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let places = [
            OsStr::new("--git-dir"),
            self.git_dir.as_ref(),
            "--work-tree".as_ref(),
            self.work_tree.as_ref(),
        ];
        let words = SETTINGS.iter().flat_map(|setting| ["-c", setting]).chain(args.iter().copied());
        let process = Process {
            args: places.into_iter().chain(words.map(OsStr::new)).map(OsStr::to_owned).collect(),
            dir: Some(self.dir.to_owned()),
            env: environment(),
            stdin,
            ..Process::new("git", Duration::from_secs(600))
        };
        let (mut stdout, mut stderr) = (Vec::new(), Capture::new(2048));
        let exit = process.run(self.watch, |stream, bytes| {
            match stream {
                Stream::Stdout => stdout.extend_from_slice(bytes),
                Stream::Stderr => stderr.push(bytes),
            }
            Flow::Continue
        });
        match exit.await.map_err(|cause| self.error(args, cause))?.status.code {
            Some(0) => Ok(Some(stdout)),
            Some(1) => Ok(None),
            _ => Err(self.error(args, stderr.finish().text.trim())),
        }
    }

    fn error(&self, args: &[&str], cause: impl Into<crate::BoxError>) -> Error {
        let command = args.iter().find(|word| !word.starts_with('-') && !word.contains('='));
        Error::io(
            format_args!("run `git {}` on {}", command.unwrap_or(&""), self.git_dir.display()),
            cause,
        )
    }
}

/// The environment for git. The `GIT_CONFIG_` variables are kept, since they hold the user's
/// settings. The other `GIT_` variables are removed, because inside a hook they point at another
/// repository.
fn environment() -> Vec<(OsString, OsString)> {
    let is_kept = |name: &[u8]| !name.starts_with(b"GIT_") || name.starts_with(b"GIT_CONFIG_");
    let kept = env::vars_os().filter(|(name, _)| is_kept(name.as_encoded_bytes()));
    kept.chain([("GIT_FLUSH".into(), "0".into())]).collect()
}

/// The fields of output that was asked for with `-z`.
fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|byte| *byte == 0).map(|field| &field[..field.len() - 1])
}
