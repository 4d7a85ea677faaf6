//! The lent files that the user has no permission to read.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::text::list_briefly;

/// Collects the lent paths that could not be read, from all the sandboxes of a run. Such a path
/// does not stop the run, because the user's own run of the tests could not read it either.
#[derive(Debug, Default)]
pub(crate) struct Unreadable(Mutex<BTreeSet<PathBuf>>);

impl Unreadable {
    pub(super) fn note_if_denied(&self, path: &Path, error: &io::Error) {
        if error.kind() == ErrorKind::PermissionDenied {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
        }
    }

    /// Tries to open a lent file or directory. A path that everybody may read is not tried,
    /// because opening every lent file would take too long.
    pub(super) fn probe(&self, path: &Path, metadata: &Metadata) {
        let opened = match metadata {
            _ if is_readable_by_all(metadata) => return,
            // A directory is listed, because Windows refuses to open any directory as a file.
            _ if metadata.is_dir() => path.read_dir().map(drop),
            _ if metadata.is_file() => File::open(path).map(drop),
            _ => return,
        };
        if let Err(error) = opened {
            self.note_if_denied(path, &error);
        }
    }

    /// The verdict's warning, if any path could not be read.
    pub(crate) fn warning(&self, workspace: &Path) -> Option<String> {
        let paths = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let names = paths.iter().map(|path| path.strip_prefix(workspace).unwrap_or(path).display());
        (!paths.is_empty()).then(|| {
            format!(
                "these lent paths could not be read, so the agent and the checks ran without them: {}",
                list_briefly(&Vec::from_iter(names))
            )
        })
    }
}

#[cfg(unix)]
fn is_readable_by_all(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o444 == 0o444
}

#[cfg(not(unix))]
fn is_readable_by_all(_: &Metadata) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_can_be_listed_draws_no_warning() {
        let (dir, unreadable) = (tempfile::tempdir().unwrap(), Unreadable::default());
        unreadable.probe(dir.path(), &dir.path().metadata().unwrap());
        assert_eq!(unreadable.warning(dir.path()), None);
    }
}
