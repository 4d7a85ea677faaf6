//! File system work on trees that someone else may have prepared. Nothing here
//! follows a link.

#[cfg_attr(windows, path = "remove_tree_by_path.rs")]
mod remove_tree;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;

use self::remove_tree::remove_tree;
use super::platform::{self, Canonical};
use super::{Manifest, RelPath};
use crate::{Error, Result};

/// Runs file system work off the async runtime.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let span = tracing::Span::current();
    let finished = tokio::task::spawn_blocking(move || span.in_scope(work)).await;
    finished.unwrap_or_else(|cause| Err(Error::io("finish the gate's work", cause)))
}

/// Maps `work` over `items` on several threads, each with a buffer of its own. Each thread takes a
/// contiguous slice of the items, so threads seldom contend for a directory.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T, &mut Vec<u8>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    const MOST_THREADS: usize = 8;
    const LEAST_PER_THREAD: usize = 32;
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    on_threads(items, MOST_THREADS.min(*CORES), LEAST_PER_THREAD, work)
}

fn on_threads<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    least_per_thread: usize,
    work: impl Fn(&T, &mut Vec<u8>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let run = |items: &[T]| {
        let mut buffer = Vec::new();
        items.iter().map(|item| work(item, &mut buffer)).collect::<Result<Vec<R>>>()
    };
    if items.len() <= least_per_thread {
        return run(items);
    }
    let share = items.len().div_ceil(threads).max(least_per_thread);
    thread::scope(|scope| {
        let spawn = |chunk| thread::Builder::new().spawn_scoped(scope, move || run(chunk));
        let workers: Vec<_> = items.chunks(share).map(spawn).collect();
        let mut results = Vec::with_capacity(items.len());
        for worker in workers {
            let worker = worker.map_err(|cause| Error::io("start a thread", cause))?;
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}

/// Resolves a directory that the caller named. `what` says which one, for the error.
pub(crate) fn existing_dir(what: &str, path: &Path) -> Result<PathBuf> {
    match path.canonical() {
        Ok(dir) if dir.is_dir() => Ok(dir),
        Ok(_) => {
            Err(Error::invalid_input(format_args!("{what} {} is not a directory", path.display())))
        }
        Err(cause) => {
            Err(Error::unusable_path(format_args!("cannot open {what} {}", path.display()), cause))
        }
    }
}

pub(crate) fn is_real_dir(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// Creates the directories above `path`. It fails if a link or a file is in the place of one.
pub(crate) fn make_parents(root: &Path, path: &RelPath) -> Result<()> {
    for dir in path.parents().map(|parent| root.join(parent)).filter(|dir| !is_real_dir(dir)) {
        fs::create_dir(&dir).map_err(Error::at("create", &dir))?;
    }
    Ok(())
}

/// Removes a file, link or whole directory, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => remove_tree(path),
        _ => platform::remove_file(path),
    };
    removed.map_err(Error::at("remove", path))
}

/// Removes whatever is not at, or on the way to, a path of `kept`.
pub(crate) fn remove_all_but(root: &Path, kept: &Manifest) -> Result<()> {
    if !is_real_dir(root) {
        return Err(Error::at("list", root)(ErrorKind::NotADirectory.into()));
    }
    let mut pending = vec![RelPath::default()];
    while let Some(dir) = pending.pop() {
        for (path, kind) in super::walk::children(root, &dir, 0)? {
            if kind.is_dir() && kept.range(path.below()).next().is_some() {
                pending.push(path);
            } else if !kept.contains_key(&path) {
                remove(&root.join(path))?;
            }
        }
    }
    Ok(())
}

/// Copies a directory to a new one, keeping links, modes and modification times.
pub(crate) fn copy_dir(from: &Path, to: &Path) -> Result<()> {
    let mut files = Vec::new();
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = pending.pop() {
        fs::create_dir(&to).map_err(Error::at("create", &to))?;
        for entry in fs::read_dir(&from).map_err(Error::at("list", &from))? {
            let entry = entry.map_err(Error::at("list", &from))?;
            let (source, target) = (entry.path(), to.join(entry.file_name()));
            let kind = entry.file_type().map_err(Error::at("examine", &source))?;
            if kind.is_dir() {
                pending.push((source, target));
            } else if kind.is_symlink() {
                platform::copy_link(&source, &target).map_err(Error::at("copy", &source))?;
            } else if kind.is_file() {
                files.push((source, target));
            }
        }
    }
    let copy = |source: &Path, target: &Path| {
        // This shares blocks with the source on file systems that can.
        fs::copy(source, target)?;
        platform::set_modified(target, fs::metadata(source)?.modified()?)
    };
    in_parallel(&files, |(source, target), _| {
        copy(source, target).map_err(Error::at("copy", source))
    })
    .map(drop)
}

/// Replaces a file in one step that survives a crash.
pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    stream_durably(path, |out| out.write_all(bytes))
}

/// Like [`write_durably`], for content that is too large to hold. A failure leaves nothing behind.
pub(crate) fn stream_durably(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let staged = path.with_added_extension("tmp");
    remove(&staged)?;
    let write = || {
        let mut out = BufWriter::with_capacity(1 << 16, File::create_new(&staged)?);
        fill(&mut out)?;
        out.into_inner()?.sync_all()?;
        platform::rename(&staged, path)
    };
    write().inspect_err(|_| _ = fs::remove_file(&staged)).map_err(Error::at("write", path))?;
    path.parent().map_or(Ok(()), sync_dir)
}

pub(crate) fn sync_dir(dir: &Path) -> Result<()> {
    platform::sync(dir).map_err(Error::at("sync", dir))
}
