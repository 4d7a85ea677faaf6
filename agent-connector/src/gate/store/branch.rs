//! Releasing an accepted change as a commit on a new branch.
//!
//! The commits are built with an index and a work tree of their own, so git applies the user's
//! filters and attributes just as it would to a commit by hand.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::base::Base;
use super::git::{Committed, Git};
use super::{StateDir, StoredChange, record_release, state_dir};
use crate::gate::tree::platform::Canonical;
use crate::gate::tree::{self, Change, Digest, Pack, RelPath, platform};
use crate::gate::verdict::Verdict;
use crate::{Error, Journal, RecordResult, Result, text};

const LONGEST_SUBJECT: usize = 72;

/// A new branch that holds an accepted change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Branch {
    /// Its name, without `refs/heads/`.
    pub name: String,
    /// The commit that holds the change, and nothing else.
    pub commit: String,
    /// The parent of `commit`, if the run started from work that the user had not committed. It
    /// holds that work.
    pub uncommitted_work: Option<String>,
    /// The commit that was checked out when the run began, unless there was none yet.
    pub base: Option<String>,
}

/// A branch that does not exist yet, but whose name is valid and free.
pub(crate) struct NewBranch<'a> {
    dirs: &'a StateDir,
    git: Git,
    name: &'a str,
    reference: String,
}

impl<'a> NewBranch<'a> {
    /// A name that git does not allow, or a workspace without git, is invalid input. A name that is
    /// taken is refused.
    pub(crate) fn check(dirs: &'a StateDir, name: &'a str) -> Result<Self> {
        let (reference, shown) = (format!("refs/heads/{name}"), text::escape_controls(name));
        let no_repository = || {
            let workspace = dirs.workspace.display();
            Error::invalid_input(format_args!(
                "a branch needs git, and {workspace} is in no repository"
            ))
        };
        let git = Git::find(&dirs.workspace).ok_or_else(no_repository)?;
        let is_whole = crate::gate::tree::is_work_tree_top(&dirs.workspace);
        if !is_whole && git.ask(&["check-ignore", "--quiet", "."])?.is_some() {
            return Err(no_repository());
        }
        if name.starts_with('-')
            || name.contains('\0')
            || ["HEAD", "@"].contains(&name)
            || git.ask(&["check-ref-format", &reference])?.is_none()
        {
            return Err(Error::invalid_input(format_args!("`{shown}` is not a valid branch name")));
        }
        // A branch that is checked out before its first commit has no reference yet.
        let checked_out = git.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        let listed = git.run(&["for-each-ref", "--format=%(refname)", "refs/heads"], &[])?;
        let listed = String::from_utf8_lossy(&listed);
        let wanted = Path::new(&reference);
        let clashes =
            |other: &&str| wanted.starts_with(other) || Path::new(other).starts_with(wanted);
        if let Some(other) = listed.lines().chain(checked_out.as_deref()).find(clashes) {
            let other = other.trim_start_matches("refs/heads/");
            return Err(Error::refused(format_args!(
                "the branch `{shown}` cannot be made, because `{other}` already exists"
            )));
        }
        Ok(Self { dirs, git, name, reference })
    }

    /// `receipt` is the hash of the run's receipt, if it has one.
    pub(crate) fn release(
        &self,
        journal: &dyn Journal,
        verdict: &Verdict,
        (stored, pack): (&StoredChange, &Pack),
        receipt: Option<Digest>,
    ) -> Result<Branch> {
        record_release(journal, verdict, RecordResult::Started, json!({"branch": self.name}))?;
        let run_dir = self.dirs.run_dir(&verdict.run_id);
        let scratch = run_dir.join(format!("branch-{}", state_dir::random_token()?));
        fs::create_dir(&scratch).map_err(Error::at("create", &scratch))?;
        let started = jiff::Timestamp::now();
        let message = message(&run_dir, verdict, receipt);
        let branch = Workshop::new(&self.git, &scratch)
            .and_then(|workshop| self.make_commits(&workshop, verdict, (stored, pack), &message))
            .and_then(|branch| self.publish(journal, verdict, branch));
        // If this fails, the leftovers are removed later with the run's directory.
        let _ = tree::remove(&scratch);
        let kept = self.keep_owner(started);
        let branch = branch?;
        // The branch stays, so the message must not suggest that the release can be repeated.
        let made = format!("give the repository's owner the branch {}, which was made", self.name);
        kept.map(|()| branch).map_err(|cause| Error::io(made, cause))
    }

