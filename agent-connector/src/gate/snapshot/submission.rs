//! What the agent left in its copy, sorted into what is judged and what is not.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::{Snapshot, notes_dir};
use crate::gate::tree::{self, Change, Digest, Kind, Manifest, RelPath, links};
use crate::notes::NoteFiles;
use crate::{Error, Result, text};

const MAX_CHANGED_FILES: usize = 200_000;
/// Counts both the old and the new contents.
const MAX_CHANGED_BYTES: u64 = 1 << 30;
const MAX_NOTES: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Submission {
    /// Every change that is judged, sorted by path.
    pub changes: Vec<Change>,
    /// The paths among `changes` that are allowed only as new tests.
    pub new_tests: BTreeSet<RelPath>,
    pub set_aside: Vec<RelPath>,
    pub ignored: Vec<RelPath>,
    /// What the agent changed in lent or carried paths. The checks see none of it.
    pub dropped: Vec<RelPath>,
    /// The paths among `changes` that git keeps in LFS.
    pub in_lfs: BTreeSet<RelPath>,
    /// The files directly in the notes directory, by name.
    pub notes: BTreeMap<String, Vec<u8>>,
    /// The names in it that were added, changed or removed.
    pub changed_notes: BTreeSet<String>,
}

impl Submission {
    /// Compares the copy at `root` with the snapshot, and stores what is to be judged.
    /// Past a limit on size, the error is a refusal.
    pub(crate) fn collect(root: &Path, snapshot: &Snapshot) -> Result<Self> {
        let (selection, start) = (&snapshot.selection, &snapshot.tree);
        if !tree::is_real_dir(root) {
            return Err(Error::io("read the agent's copy", "it has been removed or replaced"));
        }
        let listing = tree::walk(root, &selection.ignore)?;
        let differs = tree::in_parallel(&listing.files, |path, buffer| {
            let was = start.get(path).filter(|_| !selection.is_hidden(path));
            Ok(!was.is_some_and(|entry| tree::is_unchanged(&root.join(path), entry, None, buffer)))
        })?;
        let written =
            listing.files.iter().zip(differs).filter_map(|(path, differs)| differs.then_some(path));
        let deleted = start.keys().filter(|path| {
            listing.files.binary_search(path).is_err() && !selection.is_hidden(path)
        });

        let is_new_test = |path: &RelPath| {
            !start.contains_key(path)
                && selection.rules.new_tests.matches(path)
                && !selection.is_hidden(path)
        };
        let (written, refused): (Vec<_>, Vec<_>) =
            written.cloned().partition(|path| selection.is_writable(path) || is_new_test(path));
        let (deleted, kept): (Vec<_>, Vec<_>) =
            deleted.cloned().partition(|path| selection.is_writable(path));
        check_size(root, start, &written, &deleted)?;

        let written = snapshot
            .pack
            .store_all(root, &written)?
            .into_iter()
            .map(|(path, entry)| (path, Some(entry)));
        let all = written.chain(deleted.into_iter().map(|path| (path, None)));
        let mut changes: Vec<_> = all
            .map(|(path, after)| Change { before: start.get(&path).copied(), path, after })
            .collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let mut set_aside =
            [refused, kept, listing.special, remove_conflicts(&mut changes, snapshot)].concat();
        set_aside.sort();
        set_aside.dedup();
        let notes = read_notes(&root.join(notes_dir()), snapshot.note_files);
        Ok(Self {
            changed_notes: changed_notes(&notes, snapshot),
            new_tests: changes
                .iter()
                .map(|change| &change.path)
                .filter(|path| is_new_test(path))
                .cloned()
                .collect(),
            changes,
            set_aside,
            ignored: listing.ignored,
            dropped: Vec::new(),
            in_lfs: BTreeSet::new(),
            notes,
        })
    }

    /// Every path that the agent changed, whether or not it was allowed to.
    pub(crate) fn touched(&self) -> Vec<&RelPath> {
        self.changes.iter().map(|change| &change.path).chain(&self.set_aside).collect()
    }

