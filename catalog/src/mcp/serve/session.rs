//! One client's requests, in whichever revision each is made.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::announce::{
    Announcements, MAX_SUBSCRIPTIONS, Subscriptions, listen, too_many_subscriptions, update_for,
};
use super::outbox::Outbox;
use super::paused::{PausedCalls, Running};
use super::peer::{Asking, LOG_LEVELS, OpenQuestions, Peer, is_severe_enough};
use super::request::{capabilities, readable, stateless_revision};
use crate::gateway::Answer;
use crate::json::{Object, Raw, raw};
use crate::mcp::tools::{Asker, Tools, required};
use crate::mcp::wire::{self, Incoming, Message, Revision, headers, meta};
use crate::sync::lock;

pub(super) struct Session {
    pub(super) tools: Tools,
    pub(super) caller: Option<Arc<str>>,
    connection: u64,
    paused: Arc<PausedCalls>,
    agreed: Mutex<Agreed>,
    questions: Arc<OpenQuestions>,
    /// The cancellation token of each running request, by the text of its id.
    running: Mutex<HashMap<String, CancellationToken>>,
    /// Cancelled when the session ends, which cancels every running request.
    pub(super) ended: CancellationToken,
}

/// What a client with a handshake has said so far.
#[derive(Default)]
struct Agreed {
    revision: Option<Revision>,
    capabilities: Arc<Value>,
    log_level: Option<String>,
    subscriptions: Subscriptions,
}

/// A request that has been taken in, and can be cancelled, but has not started.
struct Taken {
    id: Raw,
    request: Result<(String, Option<Raw>), Raw>,
    cancel: CancellationToken,
}

impl Session {
    pub(super) fn new(
        tools: &Tools,
        caller: Option<Arc<str>>,
        connection: u64,
        paused: &Arc<PausedCalls>,
    ) -> Arc<Self> {
        Arc::new(Self {
            tools: tools.clone(),
            caller,
            connection,
            paused: paused.clone(),
            agreed: Mutex::default(),
            questions: Arc::default(),
            running: Mutex::default(),
            ended: tools.stopping.child_token(),
        })
    }

    pub(super) fn is_busy(&self) -> bool {
        !lock(&self.running).is_empty()
    }

    /// Accepts messages from the client, and returns whether they need an answer. A task answers
    /// the requests through `outbox`, and keeps `held` alive until it has done so.
    pub(super) fn receive(
        self: &Arc<Self>,
        incoming: Incoming,
        outbox: &Outbox,
        held: impl Send + 'static,
    ) -> bool {
        let revision = lock(&self.agreed).revision;
        let forbidding = revision.filter(|revision| incoming.is_batch && !revision.has_batches());
        let mut taken: Vec<_> =
            incoming.messages.into_iter().filter_map(|message| self.take(message)).collect();
        if let Some(revision) = forbidding {
            let cause =
                format!("revision {} has no batches; send each message alone", revision.date());
            taken
                .iter_mut()
                .for_each(|taken| taken.request = Err(wire::error(wire::INVALID_REQUEST, &*cause)));
        }
        if taken.is_empty() {
            return false;
        }
        let (session, outbox) = (self.clone(), outbox.clone());
        self.tools.calls.spawn(async move {
            let mut lines = Vec::new();
            if incoming.is_batch {
                let answering = taken.into_iter().map(|taken| {
                    let (session, outbox) = (session.clone(), outbox.clone());
                    session
                        .tools
                        .calls
                        .clone()
                        .spawn(async move { session.reply(taken, &outbox).await })
                });
                for answer in answering.collect::<Vec<_>>() {
                    lines.extend(answer.await.ok().flatten());
                }
            } else if let Some(taken) = taken.pop() {
                lines.extend(session.reply(taken, &outbox).await);
            }
            if incoming.is_batch && forbidding.is_none() && !lines.is_empty() {
                lines = vec![format!("[{}]", lines.join(","))];
            }
            for line in lines {
                session.ended.run_until_cancelled(outbox.send(line)).await;
            }
            drop(held);
        });
        true
    }

