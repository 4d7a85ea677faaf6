//! A scripted turn as a batch file. Texts are kept in files beside it and paths in variables,
//! because `cmd` cannot quote arbitrary text.

use std::fmt::Write as _;
use std::path::Path;

use crate::Launch;
use crate::agent::{Entry, Script};

pub(super) const PROGRAM: &str = "cmd";
const USE_UTF8: &str = "\"%SystemRoot%\\System32\\chcp.com\" 65001 <nul >nul\r\n";

#[derive(Default)]
pub(super) struct Source {
    batch: String,
    script: Script,
}

/// Each action leaves the variable `KUMIKI_FAILED` set if it failed, and unset if not.
impl Source {
    pub(super) fn write(&mut self, path: &str, content: &str) {
        let Some(target) = self.path(path) else { return self.fail() };
        let parent = Path::new(path).parent().and_then(Path::to_str);
        if let Some(parent) = parent.and_then(|parent| self.path(parent)) {
            self.line(&format!(r#"if not exist "{parent}" mkdir "{parent}" 1>&2"#));
        }
        let content = self.file("txt", content);
        self.fail();
        // The write fails if the target is a directory, because `copy` would put the file inside
        // it.
        let past = self.label();
        self.line(&format!(r#"if exist "{target}\*" goto {past}"#));
        self.line(&format!(r#"copy /b /y {content} "{target}" >nul"#));
        self.line("if not errorlevel 1 set KUMIKI_FAILED=");
        self.line(&format!(":{past}"));
    }

    pub(super) fn delete(&mut self, path: &str) {
        let Some(target) = self.path(path) else { return self.fail() };
        self.line(&format!(r#"if exist "{target}\*" rmdir /s /q "{target}" 1>&2"#));
        self.line(&format!(r#"if exist "{target}" del /f /q /a "{target}" 1>&2"#));
        self.fail();
        self.line(&format!(r#"if not exist "{target}" set KUMIKI_FAILED="#));
    }

    pub(super) fn run(&mut self, command: &str, input: &str) {
        let lines: String = command.lines().map(|line| format!("{line}\r\n")).collect();
        // A command that is not ASCII first switches the console to UTF-8, because `cmd` reads a
        // batch file in its console's code page. The turn has a console of its own, so nothing else
        // is affected.
        let as_utf8 = if command.is_ascii() { "" } else { USE_UTF8 };
        let batch = self.file("cmd", &format!("@echo off\r\n{as_utf8}{lines}"));
        let input = self.file("txt", input);
        self.line(&format!(r#""%SystemRoot%\System32\cmd.exe" /d /c call {batch} <{input} 1>&2"#));
        self.line("if %errorlevel% == 0 (set KUMIKI_FAILED=) else set KUMIKI_FAILED=1");
    }

    pub(super) fn fail(&mut self) {
        self.line("set KUMIKI_FAILED=1");
    }

    /// Prints one of two texts, according to how the action just before it went.
    pub(super) fn print_by_outcome(&mut self, success: &str, failure: &str) {
        let (success, failure) = (self.file("txt", success), self.file("txt", failure));
        self.line(&format!("if not defined KUMIKI_FAILED type {success}"));
        self.line(&format!("if defined KUMIKI_FAILED type {failure}"));
    }

    pub(super) fn print(&mut self, text: &str) {
        let text = self.file("txt", text);
        self.line(&format!("type {text}"));
    }

    /// Waits for input, which never comes.
    pub(super) fn wait_for_ever(&mut self) {
        let again = self.label();
        self.line(&format!(":{again}\r\nset /p KUMIKI_INPUT=\r\ngoto {again}"));
    }

    pub(super) fn exit_in_failure(&mut self) {
        self.line("exit 1");
    }

    pub(super) fn launch(mut self) -> Launch {
        let batch = self.file("cmd", &format!("@echo off\r\n{}exit 0\r\n", self.batch));
        Launch { script: Some(self.script), ..Launch::new().args(["/d", "/v:off", "/c", &batch]) }
    }

    /// Adds a file to the private directory, and gives its quoted path.
    fn file(&mut self, extension: &str, text: &str) -> String {
        let name = format!("{}.{extension}", self.script.entries.len());
        self.script.entries.push((name.clone().into(), Entry::File(text.into())));
        format!(r#""%{}%\{name}""#, Script::DIR_VARIABLE)
    }

    /// A reference to a variable that holds `path`, for use between quotes. Returns `None` if no
    /// file on Windows can have that name, which also rules out quotes and wildcards.
    fn path(&mut self, path: &str) -> Option<String> {
        if path.is_empty() || path.contains(|c: char| c < ' ' || r#""*<>?|"#.contains(c)) {
            return None;
        }
        let name = format!("KUMIKI_PATH_{}", self.script.variables.len());
        self.script.variables.push((name.clone().into(), path.replace('/', r"\").into()));
        Some(format!("%{name}%"))
    }

    /// A label that no other line has.
    fn label(&self) -> String {
        format!("at{}", self.batch.len())
    }

    fn line(&mut self, line: &str) {
        let _ = write!(self.batch, "{line}\r\n");
    }
}
