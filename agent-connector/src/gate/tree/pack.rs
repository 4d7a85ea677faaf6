//! A pack holds the contents of many files in one file, which is far cheaper than a copy of the
//! tree.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Cursor, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use sha2::{Digest as _, Sha256};

use super::platform::{self, Opened, read_at, write_at};
use super::{Digest, Entry, Kind, Manifest, RelPath, in_parallel};
use crate::{Error, Result};

const CHUNK: u64 = 256 * 1024;

/// Whatever is read back from a pack is hashed again, so damage cannot pass unseen.
#[derive(Debug)]
pub(crate) struct Pack {
    file: File,
    end: AtomicU64,
}

impl Pack {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let file = File::create_new(path).map_err(Error::at("create", path))?;
        Ok(Self { file, end: AtomicU64::new(0) })
    }

    /// A pack that lasts no longer than the run whose `scratch` directory is in `state`.
    pub(crate) fn for_run(state: &Path, scratch: &Path) -> Result<Self> {
        let path = scratch.join("snapshot.pack");
        let stand_in =
            state.join(platform::STAND_INS).join(scratch.file_name().unwrap_or_default());
        let file =
            platform::create_transient(&path, &stand_in).map_err(Error::at("create", &path))?;
        Ok(Self { file, end: AtomicU64::new(0) })
    }

    /// Opens an existing pack for reading only.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            file: File::open(path).map_err(Error::at("open", path))?,
            end: AtomicU64::new(0),
        })
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.file.sync_all().map_err(|cause| Error::io("sync the stored files", cause))
    }

    /// Stores the files and links at `paths` below `root`. A file that has vanished is left out,
    /// and a file that shrinks while it is read is read again, since the user may be working in the
    /// tree.
    pub(crate) fn store_all(&self, root: &Path, paths: &[RelPath]) -> Result<Manifest> {
        const MOST_READS: usize = 5;
        let entries = in_parallel(paths, |path, buffer| {
            let (path, mut reads) = (root.join(path), 0);
            loop {
                reads += 1;
                match Source::open(&path).and_then(|source| self.store(source, buffer)) {
                    Ok(entry) => return Ok(Some(entry)),
                    Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                    Err(error)
                        if error.kind() == ErrorKind::UnexpectedEof && reads < MOST_READS => {}
                    Err(error) => return Err(Error::at("store", &path)(error)),
                }
            }
        })?;
        Ok(paths
            .iter()
            .zip(entries)
            .filter_map(|(path, entry)| Some((path.clone(), entry?)))
            .collect())
    }

    fn store(&self, source: Source, buffer: &mut Vec<u8>) -> io::Result<Entry> {
        let offset = self.end.fetch_add(source.size, Ordering::Relaxed);
        let entry = source.hash(buffer, |at, bytes| write_at(&self.file, bytes, offset + at))?;
        Ok(Entry { offset, ..entry })
    }

    pub(crate) fn store_bytes(&self, content: Vec<u8>, kind: Kind) -> io::Result<Entry> {
        let size = content.len() as u64;
        let source = Source { kind, size, modified: None, reader: Box::new(Cursor::new(content)) };
        self.store(source, &mut Vec::new())
    }

    /// Copies one content from another pack.
    pub(crate) fn import(&self, from: &Self, entry: &Entry) -> io::Result<Entry> {
        let offset = self.end.fetch_add(entry.size, Ordering::Relaxed);
        from.stream(entry, &mut Vec::new(), |at, bytes| write_at(&self.file, bytes, offset + at))?;
        Ok(Entry { offset, ..*entry })
    }

    pub(crate) fn read(&self, entry: &Entry) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.stream(entry, &mut Vec::new(), |_, bytes| content.write_all(bytes))?;
        Ok(content)
    }

    pub(crate) fn verify(&self, entry: &Entry) -> io::Result<()> {
        self.stream(entry, &mut Vec::new(), |_, _| Ok(()))
    }

    /// Creates `path`, which must not exist. Returns the file, unless it is a link.
    pub(crate) fn extract(
        &self,
        entry: &Entry,
        path: &Path,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Option<File>> {
        let mode = match entry.kind {
            Kind::Link => {
                let target = self.read(entry)?;
                return platform::symlink(platform::path_from_bytes(&target), path).map(|()| None);
            }
            Kind::File => 0o666,
            Kind::Executable => 0o777,
        };
        let mut file = platform::create_file(path, mode)?;
        self.stream(entry, buffer, |_, bytes| file.write_all(bytes))?;
        Ok(Some(file))
    }

    /// Writes files into a tree that nobody else has touched.
    pub(crate) fn extract_all(&self, root: &Path, files: &[(&RelPath, &Entry)]) -> Result<()> {
        let dirs: BTreeSet<RelPath> = files.iter().map(|(path, _)| path.parent()).collect();
        let dirs: Vec<_> = dirs.into_iter().map(|dir| root.join(dir)).collect();
        in_parallel(&dirs, |dir, _| fs::create_dir_all(dir).map_err(Error::at("create", dir)))?;
        // Links come last, because on Windows a link has to know what it leads to.
        let (links, files): (Vec<_>, Vec<_>) =
            files.iter().copied().partition(|(_, entry)| entry.kind == Kind::Link);
        for batch in [files, links] {
            in_parallel(&batch, |(path, entry), buffer| {
                let path = root.join(path);
                self.extract(entry, &path, buffer).map(drop).map_err(Error::at("write", &path))
            })?;
        }
        Ok(())
    }

    pub(crate) fn stream(
        &self,
        entry: &Entry,
        buffer: &mut Vec<u8>,
        each: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let fill =
            |at, bytes: &mut [u8]| read_at(&self.file, bytes, entry.offset.saturating_add(at));
        if pump(entry.size, buffer, fill, each)? != entry.digest {
            return Err(io::Error::other("its stored copy has been altered"));
        }
        Ok(())
    }
}