    /// Applies at once the effects that later messages depend on, such as a handshake or a
    /// cancellation. Returns the message if it needs an answer.
    fn take(&self, message: Message) -> Option<Taken> {
        let cancel = self.ended.child_token();
        match message {
            Message::Request { id, method, params } => {
                if method == "initialize" {
                    self.agree(&Object::of(params.as_deref()));
                }
                lock(&self.running).insert(id.get().to_owned(), cancel.clone());
                return Some(Taken { id, request: Ok((method, params)), cancel });
            }
            Message::Unreadable { id, error } => {
                return Some(Taken { id, request: Err(error), cancel });
            }
            Message::Response { id, answer } => self.questions.answer(&id, answer),
            Message::Notification { method, params } if method == wire::CANCELLED => {
                let params = Object::of(params.as_deref());
                lock(&self.running).get(params.get("requestId")?.get())?.cancel();
            }
            Message::Notification { .. } => {}
        }
        None
    }

    fn agree(&self, hello: &Object<'_>) {
        let asked = hello.text("protocolVersion").and_then(|date| Revision::named(&date));
        let mut agreed = lock(&self.agreed);
        agreed.revision =
            Some(asked.unwrap_or(Revision::July2026).min(Revision::LAST_WITH_HANDSHAKE));
        agreed.capabilities = capabilities(hello.get("capabilities"));
    }

    /// The response's line. A request that was cancelled gets none.
    async fn reply(&self, Taken { id, request, cancel }: Taken, outbox: &Outbox) -> Option<String> {
        let answer = match request {
            Ok((method, params)) => self.answer(&id, &method, params, outbox, &cancel).await,
            Err(error) => Err(error),
        };
        lock(&self.running).remove(id.get());
        (!cancel.is_cancelled()).then(|| Message::Response { id, answer }.line())
    }

    async fn answer(
        &self,
        id: &RawValue,
        method: &str,
        text: Option<Raw>,
        outbox: &Outbox,
        cancel: &CancellationToken,
    ) -> Answer {
        let params = readable(text.as_deref())?;
        // Wait until the client has read its pending replies. A tool call does this later, after it
        // has got its slot, but the other methods take no slot.
        if method != "tools/call" {
            cancel.run_until_cancelled(outbox.ready()).await;
        }
        let Some(revision) = stateless_revision(method, &params)? else {
            return self.answer_in_session(method, params, outbox, cancel).await;
        };

        let given = params.get("_meta").map(RawValue::to_owned);
        let (questions, asked) = mpsc::unbounded_channel();
        let request_meta = Object::of(given.as_deref());
        let peer = Arc::new(Peer {
            caller: self.caller.clone(),
            connection: self.connection,
            capabilities: capabilities(request_meta.get(meta::CAPABILITIES)),
            log_level: request_meta.text(meta::LOG_LEVEL),
            asking: Asking::ByResult(questions),
            request: Mutex::new((outbox.clone(), given.clone())),
        });
        let asker = Asker { client: peer.clone(), revision, cancel: cancel.clone() };
        let result = match method {
            "server/discover" => Ok(raw(&json!({
                "supportedVersions": Revision::ALL.map(Revision::date),
                "capabilities": self.tools.capabilities(),
                "instructions": self.instructions().await,
            }))),
            "subscriptions/listen" => listen(&self.tools, id, &params, outbox, &asker).await,
            "tools/call" | "resources/read" | "prompts/get" => {
                let subject = headers::mirrored(method, text.as_deref(), None);
                let call = match params.text("requestState") {
                    Some(state) => {
                        let call =
                            self.paused.resume(&state, &params, &subject, self.caller.as_ref())?;
                        *lock(&call.peer.request) = (outbox.clone(), given);
                        call
                    }
                    None => {
                        // The call may outlast this request, and on HTTP this session too.
                        let asker = Asker { cancel: self.tools.stopping.child_token(), ..asker };
                        let cancel_on_drop = asker.cancel.clone().drop_guard();
                        let (tools, method) = (self.tools.clone(), method.to_owned());
                        let work = async move {
                            tools.answer(&method, Object::of(text.as_deref()), &asker).await
                        };
                        Running {
                            work: self.tools.calls.spawn(work),
                            peer,
                            questions: asked,
                            subject,
                            cancel_on_drop,
                        }
                    }
                };
                self.paused.drive(call, cancel).await
            }
            _ => self.tools.answer(method, params, &asker).await,
        };
        Ok(wire::completed(method, &result?, revision))
    }