    pub(crate) fn note_text(&self, name: &str) -> Option<String> {
        self.notes.get(name).map(|bytes| text::decode_lossy(bytes))
    }

    /// Equal for two attempts that would be judged alike and told the same.
    pub(crate) fn fingerprint(&self, judged_tree: Digest) -> Digest {
        let set_aside = self.set_aside.iter().map(RelPath::as_bytes);
        Digest::of(set_aside.chain([&judged_tree.as_bytes()[..]]).collect::<Vec<_>>().join(&0))
    }
}

fn check_size(
    root: &Path,
    start: &Manifest,
    written: &[RelPath],
    deleted: &[RelPath],
) -> Result<()> {
    if written.len() + deleted.len() > MAX_CHANGED_FILES {
        return Err(Error::refused(format_args!(
            "more than {MAX_CHANGED_FILES} files were changed"
        )));
    }
    let old = written.iter().chain(deleted).filter_map(|path| Some(start.get(path)?.size));
    let new =
        written.iter().filter_map(|path| Some(fs::symlink_metadata(root.join(path)).ok()?.len()));
    if old.chain(new).fold(0, u64::saturating_add) > MAX_CHANGED_BYTES {
        return Err(Error::refused(format_args!(
            "the changed files hold more than {} GiB",
            MAX_CHANGED_BYTES >> 30
        )));
    }
    Ok(())
}

/// Takes out the changes that cannot stand in a frozen tree: a file where a directory has
/// to stay, or the reverse, and a link that leads out. Each removal can expose another.
fn remove_conflicts(changes: &mut Vec<Change>, snapshot: &Snapshot) -> Vec<RelPath> {
    let foreign = &snapshot.selection.ignore.left_out;
    let mut removed = Vec::new();
    loop {
        let tree = tree::apply(&snapshot.tree, changes.iter());
        let is_conflict = |change: &mut Change| {
            let Change { path, after: Some(entry), .. } = &*change else { return false };
            path.parents().any(|parent| tree.contains_key(&parent))
                || tree.range(path.below()).next().is_some()
                || foreign.iter().any(|inner| inner.is_within(path))
                || (entry.kind == Kind::Link
                    && links::leads_out(path, &tree, &snapshot.pack, foreign))
        };
        let before = removed.len();
        removed.extend(changes.extract_if(.., is_conflict).map(|change| change.path));
        if removed.len() == before {
            return removed;
        }
    }
}

fn changed_notes(now: &BTreeMap<String, Vec<u8>>, snapshot: &Snapshot) -> BTreeSet<String> {
    let files = snapshot
        .notes
        .iter()
        .filter(|(path, entry)| path.parent() == notes_dir() && entry.kind != Kind::Link);
    let before: BTreeMap<&str, Digest> = files
        .filter_map(|(path, entry)| Some((path.as_path().file_name()?.to_str()?, entry.digest)))
        .collect();
    let names = before.keys().copied().chain(now.keys().map(String::as_str));
    names
        .filter(|name| before.get(name).copied() != now.get(*name).map(Digest::of))
        .map(str::to_owned)
        .collect()
}

fn read_notes(dir: &Path, note_files: NoteFiles) -> BTreeMap<String, Vec<u8>> {
    let entries = tree::is_real_dir(dir)
        .then(|| fs::read_dir(dir).ok())
        .flatten()
        .into_iter()
        .flatten()
        .flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut names: Vec<String> =
        files.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_by_key(|name| !note_files.has_priority(name));
    let read = |name: String| {
        let mut bytes = Vec::new();
        File::open(dir.join(&name))
            .ok()?
            .take(text::MAX_FILE_BYTES)
            .read_to_end(&mut bytes)
            .ok()?;
        Some((name, bytes))
    };
    names.into_iter().take(MAX_NOTES).filter_map(read).collect()
}
