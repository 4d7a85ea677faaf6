//! Tests that need other variables, or another user, than the process that runs all the tests has.

use std::process::Command;
use std::{env, thread};

const MARK: &str = "KUMIKI_TEST_HAS_OWN_PROCESS";

/// Runs the current test again in a process that `arrange` sets up, and asserts that it passes
/// there. Returns true in the first process, where the test has nothing more to do.
#[track_caller]
pub(crate) fn ran_in_own_process(arrange: impl FnOnce(&mut Command)) -> bool {
    if env::var_os(MARK).is_some() {
        return false;
    }
    // This path works even for a user who cannot enter the build directory.
    let mut command = Command::new("/proc/self/exe");
    command.args(["--include-ignored", "--exact", thread::current().name().unwrap()]);
    arrange(&mut command);
    // The mark is set last, because a process that lost it would start yet another, without end.
    command.env(MARK, "1");
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
    true
}
