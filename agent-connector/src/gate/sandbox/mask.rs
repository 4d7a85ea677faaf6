//! The overlay layer between a sandbox's tree and the workspace. It hides all of the workspace
//! except the lent files.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use super::Loans;
use crate::gate::tree::RelPath;
use crate::gate::tree::platform::{changed_at, make_whiteout};
use crate::{Error, Result};

/// Fills `mask` with a whiteout for everything in the workspace that is not lent.
///
/// A directory of the tree with no lent path below it is then cut off from the workspace entirely.
/// The user's later changes do not show in that directory, and it can be renamed as usual.
pub(super) fn write(mask: &Path, workspace: &Path, loans: &Loans) -> Result<()> {
    let shared = shared_dirs(loans);
    let hide_others = |dir: &RelPath| -> io::Result<()> {
        fs::create_dir_all(mask.join(dir))?;
        for entry in fs::read_dir(workspace.join(dir)).into_iter().flatten() {
            let path = dir.join(entry?.file_name());
            if !loans.lent.contains_key(&path) && !shared.contains(&path) {
                make_whiteout(&mask.join(path))?;
            }
        }
        Ok(())
    };
    let hide_secret = |path: &RelPath| {
        fs::create_dir_all(mask.join(path.parent())).and_then(|()| make_whiteout(&mask.join(path)))
    };
    let is_inside_loan = |path: &&RelPath| path.parents().any(|dir| loans.lent.contains_key(&dir));
    let written = shared.iter().try_for_each(hide_others);
    let written = written
        .and_then(|()| loans.withheld.keys().filter(is_inside_loan).try_for_each(hide_secret));
    written.map_err(Error::at("write", mask))
}

/// Whether the workspace may have gained a name that a mask written at `written` does not hide.
pub(super) fn may_have_leaked(workspace: &Path, loans: &Loans, written: SystemTime) -> bool {
    let has_changed = |dir: &RelPath| {
        !fs::symlink_metadata(workspace.join(dir)).is_ok_and(|it| changed_at(&it) <= written)
    };
    shared_dirs(loans).iter().any(has_changed)
}

/// The root, and every directory above a lent path. These hold both files of the tree and lent
/// files.
fn shared_dirs(loans: &Loans) -> BTreeSet<RelPath> {
    loans.lent.keys().flat_map(RelPath::parents).chain([RelPath::default()]).collect()
}