/// Returns the entry for the file or link that is at `path` now, without storing its content.
pub(crate) fn inspect(path: &Path, buffer: &mut Vec<u8>) -> Result<Entry> {
    Source::open(path)
        .and_then(|source| source.hash(buffer, |_, _| Ok(())))
        .map_err(Error::at("read", path))
}

/// Whether `path` holds `entry`, and is a link or was last written no later than `by`.
/// Sizes and times can show a change, but are never taken as proof that there was none.
pub(crate) fn is_unchanged(
    path: &Path,
    entry: &Entry,
    by: Option<SystemTime>,
    buffer: &mut Vec<u8>,
) -> bool {
    let Ok(source) = Source::open(path) else { return false };
    let written_since = source.modified.zip(by).is_some_and(|(modified, by)| modified > by);
    !written_since
        && source.size == entry.size
        && source.hash(buffer, |_, _| Ok(())).is_ok_and(|found| found == *entry)
}

/// A file's content or a link's target, ready to be read.
struct Source {
    kind: Kind,
    size: u64,
    modified: Option<SystemTime>,
    reader: Box<dyn Read>,
}

impl Source {
    fn open(path: &Path) -> io::Result<Self> {
        let file = match platform::open_unfollowed(path)? {
            Opened::Link(target) => {
                return Ok(Self {
                    kind: Kind::Link,
                    size: target.len() as u64,
                    modified: None,
                    reader: Box::new(Cursor::new(target)),
                });
            }
            Opened::File(file) => file,
        };
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let kind = if platform::is_executable(&metadata) { Kind::Executable } else { Kind::File };
        Ok(Self {
            kind,
            size: metadata.len(),
            modified: metadata.modified().ok(),
            reader: Box::new(file),
        })
    }

    fn hash(
        mut self,
        buffer: &mut Vec<u8>,
        each: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<Entry> {
        let digest = pump(self.size, buffer, |_, bytes| self.reader.read_exact(bytes), each)?;
        Ok(Entry { kind: self.kind, digest, size: self.size, offset: 0 })
    }
}

/// Moves `size` bytes from `fill` to `each` in pieces, and hashes them on the way.
fn pump(
    size: u64,
    buffer: &mut Vec<u8>,
    mut fill: impl FnMut(u64, &mut [u8]) -> io::Result<()>,
    mut each: impl FnMut(u64, &[u8]) -> io::Result<()>,
) -> io::Result<Digest> {
    let mut hasher = Sha256::new();
    for at in (0..size).step_by(CHUNK as usize) {
        buffer.resize(CHUNK.min(size - at) as usize, 0);
        fill(at, buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => io::Error::new(error.kind(), "it was cut short"),
            _ => error,
        })?;
        hasher.update(&buffer);
        each(at, buffer)?;
    }
    Ok(Digest::finish(hasher))
}
