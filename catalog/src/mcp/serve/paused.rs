//! Calls of stateless clients that are waiting for an answer.
//!
//! A server cannot send a request to a stateless client. So when a call has a question, the
//! question is returned as the result of the client's request, and the call keeps running here. The
//! client then repeats its request with the answer. This lets a mounted server of any revision ask
//! questions, and interceptors see only one call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::outbox::Outbox;
use super::peer::{Peer, Question};
use crate::gateway::Answer;
use crate::json::{Object, Raw, raw};
use crate::mcp::wire;
use crate::sync::lock;

/// The key of the one question in each result.
const KEY: &str = "question";
/// How long a call that ended while it was paused is kept, so that the client can still get its
/// outcome.
const KEPT_FOR: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct PausedCalls(Mutex<HashMap<String, Paused>>);

struct Paused {
    call: Running,
    reply: oneshot::Sender<Answer>,
    since: Instant,
}

pub(super) struct Running {
    pub(super) work: JoinHandle<Answer>,
    pub(super) peer: Arc<Peer>,
    pub(super) questions: mpsc::UnboundedReceiver<Question>,
    /// The request's method and the tool, prompt or resource that it names. A repeated request must
    /// have the same subject.
    pub(super) subject: Vec<(String, String)>,
    pub(super) cancel_on_drop: DropGuard,
}

impl PausedCalls {
    /// Waits until `call` ends or has a question.
    pub(super) async fn drive(&self, mut call: Running, cancel: &CancellationToken) -> Answer {
        let failed = |error: tokio::task::JoinError| {
            Err(wire::error(wire::INTERNAL_ERROR, error.to_string()))
        };
        let Question { request, reply } = tokio::select! {
            biased;
            () = cancel.cancelled() => {
                drop(call.cancel_on_drop);
                return call.work.await.unwrap_or_else(failed);
            }
            answer = &mut call.work => return answer.unwrap_or_else(failed),
            Some(question) = call.questions.recv() => question,
        };
        // The question completes the client's request, so no more messages may be sent for that
        // request.
        *lock(&call.peer.request) = (Outbox::new().0, None);
        let state = uuid::Uuid::new_v4().simple().to_string();
        let mut paused = lock(&self.0);
        paused.retain(|_, paused| {
            !paused.call.work.is_finished() || paused.since.elapsed() < KEPT_FOR
        });
        paused.insert(state.clone(), Paused { call, reply, since: Instant::now() });
        let result = raw(&json!({"resultType": "input_required", "requestState": state}));
        Ok(raw(&Object::of(Some(&result))
            .with("inputRequests", &Object::default().with(KEY, &request))))
    }

    /// Gives a paused call the answer in `params`. Only the caller that began the call may resume
    /// it.
    pub(super) fn resume(
        &self,
        state: &str,
        params: &Object<'_>,
        subject: &[(String, String)],
        caller: Option<&Arc<str>>,
    ) -> Result<Running, Raw> {
        let invalid = |cause: &str| wire::error(wire::INVALID_PARAMS, cause);
        let answers = Object::of(params.get("inputResponses"));
        let answer =
            answers.get(KEY).ok_or_else(|| invalid("`inputResponses` lacks the answer"))?;
        let mut all = lock(&self.0);
        let is_theirs = |paused: &Paused| {
            paused.call.subject == subject && paused.call.peer.caller.as_ref() == caller
        };
        let paused = all.get(state).is_some_and(is_theirs).then(|| all.remove(state)).flatten();
        let paused =
            paused.ok_or_else(|| invalid("`requestState` is not that of a waiting call"))?;
        let _ = paused.reply.send(Ok(answer.to_owned()));
        Ok(paused.call)
    }
}
