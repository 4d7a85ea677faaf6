use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Entry;

/// Whether to start the agent. There is no default: each call says which it means.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Work out the exact command and start nothing.
    DryRun,
    /// Start the agent and wait for its turn to end.
    Execute,
}

/// What the agent is asked to print.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OutputFormat {
    /// One JSON event per line, as things happen.
    #[default]
    Events,
    /// One JSON summary at the end. Only Claude Code and Gemini CLI have this; the others print
    /// their event stream.
    Json,
    /// Plain text. The status can then only come from the exit code.
    Text,
}

/// How the prompt reaches the agent.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PromptVia {
    /// On standard input, which is then closed.
    #[default]
    Stdin,
    /// As the last argument, where other users of the machine can see it. It may be at most 128 KiB
    /// long. On Windows the limit is 32,766 characters for the whole command line.
    Argument,
}

/// What the caller wants from one turn, for [`Agent::launch`](crate::Agent::launch).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// Whether the command will be run or only shown.
    pub mode: Mode,
    /// The prompt.
    pub prompt: &'a str,
    /// How to pass the prompt.
    pub prompt_via: PromptVia,
    /// What to print.
    pub output_format: OutputFormat,
    /// The arguments of the [`ToolSetup`](crate::ToolSetup) and then the caller's extra ones, to be
    /// passed on unchanged.
    pub args: &'a [OsString],
    /// The model to use, if not the agent's default. It never starts with `-`.
    pub model: Option<&'a str>,
    /// The session to continue. It never starts with `-`.
    pub resume: Option<&'a str>,
    /// The absolute directory in which the program will start.
    pub dir: &'a Path,
}

/// The arguments and input that start one turn.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub(crate) args: Vec<OsString>,
    pub(crate) stdin: Vec<u8>,
    pub(crate) script: Option<Script>,
}

/// The files and variables of a script, for a program that cannot read its script from standard
/// input. Standard input is then left open, so that the script can wait on it.
#[derive(Clone, Default)]
pub(crate) struct Script {
    /// The files, which go in a private directory that is removed when the turn ends.
    pub(crate) entries: Vec<(PathBuf, Entry)>,
    pub(crate) variables: Vec<(OsString, OsString)>,
}

impl Script {
    /// Tells the program where the private directory is.
    pub(crate) const DIR_VARIABLE: &str = "KUMIKI_SCRIPT";
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").finish_non_exhaustive()
    }
}

impl Launch {
    /// No arguments and no input.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Appends arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets what is written to standard input before it is closed. The default is nothing.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = input.into();
        self
    }

    /// Appends `flag` and its value, if there is one.
    pub(crate) fn option(self, flag: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.args([flag, value]),
            None => self,
        }
    }

    /// Passes the prompt as requested, behind `--` if it could be `misread` as something else.
    pub(crate) fn prompt(self, request: &Request<'_>, misread: bool) -> Self {
        match request.prompt_via {
            PromptVia::Stdin => self.stdin(request.prompt),
            PromptVia::Argument => {
                let separator = (misread || request.prompt.starts_with('-')).then_some("--");
                self.args(separator).arg(request.prompt)
            }
        }
    }
}
