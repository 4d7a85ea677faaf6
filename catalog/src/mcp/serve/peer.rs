//! The client as a call sees it: where its progress goes, and how it is asked a question.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::outbox::Outbox;
use crate::gateway::{Answer, Client};
use crate::json::{Object, Raw, raw};
use crate::mcp::wire::{self, Message};
use crate::sync::lock;

/// From the least severe to the most.
pub(super) const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// The questions that a client with a handshake has been sent and has not answered.
#[derive(Default)]
pub(super) struct OpenQuestions {
    next_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl OpenQuestions {
    pub(super) fn answer(&self, id: &RawValue, answer: Answer) {
        if let Some(asker) = id.get().parse().ok().and_then(|id| lock(&self.waiting).remove(&id)) {
            let _ = asker.send(answer);
        }
    }
}

/// A question for a stateless client, which is put to it as the result of its own request.
pub(super) struct Question {
    pub(super) request: Raw,
    pub(super) reply: oneshot::Sender<Answer>,
}

pub(super) enum Asking {
    ByRequest(Arc<OpenQuestions>),
    ByResult(mpsc::UnboundedSender<Question>),
}

pub(super) struct Peer {
    pub(super) caller: Option<Arc<str>>,
    pub(super) connection: u64,
    pub(super) capabilities: Arc<Value>,
    /// The log level that the client asked for. If there is none, log messages are sent only to a
    /// client with a handshake.
    pub(super) log_level: Option<String>,
    pub(super) asking: Asking,
    /// The outbox and the `_meta` of the current request. Both are replaced when a stateless client
    /// continues the call in a new request.
    pub(super) request: Mutex<(Outbox, Option<Raw>)>,
}

impl Peer {
    fn outbox(&self) -> Outbox {
        lock(&self.request).0.clone()
    }

    async fn ask_by_request(
        &self,
        open: &Arc<OpenQuestions>,
        method: &str,
        params: Option<Raw>,
    ) -> Option<Answer> {
        let (reply, answer) = oneshot::channel();
        let id = open.next_id.fetch_add(1, Relaxed);
        lock(&open.waiting).insert(id, reply);
        let _withdrawn = Withdrawal { open: open.clone(), id, outbox: self.outbox() };
        let params = params.map(|params| with_elicitation_id(method, params));
        if !self.outbox().send(Message::request(id, method, params).line()).await {
            return None;
        }
        answer.await.ok()
    }
}

#[async_trait]
impl Client for Peer {
    fn caller(&self) -> Option<&Arc<str>> {
        self.caller.as_ref()
    }

    fn connection(&self) -> u64 {
        self.connection
    }

    fn meta(&self) -> Option<Raw> {
        lock(&self.request).1.clone()
    }

    fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    fn log_level(&self) -> Option<String> {
        self.log_level.clone()
    }

    async fn ready(&self) {
        self.outbox().ready().await;
    }

    async fn notify(&self, method: &str, params: Raw) {
        let takes_logs = self.log_level.is_some() || matches!(self.asking, Asking::ByRequest(_));
        if method != wire::LOG || takes_logs && is_severe_enough(&params, self.log_level.as_deref())
        {
            self.outbox().send(Message::notification(method, Some(params)).line()).await;
        }
    }

    async fn ask(&self, method: &str, params: Option<Raw>) -> Answer {
        let answer = match &self.asking {
            Asking::ByRequest(open) => self.ask_by_request(open, method, params).await,
            Asking::ByResult(questions) => {
                let (reply, answer) = oneshot::channel();
                let params = params.unwrap_or_else(|| raw(&json!({})));
                let request =
                    raw(&Object::default().with("method", method).with("params", &params));
                let _ = questions.send(Question { request, reply });
                answer.await.ok()
            }
        };
        answer
            .unwrap_or_else(|| Err(wire::error(wire::INTERNAL_ERROR, "the client did not answer")))
    }
}

/// When dropped, cancels a question that the client has not answered, since its call has ended.
struct Withdrawal {
    open: Arc<OpenQuestions>,
    id: u64,
    outbox: Outbox,
}

impl Drop for Withdrawal {
    fn drop(&mut self) {
        if lock(&self.open.waiting).remove(&self.id).is_some()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let params = raw(&json!({"requestId": self.id, "reason": "the call has ended"}));
            let (outbox, line) =
                (self.outbox.clone(), Message::notification(wire::CANCELLED, Some(params)).line());
            runtime.spawn(async move { outbox.send(line).await });
        }
    }
}

pub(super) fn is_severe_enough(log: &RawValue, least: Option<&str>) -> bool {
    let rank = |level: Option<&str>| LOG_LEVELS.iter().position(|known| Some(*known) == level);
    rank(Object::of(Some(log)).text("level").as_deref())
        .is_none_or(|level| Some(level) >= rank(least))
}

/// Adds an `elicitationId` to a URL elicitation that lacks one. Revision 2025-11-25 requires the
/// id, and a stateless server does not send it.
fn with_elicitation_id(method: &str, params: Raw) -> Raw {
    let members = Object::of(Some(&params));
    if method == "elicitation/create"
        && members.get("url").is_some()
        && members.get("elicitationId").is_none()
    {
        return raw(&members.with("elicitationId", &uuid::Uuid::new_v4().to_string()));
    }
    params
}
