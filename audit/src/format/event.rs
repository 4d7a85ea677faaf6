use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::json;
use super::line::Draft;
use super::outcome::Outcome;
use crate::error::{Error, Result};

/// Something to record: who did what, and how it went.
///
/// Its JSON form is `{"actor", "action", "result", "detail"?}`. Read from JSON text, the detail
/// keeps its member order and every digit of its numbers. Any other member is refused, because
/// the log would lose it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with actor, action and result")]
pub struct Event {
    actor: String,
    action: String,
    result: Outcome,
    #[serde(default)]
    detail: Detail,
}

impl Event {
    /// An event with no detail.
    pub fn new(actor: impl Into<String>, action: impl Into<String>, result: Outcome) -> Self {
        Self { actor: actor.into(), action: action.into(), result, detail: Detail::default() }
    }

    /// Attaches any JSON value. The default is `null`.
    ///
    /// If the value cannot be serialised or is over a limit, appending the event fails.
    #[must_use]
    pub fn detail(mut self, detail: impl Serialize) -> Self {
        self.detail = Detail(json::to_text(&detail));
        self
    }

    /// Returns the error that appending would give if the event is over a limit. A single such
    /// event fails a whole batch, so use this to find the events to leave out.
    pub fn check(&self) -> Result<()> {
        self.draft().map(drop)
    }

    pub(crate) fn draft(&self) -> Result<Draft> {
        let detail = self.detail.0.as_deref().map_err(String::clone);
        detail
            .and_then(|detail| Draft::new(&self.actor, &self.action, self.result, detail))
            .map_err(|cause| Error::invalid(format_args!("cannot record the event: {cause}")))
    }
}

/// The detail as JSON on one line, or the reason why it could not be serialised.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Detail(Result<String, String>);

impl Default for Detail {
    fn default() -> Self {
        Self(Ok("null".to_owned()))
    }
}

impl Serialize for Detail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::Error as _;
        let text = self.0.as_deref().map_err(S::Error::custom)?;
        serde_json::from_str::<&RawValue>(text).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Detail {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(json::to_text(&Box::<RawValue>::deserialize(deserializer)?)))
    }
}
