//! Decides which paths are essential to a machine. It looks only at their spelling, never at the
//! disk.

use super::windows;

/// The placeholder for a home directory that is written as `~`, `~user` or `$HOME`.
const SOME_HOME: &str = "/home/~";
/// Names past this length are dropped, which keeps a script of many `cd`s cheap to follow. Linux
/// refuses longer paths anyway.
const MAX_PATH: usize = 4096;

/// Directories whose children are all essential too.
const SYSTEM_DIRS: &[&str] = &[
    "Library", "System", "Users", "bin", "boot", "dev", "etc", "home", "lib", "lib64", "proc",
    "sbin", "sys", "usr", "var",
];
/// Directories that are essential themselves, but whose children may be deleted.
const SHARED_DIRS: &[&str] =
    &["Applications", "media", "mnt", "opt", "private", "root", "run", "srv", "tmp"];

/// The absolute path that `word` names, without `.` or `..`.
pub(super) fn resolve(dir: &str, word: &str) -> String {
    if windows::paths::is_absolute(dir) {
        windows::paths::resolve(dir, word)
    } else {
        format!("/{}", names(dir, word).join("/"))
    }
}

/// The names on the way from the root to `word`.
fn names<'a>(dir: &'a str, word: &'a str) -> Vec<&'a str> {
    let (first, rest) = word.split_once('/').unwrap_or((word, ""));
    let parts = match first {
        _ if is_home(first) => [SOME_HOME, rest],
        "" if !word.is_empty() => ["", word],
        _ => [dir, word],
    };
    let (mut names, mut length) = (Vec::new(), 0);
    for name in parts.into_iter().flat_map(|part| part.split('/')) {
        match name {
            "" | "." => {}
            ".." => length -= names.pop().map_or(0, |name: &str| name.len() + 1),
            _ if length < MAX_PATH => {
                names.push(name);
                length += name.len() + 1;
            }
            _ => {}
        }
    }
    names
}

fn is_home(name: &str) -> bool {
    name.starts_with('~') || name == "$HOME" || name.starts_with("${HOME")
}

/// Whether `word` is the root, a system directory, a home directory, or all that is in one.
pub(super) fn is_vital(dir: &str, word: &str) -> bool {
    if !windows::paths::is_absolute(dir) {
        return is_vital_on_unix(dir, word);
    }
    // Unix paths are checked on Windows too, because Git's shell and WSL understand them.
    let is_rooted = word.starts_with('/') || word.split('/').next().is_some_and(is_home);
    windows::paths::is_vital(dir, word) || is_rooted && is_vital_on_unix("/", word)
}

fn is_vital_on_unix(dir: &str, word: &str) -> bool {
    let mut names = names(dir, word);
    while names.last().is_some_and(|name| ["*", "**", ".*"].contains(name)) {
        names.pop();
    }
    let is_system = |name: &str| SYSTEM_DIRS.contains(&name) || name.contains(['*', '?', '[', '{']);
    !word.is_empty()
        && match &names[..] {
            [] => true,
            [top] => is_system(top) || SHARED_DIRS.contains(top),
            [top, _] => is_system(top),
            _ => false,
        }
}

/// Whether writing to `word` would overwrite a disk, the kernel's memory or the list of accounts.
pub(super) fn is_fatal_to_write(dir: &str, word: &str) -> bool {
    const DEVICES: &[&str] = &[
        "disk", "dm-", "hd", "kmem", "loop", "mapper/", "md", "mem", "mmcblk", "nvme", "rdisk",
        "root", "sd", "vd", "xvd",
    ];
    const FILES: &[&str] = &["/etc/passwd", "/etc/shadow", "/etc/sudoers", "/proc/sysrq-trigger"];
    if windows::paths::is_absolute(dir) && windows::paths::is_fatal_to_write(word) {
        return true;
    }
    let path = format!("/{}", names(dir, word).join("/"));
    let device = path.strip_prefix("/dev/");
    FILES.contains(&&*path) || device.is_some_and(|it| DEVICES.iter().any(|d| it.starts_with(d)))
}
