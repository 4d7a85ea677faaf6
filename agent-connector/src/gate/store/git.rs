//! Runs git on the user's repository. Nothing here changes the working files, the index or `HEAD`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, thread};

use crate::gate::tree::{Change, Entry, Pack, RelPath, patch, platform};
use crate::{Error, Result, text};

/// Settings for every git command. The repository is trusted whoever owns it, because the user
/// chose this workspace. No hook runs, and the gate's own index stays one plain file that lists
/// every path.
const SETTINGS: [&str; 9] = [
    "safe.directory=*",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.bigFileThreshold=32m",
    "index.sparse=false",
    "gc.auto=0",
];

/// The prefixes of the `GIT_` variables that are kept. The others are removed, because inside a git
/// hook they could point at another repository.
const KEPT_VARIABLES: [&str; 4] = ["GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_CEILING_"];

const SUBMODULE_MODE: &str = "160000";

/// Runs git in one directory. Paths are relative to that.
#[derive(Clone, Debug)]
pub(super) struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, PathBuf)>,
}

/// What a commit has at one path.
#[derive(Debug)]
pub(super) struct Committed {
    mode: String,
    id: String,
}

impl Committed {
    pub(super) fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    /// Whether the committed file equals `entry`, byte for byte. A file that git's filters alter
    /// does not.
    pub(super) fn is(&self, entry: &Entry, pack: &Pack) -> bool {
        let id = match self.id.len() {
            40 => patch::blob_id::<sha1::Sha1>,
            _ => patch::blob_id::<sha2::Sha256>,
        };
        self.mode == entry.kind.git_mode() && id(pack, entry).is_ok_and(|id| id == self.id)
    }
}

impl Git {
    /// `None` outside a git work tree.
    pub(super) fn find(dir: &Path) -> Option<Self> {
        crate::gate::tree::work_tree_top(dir).map(|_| Self { dir: dir.to_owned(), env: Vec::new() })
    }

    pub(super) fn in_dir(self, dir: PathBuf) -> Self {
        Self { dir, ..self }
    }

    pub(super) fn with(mut self, variable: &'static str, value: impl Into<PathBuf>) -> Self {
        self.env.push((variable, value.into()));
        self
    }

    /// `None` before the first commit.
    pub(super) fn head(&self) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"])
    }

    pub(super) fn files_of(&self, tree: &str) -> Result<BTreeMap<RelPath, Committed>> {
        let listed = self.run(&["ls-tree", "-r", "-z", tree], &[])?;
        let parse = |line: &[u8]| {
            let (about, path) = line.split_at(memchr::memchr(b'\t', line)?);
            let mut about = str::from_utf8(about).ok()?.split(' ');
            let (mode, id) = (about.next()?.into(), about.nth(1)?.into());
            Some((RelPath::from_bytes(&path[1..])?, Committed { mode, id }))
        };
        Ok(listed.split(|byte| *byte == 0).filter_map(parse).collect())
    }

    /// The paths that a `diff-tree` or `diff-index` of these arguments finds.
    pub(super) fn differences(&self, command: &str, sides: &[&str]) -> Result<BTreeSet<RelPath>> {
        let options = ["-r", "-z", "--name-only", "--relative", "--ignore-submodules=all"];
        let listed = self.run(&[&[command], &options[..], sides, &["--"]].concat(), &[])?;
        let paths = listed.split(|byte| *byte == 0);
        Ok(paths.filter_map(RelPath::from_bytes).collect())
    }

    /// The paths that have been committed since `old` was checked out. If `old` is not known, this
    /// returns every committed path. If git cannot read the repository, it returns none.
    pub(super) fn committed_since(&self, old: Option<&str>) -> Result<BTreeSet<RelPath>> {
        let Ok(Some(head)) = self.head() else { return Ok(BTreeSet::new()) };
        match old.map(|old| self.differences("diff-tree", &[old, &head])) {
            Some(Ok(paths)) => Ok(paths),
            _ => Ok(self.files_of(&head)?.into_keys().collect()),
        }
    }

    /// The paths at which `HEAD` has the new file of one of `changes`.
    pub(super) fn committed_among(
        &self,
        changes: &[&Change],
        pack: &Pack,
    ) -> Result<BTreeSet<RelPath>> {
        let Ok(Some(head)) = self.head() else { return Ok(BTreeSet::new()) };
        let files = self.files_of(&head)?;
        let is_committed = |change: &&&Change| match (files.get(&change.path), &change.after) {
            (Some(committed), Some(after)) => committed.is(after, pack),
            _ => false,
        };
        Ok(changes.iter().filter(is_committed).map(|change| change.path.clone()).collect())
    }

    /// The one line that a command prints, or `None` if it answers no by exiting with 1.
    pub(super) fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.output(args, &[])?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&self.checked(args, output)?).trim_end().into()))
    }

    /// The object id that a command prints.
    pub(super) fn id(&self, args: &[&str], stdin: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args, stdin)?).trim_end().into())
    }

    /// The path that `git rev-parse` prints for `option`.
    pub(super) fn path(&self, option: &str) -> Result<PathBuf> {
        let line = self.run(&["rev-parse", option], &[])?;
        Ok(platform::path_from_bytes(line.strip_suffix(b"\n").unwrap_or(&line)).into())
    }

    pub(super) fn run(&self, args: &[&str], stdin: &[u8]) -> Result<Vec<u8>> {
        self.checked(args, self.output(args, stdin)?)
    }

    fn checked(&self, args: &[&str], output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = text::shorten(String::from_utf8_lossy(&output.stderr).trim(), 2048);
        Err(Error::io(
            format_args!("run `git {}` in {}", args[0], self.dir.display()),
            format!("{} ({})", text::escape_controls(&said), output.status),
        ))
    }

    fn output(&self, args: &[&str], stdin: &[u8]) -> Result<Output> {
        let mut command = Command::new("git");
        for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if name.starts_with("GIT_") && !KEPT_VARIABLES.iter().any(|it| name.starts_with(it)) {
                command.env_remove(name);
            }
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args);
        command.current_dir(&self.dir).envs(self.env.iter().cloned());
        // Git does not get the terminal's signals, so that the host can finish a release after
        // Ctrl-C.
        platform::shield_from_terminal(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = thread::scope(|scope| {
            let mut child = command.spawn()?;
            let pipe = child.stdin.take();
            // If git stops reading, its exit status says why.
            let feed = move || pipe.map(|mut pipe| pipe.write_all(stdin));
            thread::Builder::new().spawn_scoped(scope, feed)?;
            child.wait_with_output()
        });
        output.map_err(Error::at("run git in", &self.dir))
    }
}
