//! Finds the files that git records as executable, on a system without an executable bit. The index
//! is read without git, because verifying a receipt starts no process.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Kind, Manifest, RelPath, is_work_tree_top, platform, work_tree_top};

const EXECUTABLE: u32 = 0o100_755;

/// Gives the files of `tree`, which is at `root`, the executable bit that each has in the index of
/// the innermost repository around it.
pub(crate) fn mark_executables(root: &Path, tree: &mut Manifest) {
    if platform::HAS_EXECUTABLE_BIT {
        return;
    }
    let dirs: BTreeSet<RelPath> = tree.keys().flat_map(RelPath::parents).collect();
    let nested = dirs.iter().map(|dir| root.join(dir)).filter(|dir| is_work_tree_top(dir));
    let around = work_tree_top(root).map(Path::to_owned);
    for top in around.into_iter().chain(nested) {
        for file in read(&top).unwrap_or_default() {
            let path = top.join(file).strip_prefix(root).ok().and_then(RelPath::parse);
            let entry = path.and_then(|path| tree.get_mut(&path));
            if let Some(entry) = entry.filter(|entry| entry.kind == Kind::File) {
                entry.kind = Kind::Executable;
            }
        }
    }
}

fn read(top: &Path) -> Option<Vec<RelPath>> {
    let named_in = |dir: &Path, file: &str| -> Option<PathBuf> {
        let text = fs::read_to_string(dir.join(file)).ok()?;
        Some(dir.join(text.trim_start_matches("gitdir:").trim()))
    };
    let own = top.join(".git");
    let git_dir = if own.is_dir() { own } else { named_in(top, ".git")? };
    let common_dir = named_in(&git_dir, "commondir").unwrap_or_else(|| git_dir.clone());
    let settings = fs::read_to_string(common_dir.join("config")).unwrap_or_default();
    let is_sha256 = settings.lines().any(|line| line.trim() == "objectformat = sha256");
    executables(&fs::read(git_dir.join("index")).ok()?, if is_sha256 { 32 } else { 20 })
}

/// The executable files in an index of version 2, 3 or 4, whose object ids have `id_bytes` bytes.
fn executables(index: &[u8], id_bytes: usize) -> Option<Vec<RelPath>> {
    const BEFORE_MODE: usize = 24;
    const AFTER_MODE: usize = 12;
    const HAS_MORE_FLAGS: u8 = 0x40;
    let number = |rest: &mut &[u8]| Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?));
    let mut rest = index.strip_prefix(b"DIRC")?;
    let version = number(&mut rest).filter(|version| (2..=4).contains(version))?;
    let (mut name, mut found) = (Vec::new(), Vec::new());
    for _ in 0..number(&mut rest)? {
        let at_start = rest.len();
        rest.split_off(..BEFORE_MODE)?;
        let mode = number(&mut rest)?;
        rest.split_off(..AFTER_MODE + id_bytes)?;
        if rest.split_off(..2)?[0] & HAS_MORE_FLAGS != 0 {
            rest.split_off(..2)?;
        }
        // Version 4 gives only what differs from the name before, and does not pad its entries.
        let dropped = if version == 4 { varint(&mut rest)? } else { name.len() };
        name.truncate(name.len().checked_sub(dropped)?);
        name.extend_from_slice(rest.split_off(..memchr::memchr(0, rest)?)?);
        rest.split_off(..if version == 4 { 1 } else { 8 - (at_start - rest.len()) % 8 })?;
        if mode == EXECUTABLE {
            found.extend(RelPath::from_bytes(&name));
        }
    }
    Some(found)
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[cfg_attr(windows, ignore = "it needs git, which Wine lacks")]
    fn every_form_of_index_that_git_writes_is_read() {
        let long = format!("b/{}", "long".repeat(40));
        for (version, hash) in [("2", "sha1"), ("3", "sha1"), ("4", "sha1"), ("2", "sha256")] {
            let dir = tempfile::tempdir().unwrap();
            let git = |args: &[&str]| {
                let output = Command::new("git").args(args).current_dir(&dir).output().unwrap();
                assert!(output.status.success(), "{output:?}");
            };
            git(&["init", "--object-format", hash]);
            fs::create_dir(dir.path().join("b")).unwrap();
            for name in ["a", &long, "b/run", "c.sh", "plain"] {
                fs::write(dir.path().join(name), name).unwrap();
            }
            git(&["add", "."]);
            git(&["update-index", "--chmod=+x", "b/run", "c.sh"]);
            if version != "2" {
                git(&["update-index", "--skip-worktree", "a"]);
            }
            git(&["update-index", "--index-version", version]);

            let found = read(dir.path()).unwrap();
            assert_eq!(Vec::from_iter(found.iter().map(ToString::to_string)), ["b/run", "c.sh"]);
            let index = fs::read(dir.path().join(".git/index")).unwrap();
            assert!((0..300).all(|length| executables(&index[..length], 20).is_none()));
        }
    }
}
