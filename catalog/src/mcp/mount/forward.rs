//! One call through the gateway: the request to the server, and everything that comes back.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::link::{Event, Link, Outgoing};
use super::listing::TOOL_MEMBER;
use super::mounted::{Mounted, Status};
use crate::failure::{Code, Failure, Payload};
use crate::gateway::{Answer, Client, Forwarded};
use crate::json::{self, Object, Raw, raw};
use crate::mcp::wire::{self, Message};
use crate::sync::lock;

/// Progress notifications and questions to the user extend a call's time limit, up to this many
/// times the limit in total.
const MAX_EXTENSION: u32 = 10;
/// No timer is set further ahead than this.
const LONGEST_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);
/// The pause before a request is repeated when a stateless server asks for a retry without asking
/// any question.
const RETRY_REST: Duration = Duration::from_millis(100);
const LOG_LEVEL_PATIENCE: Duration = Duration::from_secs(1);

/// Sends a call to `server`. A call that the server may have begun is never sent again. `method` is
/// `None` for a tool call, whose tool is named in the spec.
pub(super) async fn forward(
    server: &Mounted,
    method: Option<&str>,
    call: Forwarded<'_>,
) -> Result<Raw, Failure> {
    let Forwarded { spec, inputs, client, .. } = &call;
    if !inputs.get().starts_with('{') {
        return Err(Failure::invalid_inputs("inputs: a mounted tool takes a JSON object"));
    }
    let params = match method {
        Some(_) => Object::of(Some(inputs)),
        None => {
            let tool = spec.member(TOOL_MEMBER).and_then(Value::as_str).unwrap_or(spec.name());
            // The filter is checked here as well as in the listing, because a spec that the host
            // program supplies can name any tool.
            server.check_enabled(tool)?;
            Object::default().with("name", tool).with("arguments", inputs)
        }
    };
    let limit = call.timeout.or(server.config.call_timeout).unwrap_or(call.default_timeout);
    let limit = limit.min(LONGEST_LIMIT);
    let exchange = Exchange {
        server,
        method: method.unwrap_or("tools/call"),
        schema: spec.input_schema(),
        client: *client,
        limit,
        last_moment: Instant::now() + limit * MAX_EXTENSION,
    };
    let result = exchange.rounds(params).await?;
    if method.is_none() { as_tool_result(server, result) } else { Ok(result) }
}

struct Exchange<'a> {
    server: &'a Mounted,
    method: &'a str,
    schema: Option<&'a Value>,
    client: Option<&'a Arc<dyn Client>>,
    limit: Duration,
    last_moment: Instant,
}

