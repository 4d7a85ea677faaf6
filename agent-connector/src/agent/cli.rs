use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{
    Agent, EventReader, Launch, Mode, Request, ToolRequest, ToolSetup, claude, codex, gemini,
    opencode, pi, tools,
};
use crate::{Error, Result};

/// A coding-agent CLI that Kumiki knows how to drive.
///
/// Kumiki grants a CLI no permission of its own accord. Unless you pass
/// [`Permissions`](crate::Permissions) or flags, the CLI's own configuration decides.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[non_exhaustive]
pub enum Cli {
    /// Claude Code, `claude`.
    Claude,
    /// Codex, `codex`.
    Codex,
    /// opencode, `opencode`.
    Opencode,
    /// pi, `pi`.
    Pi,
    /// Gemini CLI, `gemini`.
    Gemini,
}

impl Cli {
    /// Every built-in CLI.
    pub const ALL: &'static [Self] =
        &[Self::Claude, Self::Codex, Self::Opencode, Self::Pi, Self::Gemini];

    /// The CLI's name, which is also the name of its program.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
            Self::Gemini => "gemini",
        }
    }

    /// The version whose behaviour was measured, and which Kumiki's tests run.
    pub const fn measured_version(self) -> &'static str {
        match self {
            Self::Claude => "2.1.358",
            Self::Codex => "0.177.3",
            Self::Opencode => "1.19.5",
            Self::Pi => "1.10.0",
            Self::Gemini => "0.72.0",
        }
    }

    /// The flags that let the CLI edit files in its working directory with the fewest other rights.
    /// They work whether or not the directory is a git repository or a trusted folder.
    ///
    /// opencode and pi need none: unless configured otherwise, they edit files and run commands.
    pub const fn edit_args(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["--permission-mode", "acceptEdits"],
            Self::Codex => &["--skip-git-repo-check", "--sandbox", "workspace-write"],
            Self::Opencode | Self::Pi => &[],
            Self::Gemini => &["--skip-trust", "--approval-mode", "auto_edit"],
        }
    }
}

impl Agent for Cli {
    fn name(&self) -> &str {
        self.as_str()
    }

    fn program(&self) -> &OsStr {
        self.as_str().as_ref()
    }

    fn launch(&self, request: &Request<'_>) -> Result<Launch> {
        // A blank prompt is refused, because pi would exit 0 without doing anything.
        if request.mode == Mode::Execute && request.prompt.trim().is_empty() {
            return Err(Error::invalid_input("the prompt is empty"));
        }
        match self {
            Self::Claude => Ok(claude::launch(request)),
            Self::Codex => codex::launch(request),
            Self::Opencode => Ok(opencode::launch(request)),
            Self::Pi => pi::launch(request),
            Self::Gemini => gemini::launch(request),
        }
    }

    fn set_up_tools(&self, request: &ToolRequest<'_>) -> Result<ToolSetup> {
        request.require_shell()?;
        match self {
            Self::Claude => tools::claude::set_up(request),
            Self::Codex => tools::codex::set_up(request),
            Self::Opencode => tools::opencode::set_up(request),
            Self::Pi => tools::pi::set_up(request),
            Self::Gemini => tools::gemini::set_up(request),
        }
    }

    fn reader(&self) -> Option<Box<dyn EventReader>> {
        Some(match self {
            Self::Claude => Box::<claude::Reader>::default(),
            Self::Codex => Box::<codex::Reader>::default(),
            Self::Opencode => Box::<opencode::Reader>::default(),
            Self::Pi => Box::<pi::Reader>::default(),
            Self::Gemini => Box::<gemini::Reader>::default(),
        })
    }

    fn reports_version(&self) -> bool {
        true
    }

    fn quote(&self, text: &str) -> String {
        let mut quoted = String::with_capacity(text.len());
        let mut previous = ' ';
        let mut at_start = true;
        for c in text.chars() {
            let is_live = match (self, c) {
                // Claude Code leaves `user@host` alone; Gemini CLI does not.
                (Self::Claude, '@') => previous != '\\' && !previous.is_ascii_alphanumeric(),
                (Self::Gemini, '@') => previous != '\\',
                (Self::Pi, '@') | (Self::Claude | Self::Gemini | Self::Pi, '/') => at_start,
                _ => false,
            };
            if is_live {
                quoted.push('\\');
            }
            quoted.push(c);
            previous = c;
            // A byte-order mark counts as leading space, because JavaScript's `trim` removes it
            // too.
            at_start &= c.is_whitespace() || c == '\u{feff}';
        }
        quoted
    }

    fn can_resume(&self) -> bool {
        true
    }

    fn has_own_sandbox(&self, args: &[OsString]) -> bool {
        *self == Self::Codex && codex::is_sandboxed(args)
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        let paths: &[&str] = match self {
            Self::Claude => &[".claude", ".cache/claude-cli-nodejs"],
            Self::Codex => &[".codex"],
            Self::Opencode => &[
                ".config/opencode",
                ".cache/opencode",
                ".local/share/opencode",
                ".local/state/opencode",
            ],
            Self::Pi => &[".pi"],
            Self::Gemini => &[".gemini"],
        };
        paths.iter().map(|path| home.join(path)).collect()
    }
}

impl fmt::Display for Cli {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Cli {
    type Err = Error;

    /// Reads a name in any case. `claude-code` and `gemini-cli` are understood too.
    fn from_str(name: &str) -> Result<Self> {
        let tidy = name.trim().to_ascii_lowercase().replace([' ', '_'], "-");
        let short = match tidy.as_str() {
            "claude-code" => "claude",
            "gemini-cli" => "gemini",
            other => other,
        };
        Self::ALL.iter().copied().find(|cli| cli.as_str() == short).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|cli| cli.as_str()).collect();
            Error::invalid_input(format!("unknown agent {name:?}: expected {}", known.join(", ")))
        })
    }
}

impl TryFrom<String> for Cli {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

/// Whether `name` is one of the CLIs' usual tools. If such a tool "does not exist", it was withheld
/// from the model, while any other name was made up by the model. opencode, pi and Gemini CLI print
/// the same error for both cases.
pub(super) fn is_standard_tool(name: &str) -> bool {
    const TOOLS: &[&str] = &[
        "apply_patch",
        "bash",
        "edit",
        "patch",
        "read",
        "replace",
        "run_shell_command",
        "web_fetch",
        "webfetch",
        "write",
        "write_file",
    ];
    TOOLS.contains(&name)
}
