//! The users and groups that exist inside a new user namespace.
//!
//! Every id keeps its number. An ordinary user can map only their own. Root maps them all, so that
//! it can still unpack an archive with other owners, or work in a project that it does not own.

use std::{fs, io};

use rustix::process::{getegid, geteuid};

use super::raw::Step;

pub(super) fn steps() -> Vec<Step> {
    let [uid, gid] = [geteuid().as_raw(), getegid().as_raw()];
    let own = vec![
        Step::Write(c"/proc/self/setgroups", "deny".into()),
        Step::Write(c"/proc/self/uid_map", format!("{uid} {uid} 1")),
        Step::Write(c"/proc/self/gid_map", format!("{gid} {gid} 1")),
    ];
    if geteuid().is_root() { vec![Step::Either(Box::new(Step::AskForIds), own)] } else { own }
}

/// Gives the namespace of the process `pid` every id that the host has. Only a process outside the
/// namespace may do that.
pub(super) fn map_all(pid: i32) -> io::Result<()> {
    for name in ["uid_map", "gid_map"] {
        let mut map = String::new();
        for line in fs::read_to_string(format!("/proc/self/{name}"))?.lines() {
            if let [first, _, count] = line.split_whitespace().collect::<Vec<_>>()[..] {
                map += &format!("{first} {first} {count}\n");
            }
        }
        fs::write(format!("/proc/{pid}/{name}"), map)?;
    }
    Ok(())
}
