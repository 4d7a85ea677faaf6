//! Listing a tree.

use std::collections::BTreeSet;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Mark, Naming, RelPath, Spellings, platform};
use crate::{Error, Result, text};

const MAX_FILES: usize = 2_000_000;
const MAX_DEPTH: usize = 128;
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// Why a path is not part of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exclusion {
    /// One of the project's own `.gitignore` files covers it.
    Project,
    /// Only the user's own settings cover it, such as `.git/info/exclude`.
    Personal,
    /// It is a directory that is marked as an environment, a cache or bytecode.
    Marked(Mark),
}

/// What a walk found. Each list is sorted.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// Files and links.
    pub files: Vec<RelPath>,
    pub empty_dirs: Vec<RelPath>,
    /// Sockets, FIFOs and devices.
    pub special: Vec<RelPath>,
    /// The outermost paths that the system cannot reach by their names, such as `nul` on Windows.
    pub misnamed: Vec<RelPath>,
    /// The paths that have another spelling in the gate's own copy. Each pair has the spelling on
    /// disk, and then the spelling under which the path is listed.
    pub respelled: Vec<(RelPath, RelPath)>,
    /// The outermost paths that are not part of the tree.
    pub ignored: Vec<(RelPath, Exclusion)>,
    /// Every `.gitignore` that was met, whether or not it is part of the tree.
    pub ignore_files: Vec<RelPath>,
    /// The directories below the root that hold a `.git`.
    pub repositories: Vec<RelPath>,
}

impl Listing {
    /// Refuses a tree of which this system cannot make a true copy.
    pub(crate) fn check_names(&self) -> Result<()> {
        match Naming::HOST.first_misfit(self.misnamed.iter().chain(&self.files)) {
            Some((path, why)) => Err(Error::invalid_input(format_args!(
                "the tree cannot hold `{}` on this system, because {why}; rename or ignore it",
                text::escape_controls(&path.to_string())
            ))),
            None => Ok(()),
        }
    }
}

/// An entry that is not known to belong to the tree, so that the ignore rules have to decide.
#[derive(Debug)]
pub(crate) struct Untracked {
    pub path: RelPath,
    pub kind: FileType,
}

/// A listing under way. It stops at untracked entries, so that git can be asked about many at once.
///
/// Call [`advance`](Self::advance), [`settle`](Self::settle) each entry that it returns, and repeat
/// until it returns none. A tree that exceeds the limit on size or depth is refused with an error.
#[derive(Debug)]
pub(crate) struct Walk {
    root: PathBuf,
    /// These belong to the tree, whatever the rules say.
    pub tracked: Arc<BTreeSet<RelPath>>,
    /// These are passed over, whatever the rules say.
    pub left_out: BTreeSet<RelPath>,
    /// Whether an environment is left out like a cache, even if no rule covers it.
    pub skips_environments: bool,
    /// Whether the tree is the gate's own copy. If so, the walk may make a directory readable
    /// again, and it lists a tracked or left-out path under its known spelling, as git does.
    pub is_own: bool,
    pub listing: Listing,
    naming: Naming,
    pending: Vec<RelPath>,
}

impl Walk {
    pub(crate) fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            tracked: Arc::default(),
            left_out: BTreeSet::new(),
            skips_environments: false,
            is_own: false,
            listing: Listing::default(),
            naming: Naming::HOST,
            pending: vec![RelPath::default()],
        }
    }

    /// Lists all that can be reached without an ignore rule, and returns the entries that need one.
    pub(crate) fn advance(&mut self) -> Result<Vec<Untracked>> {
        let mut untracked = Vec::new();
        let spellings = Spellings::of(self.naming, self.tracked.iter().chain(&self.left_out));
        while let Some(dir) = self.pending.pop() {
            let found = self.listing.files.len() + self.listing.empty_dirs.len() + untracked.len();
            if self.is_own {
                platform::make_readable(&self.root.join(&dir));
            }
            let entries = children(&self.root, &dir, found)?;
            if let Some(mark) = self.mark(&dir, &entries) {
                self.listing.ignored.push((dir, Exclusion::Marked(mark)));
                continue;
            }
            if entries.is_empty() {
                self.listing.empty_dirs.push(dir.clone());
            }
            for (mut path, kind) in entries {
                let known = spellings.find(&path).filter(|known| **known != path);
                if let Some(known) = known.filter(|_| self.is_own) {
                    let found = std::mem::replace(&mut path, known.clone());
                    self.listing.respelled.push((found, known.clone()));
                }
                let is_named = |name: &str| self.naming.is_named(&path, name);
                if is_named(".git") && !dir.is_root() {
                    self.listing.repositories.push(dir.clone());
                } else if is_named(".gitignore") && kind.is_file() {
                    self.listing.ignore_files.push(path.clone());
                }
                let known = known.unwrap_or(&path);
                let is_passed_over = VERSION_CONTROL.into_iter().any(is_named)
                    || self.left_out.contains(known)
                    || platform::is_whiteout(&self.root, &path, kind);
                if is_passed_over {
                    continue;
                }
                if self.is_tracked(known) || self.is_tracked(&path) {
                    self.admit(path, kind);
                } else {
                    untracked.push(Untracked { path, kind });
                }
            }
        }
        Ok(untracked)
    }

    /// Takes the answer of the ignore rules for one entry.
    pub(crate) fn settle(&mut self, entry: Untracked, exclusion: Option<Exclusion>) {
        match exclusion {
            Some(why) if !self.is_tracked(&entry.path) => {
                self.listing.ignored.push((entry.path, why))
            }
            _ => self.admit(entry.path, entry.kind),
        }
    }

    pub(crate) fn finish(self) -> Listing {
        let mut listing = self.listing;
        let Listing {
            files,
            empty_dirs,
            special,
            misnamed,
            ignored,
            ignore_files,
            repositories,
            ..
        } = &mut listing;
        for list in [files, empty_dirs, special, misnamed, ignore_files, repositories] {
            list.sort_unstable();
            // A volume that tells case apart can have two spellings of one tracked path.
            list.dedup();
        }
        ignored.sort_unstable();
        listing
    }

    fn admit(&mut self, path: RelPath, kind: FileType) {
        if self.naming.objection(&path).is_some() {
            self.listing.misnamed.push(path);
        } else if kind.is_dir() {
            self.pending.push(path);
        } else if kind.is_file() || kind.is_symlink() {
            self.listing.files.push(path);
        } else {
            self.listing.special.push(path);
        }
    }

    fn is_tracked(&self, path: &RelPath) -> bool {
        self.tracked.contains(path) || self.tracked.range(path.below()).next().is_some()
    }

    fn mark(&self, dir: &RelPath, entries: &[(RelPath, FileType)]) -> Option<Mark> {
        if dir.is_root() || self.is_tracked(dir) {
            return None;
        }
        let holds = |name: &str| entries.iter().any(|(path, _)| self.naming.is_named(path, name));
        let mark = Mark::find(dir.name(), holds)?;
        (mark != Mark::Environment || self.skips_environments || holds(Mark::CACHE_TAG))
            .then_some(mark)
    }
}

