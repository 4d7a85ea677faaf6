//! Specs as files under a directory.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, DirEntry, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Scan, Source};
use crate::spec::{Format, MAX_SPEC_BYTES};

/// File systems round modification times by up to this much. A file that was modified more recently
/// than this can change again and keep the same time.
const TIMESTAMP_GRAIN: Duration = Duration::from_secs(2);

pub(crate) struct Directory {
    /// The path as the user wrote it. Every location starts with it.
    root: PathBuf,
    /// The working directory at set-up, so that a later change of it does not move `root`.
    base: PathBuf,
}

impl Directory {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root, base: std::env::current_dir().unwrap_or_default() }
    }

    /// Scans one directory, and queues those inside it.
    fn visit(&self, dir: &Path, scan: &mut Scan, queue: &mut VecDeque<PathBuf>) -> io::Result<()> {
        let named = |entry: DirEntry| Ok((entry.file_name(), entry.file_type()?));
        let entries = fs::read_dir(self.base.join(dir))?.map(|entry| named(entry?));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));

        for (name, mut kind) in entries {
            let path = dir.join(&name);
            let shown = || path.display().to_string();
            // Hidden names are skipped. They belong to version control, editors' locks and
            // settings, and macOS's `._` files.
            if name.as_encoded_bytes().starts_with(b".") {
                scan.ignored.push(shown());
                continue;
            }
            if kind.is_symlink() {
                match fs::metadata(self.base.join(&path)) {
                    Ok(target) => kind = target.file_type(),
                    Err(error) => {
                        scan.problem(shown(), format_args!("cannot follow the link: {error}"));
                        continue;
                    }
                }
            }
            if kind.is_dir() {
                queue.push_back(path);
            } else if Format::of(&path).is_none() {
                scan.ignored.push(shown());
            } else if !kind.is_file() {
                scan.problem(shown(), "not a regular file");
            } else if let Some(location) = path.to_str() {
                scan.found(location);
            } else {
                scan.problem(shown(), "the path is not valid Unicode");
            }
        }
        Ok(())
    }
}

impl Source for Directory {
    fn scan(&self, scan: &mut Scan) -> io::Result<()> {
        let mut visited = HashSet::new();
        let mut queue = VecDeque::from([self.root.clone()]);
        while let Some(dir) = queue.pop_front() {
            let outcome = fs::canonicalize(self.base.join(&dir)).and_then(|real| {
                // Links can lead to one directory twice, or in a circle.
                if visited.insert(real) { self.visit(&dir, scan, &mut queue) } else { Ok(()) }
            });
            match outcome {
                Ok(()) => {}
                Err(error) if dir == self.root => {
                    let message = format!("directory {}: {error}", dir.display());
                    return Err(io::Error::new(error.kind(), message));
                }
                Err(error) => scan.problem(dir.display().to_string(), error),
            }
        }
        Ok(())
    }

    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        // Most specs fit in this capacity, which saves a system call for the file's size.
        let mut bytes = Vec::with_capacity(8192);
        let file = File::open(self.base.join(location))?;
        file.take(MAX_SPEC_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn revision(&self) -> Option<u64> {
        let mut scan = Scan::default();
        self.scan(&mut scan).ok()?;
        let mut hasher = DefaultHasher::new();
        scan.problems.hash(&mut hasher);
        for location in &scan.locations {
            let metadata = fs::metadata(self.base.join(&**location)).ok()?;
            let modified = metadata.modified().ok()?;
            if modified.elapsed().is_ok_and(|age| age < TIMESTAMP_GRAIN) {
                return None;
            }
            (location, metadata.len(), modified).hash(&mut hasher);
            // The change time is included, because copying tools can preserve the modification time
            // but not the change time.
            #[cfg(unix)]
            {
                use std::os::unix::fs::MetadataExt;
                (metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
            }
        }
        Some(hasher.finish())
    }
}
