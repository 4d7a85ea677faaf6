//! The workspace and the state directory, and what goes where in the latter.
//!
//! ```text
//! runs/<id>/      kept: the contract, prompts, output, change and patch
//! scratch/<id>/   while the run lasts: the snapshot and the trees
//! held/           on Windows: the locks of directories, and the snapshots
//! releasing-*     while a release lasts: how to undo it
//! released-*      the same, once the release stands and is being tidied up
//! ```

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use crate::gate::tree::platform::{self, Canonical};
use crate::gate::tree::{self, Digest, RelPath, existing_dir};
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
            Error::unusable_path(
                format_args!("cannot use the state directory {}", state.display()),
                cause,
            )
        };
        let state = resolve(state).map_err(unusable)?;
        if state.starts_with(&workspace) || workspace.starts_with(&state) {
            let (state, workspace) = (state.display(), workspace.display());
            return Err(Error::invalid_input(format_args!(
                "the state directory {state} overlaps the workspace {workspace}"
            )));
        }
        create_layout(&state).map_err(unusable)?;
        Ok(Self { held: [open(&workspace)?, open(&state)?], workspace, state })
    }

    /// Fails if the workspace or the state directory has been moved or replaced since it was
    /// opened.
    pub(crate) fn confirm(&self) -> Result<()> {
        confirm(&self.workspace, &self.held[0])?;
        confirm(&self.state, &self.held[1])
    }

    /// Resolves a path that agents must not see. It must be outside the workspace, because every
    /// copy of the workspace would otherwise contain it.
    pub(crate) fn outside_workspace(&self, what: &str, path: &Path) -> Result<PathBuf> {
        let named = format!("{what} {}", path.display());
        let resolved = path.canonical().map_err(|cause| Error::unusable_path(&named, cause))?;
        if resolved.starts_with(&self.workspace) || self.workspace.starts_with(&resolved) {
            return Err(Error::invalid_input(format_args!("{named}: it overlaps the workspace")));
        }
        Ok(resolved)
    }

    /// Excludes other gates on this state directory until the file is dropped.
    pub(crate) fn lock(&self) -> Result<File> {
        let runs = self.state.join("runs");
        // The user may have deleted `runs/` to get rid of old runs.
        create_layout(&self.state).map_err(Error::at("create", &runs))?;
        self.locked(&runs, File::lock)
    }

    /// Keeps releases out of the workspace until the file is dropped, so that a snapshot never sees
    /// half of a release. Any number of snapshots may hold this lock at once.
    pub(crate) fn hold_workspace(&self) -> Result<File> {
        self.locked(&self.workspace, File::lock_shared)
    }

    /// Keeps snapshots and other releases out of the workspace until the file is dropped. The
    /// caller must not hold [`Self::lock`]. A snapshot takes that lock while it holds the
    /// workspace, so the two would deadlock.
    pub(crate) fn lock_workspace(&self) -> Result<File> {
        self.locked(&self.workspace, File::lock)
    }

    /// Keeps a run from being removed until the file is dropped.
    pub(crate) fn hold_run(&self, run_id: &str) -> Result<File> {
        self.locked(&self.run_dir(run_id), File::lock_shared)
    }

    /// Whether there is a run of this id. The id may be untrusted input.
    pub(crate) fn has_run(&self, run_id: &str) -> bool {
        is_run_id(run_id) && self.run_dir(run_id).is_dir()
    }

    pub(crate) fn run_dir(&self, run_id: &str) -> PathBuf {
        self.state.join("runs").join(run_id)
    }

    /// The run's directory, made anew if somebody has deleted it while the run was going.
    pub(super) fn ensure_run_dir(&self, run_id: &str) -> Result<PathBuf> {
        confirm(&self.state, &self.held[1])?;
        let dir = self.run_dir(run_id);
        create_layout(&self.state)
            .and_then(|()| fs::create_dir_all(&dir))
            .map_err(Error::at("create", &dir))?;
        Ok(dir)
    }

    pub(super) fn scratch_dir(&self, run_id: &str) -> PathBuf {
        self.state.join("scratch").join(run_id)
    }

    /// Tells this workspace from others that share the state directory.
    pub(crate) fn workspace_id(&self) -> Digest {
        Digest::of(self.workspace.as_os_str().as_encoded_bytes())
    }

    /// Scratch directories that no living run holds, by run id. Needs [`Self::lock`].
    pub(crate) fn orphans(&self) -> Vec<(String, Scratch)> {
        let entries = fs::read_dir(self.state.join("scratch")).into_iter().flatten().flatten();
        let claim = |entry: fs::DirEntry| {
            Some((entry.file_name().into_string().ok()?, self.claim(entry.path()).ok()?))
        };
        entries.filter_map(claim).collect()
    }

    /// Makes a new run's directories. Needs [`Self::lock`].
    pub(crate) fn new_run(&self) -> Result<(String, Scratch)> {
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let run_id = format!("{now}-{}", random_token()?);
        let scratch = self.scratch_dir(&run_id);
        for dir in [&self.run_dir(&run_id), &scratch] {
            fs::create_dir(dir).map_err(Error::at("create", dir))?;
        }
        Ok((run_id, self.claim(scratch)?))
    }

    fn claim(&self, path: PathBuf) -> Result<Scratch> {
        let lock = self.open_lock(&path)?;
        lock.try_lock().map_err(|cause| Error::at("lock", &path)(cause.into()))?;
        Ok(Scratch { stand_in: self.stand_in(&path), path, _lock: lock })
    }

    fn locked(&self, dir: &Path, lock: fn(&File) -> std::io::Result<()>) -> Result<File> {
        let file = self.open_lock(dir)?;
        lock(&file).map_err(Error::at("lock", dir))?;
        Ok(file)
    }

    /// Opens the file whose lock stands for `dir`.
    pub(super) fn open_lock(&self, dir: &Path) -> Result<File> {
        platform::open_lock(dir, &self.stand_in(dir)).map_err(Error::at("open", dir))
    }

    /// The file that is locked in place of `dir` on systems that cannot lock a directory.
    pub(super) fn stand_in(&self, dir: &Path) -> PathBuf {
        let name = RelPath::parse(dir.strip_prefix(&self.state).unwrap_or(dir));
        let name = name.map_or_else(|| self.workspace_id(), |name| Digest::of(name.as_bytes()));
        self.state.join(platform::STAND_INS).join(name.to_string())
    }
}