/// Lists every file and link at or below `top`, with no rules at all.
pub(crate) fn walk_all(root: &Path, top: &RelPath) -> Result<Vec<RelPath>> {
    let Ok(metadata) = fs::symlink_metadata(root.join(top)) else { return Ok(Vec::new()) };
    let mut files = Vec::new();
    let mut pending = vec![(top.clone(), metadata.file_type())];
    while let Some((path, kind)) = pending.pop() {
        if kind.is_dir() {
            pending.extend(children(root, &path, files.len())?);
        } else if kind.is_file() || kind.is_symlink() {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Lists one directory. A directory that has vanished counts as empty, since the user may be
/// working in the tree.
pub(super) fn children(
    root: &Path,
    dir: &RelPath,
    found_so_far: usize,
) -> Result<Vec<(RelPath, FileType)>> {
    let absolute = root.join(dir);
    if dir.as_path().iter().count() > MAX_DEPTH {
        let top = dir.parents().next().unwrap_or_default();
        return Err(Error::refused(format_args!(
            "`{top}` is nested more than {MAX_DEPTH} directories deep"
        )));
    }
    let list = || -> io::Result<Vec<_>> {
        let entries = fs::read_dir(&absolute)?.take(MAX_FILES + 1);
        entries
            .map(|entry| entry.and_then(|it| Ok((dir.join(it.file_name()), it.file_type()?))))
            .collect()
    };
    let entries = match list() {
        Err(error) if error.kind() == ErrorKind::NotFound && !dir.is_root() => Vec::new(),
        listed => listed.map_err(Error::at("list", &absolute))?,
    };
    if found_so_far + entries.len() > MAX_FILES {
        return Err(Error::refused(format_args!("the tree has more than {MAX_FILES} files")));
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::super::Pack;
    use super::*;

    #[test]
    fn a_copy_is_listed_in_the_spelling_of_its_snapshot() {
        let dir = tempfile::tempdir().unwrap();
        for name in ["README.MD", "Vendor", ".GIT", "New"] {
            fs::write(dir.path().join(name), "").unwrap();
        }
        let path = |name| RelPath::parse(name).unwrap();
        let mut walk = Walk { naming: Naming::Windows, is_own: true, ..Walk::new(dir.path()) };
        walk.tracked = Arc::new([path("readme.md")].into());
        walk.left_out.insert(path("vendor"));
        walk.advance().unwrap().into_iter().for_each(|entry| walk.settle(entry, None));
        assert_eq!(walk.finish().files, ["New", "readme.md"].map(path));
    }

    #[test]
    fn what_vanishes_during_a_snapshot_is_left_out() {
        let (dir, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::create_dir(dir.path().join("folder")).unwrap();
        for name in ["kept", "gone", "folder/inner"] {
            fs::write(dir.path().join(name), "").unwrap();
        }
        let mut walk = Walk::new(dir.path());
        walk.advance().unwrap().into_iter().for_each(|entry| walk.settle(entry, None));
        fs::remove_dir_all(dir.path().join("folder")).unwrap();
        assert!(walk.advance().unwrap().is_empty());
        fs::remove_file(dir.path().join("gone")).unwrap();

        let pack = Pack::create(&scratch.path().join("pack")).unwrap();
        let stored = pack.store_all(dir.path(), &walk.finish().files).unwrap();
        assert_eq!(Vec::from_iter(stored.keys().map(ToString::to_string)), ["kept"]);
    }
}
