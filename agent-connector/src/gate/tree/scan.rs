//! A quick look through large directories that are not part of any tree.

use std::fs::{self, DirEntry};
use std::path::PathBuf;

use super::in_parallel;
use crate::Result;

/// What to do with one entry.
#[derive(Debug)]
pub(crate) enum Visit<T> {
    /// Go into it, if it is a directory.
    Enter,
    Skip,
    /// Keep this value, and go no deeper.
    Found(T),
    /// Keep this value, and go on into the entry.
    FoundAndEnter(T),
}

/// Visits everything below `tops` on several threads, a level at a time, and follows no link.
/// A directory that cannot be listed counts as empty.
pub(crate) fn scan<T: Send>(
    tops: impl IntoIterator<Item = PathBuf>,
    visit: impl Fn(&DirEntry) -> Visit<T> + Sync,
) -> Result<Vec<T>> {
    let (mut level, mut found) = (Vec::from_iter(tops), Vec::new());
    while !level.is_empty() {
        let results = in_parallel(&level, |dir, _| {
            let (mut below, mut found) = (Vec::new(), Vec::new());
            for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
                let (value, enters) = match visit(&entry) {
                    Visit::Enter => (None, true),
                    Visit::Skip => (None, false),
                    Visit::Found(value) => (Some(value), false),
                    Visit::FoundAndEnter(value) => (Some(value), true),
                };
                found.extend(value);
                if enters && is_dir(&entry) {
                    below.push(entry.path());
                }
            }
            Ok((below, found))
        })?;
        level.clear();
        for (below, values) in results {
            level.extend(below);
            found.extend(values);
        }
    }
    Ok(found)
}

pub(crate) fn is_dir(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}
