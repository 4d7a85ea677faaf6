//! What Kumiki needs to know about an agent: how to start it and how to read what it prints.

mod cause;
mod claude;
mod cli;
mod codex;
mod command_line;
mod event;
mod flags;
mod gemini;
mod json;
mod opencode;
mod pi;
mod report;
mod request;
mod tools;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub use self::cause::Cause;
pub use self::cli::Cli;
pub use self::command_line::CommandLine;
pub use self::event::{Event, Status, Usage};
pub use self::report::Report;
pub(crate) use self::report::{Ending, clip};
pub(crate) use self::request::Script;
pub use self::request::{Launch, Mode, OutputFormat, PromptVia, Request};
pub(crate) use self::tools::Entry;
#[cfg(any(feature = "gate", not(windows)))]
pub(crate) use self::tools::shell_line;
pub use self::tools::{Fit, Loss, McpServer, Permissions, ToolRequest, ToolSetup, Translation};
use crate::{Error, Result};

/// A program that takes a prompt and works on it.
///
/// [`Cli`] covers the five built-in coding agents and [`CommandLine`] any other program. Implement
/// this to give another CLI typed events, or to wrap a built-in one.
///
/// ```
/// use std::ffi::OsStr;
/// use kumiki_agent_connector::{Agent, EventReader, Launch, Report, Request, Result, Status, Turn};
///
/// struct Robot;
///
/// impl Agent for Robot {
///     fn name(&self) -> &str {
///         "robot"
///     }
///     fn program(&self) -> &OsStr {
///         "robot".as_ref()
///     }
///     fn launch(&self, request: &Request<'_>) -> Result<Launch> {
///         Ok(Launch::new().arg("--jsonl").args(request.args).stdin(request.prompt))
///     }
///     fn reader(&self) -> Option<Box<dyn EventReader>> {
///         Some(Box::new(|event: &serde_json::Value, report: &mut Report| {
///             if let Some(answer) = event["answer"].as_str() {
///                 report.text(answer);
///                 report.complete();
///             }
///         }))
///     }
/// }
///
/// let turn = Turn::replay(&Robot, br#"{"answer": "42"}"#, b"", Some(0));
/// assert_eq!((turn.status, turn.text.as_str()), (Status::Completed, "42"));
/// ```
pub trait Agent: Send + Sync + 'static {
    /// A short name for results and journals, such as `claude`.
    fn name(&self) -> &str;

    /// The program to start: a path, or a name to look up in the child's `PATH`.
    fn program(&self) -> &OsStr;

    /// The arguments and input for one turn. If the program cannot do what is requested, return
    /// [`Error::invalid_input`](crate::Error::invalid_input) rather than ignore the request.
    fn launch(&self, request: &Request<'_>) -> Result<Launch>;

    /// Turns MCP servers and permissions into the program's own arguments, variables and files, and
    /// reports each loss. It must write nothing itself, because it is also called for dry runs.
    ///
    /// By default, an MCP server is an error, and permissions are ignored and reported as the
    /// looser loss `unrestricted`.
    fn set_up_tools(&self, request: &ToolRequest<'_>) -> Result<ToolSetup> {
        if !request.servers.is_empty() {
            let name = self.name();
            return Err(Error::invalid_input(format!("{name} cannot be given MCP servers")));
        }
        Ok(ToolSetup::unrestricted(request))
    }

    /// A reader for one turn's JSON lines. The default is `None`, which makes standard output the
    /// answer and lets the exit code decide the status.
    fn reader(&self) -> Option<Box<dyn EventReader>> {
        None
    }

    /// Whether `--version` makes the program print its version and do nothing else. The default is
    /// `false`, and the program is then never asked for its version.
    fn reports_version(&self) -> bool {
        false
    }

    /// Makes untrusted text safe to put in a prompt: no `@path` in it is inlined and a leading `/`
    /// runs no command. The default changes nothing.
    fn quote(&self, text: &str) -> String {
        text.to_owned()
    }

    /// Whether a conversation can be continued by its session id. The default is `false`.
    fn can_resume(&self) -> bool {
        false
    }

    /// Whether, with these extra arguments, the agent runs its tools in an operating-system sandbox
    /// of its own, which an outer sandbox can break. The default is `false`.
    fn has_own_sandbox(&self, _args: &[OsString]) -> bool {
        false
    }

    /// The directories under `home` that the agent must be able to write. The default is none.
    fn state_paths(&self, _home: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

impl<A: Agent + ?Sized> Agent for Arc<A> {
    fn name(&self) -> &str {
        (**self).name()
    }

    fn program(&self) -> &OsStr {
        (**self).program()
    }

    fn launch(&self, request: &Request<'_>) -> Result<Launch> {
        (**self).launch(request)
    }

    fn set_up_tools(&self, request: &ToolRequest<'_>) -> Result<ToolSetup> {
        (**self).set_up_tools(request)
    }

    fn reader(&self) -> Option<Box<dyn EventReader>> {
        (**self).reader()
    }

    fn reports_version(&self) -> bool {
        (**self).reports_version()
    }

    fn quote(&self, text: &str) -> String {
        (**self).quote(text)
    }

    fn can_resume(&self) -> bool {
        (**self).can_resume()
    }

    fn has_own_sandbox(&self, args: &[OsString]) -> bool {
        (**self).has_own_sandbox(args)
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        (**self).state_paths(home)
    }
}

/// Translates one turn of an agent's output into a [`Report`].
///
/// A closure `FnMut(&Value, &mut Report)` is a reader too.
pub trait EventReader: Send {
    /// Reads one JSON object from standard output. An object that adds no event to the report is
    /// passed on to listeners as [`Event::Other`].
    fn event(&mut self, event: &Value, report: &mut Report);

    /// Reads one line of standard error.
    fn stderr(&mut self, _line: &str, _report: &mut Report) {}

    /// Called last if the program ended by itself. `exit_code` is `None` after a signal.
    fn exit(&mut self, _exit_code: Option<i32>, _report: &mut Report) {}
}

impl<F: FnMut(&Value, &mut Report) + Send> EventReader for F {
    fn event(&mut self, event: &Value, report: &mut Report) {
        self(event, report);
    }
}
