//! Files and directories, behind a trait so that tests can make every system call fail.

mod dir;
mod os;
#[cfg(test)]
mod simulated;
mod system;

pub(crate) use self::dir::{Dir, OpenFile};
pub(crate) use self::os::{OsDisk, create_private_file};
#[cfg(test)]
pub(crate) use self::simulated::{Files, Loss, SimulatedDisk, Trouble};
pub(crate) use self::system::{Access, Disk, Lock, Stamp, Stat};
