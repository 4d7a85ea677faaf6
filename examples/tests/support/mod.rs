//! Running the examples from outside, as their users do.

use std::path::PathBuf;
use std::process::Command;

/// The file of a built example. `cargo test` builds them all, unless it is told to
/// run only some targets.
pub(crate) fn example_path(name: &str) -> PathBuf {
    let this_test = std::env::current_exe().unwrap();
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let path = this_test.ancestors().nth(2).unwrap().join("examples").join(file);
    assert!(path.exists(), "run `cargo build --example {name}` first");
    path
}

pub(crate) fn example(name: &str) -> Command {
    Command::new(example_path(name))
}

/// What a program on Windows cannot do without, when its environment is otherwise cleared.
#[allow(dead_code, reason = "not every test clears the environment")]
pub(crate) fn system_variables() -> Option<(&'static str, std::ffi::OsString)> {
    Some(("SystemRoot", std::env::var_os("SystemRoot")?))
}
