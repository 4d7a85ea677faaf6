use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::format::{Line, Outcome};

/// Which entries to read. The conditions combine with AND, and by default there are none.
///
/// Its JSON form has the setters' names as optional members, with times in RFC 3339.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Query {
    pub(super) start: u64,
    actor: Option<String>,
    action: Option<String>,
    result: Option<Outcome>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
}

impl Query {
    /// Every entry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Begins at this sequence number, without reading the entries before it.
    ///
    /// The default, 0, begins wherever the log starts. With any other number, it is an
    /// [error](crate::Error::is_pruned) if that entry was pruned.
    pub fn start(mut self, seq: u64) -> Self {
        self.start = seq;
        self
    }

    /// Only entries with exactly this actor.
    pub fn actor(mut self, actor: impl Into<String>) -> Self {
        self.actor = Some(actor.into());
        self
    }

    /// Only entries with exactly this action.
    pub fn action(mut self, action: impl Into<String>) -> Self {
        self.action = Some(action.into());
        self
    }

    /// Only entries with this result.
    pub fn result(mut self, result: Outcome) -> Self {
        self.result = Some(result);
        self
    }

    /// Only entries written at or after `time`.
    pub fn since(mut self, time: Timestamp) -> Self {
        self.since = Some(time);
        self
    }

    /// Only entries written before `time`.
    pub fn until(mut self, time: Timestamp) -> Self {
        self.until = Some(time);
        self
    }

    pub(super) fn matches(&self, line: &Line<'_>) -> bool {
        let names = |wanted: &Option<String>, json: &str| match wanted {
            None => true,
            Some(wanted) if !json.contains('\\') => json[1..json.len() - 1] == *wanted,
            Some(wanted) => serde_json::from_str::<String>(json).is_ok_and(|name| name == *wanted),
        };
        names(&self.actor, line.actor)
            && names(&self.action, line.action)
            && self.result.is_none_or(|result| result == line.result)
            && self.since.is_none_or(|since| line.time >= since)
            && self.until.is_none_or(|until| line.time < until)
    }
}
