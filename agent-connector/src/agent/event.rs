use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Cause;

/// How a turn ended.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The turn ended normally. This says nothing about whether the work was done.
    Completed,
    /// The agent ended by itself, but not normally.
    Failed,
    /// The agent ran too long or went silent, and was stopped.
    TimedOut,
    /// The kill switch stopped the agent, or kept it from starting.
    Aborted,
    /// The program could not be started.
    NotStarted,
    /// Nothing was started, as asked.
    DryRun,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something that happened during a turn, in terms common to all agents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event {
    /// The model said something.
    #[non_exhaustive]
    Text {
        /// A whole message or, from agents that stream, the next piece of one.
        text: String,
    },
    /// The model called a tool.
    #[non_exhaustive]
    ToolCall {
        /// Pairs the call with its result.
        id: String,
        /// The agent's own name for the tool.
        name: String,
        /// The tool's arguments.
        input: Value,
    },
    /// A tool ended.
    #[non_exhaustive]
    ToolResult {
        /// The id of the call.
        id: String,
        /// What the model was told.
        output: String,
        /// Whether the tool failed or was refused.
        is_error: bool,
    },
    /// A request to the model provider failed and the agent is trying again.
    #[non_exhaustive]
    Retry {
        /// Why the request failed.
        cause: Cause,
        /// The agent's description of the failure.
        message: String,
    },
    /// A JSON event that fits none of the other variants, whether or not Kumiki knows it.
    #[non_exhaustive]
    Other {
        /// The event as the agent printed it.
        value: Value,
    },
    /// A line of standard output that is not a JSON event.
    #[non_exhaustive]
    Line {
        /// The line, without its ending.
        text: String,
        /// Whether this is only the start of a line over 4 MiB.
        is_cut: bool,
    },
    /// The turn is over. Every turn that is not a dry run has exactly one such event, as its last.
    #[non_exhaustive]
    End {
        /// How it ended.
        status: Status,
        /// Why, if it did not complete.
        cause: Option<Cause>,
    },
}

/// Tokens and cost as the agent reported them, counted the same way for all agents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent to the model, cached ones included.
    pub input_tokens: u64,
    /// How many of the input tokens were read from the provider's cache.
    pub cached_input_tokens: u64,
    /// Tokens the model produced, reasoning included.
    pub output_tokens: u64,
    /// The cost in US dollars, where the agent knows a price.
    pub cost_usd: Option<f64>,
    /// Whether the tokens include earlier turns of a resumed session, as Codex's do.
    pub is_session_total: bool,
    /// Whether the cost includes earlier turns of a resumed session, as Claude Code's does.
    pub is_cost_session_total: bool,
}

impl Usage {
    /// Input plus output tokens.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub(crate) fn plus(self, more: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(more.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_add(more.cached_input_tokens),
            output_tokens: self.output_tokens.saturating_add(more.output_tokens),
            cost_usd: [self.cost_usd, more.cost_usd]
                .into_iter()
                .flatten()
                .reduce(|a, b| (a + b).min(f64::MAX)),
            ..more
        }
    }
}
