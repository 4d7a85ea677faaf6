//! Listing a tree.

use std::borrow::Borrow;
use std::fs::{self, FileType};
use std::path::Path;

use super::{IgnoreRules, RelPath};
use crate::{Error, Result};

const MAX_FILES: usize = 2_000_000;
const MAX_DEPTH: usize = 128;
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// What a walk found. Each list is sorted.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// Files and links.
    pub files: Vec<RelPath>,
    pub empty_dirs: Vec<RelPath>,
    /// Sockets, FIFOs and devices.
    pub special: Vec<RelPath>,
    /// The outermost paths that a rule left out.
    pub ignored: Vec<RelPath>,
    /// Those of `files` that are there only because they are tracked.
    pub kept: Vec<RelPath>,
}

/// Lists a copy of the workspace by the workspace's rules. Past a limit on size or
/// depth, the error is a refusal.
pub(crate) fn walk(root: &Path, rules: &IgnoreRules) -> Result<Listing> {
    walk_with(root, rules, |_, _| {})
}

/// Lists the workspace, adding the ignore files that it meets to `rules`.
pub(crate) fn walk_loading_ignores(root: &Path, rules: &mut IgnoreRules) -> Result<Listing> {
    walk_with(root, rules, |rules, dir| rules.learn(dir))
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

fn walk_with<R: Borrow<IgnoreRules>>(
    root: &Path,
    mut rules: R,
    learn: impl Fn(&mut R, &RelPath),
) -> Result<Listing> {
    let mut listing = Listing::default();
    // The flag marks an ignored directory, entered only for its tracked files.
    let mut pending = vec![(RelPath::default(), false)];
    while let Some((dir, inside_ignored)) = pending.pop() {
        let entries = children(root, &dir, listing.files.len() + listing.empty_dirs.len())?;
        let holds = |name: &str| entries.iter().any(|(path, _)| path.as_path().ends_with(name));
        if holds(".gitignore") {
            learn(&mut rules, &dir);
        }
        let rules = rules.borrow();
        let is_cache = dir.as_path().ends_with("__pycache__") || holds("CACHEDIR.TAG");
        if is_cache && !dir.is_root() && !rules.tracks_below(&dir) {
            listing.ignored.push(dir);
            continue;
        }
        if entries.is_empty() {
            listing.empty_dirs.push(dir);
        }
        for (path, kind) in entries {
            if VERSION_CONTROL.iter().any(|name| path.as_path().ends_with(name))
                || rules.left_out.contains(&path)
            {
                continue;
            }
            let ignored = inside_ignored || rules.ignores(&path, kind.is_dir());
            let tracked = || {
                if kind.is_dir() {
                    rules.tracks_below(&path)
                } else {
                    rules.tracked.contains(&path)
                }
            };
            if ignored && !tracked() {
                listing.ignored.push(path);
            } else if kind.is_dir() {
                pending.push((path, ignored));
            } else if kind.is_file() || kind.is_symlink() {
                if ignored || is_cache {
                    listing.kept.push(path.clone());
                }
                listing.files.push(path);
            } else {
                listing.special.push(path);
            }
        }
    }
    let Listing { files, empty_dirs, special, ignored, kept } = &mut listing;
    for list in [files, empty_dirs, special, ignored, kept] {
        list.sort_unstable();
    }
    Ok(listing)
}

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
    let list = || {
        let entries = fs::read_dir(&absolute)?.take(MAX_FILES + 1);
        entries
            .map(|entry| {
                entry.and_then(|entry| Ok((dir.join(entry.file_name()), entry.file_type()?)))
            })
            .collect()
    };
    let entries: std::io::Result<Vec<_>> = list();
    let entries = entries.map_err(Error::at("list", &absolute))?;
    if found_so_far + entries.len() > MAX_FILES {
        return Err(Error::refused(format_args!("the tree has more than {MAX_FILES} files")));
    }
    Ok(entries)
}
