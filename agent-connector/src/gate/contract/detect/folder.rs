//! One directory of the project, as detection reads it.

use std::io;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::gate::tree::RelPath;
use crate::gate::tree::platform::Canonical;
use crate::text;

/// Directories with these names are not searched for suites, because they hold samples, build
/// products or other people's code.
const NOT_PARTS: &str = "node_modules vendor third_party third-party target build dist test tests \
    testdata fixtures example examples samples templates doc docs bench benches benchmarks fuzz";

/// A search for test files ends after this many entries.
const MAX_ENTRIES: usize = 200_000;

#[derive(Clone)]
pub(super) struct Folder {
    /// From the workspace's root.
    pub path: RelPath,
    pub absolute: PathBuf,
}

impl Folder {
    pub(super) fn root(workspace: &Path) -> io::Result<Self> {
        let absolute = workspace.canonical()?;
        absolute.read_dir()?;
        Ok(Self { path: RelPath::default(), absolute })
    }

    pub(super) fn is_root(&self) -> bool {
        self.path.is_root()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.absolute.join(name).exists()
    }

    /// The text of a file, or an empty string if it cannot be read.
    pub(super) fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.absolute.join(name);
        path.is_file().then(|| text::read(&path).ok()).flatten().unwrap_or_default()
    }

    /// A path in this folder, as a contract names it.
    pub(super) fn pattern(&self, name: &str) -> String {
        self.path.join(name).to_string()
    }

    /// The directories in it that may be projects of their own.
    pub(super) fn parts(&self) -> Vec<Self> {
        let mut parts = Vec::new();
        for path in self.walk(Some(1)).filter(|path| self.absolute.join(path).is_dir()) {
            let part = Self { path: self.path.join(&path), absolute: self.absolute.join(&path) };
            let is_sample = NOT_PARTS.split_whitespace().any(|name| path == Path::new(name));
            if !is_sample && !part.has(".git") && !part.absolute.is_symlink() {
                parts.push(part);
            }
        }
        parts
    }

    /// The files below this folder whose names `is_wanted` accepts, as paths relative to the
    /// folder.
    pub(super) fn find(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = PathBuf> {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.walk(None).filter(move |path| is_wanted(&name(path)))
    }

    /// Leaves out what is ignored, hidden or installed.
    fn walk(&self, depth: Option<usize>) -> impl Iterator<Item = PathBuf> {
        let walk = WalkBuilder::new(&self.absolute)
            .max_depth(depth)
            .require_git(false)
            .parents(!self.is_root())
            .git_global(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| {
                let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
                !(is_dir
                    && (entry.file_name() == "node_modules"
                        || entry.path().join("pyvenv.cfg").exists()))
            })
            .build();
        let entries = walk.skip(1).take(MAX_ENTRIES).flatten();
        entries.filter_map(|entry| Some(entry.path().strip_prefix(&self.absolute).ok()?.to_owned()))
    }

    /// Patterns for the test scripts that `command` names. A file counts as one if its path has a
    /// word such as `test` or `ci`.
    pub(super) fn scripts_in(&self, command: &str) -> Vec<String> {
        let is_for_tests = |word: &&str| {
            let mut parts = word.split(['/', '.', '_', '-']);
            parts.any(|it| matches!(it, "test" | "tests" | "runtests" | "check" | "scripts" | "ci"))
        };
        let words = command.split(|it: char| it.is_whitespace() || ";&|<>()=\"'@".contains(it));
        let files = words.filter(is_for_tests).filter_map(RelPath::parse);
        let files = files.filter(|path| self.absolute.join(path).is_file());
        files.map(|path| self.pattern(&path.to_string())).collect()
    }
}
