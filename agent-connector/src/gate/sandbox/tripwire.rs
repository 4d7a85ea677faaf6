//! Notices a check that reads the project's code from somewhere other than its own tree.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use super::{Sandbox, stem};
use crate::gate::tree::{self, RelPath, Visit, Watcher};

/// A file that was read although it is not the judged one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trip {
    /// The file is in the workspace itself.
    Original(PathBuf),
    /// The file belongs to another copy of one of the project's packages.
    Twin(PathBuf),
}

/// The files of one directory that must not be read.
struct Watched {
    dir: PathBuf,
    /// The names of the watched files, or `None` if every file is watched.
    names: Option<BTreeSet<String>>,
    trip: fn(PathBuf) -> Trip,
}

/// Watches files that a check must not read. A read counts against a check only if it happens again
/// when the check is repeated, because the watcher cannot tell which process read a file.
pub(crate) struct Tripwire {
    watcher: Option<Watcher>,
    watched: BTreeMap<i32, Watched>,
}

impl Tripwire {
    /// Watches the sandbox's twins and, if its tree is at another path, the workspace's `originals`.
    pub(crate) fn arm(sandbox: &Sandbox, originals: &[RelPath]) -> io::Result<Self> {
        let (blueprint, mut wanted) = (&sandbox.blueprint, Vec::new());
        if !blueprint.has_same_path() {
            let files = originals.iter().map(|path| blueprint.workspace.join(path));
            wanted.extend(by_directory(files, Trip::Original));
        }
        for twin in blueprint.twins.iter().map(|twin| sandbox.backing_path(&twin.0)) {
            if twin.is_file() {
                wanted.extend(by_directory([twin], Trip::Twin));
                continue;
            }
            let below = tree::scan([twin.clone()], |entry| {
                let is_code = tree::is_dir(entry)
                    && entry.file_name() != "node_modules"
                    && entry.file_name() != ".git";
                if is_code { Visit::FoundAndEnter(entry.path()) } else { Visit::Skip }
            });
            let dirs = below.map_err(io::Error::other)?.into_iter().chain([twin]);
            wanted.extend(dirs.map(|dir| Watched { dir, names: None, trip: Trip::Twin }));
        }

        let mut wire = Self { watcher: None, watched: BTreeMap::new() };
        if Watcher::IS_SUPPORTED && !wanted.is_empty() {
            let watcher = wire.watcher.insert(Watcher::new()?);
            for watched in wanted.into_iter().filter(|watched| watched.dir.is_dir()) {
                wire.watched.insert(watcher.watch(&watched.dir)?, watched);
            }
        }
        Ok(wire)
    }

    /// What has been read since the last call.
    pub(crate) fn trips(&mut self) -> io::Result<BTreeSet<Trip>> {
        let mut trips = BTreeSet::new();
        let Some(watcher) = &self.watcher else { return Ok(trips) };
        for (id, name) in watcher.files_read()? {
            let Some(Watched { dir, names, trip }) = self.watched.get(&id) else { continue };
            let source = match dir.ends_with("__pycache__") {
                true => format!("{}.py", stem(name.as_ref())),
                false => name.clone(),
            };
            if names.as_ref().is_none_or(|names| names.contains(&source)) {
                trips.insert(trip(dir.join(name)));
            }
        }
        Ok(trips)
    }
}

/// Groups `files` by directory. A Python module's bytecode is watched too, because Python reads it
/// in place of the source.
fn by_directory(
    files: impl IntoIterator<Item = PathBuf>,
    trip: fn(PathBuf) -> Trip,
) -> Vec<Watched> {
    let mut dirs: BTreeMap<PathBuf, BTreeSet<String>> = BTreeMap::new();
    for file in files {
        let (Some(dir), Some(name)) = (file.parent(), file.file_name()) else { continue };
        let name = name.to_string_lossy().into_owned();
        if name.ends_with(".py") {
            dirs.entry(dir.join("__pycache__")).or_default().insert(name.clone());
        }
        dirs.entry(dir.to_owned()).or_default().insert(name);
    }
    dirs.into_iter().map(|(dir, names)| Watched { dir, names: Some(names), trip }).collect()
}
