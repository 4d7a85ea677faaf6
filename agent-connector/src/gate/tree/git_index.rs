//! Finds the files that git records as executable, on a system without an executable bit. The index
//! is read without git, because verifying a receipt starts no process.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Kind, Manifest, RelPath, is_work_tree_top, platform, work_tree_top};
use crate::{Error, Result};

const EXECUTABLE: u32 = 0o100_755;

/// Gives the files of `tree`, which is at `root`, the executable bit that each has in the index of
/// the innermost repository around it.
pub(crate) fn mark_executables(root: &Path, tree: &mut Manifest) -> Result<()> {
    if platform::HAS_EXECUTABLE_BIT {
        return Ok(());
    }
    let dirs: BTreeSet<RelPath> = tree.keys().flat_map(RelPath::parents).collect();
    let nested = dirs.iter().map(|dir| root.join(dir)).filter(|dir| is_work_tree_top(dir));
    let around = work_tree_top(root).map(Path::to_owned);
    for top in around.into_iter().chain(nested) {
        for file in read(&top).map_err(Error::at("read git's index of", &top))? {
            let path = top.join(file).strip_prefix(root).ok().and_then(RelPath::parse);
            let entry = path.and_then(|path| tree.get_mut(&path));
            if let Some(entry) = entry.filter(|entry| entry.kind == Kind::File) {
                entry.kind = Kind::Executable;
            }
        }
    }
    Ok(())
}

/// The executable files of the repository at `top`. A damaged index is an error, because a tree
/// without its executable bits would be released and hashed as another tree.
fn read(top: &Path) -> io::Result<Vec<RelPath>> {
    let named_in = |dir: &Path, file: &str| -> Option<PathBuf> {
        let text = fs::read_to_string(dir.join(file)).ok()?;
        Some(dir.join(text.trim_start_matches("gitdir:").trim()))
    };
    let git_dir = named_in(top, ".git").unwrap_or_else(|| top.join(".git"));
    let common_dir = named_in(&git_dir, "commondir").unwrap_or_else(|| git_dir.clone());
    let settings = fs::read_to_string(common_dir.join("config")).unwrap_or_default();
    let is_sha256 = settings.lines().any(|line| line.trim() == "objectformat = sha256");
    let id_bytes = if is_sha256 { 32 } else { 20 };

    let index = match fs::read(git_dir.join("index")) {
        // A repository has no index until its first file is added.
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        index => index?,
    };
    let damaged =
        || io::Error::new(ErrorKind::InvalidData, "it is damaged, or of an unknown version");
    let (mut entries, extensions) = parse(&index, id_bytes).ok_or_else(damaged)?;
    if let Some(link) = extension(extensions, *b"link") {
        entries = join_shared(&git_dir, link, id_bytes, entries).ok_or_else(damaged)?;
    }
    entries.retain(|entry| entry.mode == EXECUTABLE);
    Ok(entries.iter().filter_map(|entry| RelPath::from_bytes(&entry.name)).collect())
}

struct IndexEntry {
    name: Vec<u8>,
    mode: u32,
}

/// The entries and the extensions of an index of version 2, 3 or 4, whose object ids have
/// `id_bytes` bytes.
fn parse(index: &[u8], id_bytes: usize) -> Option<(Vec<IndexEntry>, &[u8])> {
    const BEFORE_MODE: usize = 24;
    const AFTER_MODE: usize = 12;
    const HAS_MORE_FLAGS: u8 = 0x40;
    let mut rest = index.strip_prefix(b"DIRC")?;
    let _checksum = rest.split_off(rest.len().checked_sub(id_bytes)?..)?;
    let version = number(&mut rest).filter(|version| (2..=4).contains(version))?;
    let (mut name, mut entries) = (Vec::new(), Vec::new());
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
        entries.push(IndexEntry { name: name.clone(), mode });
    }
    Some((entries, rest))
}

/// The content of the extension that has this signature, if there is one.
fn extension(mut extensions: &[u8], signature: [u8; 4]) -> Option<&[u8]> {
    loop {
        let found = extensions.split_off(..4)?;
        let size = number(&mut extensions)? as usize;
        let content = extensions.split_off(..size)?;
        if found == signature {
            return Some(content);
        }
    }
}

