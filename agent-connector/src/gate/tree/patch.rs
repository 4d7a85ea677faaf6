//! A change in the format of `git diff --binary`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use miniz_oxide::deflate::core::CompressorOxide;
use miniz_oxide::deflate::stream::deflate;
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use sha1::Sha1;
use similar::TextDiff;

use super::{Change, Entry, Kind, Pack, RelPath};

/// Comparing lines needs both sides in memory, so a larger file is written whole, as binary.
const MAX_TEXT_BYTES: u64 = 16 << 20;
const MAX_TEXT_LINES: usize = 500_000;

/// One side of a change.
struct Side<'a> {
    pack: &'a Pack,
    entry: Entry,
    /// `None` if it is too large to hold, and is read from the pack in pieces.
    content: Option<Vec<u8>>,
}

impl<'a> Side<'a> {
    fn read(pack: &'a Pack, entry: Entry) -> io::Result<Self> {
        let content = (entry.size <= MAX_TEXT_BYTES).then(|| pack.read(&entry)).transpose()?;
        Ok(Self { pack, entry, content })
    }

    /// The old side of an LFS file is its pointer, because that is what `git apply` compares it
    /// with. The new side stays the content, which the LFS filter then passes through.
    fn replace_with_pointer(&mut self) {
        const VERSION: &str = "version https://git-lfs.github.com/spec/v1\n";
        let Entry { kind, digest, size, .. } = self.entry;
        let is_pointer = self.content.as_ref().is_some_and(|it| it.starts_with(VERSION.as_bytes()));
        if kind != Kind::Link && size > 0 && !is_pointer {
            self.content = Some(format!("{VERSION}oid sha256:{digest}\nsize {size}\n").into());
        }
    }

    fn size(&self) -> u64 {
        self.content.as_ref().map_or(self.entry.size, |content| content.len() as u64)
    }

    fn stream(&self, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        match &self.content {
            Some(content) => each(content),
            None => self.pack.stream(&self.entry, &mut Vec::new(), |_, bytes| each(bytes)),
        }
    }

