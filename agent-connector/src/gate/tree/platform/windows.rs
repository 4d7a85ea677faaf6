//! Windows. `unix.rs` says what each function is for, and this file says only what is different.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, FileType, Metadata};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, FileTypeExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

pub(super) use dunce::canonicalize;
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_PRIVILEGE_NOT_HELD, ERROR_SHARING_VIOLATION,
    GENERIC_READ,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ADD_FILE, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_DELETE_ON_CLOSE,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_WRITE_ATTRIBUTES,
};
use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

use super::{Attributes, Opened};
use crate::gate::tree::RelPath;

pub(crate) const HAS_EXECUTABLE_BIT: bool = false;
pub(crate) const HAS_FREE_LINKS: bool = false;
pub(crate) const HOME_VARIABLE: &str = "USERPROFILE";

/// No file can have this name, so every use of it fails.
const UNNAMEABLE: &str = "<a name that Windows cannot hold>";

/// Returns the later of the times of modification and creation, because a copy that keeps the time
/// of modification still gets a new time of creation. Unlike on Unix, a program can set both times
/// back.
pub(crate) fn changed_at(metadata: &Metadata) -> SystemTime {
    metadata.modified().ok().max(metadata.created().ok()).unwrap_or(SystemTime::UNIX_EPOCH)
}

pub(crate) fn touched_in_second(metadata: &Metadata) -> i64 {
    since_epoch(changed_at(metadata)).0
}

fn since_epoch(time: SystemTime) -> (i64, i64) {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    (since.as_secs().cast_signed(), since.subsec_nanos().into())
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or(UNNAMEABLE))
}

/// A path with a `\` or a `:` is made unusable. Another system may have stored such a name, and on
/// Windows it would lead elsewhere.
pub(in crate::gate::tree) fn relative_path(bytes: &[u8]) -> &Path {
    match memchr::memchr2(b'\\', b':', bytes) {
        Some(_) => Path::new(UNNAMEABLE),
        None => path_from_bytes(bytes),
    }
}

pub(crate) fn is_whiteout(_root: &Path, _path: &RelPath, _kind: FileType) -> bool {
    false
}

pub(crate) fn make_whiteout(path: &Path) -> io::Result<()> {
    Err(io::Error::other(format!("only Linux has whiteouts: {}", path.display())))
}

pub(crate) fn try_attributes(_dir: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// This does nothing, because no attribute keeps a file from being read, and the gate never changes
/// an access list.
pub(crate) fn make_readable(_path: &Path) {}

pub(crate) fn may_write(dir: &Path) -> bool {
    open_with(dir, FILE_ADD_FILE, 0).is_ok()
}

pub(crate) fn may_read(path: &Path) -> bool {
    open_unfollowed(path).is_ok()
}

pub(crate) fn free_space(dir: &Path) -> Option<u64> {
    fs4::available_space(dir).ok()
}

/// Only a file with no extension or with a program's extension counts, because the system's own
/// directories are on `PATH` and hold logs that change all the time.
pub(crate) fn program_name(path: &Path) -> Option<&OsStr> {
    let is_code = |extension: &OsStr| {
        ["exe", "com", "bat", "cmd", "ps1", "dll"]
            .iter()
            .any(|it| extension.eq_ignore_ascii_case(it))
    };
    path.file_stem().filter(|_| path.extension().is_none_or(is_code))
}

/// Opens a file or directory with just these rights.
fn open_with(path: &Path, rights: u32, flags: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)
}

/// A junction counts as a link. Other reparse points, such as the files of a cloud drive, count as
/// files. They are opened without `FILE_FLAG_OPEN_REPARSE_POINT`, because that flag would hide
/// their content.
pub(in crate::gate::tree) fn open_unfollowed(path: &Path) -> io::Result<Opened> {
    if !fs::symlink_metadata(path)?.is_symlink() {
        return patiently(|| open_with(path, GENERIC_READ, 0)).map(Opened::File);
    }
    let target = fs::read_link(path)?;
    let bytes = dunce::simplified(&target).as_os_str().as_encoded_bytes().iter();
    Ok(Opened::Link(bytes.map(|byte| if *byte == b'\\' { b'/' } else { *byte }).collect()))
}

