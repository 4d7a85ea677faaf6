//! The system's table of processes, without those that have ended and wait to be reaped.

use std::io;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Row {
    pub(super) id: i32,
    pub(super) parent: i32,
    pub(super) group: i32,
    /// Tells a process from a later one with the same id. The unit is the system's own.
    pub(super) started: u64,
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
pub(super) fn read() -> io::Result<Vec<Row>> {
    /// Ids on macOS have at most five digits.
    const MOST_PROCESSES: usize = 100_000;

    let mut ids = vec![0_i32; MOST_PROCESSES];
    // SAFETY: the pointer and the size in bytes are those of `ids`.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size_of_val(&*ids) as _) };
    ids.truncate(count.try_into().map_err(|_| io::Error::last_os_error())?);
    let row = |id| {
        let size = size_of::<libc::proc_bsdinfo>() as i32;
        // SAFETY: the structure holds only integers, for which zero is a value.
        let mut info: libc::proc_bsdinfo = unsafe { std::mem::zeroed() };
        let place = (&raw mut info).cast();
        // SAFETY: the pointer and the size are those of the structure that this flavour names.
        let filled = unsafe { libc::proc_pidinfo(id, libc::PROC_PIDTBSDINFO, 0, place, size) };
        (filled == size && info.pbi_status != libc::SZOMB).then(|| Row {
            id,
            parent: info.pbi_ppid.cast_signed(),
            group: info.pbi_pgid.cast_signed(),
            started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        })
    };
    Ok(ids.into_iter().filter_map(row).collect())
}

#[cfg(any(target_os = "linux", target_os = "android"))]
pub(super) fn read() -> io::Result<Vec<Row>> {
    let row = |entry: io::Result<std::fs::DirEntry>| {
        let id = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        // The program's name comes first, in parentheses, and may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let [state, parent, group, ..] = fields[..] else { return None };
        let (threads, started) = (*fields.get(17)?, fields.get(19)?.parse().ok()?);
        // A process whose first thread has ended also shows as a zombie.
        let has_ended = ["Z", "X"].contains(&state) && ["0", "1"].contains(&threads);
        let (parent, group) = (parent.parse().ok()?, group.parse().ok()?);
        (!has_ended).then_some(Row { id, parent, group, started })
    };
    Ok(std::fs::read_dir("/proc")?.filter_map(row).collect())
}

#[cfg(not(any(target_os = "linux", target_os = "android", target_os = "macos")))]
pub(super) fn read() -> io::Result<Vec<Row>> {
    ask_ps()
}

/// `ps` has no portable column for the time of the start, so here ids alone tell processes apart.
#[cfg(any(test, not(any(target_os = "linux", target_os = "android", target_os = "macos"))))]
fn ask_ps() -> io::Result<Vec<Row>> {
    let columns = ["pid=", "ppid=", "pgid=", "state="].into_iter().flat_map(|name| ["-o", name]);
    let output = std::process::Command::new("ps").arg("-A").args(columns).output()?;
    let row = |line: &str| {
        let [id, parent, group, state] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (id, parent, group) = (id.parse().ok()?, parent.parse().ok()?, group.parse().ok()?);
        (!state.starts_with('Z')).then_some(Row { id, parent, group, started: 0 })
    };
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(row).collect())
}

#[cfg(test)]
mod tests {
    use rustix::process::{Pid, getpgrp, getpid, getppid};

    use super::*;

    #[test]
    fn each_source_shows_this_process() {
        let expected = (Pid::as_raw(getppid()), getpgrp().as_raw_pid());
        for rows in [read().unwrap(), ask_ps().unwrap()] {
            let row = rows.iter().find(|row| row.id == getpid().as_raw_pid()).unwrap();
            assert_eq!((row.parent, row.group), expected);
        }
    }
}
