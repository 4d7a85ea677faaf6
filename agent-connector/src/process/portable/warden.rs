//! A small process that ends a program's process groups if the host dies.

use std::collections::BTreeSet;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Each line replaces the list of groups. The kernel closes the input however the host dies.
const SCRIPT: &str = "trap '' HUP INT TERM; while read -r line; do groups=$line; done; \
                      for group in $groups; do kill -s KILL -- -$group; done";

/// The shell that runs [`SCRIPT`]. Dropping this ends the shell, and no group is signalled.
pub(super) struct Warden {
    shell: Child,
    input: PipeWriter,
    /// While the host holds the reading end too, writing can never raise SIGPIPE.
    _reader: PipeReader,
    briefed: BTreeSet<i32>,
}

impl Warden {
    /// `None` on a system that has no `/bin/sh`.
    pub(super) fn start() -> io::Result<Option<Self>> {
        let (reader, input) = io::pipe()?;
        rustix::io::ioctl_fionbio(&input, true)?;
        let mut shell = Command::new("/bin/sh");
        // The shell gets a group of its own, so that it outlives a signal to the host's group.
        shell.args(["-c", SCRIPT]).env_clear().current_dir("/").process_group(0);
        match shell.stdin(reader.try_clone()?).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(shell) => Ok(Some(Self { shell, input, _reader: reader, briefed: BTreeSet::new() })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) fn brief(&mut self, groups: &BTreeSet<i32>) {
        // A line must fit in 512 bytes, which a pipe takes whole or not at all. A line that was cut
        // short could end in the id of some other group.
        const MOST_GROUPS: usize = 46;

        if *groups != self.briefed {
            let ids: Vec<_> = groups.iter().take(MOST_GROUPS).map(i32::to_string).collect();
            if self.input.write_all(format!("{}\n", ids.join(" ")).as_bytes()).is_ok() {
                self.briefed.clone_from(groups);
            }
        }
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        let _ = self.shell.kill().and_then(|()| self.shell.wait());
    }
}