pub(in crate::gate::tree) fn is_executable(_metadata: &Metadata) -> bool {
    false
}

pub(in crate::gate::tree) fn read_at(file: &File, bytes: &mut [u8], at: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_read(&mut bytes[done..], at.saturating_add(done as u64))? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}

pub(in crate::gate::tree) fn write_at(file: &File, bytes: &[u8], at: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_write(&bytes[done..], at + done as u64)? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => done += written,
        }
    }
    Ok(())
}

pub(crate) fn create_file(path: &Path, _mode: u32) -> io::Result<File> {
    File::create_new(path)
}

/// The file is made at `stand_in` and is deleted when it is closed, because on many file systems an
/// open file keeps its directory from being removed.
pub(in crate::gate::tree) fn create_transient(_path: &Path, stand_in: &Path) -> io::Result<File> {
    stand_in.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = File::options();
    options.read(true).write(true).create_new(true);
    options.custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(stand_in)
}

/// A new directory inherits the access list of its parent.
pub(crate) fn dir_builder(_mode: u32) -> DirBuilder {
    DirBuilder::new()
}

/// The target should exist already, because Windows must be told whether a link leads to a
/// directory.
pub(crate) fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let (target, link) = (PathBuf::from_iter(target.as_ref().components()), link.as_ref());
    make_link(&target, link, link.with_file_name("").join(&target).is_dir())
}

pub(crate) fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    let is_dir = fs::symlink_metadata(from)?.file_type().is_symlink_dir();
    make_link(&fs::read_link(from)?, to, is_dir)
}

/// A symbolic link needs Developer Mode or a privilege. A junction needs neither, but it leads only
/// to a directory, and only by an absolute path.
fn make_link(target: &Path, link: &Path, is_dir: bool) -> io::Result<()> {
    let made = if is_dir { symlink_dir(target, link) } else { symlink_file(target, link) };
    match made {
        Err(error) if !has_code(&error, ERROR_PRIVILEGE_NOT_HELD) => Err(error),
        Err(_) if is_dir && target.is_absolute() => junction::create(target, link),
        // The error's kind must not be `PermissionDenied`, because lending silently skips a file
        // that fails with that kind.
        Err(_) => Err(io::Error::other("a symbolic link needs Windows' Developer Mode")),
        // The link is checked, because Wine reports success without making one.
        Ok(()) if !link.is_symlink() => {
            Err(io::Error::other("this system does not support symbolic links"))
        }
        Ok(()) => Ok(()),
    }
}

pub(crate) fn open_dir(dir: &Path) -> io::Result<File> {
    open_with(dir, 0, 0)
}

/// The lock is the file `stand_in`, outside `dir`. Windows cannot lock a directory, and cannot
/// rename one while a file in it is open.
pub(crate) fn open_lock(dir: &Path, stand_in: &Path) -> io::Result<File> {
    open_dir(dir)?;
    stand_in.parent().map_or(Ok(()), fs::create_dir_all)?;
    patiently(|| File::options().read(true).write(true).create(true).truncate(false).open(stand_in))
}

pub(crate) fn is_same_file(path: &Path, held: &File) -> bool {
    let identity = |file: &File| {
        let found = winapi_util::file::information(file).ok()?;
        Some((found.volume_serial_number(), found.file_index()))
    };
    let now = open_with(path, 0, FILE_FLAG_OPEN_REPARSE_POINT).ok();
    now.and_then(|now| identity(&now)).is_some_and(|now| Some(now) == identity(held))
}

