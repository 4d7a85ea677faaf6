use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a turn did not complete.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// Credentials are missing, or the provider refused them.
    Authentication,
    /// The provider's rate limit or the account's quota was reached.
    RateLimit,
    /// The provider returned another error, could not be reached, or broke off its answer.
    Provider,
    /// The answer was cut off by the output-token limit.
    OutputLimit,
    /// The agent reached its limit on turns.
    TurnLimit,
    /// The agent reached its limit on cost.
    BudgetLimit,
    /// The program, or its interpreter, was not found.
    NotInstalled,
    /// The program could not be started, or exited before it began to work, for example because of
    /// an unknown flag.
    Startup,
    /// The session to resume does not exist.
    SessionNotFound,
    /// The agent will not work in this directory without being told to trust it.
    UntrustedDirectory,
    /// The agent stopped because a tool was denied.
    ToolDenied,
    /// The agent took the prompt for one of its own commands and never asked the model.
    LocalCommand,
    /// A signal that Kumiki did not send ended the agent.
    Interrupted,
    /// The agent printed nothing for the stall timeout.
    Stalled,
    /// The output ended without saying whether the turn completed or failed.
    Incomplete,
    /// A program without events exited with a code other than 0.
    ExitCode,
    /// The conversation no longer fits the model's context window.
    ContextLimit,
    /// The agent stopped a model that kept repeating itself.
    Loop,
    /// A hook in the agent's configuration blocked the prompt or stopped the turn.
    Hook,
}

impl Cause {
    pub(crate) fn from_http(status: u64) -> Self {
        match status {
            401 | 403 => Self::Authentication,
            402 | 429 => Self::RateLimit,
            _ => Self::Provider,
        }
    }

    /// Classifies a failed model request. Most CLIs describe one only in prose.
    pub(crate) fn from_provider_error(message: &str) -> Self {
        // Only a whole word counts as a status, so that the digits in a port, a path or a request
        // id are not mistaken for one.
        let status = message
            .split_whitespace()
            .filter_map(|word| word.trim_matches(['(', ')', '[', ']', ':', ',', '.']).parse().ok())
            .find(|status| (400..600).contains(status));
        match status.map(Self::from_http) {
            // Some providers answer a bad key or an empty account with 400.
            None | Some(Self::Provider) => {
                find_phrase(PROVIDER_PHRASES, message).unwrap_or(Self::Provider)
            }
            Some(cause) => cause,
        }
    }

    /// Classifies the error output of a CLI that gave up, if it contains a known phrase.
    pub(crate) fn from_last_words(words: &str) -> Option<Self> {
        find_phrase(STARTUP_PHRASES, words).or_else(|| find_phrase(PROVIDER_PHRASES, words))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

type Phrases = &'static [(Cause, &'static [&'static str])];

const PROVIDER_PHRASES: Phrases = &[
    (Cause::OutputLimit, &["max_output_tokens", "output token maximum", "response was truncated"]),
    (
        Cause::ContextLimit,
        &[
            "context window",
            "context_length_exceeded",
            "maximum context length",
            "prompt is too long",
            "exceeds the maximum number of tokens",
        ],
    ),
    (
        Cause::RateLimit,
        &[
            "rate limit",
            "rate_limit",
            "too many requests",
            "quota",
            "usage limit",
            "credit balance",
            "resource_exhausted",
        ],
    ),
    (
        Cause::Authentication,
        &[
            "authenticat",
            "unauthorized",
            "not logged in",
            "sign in again",
            "api key",
            "api_key",
            "api-key",
            "auth method",
            "missing environment variable",
        ],
    ),
];

const STARTUP_PHRASES: Phrases = &[
    // Usage errors are matched first, because the help text that follows one can mention anything.
    (Cause::Startup, &["unknown option", "unknown argument", "unexpected argument", "--help"]),
    (
        Cause::SessionNotFound,
        &[
            "no conversation found",
            "no rollout found",
            "session not found",
            "no session found",
            "error resuming session",
        ],
    ),
    (Cause::UntrustedDirectory, &["trusted directory"]),
];

fn find_phrase(phrases: Phrases, text: &str) -> Option<Cause> {
    let text = text.to_ascii_lowercase();
    let (cause, _) = phrases.iter().find(|(_, any)| any.iter().any(|it| text.contains(it)))?;
    Some(*cause)
}

#[cfg(test)]
mod tests {
    use super::Cause::{self, *};

    #[test]
    fn provider_errors_are_classified_by_status_then_by_words() {
        for (message, cause) in [
            ("unexpected status 401 Unauthorized, url: http://localhost:429/v1", Authentication),
            ("429: {\"message\":\"your API key is too busy\"}", RateLimit),
            ("Request rejected (429)", RateLimit),
            ("400 API key not valid", Authentication),
            ("You've hit your usage limit. Try again later.", RateLimit),
            ("connect ECONNREFUSED 127.0.0.1:401", Provider),
            ("status 500, request id req-401-429", Provider),
            ("Incomplete response returned, reason: max_output_tokens", OutputLimit),
            ("400: Your input exceeds the context window of this model.", ContextLimit),
        ] {
            assert_eq!(Cause::from_provider_error(message), cause, "{message}");
        }
    }
}