    fn blob_id<Hash: sha1::Digest>(&self) -> io::Result<String> {
        let mut hasher = Hash::new().chain_update(format!("blob {}\0", self.size()));
        self.stream(|bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        Ok(base16ct::lower::encode_string(&hasher.finalize()))
    }

    fn as_text(&self) -> Option<&[u8]> {
        let content = self.content.as_deref()?;
        let lines = memchr::memchr_iter(b'\n', content).count();
        // Content that ends in CR is treated as binary, because the diff library would take that CR
        // for the end of a line and git would not.
        let is_text = !content.contains(&0) && !content.ends_with(b"\r");
        (is_text && lines <= MAX_TEXT_LINES).then_some(content)
    }
}

/// The name that git has for a stored content, in a repository that uses `Hash`.
pub(crate) fn blob_id<Hash: sha1::Digest>(pack: &Pack, entry: &Entry) -> io::Result<String> {
    Side { pack, entry: *entry, content: None }.blob_id::<Hash>()
}

/// Writes `changes` as a patch. `in_lfs` has the paths that git keeps in LFS. Memory use does not
/// grow with the size of the change.
pub(crate) fn write(
    out: &mut dyn Write,
    changes: &[Change],
    pack: &Pack,
    in_lfs: &BTreeSet<RelPath>,
) -> io::Result<()> {
    for Change { path, before, after } in changes {
        let read = |entry: &Option<Entry>| entry.map(|entry| Side::read(pack, entry)).transpose();
        let mut old = read(before)?;
        if let Some(old) = old.as_mut().filter(|_| in_lfs.contains(path)) {
            old.replace_with_pointer();
        }
        let is_link = |side: &Side<'_>| side.entry.kind == Kind::Link;
        match (old, read(after)?) {
            // Git knows no change from a file to a link, only a deletion and a creation.
            (Some(old), Some(new)) if is_link(&old) != is_link(&new) => {
                file(out, path, Some(&old), None)?;
                file(out, path, None, Some(&new))?;
            }
            (old, new) => file(out, path, old.as_ref(), new.as_ref())?,
        }
    }
    Ok(())
}

fn file(
    out: &mut dyn Write,
    path: &RelPath,
    old: Option<&Side<'_>>,
    new: Option<&Side<'_>>,
) -> io::Result<()> {
    let (a, b) = (quoted("a/", path), quoted("b/", path));
    writeln!(out, "diff --git {a} {b}")?;
    let mut same_mode = String::new();
    match [old, new].map(|side| side.map(|side| side.entry.kind.git_mode())) {
        [None, Some(mode)] => writeln!(out, "new file mode {mode}")?,
        [Some(mode), None] => writeln!(out, "deleted file mode {mode}")?,
        [Some(old), Some(new)] if old != new => writeln!(out, "old mode {old}\nnew mode {new}")?,
        [mode, _] => same_mode = format!(" {}", mode.unwrap_or_default()),
    }
    let id = |side: Option<&Side<'_>>| side.map_or(Ok("0".repeat(40)), Side::blob_id::<Sha1>);
    let (old_id, new_id) = (id(old)?, id(new)?);
    if old_id == new_id {
        return Ok(());
    }
    writeln!(out, "index {old_id}..{new_id}{same_mode}")?;
    match [old, new].map(|side| side.map_or(Some(&[][..]), Side::as_text)) {
        [Some([]), Some([])] => Ok(()),
        [Some(before), Some(after)] => {
            writeln!(out, "--- {}", old.map_or("/dev/null", |_| &a))?;
            writeln!(out, "+++ {}", new.map_or("/dev/null", |_| &b))?;
            hunks(out, before, after)
        }
        _ => {
            writeln!(out, "GIT binary patch")?;
            literal(out, new)?;
            literal(out, old)
        }
    }
}

fn hunks(out: &mut dyn Write, before: &[u8], after: &[u8]) -> io::Result<()> {
    let [old, new] =
        [before, after].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    // Past the time limit the diff is still right, only longer.
    let mut settings = TextDiff::configure();
    let diff =
        settings.timeout(Duration::from_secs(1)).newline_terminated(true).diff_slices(&old, &new);
    diff.unified_diff().iter_hunks().try_for_each(|hunk| hunk.to_writer(&mut *out))
}

/// Writes the whole content of one side, deflated and then encoded in git's base 85.
fn literal(out: &mut dyn Write, side: Option<&Side<'_>>) -> io::Result<()> {
    writeln!(out, "literal {}", side.map_or(0, Side::size))?;
    let mut compressor = Box::<CompressorOxide>::default();
    compressor.set_format_and_level(DataFormat::Zlib, 1);
    let (mut buffer, mut pending) = (vec![0; 1 << 16], Vec::new());
    let mut compress = |mut input: &[u8], flush| {
        while !input.is_empty() || flush == MZFlush::Finish {
            let step = deflate(&mut compressor, input, &mut buffer, flush);
            let status =
                step.status.map_err(|code| io::Error::other(format!("deflate: {code:?}")))?;
            input = &input[step.bytes_consumed..];
            pending.extend_from_slice(&buffer[..step.bytes_written]);
            let is_done = status == MZStatus::StreamEnd;
            let ready = pending.len() - if is_done { 0 } else { pending.len() % LETTERS.len() };
            pending
                .drain(..ready)
                .as_slice()
                .chunks(LETTERS.len())
                .try_for_each(|line| base85(out, line))?;
            if is_done {
                break;
            }
        }
        Ok(())
    };
    side.map_or(Ok(()), |side| side.stream(|bytes| compress(bytes, MZFlush::None)))?;
    compress(&[], MZFlush::Finish)?;
    writeln!(out)
}

/// Each line of a binary patch begins with one of these letters, which gives its number of bytes.
const LETTERS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

fn base85(out: &mut dyn Write, bytes: &[u8]) -> io::Result<()> {
    let mut line = Vec::with_capacity(2 * LETTERS.len());
    line.push(LETTERS[bytes.len() - 1]);
    for group in bytes.chunks(4) {
        let mut padded = [0; 4];
        padded[..group.len()].copy_from_slice(group);
        let value = u32::from_be_bytes(padded);
        line.extend([4, 3, 2, 1, 0].map(|place| DIGITS[(value / 85_u32.pow(place) % 85) as usize]));
    }
    line.push(b'\n');
    out.write_all(&line)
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
