//! Where git's work trees begin, found without starting git.

use std::fs;
use std::path::Path;

/// Whether `dir` is the top of a work tree. An empty `.git` does not make it one, because Codex's
/// sandbox leaves such a directory behind in `/tmp`.
pub(crate) fn is_work_tree_top(dir: &Path) -> bool {
    let git = dir.join(".git");
    match fs::read_dir(&git) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => git.metadata().is_ok_and(|file| file.len() > 0),
    }
}

/// The top of the nearest work tree that holds `dir`.
pub(crate) fn work_tree_top(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| is_work_tree_top(dir))
}