pub(crate) fn examine(path: &Path) -> io::Result<(FileType, Attributes)> {
    let file = open_with(path, 0, FILE_FLAG_OPEN_REPARSE_POINT)?;
    let metadata = file.metadata()?;
    let attributes = Attributes {
        mode: if metadata.permissions().readonly() { 0o444 } else { 0o666 },
        user: 0,
        group: 0,
        inode: winapi_util::file::information(&file)?.file_index(),
        modified: since_epoch(metadata.modified()?),
    };
    Ok((metadata.file_type(), attributes))
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs::symlink_metadata(path)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

pub(crate) fn set_owner(_path: &Path, _user: Option<u32>, _group: u32) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// No user needs root's special handling, because what an administrator makes in a user's directory
/// inherits that user's rights.
pub(crate) fn is_root() -> bool {
    false
}

/// This is always false, because a directory listing does not give the number of hard links.
pub(crate) fn has_one_name(_metadata: &Metadata) -> bool {
    false
}

pub(crate) fn set_modified(file: &Path, time: SystemTime) -> io::Result<()> {
    open_with(file, FILE_WRITE_ATTRIBUTES, 0)?.set_modified(time)
}

pub(crate) fn touch(path: &Path) -> io::Result<()> {
    open_with(path, FILE_WRITE_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT)?
        .set_modified(SystemTime::now())
}

/// The file is opened for writing, because Windows flushes only a handle that may write. A
/// read-only file is made writable for that moment.
pub(crate) fn sync(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        // A failure is ignored, because NTFS can flush a directory but other file systems may not.
        let _ = open_with(path, FILE_ADD_FILE, 0).and_then(|dir| dir.sync_all());
        return Ok(());
    }
    let flush = || patiently(|| File::options().write(true).open(path))?.sync_all();
    if !metadata.permissions().readonly() {
        return flush();
    }
    set_mode(path, 0o666)?;
    flush().and(set_mode(path, 0o444))
}

/// Tries to open each file without sharing write access. That fails if another process has the file
/// open for writing.
pub(crate) fn open_for_writing(files: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let has_writer = |file: &&PathBuf| {
        let mut options = File::options();
        options.read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE);
        let opened = options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(file);
        opened.is_err_and(|error| has_code(&error, ERROR_SHARING_VIOLATION))
    };
    files.iter().filter(has_writer).cloned().collect()
}

pub(crate) fn exchange(_a: &Path, _b: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    // Both paths get the `\\?\` prefix, because `move_atomic` passes them to Windows unchanged, and
    // only paths with that prefix may be long.
    let verbatim = |path: &Path| {
        let (dir, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidInput)?;
        io::Result::Ok(fs::canonicalize(dir)?.join(name))
    };
    let (from, to) = (verbatim(from)?, verbatim(to)?);
    patiently(|| atomicwrites::move_atomic(&from, &to))
}

pub(crate) fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    patiently(|| fs::rename(&from, &to))
}

/// A link to a directory is removed as a directory is, and a read-only file may have to be made
/// writable first.
pub(crate) fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    let metadata = fs::symlink_metadata(path)?;
    if metadata.file_type().is_symlink_dir() {
        return patiently(|| fs::remove_dir(path));
    }
    if metadata.is_file() && metadata.permissions().readonly() {
        if fs::remove_file(path).is_ok() {
            return Ok(());
        }
        set_mode(path, 0o666)?;
    }
    patiently(|| fs::remove_file(path))
}

/// Anything but a real directory is refused, because Windows would also remove a link to a
/// directory, even to one that is not empty.
pub(crate) fn remove_dir(path: impl AsRef<Path>) -> io::Result<()> {
    if !fs::symlink_metadata(&path)?.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    }
    patiently(|| fs::remove_dir(&path))
}

/// Retries for about a second while another handle blocks the operation, because virus scanners and
/// indexers open every new file for a moment.
fn patiently<T>(operation: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const WAITS_MS: [u64; 7] = [5, 15, 30, 50, 100, 300, 500];
    const BLOCKED: [u32; 3] = [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION];
    for wait in WAITS_MS {
        match operation() {
            Err(error) if BLOCKED.iter().any(|code| has_code(&error, *code)) => {
                std::thread::sleep(Duration::from_millis(wait));
            }
            finished => return finished,
        }
    }
    operation()
}

fn has_code(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

pub(crate) fn shield_from_terminal(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}