/// Returns all entries of a split index, which itself holds only the `changes` to a shared index.
///
/// `link` has the id of the shared index, a bitmap of its deleted entries, and a bitmap of its
/// replaced entries. The replacements come first in `changes`, and have no names. The other changes
/// are added entries.
fn join_shared(
    git_dir: &Path,
    mut link: &[u8],
    id_bytes: usize,
    changes: Vec<IndexEntry>,
) -> Option<Vec<IndexEntry>> {
    let id = link.split_off(..id_bytes)?;
    if id.iter().all(|byte| *byte == 0) {
        return Some(changes);
    }
    let name = format!("sharedindex.{}", base16ct::lower::encode_string(id));
    let (shared, _) = parse(&fs::read(git_dir.join(name)).ok()?, id_bytes)?;
    let deleted = bitmap(&mut link, shared.len())?;
    let replaced = bitmap(&mut link, shared.len())?;

    let (mut changes, mut entries) = (changes.into_iter(), Vec::new());
    for (at, mut entry) in shared.into_iter().enumerate() {
        if replaced[at] {
            entry.mode = changes.next()?.mode;
        }
        if !deleted[at] {
            entries.push(entry);
        }
    }
    entries.extend(changes);
    Some(entries)
}

/// Reads a bitmap in git's EWAH encoding, and returns exactly `len` bits.
///
/// The encoding is a series of 64-bit words. From its lowest bit, a marker word has a bit to
/// repeat, 32 bits that say how many words that bit fills, and 31 bits that count the literal words
/// before the next marker.
fn bitmap(rest: &mut &[u8], len: usize) -> Option<Vec<bool>> {
    let (_bit_count, word_count) = (number(rest)?, number(rest)? as usize);
    let (words, _) = rest.split_off(..word_count.checked_mul(8)?)?.as_chunks::<8>();
    let _last_marker = number(rest)?;

    let (mut words, mut bits) = (words.iter().copied().map(u64::from_be_bytes), Vec::new());
    while let Some(marker) = words.next() {
        let filled = (((marker >> 1) & 0xFFFF_FFFF) as usize).saturating_mul(64);
        bits.resize(bits.len().saturating_add(filled).min(len), marker & 1 == 1);
        for word in words.by_ref().take((marker >> 33) as usize) {
            bits.extend((0..64).map(|bit| (word >> bit) & 1 == 1));
        }
    }
    bits.resize(len, false);
    Some(bits)
}

fn number(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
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
    fn a_missing_index_is_empty_and_a_damaged_one_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join(".git")).unwrap();
        assert_eq!(read(dir.path()).unwrap(), []);
        fs::write(dir.path().join(".git/index"), "DIRC cut short").unwrap();
        assert_eq!(read(dir.path()).unwrap_err().kind(), ErrorKind::InvalidData);
    }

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
            assert!((0..300).all(|length| parse(&index[..length], 20).is_none()));

            // There are enough files to fill whole words of a split index's bitmaps.
            fs::create_dir(dir.path().join("b/many")).unwrap();
            for number in 0..200 {
                fs::write(dir.path().join(format!("b/many/{number}")), "").unwrap();
            }
            git(&["add", "--chmod=+x", "b/many"]);
            git(&["config", "splitIndex.maxPercentChange", "100"]);
            git(&["update-index", "--split-index"]);
            assert_eq!(read(dir.path()).unwrap().len(), 202);

            fs::write(dir.path().join("added"), "").unwrap();
            git(&["add", "--chmod=+x", "added"]);
            git(&["rm", "-rf", "--cached", "b/many"]);
            git(&["update-index", "--chmod=-x", "c.sh", "--chmod=+x", "plain"]);
            let found = read(dir.path()).unwrap();
            let found = Vec::from_iter(found.iter().map(ToString::to_string));
            assert_eq!(found, ["b/run", "plain", "added"]);
        }
    }
}
