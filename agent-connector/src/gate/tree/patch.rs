//! A change in the format of `git diff --binary`.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use sha1::{Digest as _, Sha1};
use similar::{Algorithm, DiffTag};

use super::digest::hex;
use super::{Change, Entry, Kind, Pack, RelPath};
use crate::{Error, Result};

const CONTEXT_LINES: usize = 3;

struct Side {
    kind: Kind,
    content: Vec<u8>,
}

/// `in_lfs` has the paths that git keeps in LFS.
pub(crate) fn write(
    changes: &[Change],
    pack: &Pack,
    in_lfs: &BTreeSet<RelPath>,
) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for Change { path, before, after } in changes {
        let read = |entry: &Option<Entry>| {
            let side = entry
                .map(|entry| pack.read(&entry).map(|content| Side { kind: entry.kind, content }));
            side.transpose().map_err(Error::at("read the stored", path.as_path()))
        };
        let mut old = read(before)?;
        if let (Some(old), Some(entry), true) = (&mut old, before, in_lfs.contains(path)) {
            replace_with_pointer(old, entry);
        }
        match (old, read(after)?) {
            // Git knows no change from a file to a link, only a deletion and a creation.
            (Some(old), Some(new)) if (old.kind == Kind::Link) != (new.kind == Kind::Link) => {
                file(&mut out, path, Some(&old), None);
                file(&mut out, path, None, Some(&new));
            }
            (old, new) => file(&mut out, path, old.as_ref(), new.as_ref()),
        }
    }
    Ok(out)
}

/// The old side of an LFS file is its pointer, because that is what `git apply` compares it with.
/// The new side stays the content, which the LFS filter then passes through.
fn replace_with_pointer(old: &mut Side, entry: &Entry) {
    const VERSION: &str = "version https://git-lfs.github.com/spec/v1\n";
    if old.kind != Kind::Link && entry.size > 0 && !old.content.starts_with(VERSION.as_bytes()) {
        old.content = format!("{VERSION}oid sha256:{}\nsize {}\n", entry.digest, entry.size).into();
    }
}

fn file(out: &mut Vec<u8>, path: &RelPath, old: Option<&Side>, new: Option<&Side>) {
    let mut line = |text: String| out.extend(text.bytes().chain(*b"\n"));
    let (a, b) = (quoted("a/", path), quoted("b/", path));
    line(format!("diff --git {a} {b}"));
    match (old.map(|side| side.kind.git_mode()), new.map(|side| side.kind.git_mode())) {
        (None, Some(mode)) => line(format!("new file mode {mode}")),
        (Some(mode), None) => line(format!("deleted file mode {mode}")),
        (Some(old), Some(new)) if old != new => line(format!("old mode {old}\nnew mode {new}")),
        _ => {}
    }
    let (old_id, new_id) = (blob_id(old), blob_id(new));
    if old_id != new_id {
        let same_mode = old.zip(new).filter(|(old, new)| old.kind == new.kind);
        let mode = same_mode.map_or(String::new(), |(old, _)| format!(" {}", old.kind.git_mode()));
        line(format!("index {old_id}..{new_id}{mode}"));
    }
    let [before, after] = [old, new].map(|side| side.map_or(&[][..], |side| &side.content));
    if before == after {
        return;
    }
    if before.contains(&0) || after.contains(&0) {
        line("GIT binary patch".into());
        literal(out, after);
        literal(out, before);
    } else {
        line(format!("--- {}", old.map_or("/dev/null", |_| &a)));
        line(format!("+++ {}", new.map_or("/dev/null", |_| &b)));
        hunks(out, before, after);
    }
}

fn hunks(out: &mut Vec<u8>, before: &[u8], after: &[u8]) {
    let [old, new] =
        [before, after].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    // Past the deadline the diff is still right, only longer.
    let deadline = Instant::now() + Duration::from_secs(1);
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    for group in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let span = |range: fn(&similar::DiffOp) -> std::ops::Range<usize>| {
            let length: usize = group.iter().map(|operation| range(operation).len()).sum();
            let start = group
                .iter()
                .map(range)
                .find(|range| !range.is_empty())
                .map_or(0, |range| range.start + 1);
            format!("{start},{length}")
        };
        out.extend(
            format!(
                "@@ -{} +{} @@\n",
                span(similar::DiffOp::old_range),
                span(similar::DiffOp::new_range)
            )
            .bytes(),
        );
        for (tag, removed, added) in group.iter().map(similar::DiffOp::as_tag_tuple) {
            let (sign, added) = if tag == DiffTag::Equal { (b' ', 0..0) } else { (b'-', added) };
            let lines = old[removed]
                .iter()
                .map(|line| (sign, line))
                .chain(new[added].iter().map(|line| (b'+', line)));
            for (sign, line) in lines {
                out.push(sign);
                out.extend_from_slice(line);
                if !line.ends_with(b"\n") {
                    out.extend_from_slice(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
}

/// Deflated, then in git's base 85, with each line's length as a letter in front.
fn literal(out: &mut Vec<u8>, content: &[u8]) {
    const LETTERS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let digits = [b"0123456789", &LETTERS[..], b"!#$%&()*+-;<=>?@^_`{|}~"].concat();
    out.extend(format!("literal {}\n", content.len()).bytes());
    for line in miniz_oxide::deflate::compress_to_vec_zlib(content, 1).chunks(LETTERS.len()) {
        out.push(LETTERS[line.len() - 1]);
        for group in line.chunks(4) {
            let value = u32::from_be_bytes(std::array::from_fn(|index| {
                group.get(index).copied().unwrap_or(0)
            }));
            out.extend((0..5).rev().map(|place| digits[(value / 85_u32.pow(place) % 85) as usize]));
        }
        out.push(b'\n');
    }
    out.push(b'\n');
}

fn blob_id(side: Option<&Side>) -> String {
    let Some(Side { content, .. }) = side else { return "0".repeat(40) };
    hex(&Sha1::new_with_prefix(format!("blob {}\0", content.len()))
        .chain_update(content)
        .finalize())
}

fn quoted(prefix: &str, path: &RelPath) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    if path.as_bytes().iter().all(is_plain) {
        return format!("{prefix}{path}");
    }
    let escape = |byte: &u8| {
        if is_plain(byte) || *byte == b' ' {
            char::from(*byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"{prefix}{}\"", path.as_bytes().iter().map(escape).collect::<String>())
}
