//! Removing a directory on Windows, where the standard library already follows no link and needs no
//! stack frame for each level.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::gate::tree::platform;

pub(super) fn remove_tree(path: &Path) -> io::Result<()> {
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    // What is left is read-only, as git's objects are, or some program has it open for a moment.
    let (mut dirs, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(dir) = pending.pop() {
        for entry in unless_gone(fs::read_dir(&dir))?.into_iter().flatten() {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            } else {
                unless_gone(platform::remove_file(entry.path()))?;
            }
        }
        dirs.push(dir);
    }
    dirs.iter().rev().try_for_each(|dir| unless_gone(platform::remove_dir(dir)).map(drop))
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
