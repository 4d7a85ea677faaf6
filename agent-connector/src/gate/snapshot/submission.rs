//! What the agent left in its copy, sorted into what is judged and what is not.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Snapshot, Worksite, notes_dir};
use crate::gate::tree::{
    self, Change, Digest, Entry, Kind, Listing, Manifest, Naming, RelPath, Spellings, blocking,
    links, platform,
};
use crate::notes::NoteFiles;
use crate::{Error, Result, text};

const MAX_CHANGED_FILES: usize = 200_000;
/// This limit counts both the old and the new contents of the changed files.
const MAX_CHANGED_BYTES: u64 = 1 << 30;
const MAX_NOTES: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Submission {
    /// Every change that is judged, sorted by path.
    pub changes: Vec<Change>,
    /// The paths among `changes` that are allowed only as new tests.
    pub new_tests: BTreeSet<RelPath>,
    pub set_aside: Vec<RelPath>,
    /// New paths that the ignore rules cover, or that the contract declares as outputs.
    pub ignored: Vec<RelPath>,
    /// What the agent changed in lent or carried paths. The checks see none of it.
    pub dropped: Vec<RelPath>,
    /// The toolchain's directories to which the agent wrote, as by `pip install`. Those writes are
    /// thrown away.
    pub dropped_from_toolchain: Vec<PathBuf>,
    /// The paths among `changes` that git keeps in LFS.
    pub in_lfs: BTreeSet<RelPath>,
    /// The files directly in the notes directory, by name.
    pub notes: BTreeMap<String, Vec<u8>>,
    /// The names in the notes directory that were added, changed or removed.
    pub changed_notes: BTreeSet<String>,
}

impl Submission {
    /// Compares the agent's tree with the snapshot, and stores what is to be judged. A new file for
    /// which `is_output` holds is left out. A change that exceeds a size limit is refused with an
    /// error.
    pub(crate) async fn collect(
        site: &Worksite,
        snapshot: &Arc<Snapshot>,
        is_output: impl Fn(&RelPath) -> bool + Send + 'static,
    ) -> Result<Self> {
        let listing = site.list(snapshot).await?;
        let (site, shared) = (site.clone(), Arc::clone(snapshot));
        let mut submission =
            blocking(move || Self::sort(&site, &shared, listing, is_output)).await?;
        if snapshot.tree.keys().any(|path| path.name() == ".gitattributes") {
            let paths: Vec<_> = submission.changes.iter().map(|change| &change.path).collect();
            submission.in_lfs = snapshot.selection.ignores.in_lfs(&paths).await?;
        }
        Ok(submission)
    }