    async fn answer_in_session(
        &self,
        method: &str,
        params: Object<'_>,
        outbox: &Outbox,
        cancel: &CancellationToken,
    ) -> Answer {
        let asker = {
            let agreed = lock(&self.agreed);
            let peer = Peer {
                caller: self.caller.clone(),
                connection: self.connection,
                capabilities: agreed.capabilities.clone(),
                log_level: agreed.log_level.clone(),
                asking: Asking::ByRequest(self.questions.clone()),
                request: Mutex::new((outbox.clone(), params.get("_meta").map(RawValue::to_owned))),
            };
            let revision = agreed.revision.unwrap_or(Revision::LAST_WITH_HANDSHAKE);
            Asker { client: Arc::new(peer), revision, cancel: cancel.clone() }
        };
        match method {
            "initialize" => {
                return Ok(raw(&json!({
                    "protocolVersion": asker.revision.date(),
                    "capabilities": self.tools.capabilities(),
                    "serverInfo": wire::identity(),
                    "instructions": self.instructions().await,
                })));
            }
            "ping" => {}
            "logging/setLevel" => {
                let level =
                    params.text("level").filter(|level| LOG_LEVELS.contains(&level.as_str()));
                let unknown = || {
                    wire::error(
                        wire::INVALID_PARAMS,
                        format!("`level` must be one of {LOG_LEVELS:?}"),
                    )
                };
                lock(&self.agreed).log_level = Some(level.ok_or_else(unknown)?);
            }
            "resources/subscribe" => {
                if lock(&self.agreed).subscriptions.len() >= MAX_SUBSCRIPTIONS {
                    return Err(too_many_subscriptions());
                }
                let uri = required(&params, "uri")?;
                let key = self.tools.subscribe(&uri, &asker).await?;
                lock(&self.agreed).subscriptions.insert(key, uri);
            }
            // The server is not told, since another client may have subscribed too.
            "resources/unsubscribe" => {
                let uri = required(&params, "uri")?;
                lock(&self.agreed).subscriptions.retain(|_, subscribed| *subscribed != uri);
            }
            _ => return self.tools.answer(method, params, &asker).await,
        }
        Ok(raw(&json!({})))
    }

    async fn instructions(&self) -> String {
        let tools = self.tools.clone();
        tokio::task::spawn_blocking(move || tools.instructions()).await.unwrap_or_default()
    }

    /// Sends a client with a handshake the announcements that concern it, until the session ends or
    /// the client stops reading.
    pub(super) async fn announce(
        self: Arc<Self>,
        mut announcements: Announcements,
        outbox: Outbox,
    ) {
        let sending = async {
            loop {
                let announcement = announcements.next().await;
                let params = {
                    let agreed = lock(&self.agreed);
                    let (params, is_ours) =
                        (announcement.params, announcement.connection == self.connection);
                    match announcement.method.as_str() {
                        _ if agreed.revision.is_none() => continue,
                        wire::RESOURCE_UPDATED => update_for(
                            &agreed.subscriptions,
                            &announcement.server,
                            params.as_deref(),
                        ),
                        method if method.ends_with("/list_changed") => Some(raw(&json!({}))),
                        _ => params.filter(|log| {
                            is_ours && is_severe_enough(log, agreed.log_level.as_deref())
                        }),
                    }
                };
                if params.is_some() {
                    outbox.send(Message::notification(&announcement.method, params).line()).await;
                }
            }
        };
        tokio::select! {
            () = sending => {}
            () = outbox.closed() => {}
            () = self.ended.cancelled() => {}
        }
    }
}