    fn make_commits(
        &self,
        workshop: &Workshop,
        verdict: &Verdict,
        (stored, pack): (&StoredChange, &Pack),
        message: &str,
    ) -> Result<Branch> {
        let base = match &stored.base {
            Some(base) => Some(base.commit.clone()),
            None => self.git.head()?,
        };
        let base_tree = match &base {
            Some(commit) => {
                self.git.id(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")], &[])?
            }
            None => self.git.id(&["mktree"], &[])?,
        };
        let start_tree = match &stored.base {
            Some(Base { uncommitted, .. }) => {
                let contents = Base::contents(&self.dirs.run_dir(&verdict.run_id))?;
                workshop.tree_with(&base_tree, uncommitted, &contents)?
            }
            None => self.start_tree_from_workspace(workshop, &base_tree, verdict)?,
        };
        let judged_tree = workshop.tree_with(&start_tree, &stored.changes, pack)?;

        let below = format!("Uncommitted work that run {} rested on\n", verdict.run_id);
        let uncommitted_work = (start_tree != base_tree)
            .then(|| self.commit(&start_tree, base.as_deref(), &below))
            .transpose()?;
        let parent = uncommitted_work.as_deref().or(base.as_deref());
        let commit = self.commit(&judged_tree, parent, message)?;
        Ok(Branch { name: self.name.into(), commit, uncommitted_work, base })
    }

    /// Builds the starting tree from the workspace, for a run that did not save its starting point.
    /// It refuses if the workspace has changed since the run began.
    fn start_tree_from_workspace(
        &self,
        workshop: &Workshop,
        base_tree: &str,
        verdict: &Verdict,
    ) -> Result<String> {
        let git = self.git.clone().with("GIT_INDEX_FILE", &workshop.index);
        git.run(&["read-tree", base_tree], &[])?;
        git.run(&["add", "--all", "--", "."], &[])?;
        if Some(verdict.scope.hash_tree(&self.dirs.workspace)?) != verdict.start_tree {
            return Err(Error::refused(
                "no branch was made, because the workspace has changed since the run began, and \
                 the run has no copy of the uncommitted work that it rested on",
            ));
        }
        git.id(&["write-tree", "--missing-ok"], &[])
    }

    fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
        let mut git = self.git.clone();
        let roles = [
            ["GIT_AUTHOR_IDENT", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"],
            ["GIT_COMMITTER_IDENT", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"],
        ];
        for [identity, name, email] in roles {
            // Fall back to a fixed name, because a build machine often has no git identity.
            if self.git.run(&["var", identity], &[]).is_err() {
                git = git.with(name, "Kumiki").with(email, "");
            }
        }
        let mut args = vec!["commit-tree", tree];
        args.extend(parent.iter().flat_map(|parent| ["-p", parent]));
        git.id(&args, message.as_bytes())
    }

    /// Creates the branch's reference, and deletes it again if the release cannot be recorded.
    fn publish(&self, journal: &dyn Journal, verdict: &Verdict, branch: Branch) -> Result<Branch> {
        let why = format!("kumiki: release run {}", verdict.run_id);
        // The empty old value makes git itself refuse a name that has been taken meanwhile.
        let create = ["update-ref", "--no-deref", "-m", &why, &self.reference, &branch.commit, ""];
        if let Err(error) = self.git.run(&create, &[]) {
            return Err(Self::check(self.dirs, self.name).err().unwrap_or(error));
        }
        let detail = json!({"branch": self.name, "commit": branch.commit});
        if let Err(error) = record_release(journal, verdict, RecordResult::Success, detail) {
            self.git
                .run(&["update-ref", "--no-deref", "-d", &self.reference, &branch.commit], &[])?;
            return Err(error);
        }
        Ok(branch)
    }

    /// When running as root, gives the new files in the git directory to the repository's owner.
    /// Directories that stayed root's would make that user's later commits fail.
    fn keep_owner(&self, since: jiff::Timestamp) -> Result<()> {
        if !platform::is_root() {
            return Ok(());
        }
        let top = self.dirs.workspace.join(self.git.path("--git-common-dir")?);
        let (_, owner) = top
            .canonical()
            .and_then(|top| platform::examine(&top))
            .map_err(Error::at("examine", &top))?;
        if owner.user == 0 {
            return Ok(());
        }
        let mut pending =
            ["objects", "refs", "logs", "reftable", "lfs"].map(|it| top.join(it)).to_vec();
        while let Some(path) = pending.pop() {
            let Ok(found) = fs::symlink_metadata(&path) else { continue };
            let is_new = platform::touched_in_second(&found) + 1 >= since.as_second()
                && (found.is_dir() || platform::has_one_name(&found));
            if is_new && platform::examine(&path).is_ok_and(|(_, it)| it.user == 0) {
                let given = platform::set_owner(&path, Some(owner.user), owner.group);
                given.map_err(Error::at("set the owner of", &path))?;
            }
            if found.is_dir() {
                pending.extend(
                    fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()),
                );
            }
        }
        Ok(())
    }
}

/// An index and a work tree that hold only what is being committed.
struct Workshop {
    /// Runs in `files`.
    git: Git,
    index: PathBuf,
    /// Where the workspace is in this work tree, since it may be one directory of its repository.
    files: PathBuf,
}

impl Workshop {
    fn new(repository: &Git, scratch: &Path) -> Result<Self> {
        let (index, top) = (scratch.join("index"), scratch.join("tree"));
        let files = top.join(repository.path("--show-prefix")?);
        let git = repository.clone().in_dir(files.clone());
        let git = git.with("GIT_DIR", repository.path("--absolute-git-dir")?);
        let git = git.with("GIT_WORK_TREE", top).with("GIT_INDEX_FILE", &index);
        Ok(Self { git, index, files })
    }