    fn sort(
        site: &Worksite,
        snapshot: &Snapshot,
        listing: Listing,
        is_output: impl Fn(&RelPath) -> bool,
    ) -> Result<Self> {
        let (root, selection, start) =
            (&site.sandbox.host_path, &snapshot.selection, &snapshot.tree);
        let (written, deleted) = site.differences(snapshot, &listing)?;
        let (outputs, written): (Vec<_>, Vec<_>) =
            written.into_iter().partition(|path| !start.contains_key(path) && is_output(path));
        let is_new_test = |path: &RelPath| {
            !start.contains_key(path)
                && selection.rules.new_tests.matches(path)
                && !selection.is_hidden(path)
        };
        let (written, refused): (Vec<_>, Vec<_>) =
            written.into_iter().partition(|path| selection.is_writable(path) || is_new_test(path));
        let misfits = Naming::HOST.misfits(start.keys(), &written);
        let misfits: BTreeSet<_> = misfits.into_iter().map(|(path, _)| path.clone()).collect();
        let written: Vec<_> = written.into_iter().filter(|path| !misfits.contains(path)).collect();
        let (deleted, kept): (Vec<_>, Vec<_>) =
            deleted.into_iter().partition(|path| selection.is_writable(path));
        check_size(root, start, &written, &deleted)?;

        let written = snapshot.pack.store_all(root, &written)?.into_iter().map(|(path, entry)| {
            let entry = with_known_mode(entry, start.get(&path));
            (path, Some(entry))
        });
        let all = written.chain(deleted.into_iter().map(|path| (path, None)));
        let mut changes: Vec<_> = all
            .map(|(path, after)| Change { before: start.get(&path).copied(), path, after })
            .filter(|change| change.before != change.after)
            .collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let conflicts = remove_conflicts(&mut changes, snapshot);
        // A rename that changes only the spelling is not carried over, but an edit of that file is.
        let is_changed = |path: &RelPath| changes.binary_search_by(|it| it.path.cmp(path)).is_ok();
        let respelled = listing.respelled.into_iter().filter(|(_, known)| !is_changed(known));
        let misnamed = respelled.map(|(found, _)| found).chain(listing.misnamed).chain(misfits);
        let set_aside = [refused, kept, listing.special, conflicts, misnamed.collect()];
        let ignored = listing.ignored.into_iter().map(|(path, _)| path).chain(outputs);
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
            set_aside: Vec::from_iter(BTreeSet::from_iter(set_aside.concat())),
            ignored: Vec::from_iter(BTreeSet::from_iter(ignored)),
            dropped: site.sandbox.dropped(&selection.carried, site.ready)?,
            dropped_from_toolchain: site.sandbox.dropped_from_toolchain(site.ready)?,
            in_lfs: BTreeSet::new(),
            notes,
        })
    }

    /// Every path that the agent changed, whether or not it was allowed to.
    pub(crate) fn touched(&self) -> Vec<&RelPath> {
        self.changes.iter().map(|change| &change.path).chain(&self.set_aside).collect()
    }

    pub(crate) fn note_text(&self, name: &str) -> Option<String> {
        self.notes.get(name).map(|bytes| text::format_1::decode_lossy(bytes))
    }

    /// A hash that is equal for two attempts if they have the same judged tree and the same paths
    /// set aside. Such attempts would get the same result and the same feedback.
    pub(crate) fn fingerprint(&self, judged_tree: Digest) -> Digest {
        let set_aside = self.set_aside.iter().map(RelPath::as_bytes);
        Digest::of(set_aside.chain([&judged_tree.as_bytes()[..]]).collect::<Vec<_>>().join(&0))
    }
}

/// Where files have no executable bit, one that is edited keeps the bit that git has for it.
fn with_known_mode(new: Entry, old: Option<&Entry>) -> Entry {
    let was_executable = old.is_some_and(|old| old.kind == Kind::Executable);
    if !platform::HAS_EXECUTABLE_BIT && was_executable && new.kind == Kind::File {
        return Entry { kind: Kind::Executable, ..new };
    }
    new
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

/// Removes the changes that the judged tree cannot hold, and returns their paths. These are a file
/// where a directory has to stay, or the reverse, and a link that leads out of the tree or that a
/// release may be unable to make. The search repeats, because each removal can expose another
/// conflict.
fn remove_conflicts(changes: &mut Vec<Change>, snapshot: &Snapshot) -> Vec<RelPath> {
    let foreign = &snapshot.selection.foreign;
    let mut removed = Vec::new();
    loop {
        let tree = tree::apply(&snapshot.tree, changes.iter());
        let spellings = Spellings::of(Naming::HOST, tree.keys().chain(foreign));
        let is_unsafe = |link: &RelPath| {
            !platform::HAS_FREE_LINKS
                || links::leads_out(link, &tree, &snapshot.pack, foreign, &spellings)
        };
        let is_conflict = |change: &mut Change| {
            let Change { path, after: Some(entry), .. } = &*change else { return false };
            path.parents().any(|parent| tree.contains_key(&parent))
                || tree.range(path.below()).next().is_some()
                || foreign.range(path.below()).next().is_some()
                || (entry.kind == Kind::Link && is_unsafe(path))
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
