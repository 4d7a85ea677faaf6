use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::gate::Reason;
use crate::{Cause, Cli, Error, Invocation, Result, Status, Turn};

/// The agent that executes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Claude Code.
    Claude,
    /// Codex, which falls back to Claude Code.
    #[default]
    Codex,
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "claude" => Ok(Self::Claude),
            "codex" => Ok(Self::Codex),
            _ => Err(Error::invalid_input(format_args!(
                "`{name}` is not an engine; use `claude` or `codex`"
            ))),
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        })
    }
}

/// Which engine executes, and how each is started.
#[derive(Clone, Debug)]
pub struct Engines {
    /// The engine that was chosen explicitly, and the name of the flag or variable that chose it.
    chosen: Option<(Engine, &'static str)>,
    default: Engine,
    pub(super) claude: Option<Invocation>,
    pub(super) codex: Invocation,
    pub(super) codex_timeout: Option<Duration>,
}

impl Engines {
    /// Chooses by `argument`, then by `PEV_EXECUTOR_MODE`, then by the
    /// [default](Self::default_engine). Each engine gets the least permission that lets it edit.
    ///
    /// It also reads `PEV_CODEX_BIN`, `PEV_CODEX_MODEL`, `PEV_CODEX_SANDBOX` and
    /// `PEV_CODEX_EXEC_TIMEOUT`, which is in seconds.
    pub fn from_env(argument: Option<Engine>) -> Result<Self> {
        Self::from_vars(argument, |name| std::env::var(name).ok())
    }

    /// As [`from_env`](Self::from_env), with the variables from elsewhere.
    pub fn from_vars(
        argument: Option<Engine>,
        var: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let var =
            |name| var(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let invalid = |name, problem: &dyn fmt::Display| {
            Error::invalid_input(format_args!("{name}: {problem}"))
        };
        let chosen = match (argument, var("PEV_EXECUTOR_MODE")) {
            (Some(engine), _) => Some((engine, "--executor-mode")),
            (None, Some(name)) => Some((
                name.parse().map_err(|error| invalid("PEV_EXECUTOR_MODE", &error))?,
                "PEV_EXECUTOR_MODE",
            )),
            (None, None) => None,
        };
        if let Some(sandbox) =
            var("PEV_CODEX_SANDBOX").filter(|sandbox| sandbox != "workspace-write")
        {
            return Err(invalid(
                "PEV_CODEX_SANDBOX",
                &format_args!("`{sandbox}` is refused; the executor needs `workspace-write`"),
            ));
        }
        let mut codex = Invocation::new(Cli::Codex).args(Cli::Codex.edit_args());
        if let Some(program) = var("PEV_CODEX_BIN") {
            codex = codex.program(program);
        }
        if let Some(model) = var("PEV_CODEX_MODEL") {
            codex = codex.model(model);
        }
        let seconds = var("PEV_CODEX_EXEC_TIMEOUT")
            .map(|text| text.trim_end_matches('s').parse())
            .transpose();
        Ok(Self {
            chosen,
            default: Engine::default(),
            claude: Some(Invocation::new(Cli::Claude).args(Cli::Claude.edit_args())),
            codex,
            codex_timeout: seconds
                .map_err(|error| invalid("PEV_CODEX_EXEC_TIMEOUT", &error))?
                .map(Duration::from_secs),
        })
    }

    /// The engine from your own settings, for when nothing else chooses. Default: Codex.
    pub fn default_engine(self, default: Engine) -> Self {
        Self { default, ..self }
    }

    /// Replaces how Claude Code is started. `None` keeps the code from ever going to it, so
    /// that Codex has nothing to fall back to.
    pub fn claude(self, claude: impl Into<Option<Invocation>>) -> Self {
        Self { claude: claude.into(), ..self }
    }

    /// Replaces how Codex is started.
    pub fn codex(self, codex: Invocation) -> Self {
        Self { codex, ..self }
    }

    /// The engine that goes first.
    pub fn engine(&self) -> Engine {
        self.chosen.map_or(self.default, |(engine, _)| engine)
    }

    pub(super) fn chosen_by(&self) -> &'static str {
        self.chosen.map_or("default", |(_, source)| source)
    }
}

/// Why Codex is given up, if it is.
///
/// Missing credentials are learnt from the turn itself, since `codex login status` reports
/// them missing for any provider that takes its key from a variable.
pub(super) fn fallback_reason(turn: Result<&Turn, Reason>) -> Option<&'static str> {
    match turn {
        Ok(turn) if turn.status != Status::NotStarted && !turn.contained => None,
        Ok(turn) => match (turn.status, turn.cause) {
            (_, Some(Cause::NotInstalled)) => Some("codex_not_installed"),
            (Status::Failed | Status::TimedOut, Some(Cause::Authentication)) => {
                Some("codex_not_authenticated")
            }
            (Status::TimedOut, _) => Some("codex_timeout"),
            (Status::Failed | Status::NotStarted, _) => Some("codex_error"),
            _ => None,
        },
        Err(Reason::AgentNotStarted | Reason::ConfinementUnavailable) => Some("codex_error"),
        Err(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(argument: Option<Engine>, name: &str, value: &str) -> Result<Engines> {
        Engines::from_vars(argument, |asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn the_argument_beats_the_variable_which_beats_the_default() {
        let engine = |argument, mode| {
            with(argument, "PEV_EXECUTOR_MODE", mode)
                .unwrap()
                .default_engine(Engine::Claude)
                .engine()
        };
        assert_eq!(engine(Some(Engine::Claude), "codex"), Engine::Claude);
        assert_eq!(engine(None, "codex"), Engine::Codex);
        assert_eq!(engine(None, ""), Engine::Claude);
        assert_eq!(with(None, "", "").unwrap().engine(), Engine::Codex);
    }

    #[test]
    fn a_bad_variable_is_named() {
        for (name, value) in [
            ("PEV_EXECUTOR_MODE", "gpt"),
            ("PEV_CODEX_SANDBOX", "danger-full-access"),
            ("PEV_CODEX_EXEC_TIMEOUT", "soon"),
        ] {
            assert!(with(None, name, value).unwrap_err().to_string().starts_with(name));
        }
    }
}
