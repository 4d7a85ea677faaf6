use serde_json::Value;

use super::{Cause, Event, Usage};

/// The most that is kept of the final answer.
const MAX_TEXT: usize = 4 << 20;
/// The most that is kept of an error message.
const MAX_MESSAGE: usize = 4096;
/// The most that is kept of a session id, a model's name or a tool's name.
const MAX_NAME: usize = 512;
const MAX_DENIED_TOOLS: usize = 256;
const MAX_WARNINGS: usize = 16;

/// What an [`EventReader`](crate::EventReader) has learnt about a turn so far.
///
/// Its size is bounded, because long texts and lists are cut. A turn completes only if
/// [`complete`](Self::complete) was called, and neither [`fail`](Self::fail) nor
/// [`reopen`](Self::reopen) was called afterwards.
#[derive(Debug, Default)]
pub struct Report {
    pub(crate) events: Vec<Event>,
    pub(crate) text: String,
    pub(crate) is_text_cut: bool,
    pub(crate) session_id: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) usage: Option<Usage>,
    pub(crate) denied_tools: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) model_answered: bool,
    pub(crate) retry: Option<(Cause, String)>,
    pub(crate) ending: Option<Ending>,
    is_mid_message: bool,
}

#[derive(Debug)]
pub(crate) enum Ending {
    Completed,
    Failed(Cause, String),
}

impl Report {
    /// The conversation's id. An empty one is ignored.
    pub fn session(&mut self, id: &str) {
        if !id.is_empty() {
            self.session_id = Some(clip(id, MAX_NAME).to_owned());
        }
    }

    /// The model that is answering. An empty name is ignored.
    pub fn model(&mut self, name: &str) {
        if !name.is_empty() {
            self.model = Some(clip(name, MAX_NAME).to_owned());
        }
    }

    /// A whole message from the model. The last one is the turn's answer.
    pub fn text(&mut self, text: &str) {
        self.is_mid_message = false;
        self.text_delta(text);
        self.model_responded();
    }

    /// The next piece of a message. A tool call or a retry ends the message.
    pub fn text_delta(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if !self.is_mid_message {
            self.answer("");
        }
        self.append(text);
        self.is_mid_message = true;
        self.model_answered = true;
        self.events.push(Event::Text { text: text.to_owned() });
    }

    /// Replaces the turn's answer, without an event.
    pub fn answer(&mut self, text: &str) {
        self.text.clear();
        self.is_text_cut = false;
        self.append(text);
    }

    /// The model finished a response, so the provider is working.
    pub fn model_responded(&mut self) {
        self.model_answered = true;
        self.is_mid_message = false;
        self.retry = None;
    }

    /// The model called a tool.
    pub fn tool_call(&mut self, id: &str, name: &str, input: &Value) {
        self.model_responded();
        let (id, name, input) = (id.to_owned(), name.to_owned(), input.clone());
        self.events.push(Event::ToolCall { id, name, input });
    }

    /// A tool ended.
    pub fn tool_result(&mut self, id: &str, output: &str, is_error: bool) {
        let (id, output) = (id.to_owned(), output.to_owned());
        self.events.push(Event::ToolResult { id, output, is_error });
    }

    /// The agent's permissions or sandbox refused a tool.
    pub fn deny(&mut self, tool: &str) {
        let tool = clip(tool, MAX_NAME);
        let denied = &mut self.denied_tools;
        if denied.len() < MAX_DENIED_TOOLS && !denied.iter().any(|known| known == tool) {
            denied.push(tool.to_owned());
        }
    }

    /// Something went wrong that does not end the turn, such as an MCP server that did not start.
    pub fn warn(&mut self, warning: &str) {
        let warning = clip(warning, MAX_MESSAGE);
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.iter().any(|it| it == warning) {
            self.warnings.push(warning.to_owned());
        }
    }

    /// An MCP server could not be used, so the agent works without its tools.
    pub(super) fn server_failed(&mut self, name: &str) {
        self.warn(&format!("the MCP server `{name}` is unavailable, so its tools were missing"));
    }

    /// A model request failed and will be repeated.
    pub fn retry(&mut self, cause: Cause, message: &str) {
        let message = clip(message, MAX_MESSAGE);
        self.is_mid_message = false;
        self.retry = Some((cause, message.to_owned()));
        self.events.push(Event::Retry { cause, message: message.to_owned() });
    }

    /// Adds to the tokens and cost.
    pub fn add_usage(&mut self, usage: Usage) {
        self.usage = Some(self.usage.unwrap_or_default().plus(usage));
    }

    /// The turn ended normally. An agent that stays silent and alive after this is stopped.
    pub fn complete(&mut self) {
        self.ending = Some(Ending::Completed);
    }

    /// The turn ended in failure. An agent that stays silent and alive after this is stopped.
    pub fn fail(&mut self, cause: Cause, message: &str) {
        let message = match clip(message.trim(), MAX_MESSAGE) {
            "" => format!("the turn failed ({cause}), and the agent did not say why"),
            message => message.to_owned(),
        };
        self.ending = Some(Ending::Failed(cause, message));
    }

    /// Takes back an earlier `complete` or `fail`, because the agent went back to work.
    pub fn reopen(&mut self) {
        self.ending = None;
    }

    fn append(&mut self, text: &str) {
        if !self.is_text_cut {
            let kept = clip(text, MAX_TEXT - self.text.len());
            self.is_text_cut = kept.len() < text.len();
            self.text.push_str(kept);
        }
    }
}

/// The longest start of `text` that fits in `limit` bytes.
pub(crate) fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}