/// A run's temporary directory. The lock on it shows that the run is alive.
#[derive(Debug)]
pub(crate) struct Scratch {
    pub path: PathBuf,
    stand_in: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Deletes the contents to make room on a full disk. A pack that is already open stays
    /// readable.
    pub(crate) fn empty(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let _ = tree::remove(&entry.path());
        }
    }

    /// What cannot be removed now is tried again when the next run begins.
    pub(crate) fn remove(self) {
        let _ = tree::remove(&self.path).and_then(|()| tree::remove(&self.stand_in));
    }
}

pub(super) fn is_run_id(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// Twelve hex digits that make a name unique.
pub(super) fn random_token() -> Result<String> {
    let mut random = [0; 6];
    getrandom::fill(&mut random).map_err(|cause| Error::io("choose a name", cause))?;
    Ok(base16ct::lower::encode_string(&random))
}

fn create_layout(state: &Path) -> std::io::Result<()> {
    let create = |name| platform::dir_builder(0o700).recursive(true).create(state.join(name));
    ["runs", "scratch"].into_iter().try_for_each(create)
}

fn confirm(path: &Path, held: &File) -> Result<()> {
    if platform::is_same_file(path, held) {
        return Ok(());
    }
    Err(Error::refused(format_args!("{} has been moved or replaced", path.display())))
}

fn open(dir: &Path) -> Result<File> {
    platform::open_dir(dir).map_err(Error::at("open", dir))
}

/// Where `path` will be once it is created, with every existing link followed, and every existing
/// name spelled as the file system spells it.
fn resolve(path: &Path) -> std::io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        if matches!(component, Component::Normal(_)) && resolved.symlink_metadata().is_ok() {
            resolved = resolved.canonical()?;
        }
    }
    Ok(resolved)
}
