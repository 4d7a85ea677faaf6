//! The workspace and the state directory, and what goes where in the latter.
//!
//! ```text
//! runs/<id>/      kept: the contract, prompts, output, change and patch
//! scratch/<id>/   while the run lasts: the snapshot and the trees
//! releasing-*     while a release lasts: how to undo it
//! ```

use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use crate::gate::tree::{self, Digest, existing_dir};
use crate::{Error, Result};

/// The state directory and the workspace that it serves, resolved once and held open.
#[derive(Debug)]
pub(crate) struct StateDir {
    pub workspace: PathBuf,
    pub state: PathBuf,
    held: [File; 2],
}

impl StateDir {
    pub(crate) fn open(workspace: &Path, state: &Path) -> Result<Self> {
        let workspace = existing_dir("the workspace", workspace)?;
        let unusable = |cause| {
            Error::invalid_input(format_args!(
                "cannot use the state directory {}: {cause}",
                state.display()
            ))
        };
        let state = resolve(state).map_err(unusable)?;
        if state.starts_with(&workspace) || workspace.starts_with(&state) {
            let (state, workspace) = (state.display(), workspace.display());
            return Err(Error::invalid_input(format_args!(
                "the state directory {state} overlaps the workspace {workspace}"
            )));
        }
        for name in ["runs", "scratch"] {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(state.join(name))
                .map_err(unusable)?;
        }
        Ok(Self { held: [open(&workspace)?, open(&state)?], workspace, state })
    }

    /// Fails if either path now leads to another directory than it did.
    pub(crate) fn confirm(&self) -> Result<()> {
        let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
        for (path, held) in [&self.workspace, &self.state].into_iter().zip(&self.held) {
            if fs::symlink_metadata(path).map(identity).ok() != held.metadata().map(identity).ok() {
                return Err(Error::refused(format_args!(
                    "{} has been moved or replaced",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    /// Resolves a path that is to be kept from agents, which every copy of the workspace
    /// would give away if it were in there.
    pub(crate) fn outside_workspace(&self, what: &str, path: &Path) -> Result<PathBuf> {
        let invalid = |problem: &dyn std::fmt::Display| {
            Error::invalid_input(format_args!("{what} {}: {problem}", path.display()))
        };
        let resolved = path.canonicalize().map_err(|cause| invalid(&cause))?;
        if resolved.starts_with(&self.workspace) || self.workspace.starts_with(&resolved) {
            return Err(invalid(&"it overlaps the workspace"));
        }
        Ok(resolved)
    }

    /// Excludes other gates on this state directory until the file is dropped.
    pub(crate) fn lock(&self) -> Result<File> {
        let runs = self.state.join("runs");
        let file = open(&runs)?;
        file.lock().map_err(Error::at("lock", &runs))?;
        Ok(file)
    }

    /// Keeps releases out of the workspace until the file is dropped, so that a snapshot sees each
    /// wholly or not at all. Any number of snapshots may hold it at once.
    pub(crate) fn hold_workspace(&self) -> Result<File> {
        let file = open(&self.workspace)?;
        file.lock_shared().map_err(Error::at("lock", &self.workspace))?;
        Ok(file)
    }

    pub(crate) fn run_dir(&self, run_id: &str) -> PathBuf {
        self.state.join("runs").join(run_id)
    }

    /// Tells this workspace from others that share the state directory.
    pub(crate) fn workspace_id(&self) -> Digest {
        Digest::of(self.workspace.as_os_str().as_bytes())
    }

    /// Scratch directories that no living run holds, by run id. Needs [`Self::lock`].
    pub(crate) fn orphans(&self) -> Vec<(String, Scratch)> {
        let entries = fs::read_dir(self.state.join("scratch")).into_iter().flatten().flatten();
        let claim = |entry: fs::DirEntry| {
            Some((entry.file_name().into_string().ok()?, Scratch::claim(entry.path()).ok()?))
        };
        entries.filter_map(claim).collect()
    }

    /// Makes a new run's directories. Needs [`Self::lock`].
    pub(crate) fn new_run(&self) -> Result<(String, Scratch)> {
        let mut random = [0; 6];
        getrandom::fill(&mut random).map_err(|cause| Error::io("choose a run id", cause))?;
        let run_id =
            format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), tree::hex(&random));
        let scratch = self.state.join("scratch").join(&run_id);
        for dir in [&self.run_dir(&run_id), &scratch] {
            fs::create_dir(dir).map_err(Error::at("create", dir))?;
        }
        Ok((run_id, Scratch::claim(scratch)?))
    }
}

/// A run's temporary directory. The lock on it shows that the run is alive.
#[derive(Debug)]
pub(crate) struct Scratch {
    pub path: PathBuf,
    _lock: File,
}

impl Scratch {
    fn claim(path: PathBuf) -> Result<Self> {
        let lock = open(&path)?;
        lock.try_lock().map_err(|cause| Error::at("lock", &path)(cause.into()))?;
        Ok(Self { path, _lock: lock })
    }

    /// What cannot be removed now is tried again when the next run begins.
    pub(crate) fn remove(self) {
        let _ = tree::remove(&self.path);
    }
}

fn open(dir: &Path) -> Result<File> {
    File::open(dir).map_err(Error::at("open", dir))
}

/// Where `path` will be once it is created, with every existing link followed.
fn resolve(path: &Path) -> std::io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        if resolved.is_symlink() {
            resolved = resolved.canonicalize()?;
        }
    }
    Ok(resolved)
}
