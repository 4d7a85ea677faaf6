//! Git, for the files that it tracks and for a history in each copy. It is only ever run
//! on the user's repository and on our own, never on one that the agent has touched.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use crate::gate::tree::RelPath;
use crate::kill_switch::Watch;
use crate::process::{Capture, Flow, Process, Stream};
use crate::{Error, Result};

/// The repository that a workspace belongs to.
#[derive(Clone, Debug)]
pub(crate) struct Repository {
    /// Where its objects are, which for a linked work tree is outside the workspace.
    pub common_dir: PathBuf,
    /// Whether the workspace is the whole work tree, and not a directory in it.
    pub is_whole: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Git(pub Watch);

impl Git {
    /// `None` for a project without git, or a machine without it.
    pub(crate) async fn discover(
        &self,
        workspace: &Path,
    ) -> Option<(Repository, BTreeSet<RelPath>)> {
        let top = workspace.ancestors().find(|dir| dir.join(".git").exists())?;
        let common_dir = self.run(workspace, &["rev-parse", "--git-common-dir"]).await.ok()?;
        let common_dir =
            workspace.join(OsStr::from_bytes(common_dir.trim_ascii_end())).canonicalize().ok()?;
        let listed = self
            .run(workspace, &["ls-files", "-z", "--cached", "--recurse-submodules"])
            .await
            .ok()?;
        let tracked: BTreeSet<_> = listed
            .split(|byte| *byte == 0)
            .filter_map(|path| RelPath::parse(OsStr::from_bytes(path)))
            .collect();
        let is_whole = top == workspace;
        (is_whole || !tracked.is_empty()).then_some((Repository { common_dir, is_whole }, tracked))
    }

    /// Makes `history`, a new repository whose one commit is `tree`.
    pub(crate) async fn commit_afresh(&self, tree: &Path, history: &Path) -> Result<()> {
        self.run(tree, &["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        self.run(tree, &["add", "--all", "--force"]).await?;
        let author = ["-c", "user.name=Kumiki", "-c", "user.email=", "-c", "commit.gpgSign=false"];
        let commit = [
            "commit",
            "--quiet",
            "--allow-empty",
            "--message=The workspace at the start of the run",
        ];
        self.run(tree, &[&author[..], &commit].concat()).await?;
        fs::rename(tree.join(".git"), history).map_err(Error::at("create", history))
    }

    /// Makes `template`, a small `.git` directory that borrows the objects of `origin` and
    /// has no way to write to it.
    pub(crate) async fn borrow(
        &self,
        origin: &Path,
        workspace: &Path,
        template: &Path,
    ) -> Result<()> {
        let clone =
            ["clone", "--quiet", "--bare", "--shared", "--template=", "--origin=origin", "--"]
                .map(OsStr::new);
        self.run(workspace, &[&clone[..], &[origin.as_os_str(), template.as_os_str()]].concat())
            .await?;
        let inside =
            async |args: &[&str]| self.run(template, &[&["--git-dir=."], args].concat()).await;
        inside(&["config", "--remove-section", "remote.origin"]).await?;
        if inside(&["rev-parse", "--quiet", "--verify", "HEAD"]).await.is_ok() {
            inside(&["read-tree", "HEAD"]).await?;
        }
        inside(&["config", "core.bare", "false"]).await?;
        // An agent that commits needs the identity that the user has in this repository.
        let identity = self
            .run(workspace, &["config", "--local", "--get-regexp", r"^user\.(name|email)$"])
            .await;
        let identity = String::from_utf8_lossy(&identity.unwrap_or_default()).into_owned();
        for (key, value) in identity.lines().filter_map(|line| line.split_once(' ')) {
            inside(&["config", "--", key, value]).await?;
        }
        Ok(())
    }

    async fn run(&self, dir: &Path, args: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        // The user chose this workspace, whoever owns it; but nothing that it configures may run.
        let settings = [
            "safe.directory=*",
            "core.fsmonitor=false",
            "core.hooksPath=/dev/null",
            "gc.auto=0",
            "maintenance.auto=false",
        ];
        let settings = settings.into_iter().flat_map(|setting| ["-c", setting]).map(OsString::from);
        let args = args.iter().map(|arg| arg.as_ref().to_owned());
        let process = Process {
            args: settings.chain(args).collect(),
            dir: Some(dir.to_owned()),
            // Inside a git hook, `GIT_DIR` and its like would point at another repository.
            env: env::vars_os().filter(|(name, _)| !name.as_bytes().starts_with(b"GIT_")).collect(),
            ..Process::new("git", Duration::from_secs(600))
        };
        let (mut stdout, mut stderr) = (Vec::new(), Capture::new(2048));
        let exit = process.run(&self.0, |stream, bytes| {
            match stream {
                Stream::Stdout => stdout.extend_from_slice(bytes),
                Stream::Stderr => stderr.push(bytes),
            }
            Flow::Continue
        });
        if exit.await.map_err(Error::at("run git in", dir))?.status.code != Some(0) {
            return Err(Error::io(
                format_args!("run git in {}", dir.display()),
                stderr.finish().text.trim(),
            ));
        }
        Ok(stdout)
    }
}
