//! A scripted turn as a script for the POSIX shell.

use std::fmt::Write as _;
use std::path::Path;

use crate::Launch;
use crate::agent::shell_line;

pub(super) const PROGRAM: &str = "/bin/sh";

#[derive(Default)]
pub(super) struct Source(String);

impl Source {
    pub(super) fn write(&mut self, path: &str, content: &str) {
        let parent = Path::new(path).parent().and_then(Path::to_str).unwrap_or_default();
        let parent = shell_line([if parent.is_empty() { "." } else { parent }]);
        self.act(&format!("mkdir -p -- {parent} && {} > {}", printf(content), shell_line([path])));
    }

    pub(super) fn delete(&mut self, path: &str) {
        self.act(&format!("rm -rf -- {}", shell_line([path])));
    }

    pub(super) fn run(&mut self, command: &str, input: &str) {
        self.act(&format!("{} | (eval {})", printf(input), shell_line([command])));
    }

    pub(super) fn fail(&mut self) {
        self.act("false");
    }

    /// Prints one of two texts, according to how the action just before it went.
    pub(super) fn print_by_outcome(&mut self, success: &str, failure: &str) {
        self.line(&format!(
            "if [ $? = 0 ]; then {}; else {}; fi",
            printf(success),
            printf(failure)
        ));
    }

    pub(super) fn print(&mut self, text: &str) {
        self.line(&printf(text));
    }

    pub(super) fn wait_for_ever(&mut self) {
        self.line("while :; do sleep 60; done");
    }

    pub(super) fn exit_in_failure(&mut self) {
        self.line("exit 1");
    }

    /// The script is passed on standard input, where it needs no file and has no size limit.
    pub(super) fn launch(mut self) -> Launch {
        self.line("exit 0");
        Launch::new().arg("-s").stdin(self.0)
    }

    fn act(&mut self, command: &str) {
        self.line(&format!("{{ {command}; }} >&2"));
    }

    fn line(&mut self, line: &str) {
        let _ = writeln!(self.0, "{line}");
    }
}

/// A command that prints `text` exactly. A NUL byte is written as an escape, because no shell word
/// can hold one.
fn printf(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('\0', r"\0000");
    format!("printf %b {}", shell_line([escaped]))
}
