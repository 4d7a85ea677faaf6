//! What a release is about to do. It is stored before the workspace is touched, and a recovery
//! needs nothing else from the state directory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::Stamp;
use super::workspace::{Found, Workspace};
use crate::gate::tree::{Change, Digest, Naming, RelPath};
use crate::{Error, Result, text};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Intent {
    pub run_id: String,
    /// Sets this release's directories apart from those of any other.
    pub token: String,
    /// The commit that was checked out when the release began.
    pub head: Option<String>,
    /// Deletions come first, because a directory may take the place of a deleted file.
    pub steps: Vec<Step>,
    pub new_dirs: BTreeSet<RelPath>,
    /// Whether all the new files have been staged. Until then, none of the user's files has been
    /// moved.
    pub is_staged: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Step {
    pub change: Change,
    /// How many of the path's parents are directories that exist both before and after the release.
    /// The deepest of them holds the step's staging directory, so that staged files are on the
    /// right file system and inherit the right group.
    depth: usize,
    /// The staged file's stamp, which proves that a file in the workspace was written by this
    /// release.
    pub stamp: Option<Stamp>,
}

impl Step {
    pub(super) fn anchor(&self) -> RelPath {
        self.change.path.parents().take(self.depth).last().unwrap_or_default()
    }
}

impl Intent {
    /// Plans the changes that the workspace does not have yet, or refuses if it cannot take them.
    pub(super) fn plan(
        workspace: Workspace<'_>,
        run_id: &str,
        token: String,
        changes: Vec<Change>,
    ) -> Result<Self> {
        // Names that this system cannot hold are refused. The gate sets them aside before it
        // judges, but a stored change is not taken on trust.
        if let Some((path, why)) = Naming::HOST.first_misfit(changes.iter().map(|it| &it.path)) {
            return Err(refusal(&format!("a name does not fit this system, as {why}"), &[path]));
        }
        let paths = |is_wanted: fn(&Change) -> bool| -> BTreeSet<RelPath> {
            changes.iter().filter(|it| is_wanted(it)).map(|it| it.path.clone()).collect()
        };
        let (deleted, written) = (paths(|it| it.after.is_none()), paths(|it| it.after.is_some()));
        let (mut steps, mut new_dirs, mut conflicts) = (Vec::new(), BTreeSet::new(), Vec::new());
        for change in changes {
            let (path, now) = (&change.path, workspace.current(&change.path)?);
            if now.is(change.after) {
                continue;
            }
            let gap = workspace.first_gap(path)?;
            if !now.is(change.before) || is_obstructed(workspace, path, now, &gap, &deleted)? {
                conflicts.push(change.path);
                continue;
            }
            let stays = |dir: &RelPath| gap.as_ref() != Some(dir) && !written.contains(dir);
            let depth = path.parents().take_while(stays).count();
            if gap.is_some() {
                new_dirs.extend(path.parents().skip(depth));
            }
            steps.push(Step { change, depth, stamp: None });
        }
        if !conflicts.is_empty() {
            return Err(refusal("the workspace has changed since the run began", &conflicts));
        }
        let paths = steps.iter().map(|step| &step.change.path);
        let targets = paths.clone().map(|path| workspace.root.join(path));
        let open = workspace.disk.open_for_writing(&targets.collect());
        let busy: Vec<_> = paths.filter(|path| open.contains(&workspace.root.join(path))).collect();
        if !busy.is_empty() {
            return Err(refusal(OPEN_FOR_WRITING, &busy));
        }
        steps.sort_by_key(|step| step.change.after.is_some());
        Ok(Self { run_id: run_id.into(), token, head: None, steps, new_dirs, is_staged: false })
    }

    pub(super) fn staging_dir(&self, anchor: &RelPath) -> RelPath {
        anchor.join(format!(".kumiki-release-{}", self.token))
    }

    pub(super) fn anchors(&self) -> BTreeSet<RelPath> {
        self.steps.iter().map(Step::anchor).collect()
    }
}

pub(super) const OPEN_FOR_WRITING: &str = "another program has a file open for writing";

pub(super) fn refusal(why: &str, paths: &[impl std::fmt::Display]) -> Error {
    Error::refused(format_args!(
        "nothing was released, because {why}: {}",
        text::list_briefly(paths)
    ))
}

/// Whether something that the release does not delete is in the way of `path` or of a parent
/// directory.
fn is_obstructed(
    workspace: Workspace<'_>,
    path: &RelPath,
    now: Found,
    gap: &Option<RelPath>,
    deleted: &BTreeSet<RelPath>,
) -> Result<bool> {
    if let Some(gap) = gap {
        return Ok(workspace.stat(&workspace.root.join(gap))?.is_some() && !deleted.contains(gap));
    }
    let is_deleted = |file: &PathBuf| {
        let relative = file.strip_prefix(workspace.root).ok().and_then(RelPath::parse);
        relative.is_some_and(|relative| deleted.contains(&relative))
    };
    Ok(now == Found::Dir
        && !workspace.below(&workspace.root.join(path))?.files.iter().all(is_deleted))
}

/// Where a workspace's intent is kept. The file's name says whether the release has been committed,
/// so that committing is only a rename and needs no free space.
#[derive(Clone, Debug)]
pub(super) struct IntentFiles {
    pub state: PathBuf,
    /// The release is under way, and is undone if it is interrupted.
    pub open: PathBuf,
    /// The release is final, and only its staging directories remain to be cleared.
    pub committed: PathBuf,
    /// The intent in the format of version 0.1.
    pub first_format: PathBuf,
}

impl IntentFiles {
    pub(super) fn new(state: &Path, workspace_id: Digest) -> Self {
        Self {
            state: state.to_owned(),
            open: state.join(format!("releasing-{workspace_id}.json")),
            committed: state.join(format!("released-{workspace_id}.json")),
            first_format: state.join(format!("releasing-{workspace_id}")),
        }
    }

    pub(super) fn draft(&self) -> PathBuf {
        self.open.with_extension("tmp")
    }

    /// Whether a file in a state directory is the intent of some workspace.
    pub(super) fn is_intent(name: &str) -> bool {
        (name.starts_with("releasing-") || name.starts_with("released-")) && !name.ends_with(".tmp")
    }
}