    /// Writes the git tree that results from applying `changes` to `tree`, and returns its id.
    fn tree_with(&self, tree: &str, changes: &[Change], pack: &Pack) -> Result<String> {
        tree::remove(&self.files)?;
        fs::create_dir_all(&self.files).map_err(Error::at("create", &self.files))?;
        refuse_submodules(&self.git.files_of(tree)?, changes)?;
        let written: Vec<_> =
            changes.iter().filter_map(|it| Some((&it.path, it.after.as_ref()?))).collect();
        pack.extract_all(&self.files, &written)?;

        let paths = |is_written: bool| -> Vec<u8> {
            let changes = changes.iter().filter(|change| change.after.is_some() == is_written);
            changes.flat_map(|change| change.path.as_bytes().iter().chain(b"\0")).copied().collect()
        };
        self.git.run(&["read-tree", tree], &[])?;
        self.git.run(&["update-index", "--force-remove", "-z", "--stdin"], &paths(false))?;
        self.git.run(&["update-index", "--add", "--replace", "-z", "--stdin"], &paths(true))?;
        let tree = self.git.id(&["write-tree", "--missing-ok"], &[])?;

        // Check that every file arrived, because git skips a name that it does not allow and still
        // reports success.
        let files = self.git.files_of(&tree)?;
        let missing: Vec<_> =
            written.iter().map(|it| it.0).filter(|it| !files.contains_key(*it)).collect();
        if !missing.is_empty() {
            let missing = text::list_briefly(&missing);
            return Err(Error::refused(format_args!(
                "no branch was made, because git cannot hold: {missing}"
            )));
        }
        Ok(tree)
    }
}

fn refuse_submodules(files: &BTreeMap<RelPath, Committed>, changes: &[Change]) -> Result<()> {
    let is_submodule = |dir: RelPath| files.get(&dir).is_some_and(Committed::is_submodule);
    let paths = changes.iter().map(|change| &change.path);
    let inside: Vec<_> = paths.filter(|path| path.parents().any(is_submodule)).collect();
    if inside.is_empty() {
        return Ok(());
    }
    Err(Error::refused(format_args!(
        "no branch was made, because one commit cannot change the files of a submodule: {}",
        text::list_briefly(&inside)
    )))
}

/// The subject is the first line of the task. Trailers tie the commit to its run.
fn message(run_dir: &Path, verdict: &Verdict, receipt: Option<Digest>) -> String {
    let contract = fs::read(run_dir.join(super::CONTRACT)).unwrap_or_default();
    let contract: Value = serde_json::from_slice(&contract).unwrap_or_default();
    let task = text::plain(contract["task"].as_str().unwrap_or_default());
    let line =
        task.lines().map(|line| line.trim_start_matches('#').trim()).find(|it| !it.is_empty());
    let mut subject = line.unwrap_or("Apply an accepted change").to_owned();
    if subject.chars().count() > LONGEST_SUBJECT {
        subject = subject.chars().take(LONGEST_SUBJECT - 1).chain(['…']).collect();
    }
    let receipt = receipt.map_or(String::new(), |hash| format!("Kumiki-Receipt: sha256:{hash}\n"));
    format!("{subject}\n\nKumiki-Run: {}\n{receipt}", verdict.run_id)
}
