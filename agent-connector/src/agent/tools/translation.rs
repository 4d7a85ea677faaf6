use std::fmt;

use serde::{Deserialize, Serialize};

/// How an agent's actual rights compare with the permissions that it was given.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fit {
    /// The agent can do what was allowed, and no more.
    Exact,
    /// The agent cannot do something that was allowed.
    Stricter,
    /// The agent can do something that was not allowed.
    Looser,
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One way in which an agent's own settings differ from what was asked for.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Loss {
    /// The name by which it is [accepted](crate::Invocation::accept_loss), such as `any-command`.
    pub name: String,
    /// Whether the agent gets less or more than was allowed. This is never `Exact`.
    pub fit: Fit,
    /// What the difference is, and why.
    pub reason: String,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): {}", self.name, self.fit, self.reason)
    }
}

/// What is lost by giving MCP servers and permissions to one agent.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Translation {
    /// `Looser` if any loss is looser, `Stricter` if all are stricter, and `Exact` if there are
    /// none.
    pub fit: Fit,
    /// Each difference.
    pub losses: Vec<Loss>,
}

impl Translation {
    pub(crate) fn new(losses: Vec<Loss>) -> Self {
        Self { fit: losses.iter().map(|loss| loss.fit).max().unwrap_or(Fit::Exact), losses }
    }

    /// The losses that must be accepted before the agent starts.
    pub fn looser_losses(&self) -> impl Iterator<Item = &Loss> {
        self.losses.iter().filter(|loss| loss.fit == Fit::Looser)
    }
}