impl Exchange<'_> {
    /// Repeats the request for as long as a stateless server answers it with questions.
    async fn rounds(&self, mut params: Object<'_>) -> Result<Raw, Failure> {
        if let Some(client) = self.client {
            self.server.last_connection.store(client.connection(), Relaxed);
        }
        let mut may_reconnect = true;
        loop {
            let link = self.server.link(self.limit).await?;
            if self.method == "resources/subscribe" && link.is_stateless() {
                return Ok(self.subscribed(&params, raw(&Object::default())));
            }
            self.pass_on_log_level(&link).await;
            let result = match self.request(&link, params.clone()).await? {
                Ok(result) => result,
                Err(_) if std::mem::take(&mut may_reconnect) => continue,
                Err(unsent) => {
                    return Err(self.server.failure(&format!("the call did not run: {unsent}")));
                }
            };
            if !link.is_stateless() {
                return Ok(self.subscribed(&params, result));
            }

            let mut result = Object::of(Some(&result));
            match result.text("resultType").as_deref() {
                None | Some("complete") => {
                    result.remove("resultType");
                    return Ok(raw(&result));
                }
                Some("input_required") => {}
                Some(_) => return Err(self.server.failure("the reply is not a finished result")),
            }
            let answers = timeout_at(self.last_moment, self.answers(&result)).await;
            let answers = answers.map_err(|_| self.late())??;
            params.remove("requestState");
            params.remove("inputResponses");
            if let Some(state) = result.get("requestState") {
                params.set("requestState", state);
            }
            if !answers.is_empty() {
                params.set("inputResponses", &answers);
            }
        }
    }

    /// Makes one request. The inner error means that the server never saw the request, and gives
    /// the reason.
    async fn request(
        &self,
        link: &Arc<Link>,
        params: Object<'_>,
    ) -> Result<Result<Raw, String>, Failure> {
        let client = self.client.map(|client| &**client);
        let mut request =
            link.send(Outgoing { method: self.method, params, client, schema: self.schema });
        let mut questions = JoinSet::new();
        let extended = || (Instant::now() + self.limit).min(self.last_moment);
        let mut deadline = extended();
        loop {
            let event = tokio::select! {
                biased;
                () = sleep_until(if questions.is_empty() { deadline } else { self.last_moment }) => {
                    let late = self.late();
                    self.server.timed_out.notify_one();
                    return Err(late);
                }
                event = request.next() => event,
                Some(_) = questions.join_next() => {
                    deadline = extended();
                    continue;
                }
            };
            match event {
                Event::Answered(Ok(result)) => return Ok(Ok(result)),
                Event::Answered(Err(error)) => return Err(self.refusal(error)),
                Event::Unsent(cause) => return Ok(Err(cause)),
                Event::Lost(cause) => {
                    let cause =
                        format!("{cause}; the call got no answer, and may have done its work");
                    return Err(self.server.failure(&link.explain(cause).await));
                }
                Event::ForClient(Message::Request { id, method, params }, _) => {
                    let mut reply = Reply { link: link.clone(), id: Some(id) };
                    let client = self.client.cloned();
                    questions.spawn(async move {
                        reply.send(ask(client.as_ref(), &method, params).await)
                    });
                }
                Event::ForClient(Message::Notification { method, params: Some(params) }, _room) => {
                    if method == wire::PROGRESS {
                        deadline = extended();
                    }
                    let _ = timeout_at(deadline, self.notify(&method, params)).await;
                }
                Event::ForClient(..) => {}
            }
        }
    }

    async fn notify(&self, method: &str, params: Raw) {
        let Some(client) = self.client else { return };
        if method != wire::PROGRESS {
            return client.notify(method, params).await;
        }
        let meta = client.meta();
        if let Some(token) = Object::of(meta.as_deref()).get("progressToken") {
            let params = raw(&Object::of(Some(&params)).with("progressToken", token));
            client.notify(method, params).await;
        }
    }

    /// Puts a stateless server's questions to the client.
    async fn answers(&self, result: &Object<'_>) -> Result<Object<'static>, Failure> {
        let questions = Object::of(result.get("inputRequests"));
        if questions.is_empty() {
            sleep(RETRY_REST).await;
        }
        let mut answers = Object::default();
        for (key, question) in questions.members() {
            let question = Object::of(Some(question));
            let method = question.text("method").unwrap_or_default();
            let answer = ask(self.client, &method, question.get("params").map(RawValue::to_owned));
            let unanswered = |error: Raw| {
                let cause = wire::error_message(&error);
                self.server.failure(&format!("it needs an answer to {method}: {cause}"))
            };
            answers.set(key, &answer.await.map_err(unanswered)?);
        }
        Ok(answers)
    }

    /// Sends the caller's log level if it differs from the last one sent. A server with a handshake
    /// keeps only one level for the whole connection.
    async fn pass_on_log_level(&self, link: &Arc<Link>) {
        if let Some(level) = self.client.and_then(|client| client.log_level())
            && !link.is_stateless()
            && self.server.has_capability("logging")
            && lock(&link.log_level).replace(level.clone()).as_ref() != Some(&level)
        {
            let params = Object::default().with("level", &level);
            let _ = timeout(LOG_LEVEL_PATIENCE, link.ask("logging/setLevel", params)).await;
        }
    }

    /// Notes a subscription that the server has taken, so that it can be renewed after a restart.
    fn subscribed(&self, params: &Object<'_>, result: Raw) -> Raw {
        if self.method == "resources/subscribe" {
            self.server.state.send_modify(|state| state.subscriptions.extend(params.text("uri")));
        }
        result
    }

    fn refusal(&self, error: Raw) -> Failure {
        let code = match wire::error_code(&error) {
            Some(wire::INVALID_PARAMS) => Code::InvalidInputs,
            _ => Code::HandlerFailed,
        };
        let message = self.server.said(&wire::error_message(&error));
        Failure::new(code, message).with_payload(Payload::Error(error.into()))
    }

    fn late(&self) -> Failure {
        let limit = match Instant::now() >= self.last_moment {
            true => self.limit * MAX_EXTENSION,
            false => self.limit,
        };
        let mut cause =
            format!("no answer came within {limit:?}, and part of the work may be done");
        if matches!(self.server.state.borrow().status, Status::Silent(_)) {
            cause.push_str("; the server has stopped answering, and is being restarted");
        }
        Failure::new(Code::Timeout, self.server.said(&cause))
    }
}

/// Puts a server's request to the client, if the client has said that it takes such requests.
async fn ask(client: Option<&Arc<dyn Client>>, method: &str, params: Option<Raw>) -> Answer {
    let capability = method.split('/').next().unwrap_or(method);
    let takes_it = |client: &&Arc<dyn Client>| {
        let Some(declared) = client.capabilities()[capability].as_object() else { return false };
        match Object::of(params.as_deref()).text("mode").as_deref() {
            _ if capability != "elicitation" => true,
            None | Some("form") => declared.contains_key("form") || !declared.contains_key("url"),
            Some(mode) => declared.contains_key(mode),
        }
    };
    match client.filter(takes_it) {
        Some(client) => client.ask(method, params).await,
        None => Err(wire::error(
            wire::METHOD_NOT_FOUND,
            format!("the client does not support {method}"),
        )),
    }
}

/// The reply to a question from the server. If the call ends before the client answers, dropping
/// this sends the server an error.
struct Reply {
    link: Arc<Link>,
    id: Option<Raw>,
}

impl Reply {
    fn send(&mut self, answer: Answer) {
        if let Some(id) = self.id.take() {
            self.link.tell(Message::Response { id, answer });
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.send(Err(wire::error(
            wire::INTERNAL_ERROR,
            "the call ended before the client answered",
        )));
    }
}

/// Returns `result` if it is a successful tool result. A result with `isError` becomes a failure
/// that carries the result.
fn as_tool_result(server: &Mounted, result: Raw) -> Result<Raw, Failure> {
    let members = Object::of(Some(&result));
    if members.read("isError") != Some(true) {
        let is_list = |content: &RawValue| content.get().starts_with('[');
        return match (members.get("content"), members.get("structuredContent")) {
            (Some(content), _) if is_list(content) => Ok(result),
            (None, Some(_)) => Ok(raw(&members.with("content", &[(); 0]))),
            _ => Err(server.failure("the reply is not a finished tool result")),
        };
    }
    let blocks = members.get("content").and_then(|content| json::items(content, usize::MAX));
    let texts = blocks.into_iter().flatten().filter_map(|block| Object::parse(block)?.text("text"));
    let message = match texts.collect::<Vec<_>>().join("\n") {
        text if text.is_empty() => format!("the tool failed: {result}"),
        text => text,
    };
    Err(server.failure(&message).with_payload(Payload::Result(result.into())))
}
