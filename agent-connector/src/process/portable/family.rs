//! The processes that are known to descend from one program.

use std::collections::BTreeSet;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::table::{self, Row};

/// A process is a member if its parent was one at some look, or if it is in a process group that a
/// member founded. So one escapes only by losing both its parent and its group between two looks.
pub(super) struct Family {
    members: Vec<Row>,
    /// The groups that a member founded. Other groups are left out, because a member could have
    /// joined the host's.
    groups: BTreeSet<i32>,
    /// Whether the last look succeeded.
    is_current: bool,
}

impl Family {
    /// The family of a program that has just been started in a process group of its own.
    pub(super) fn of_leader(id: i32) -> Self {
        Self { members: Vec::new(), groups: [id].into(), is_current: false }
    }

    /// Takes in new descendants and forgets those that have ended, whose ids may pass to others.
    pub(super) fn look(&mut self) {
        let rows = table::read();
        // An empty table counts as a failure, because it must hold at least this process.
        self.is_current = rows.as_ref().is_ok_and(|rows| !rows.is_empty());
        if let (Ok(rows), true) = (rows, self.is_current) {
            self.update(rows);
        }
    }

    fn update(&mut self, rows: Vec<Row>) {
        let is_known =
            |row: &Row| self.members.iter().any(|it| (it.id, it.started) == (row.id, row.started));
        let (mut members, mut others): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_known);
        loop {
            self.groups.extend(members.iter().filter(|it| it.id == it.group).map(|it| it.id));
            let is_kin = |row: &mut Row| {
                self.groups.contains(&row.group) || members.iter().any(|it| it.id == row.parent)
            };
            let kin: Vec<_> = others.extract_if(.., is_kin).collect();
            if kin.is_empty() {
                break;
            }
            members.extend(kin);
        }
        self.groups.retain(|group| members.iter().any(|it| it.group == *group));
        self.members = members;
    }

    pub(super) fn is_gone(&self) -> bool {
        self.is_current && self.members.is_empty()
    }

    pub(super) fn groups(&self) -> &BTreeSet<i32> {
        &self.groups
    }

    /// Signals each member once. A group is signalled whole, which reaches its newest members too.
    pub(super) fn signal(&self, signal: Signal) {
        for group in self.groups.iter().filter_map(|id| Pid::from_raw(*id)) {
            let _ = kill_process_group(group, signal);
        }
        let strays = self.members.iter().filter(|it| !self.groups.contains(&it.group));
        for stray in strays.filter_map(|it| Pid::from_raw(it.id)) {
            let _ = kill_process(stray, signal);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shows `family` a table of ids, parents, groups and start times, and gives its members.
    fn show(family: &mut Family, rows: &[(i32, i32, i32, u64)]) -> BTreeSet<i32> {
        let row = |&(id, parent, group, started)| Row { id, parent, group, started };
        family.update(rows.iter().map(row).collect());
        family.members.iter().map(|it| it.id).collect()
    }

    #[test]
    fn descendants_are_followed_and_strangers_are_not() {
        let (family, host) = (&mut Family::of_leader(20), (10, 1, 10, 0));
        let founder = (22, 21, 22, 0);
        let in_hosts_group = (23, 20, 10, 0);
        let rows = [host, founder, (21, 20, 20, 0), (20, 10, 20, 0), in_hosts_group];
        assert_eq!(show(family, &rows), [20, 21, 22, 23].into());
        assert_eq!(family.groups, [20, 22].into());

        let (orphan, reused_id) = ((30, 1, 22, 0), (21, 1, 21, 5));
        assert_eq!(show(family, &[host, orphan, reused_id, (23, 1, 10, 0)]), [23, 30].into());
        assert_eq!(show(family, &[host, (20, 1, 20, 7)]), [].into());
    }
}
