use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use super::server::SHELL;
use super::syntax::shell_line;
use super::{Fit, Loss, McpServer, Permissions};
use crate::{Error, Result};

/// The tools that the caller wants for one turn, for [`Agent::set_up_tools`].
///
/// The servers and permissions have been validated. A request has servers, permissions or both.
///
/// [`Agent::set_up_tools`]: crate::Agent::set_up_tools
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ToolRequest<'a> {
    /// The MCP servers, by name. The agent must be able to call them without asking.
    pub servers: &'a BTreeMap<String, McpServer>,
    /// What the agent may do. Without permissions, its own configuration decides.
    pub permissions: Option<&'a Permissions>,
    /// The caller's extra arguments.
    pub args: &'a [OsString],
    /// The absolute directory in which the program will start.
    pub dir: &'a Path,
    /// The private directory that will hold the [files](ToolSetup::file) of this turn.
    pub private_dir: &'a Path,
    pub(crate) env: &'a [(OsString, OsString)],
}

impl ToolRequest<'_> {
    /// A variable as the agent would see it. An empty one counts as missing.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        crate::process::variables::find(self.env, name).filter(|value| !value.is_empty())
    }

    /// Refuses a server that is a program if the agent cannot find `sh`, which can happen only on
    /// Windows. The built-in CLIs start such a server through a shell script, and would otherwise
    /// go on without it.
    pub(in crate::agent) fn require_shell(&self) -> Result<()> {
        let lacks_shell = || which::which_in(SHELL, self.var("PATH"), self.dir).is_err();
        match self.servers.iter().find(|(_, server)| server.url.is_none()) {
            Some((name, _)) if cfg!(windows) && lacks_shell() => {
                Err(Error::invalid_input(format!(
                    "cannot use the MCP server {name:?}: a server that is a program needs `sh` on \
                     the agent's PATH. Git for Windows has one in its `bin` directory"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The tools of `server` that are allowed, if not all are.
    pub(super) fn tools_of(&self, server: &str) -> Option<&BTreeSet<String>> {
        self.permissions?.server_tools.get(server)
    }

    /// The directory that `variable` names, or else `default` in the agent's home directory.
    pub(super) fn home_dir(&self, variable: &str, default: &str) -> Option<PathBuf> {
        if let Some(dir) = self.var(variable) {
            return Some(self.dir.join(dir));
        }
        let home = self.var(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
        Some(home.map(PathBuf::from).or_else(std::env::home_dir)?.join(default))
    }

    /// Refuses any of `flags` in the caller's arguments if there are also permissions. Such a flag
    /// could allow more than the permissions do, and the reported losses would then be wrong.
    pub(super) fn refuse_flags(&self, flags: &[&str]) -> Result<()> {
        let is_given = |flag: &&&str| {
            self.args.iter().any(|arg| match arg.to_string_lossy().strip_prefix(**flag) {
                Some(rest) => rest.is_empty() || rest.starts_with('=') || flag.len() == 2,
                None => false,
            })
        };
        match flags.iter().find(is_given) {
            Some(flag) if self.permissions.is_some() => Err(conflict(flag)),
            _ => Ok(()),
        }
    }
}

pub(super) fn conflict(argument: &str) -> Error {
    Error::invalid_input(format!(
        "the argument `{argument}` also decides what the agent may do: \
         pass either it or permissions, but not both"
    ))
}

/// Leaves out the environment, which may be secret.
impl fmt::Debug for ToolRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolRequest")
            .field("servers", &self.servers)
            .field("permissions", &self.permissions)
            .finish_non_exhaustive()
    }
}

/// The arguments, variables and files that give an agent its tools, and the losses that result.
///
/// Arguments are journaled and other users of the machine can see them, so secrets belong in a
/// variable or a file.
#[derive(Clone, Default)]
#[must_use]
pub struct ToolSetup {
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(String, OsString)>,
    pub(crate) entries: Vec<(PathBuf, Entry)>,
    pub(crate) losses: Vec<Loss>,
}

/// Something in the private directory of a turn.
#[derive(Clone)]
pub(crate) enum Entry {
    File(Vec<u8>),
    Link(PathBuf),
    /// A link to a directory, which is made if it is missing.
    LinkToDir(PathBuf),
}

impl ToolSetup {
    /// A setup with no arguments, variables, files or losses.
    pub fn new() -> Self {
        Self::default()
    }

    /// The setup of an agent that has no way to take permissions. If the request has any, that is
    /// reported as the looser loss `unrestricted`.
    pub fn unrestricted(request: &ToolRequest<'_>) -> Self {
        match request.permissions {
            Some(_) => {
                Self::new().looser("unrestricted", "the program cannot be given permissions")
            }
            None => Self::new(),
        }
    }

    /// Appends arguments. They reach [`Agent::launch`](crate::Agent::launch) before the caller's.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Adds a file that exists until the turn ends. The path is relative to [`ToolRequest::private_dir`].
    pub fn file(self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.entry(path, Entry::File(content.into()))
    }

    /// Reports that the agent cannot do something that was allowed.
    pub fn stricter(self, name: &str, reason: impl Into<String>) -> Self {
        self.loss(name, Fit::Stricter, reason.into())
    }

    /// Reports that the agent can do something that was not allowed. The agent starts only if the
    /// caller has accepted the loss `name`.
    pub fn looser(self, name: &str, reason: impl Into<String>) -> Self {
        self.loss(name, Fit::Looser, reason.into())
    }

    fn loss(mut self, name: &str, fit: Fit, reason: String) -> Self {
        self.losses.push(Loss { name: name.to_owned(), fit, reason });
        self
    }

    pub(super) fn entry(mut self, path: impl Into<PathBuf>, entry: Entry) -> Self {
        self.entries.push((path.into(), entry));
        self
    }

    /// Adds the script that starts `server`, if it is a program, and returns the script's path.
    pub(super) fn add_script(
        &mut self,
        request: &ToolRequest<'_>,
        name: &str,
        server: &McpServer,
    ) -> String {
        let file = format!("{name}.sh");
        if server.url.is_none() {
            self.entries.push((file.clone().into(), Entry::File(server.script().into())));
        }
        request.private_dir.join(file).to_string_lossy().into_owned()
    }

    /// The listed commands as shell lines, for a CLI that matches lines against patterns. A command
    /// with a control character or a character of `special` is left out and reported as a loss,
    /// because its pattern could match other commands too.
    pub(super) fn command_lines(
        &mut self,
        permissions: &Permissions,
        special: &str,
    ) -> Vec<String> {
        let listed = permissions.commands.iter().filter(|_| permissions.lists_commands());
        let (left_out, lines): (Vec<_>, Vec<_>) = listed
            .map(shell_line)
            .partition(|line| line.contains(|c: char| c.is_control() || special.contains(c)));
        for line in left_out {
            self.leave_out(&line);
        }
        lines
    }

    pub(super) fn leave_out(&mut self, line: &str) {
        let reason = format!("no rule can name the command `{line}`, so it is refused");
        self.losses.push(Loss { name: "command-left-out".into(), fit: Fit::Stricter, reason });
    }
}

/// Leaves out the variables and files, which may be secret.
impl fmt::Debug for ToolSetup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolSetup")
            .field("args", &self.args)
            .field("losses", &self.losses)
            .finish_non_exhaustive()
    }
}
