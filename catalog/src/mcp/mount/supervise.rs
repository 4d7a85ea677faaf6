//! Keeping one server running: starting it, following its lists, and starting it again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::link::Link;
use super::listing::{Kind, Listing};
use super::mounted::{Mounted, State, Status};
use crate::json::Object;
use crate::mcp::wire;
use crate::sync::lock;

/// The pause before a restart begins at `FIRST_PAUSE`, and doubles up to `LONGEST_PAUSE`.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long a silent server has, after a second time-out, to show that it is alive.
const LAST_CHANCE: Duration = Duration::from_secs(1);
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);
/// A server that announces changes without end is listed no more often than this.
const LIST_REST: Duration = Duration::from_millis(20);

/// Runs until the server is told to stop, and then ends it in good order.
pub(super) async fn supervise(server: Arc<Mounted>) {
    let mut link = None;
    server.stop.run_until_cancelled(keep_running(&server, &mut link)).await;
    server.set_status(Status::Closed);
    if let Some(link) = link {
        link.inbox.end("the mount has been closed".to_owned());
        let _ = timeout(CLOSE_PATIENCE, link.close()).await;
    }
    let process = lock(&server.process).take();
    if let Some(process) = process {
        process.end().await;
    }
}

async fn keep_running(server: &Arc<Mounted>, current: &mut Option<Arc<Link>>) -> Infallible {
    let transport = match &server.config.transport {
        Ok(transport) => transport,
        Err(cause) => {
            // The configuration is wrong, so there is no retry. Only an edit of the file can fix
            // it.
            server.set_status(Status::Failed { cause: cause.clone(), retry_at: None });
            return std::future::pending().await;
        }
    };
    let mut pause = FIRST_PAUSE;
    loop {
        let listener = Arc::downgrade(server);
        let listener = Box::new(move |method: &str, params| {
            if let Some(server) = listener.upgrade() {
                server.hear(method, params);
            }
        });
        let opened = Link::open(transport, listener).map(|(link, process)| {
            *lock(&server.process) = process;
            current.insert(link).clone()
        });
        let ending = match opened {
            Ok(link) => run(server, &link).await,
            Err(cause) => Ending::NeverReady(cause),
        };
        *current = None;

        // This future is created before the status is set, so that it cannot miss a notification
        // from a caller who sees the new status.
        let wanted = server.wanted.notified();
        match ending {
            Ending::NeverReady(cause) => {
                server.set_status(Status::Failed { cause, retry_at: Some(Instant::now() + pause) });
                sleep(pause).await;
            }
            Ending::Ended { cause, after } => {
                if after > LONGEST_PAUSE {
                    pause = FIRST_PAUSE;
                }
                server.set_status(Status::Ended(cause));
                let _ = timeout(pause, wanted).await;
            }
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
        // A server that failed to start keeps the status `Failed` during the retry, so that callers
        // still see the cause.
        if matches!(server.state.borrow().status, Status::Ended(_)) {
            server.set_status(Status::Starting);
        }
    }
}

enum Ending {
    NeverReady(String),
    Ended { cause: String, after: Duration },
}

/// Takes one connection from its handshake to its end.
async fn run(server: &Mounted, link: &Arc<Link>) -> Ending {
    let limit = server.config.start_timeout.unwrap_or(server.hub.start_timeout);
    let late = |_| Err(format!("it was not ready within {limit:?}"));
    if let Err(cause) = timeout(limit, start(server, link)).await.unwrap_or_else(late) {
        return Ending::NeverReady(end(server, link, cause).await);
    }
    server.set_status(Status::Ready(link.clone()));

    let ready_at = Instant::now();
    let cause = tokio::select! {
        cause = link.inbox.ended() => cause,
        () = until_wedged(server, link) => "the server stopped answering and was ended".to_owned(),
        never = keep_listed(server, link, Kind::Tools, limit) => match never {},
        never = keep_listed(server, link, Kind::Resources, limit) => match never {},
        never = keep_listed(server, link, Kind::Templates, limit) => match never {},
        never = keep_listed(server, link, Kind::Prompts, limit) => match never {},
        never = keep_subscribed(server, link) => match never {},
    };
    Ending::Ended { cause: end(server, link, cause).await, after: ready_at.elapsed() }
}

async fn start(server: &Mounted, link: &Arc<Link>) -> Result<(), String> {
    let greeting = link.greet(&server.hub.offered).await?;
    server.state.send_modify(|state| state.greeting = greeting);
    Kind::ALL.into_iter().for_each(|kind| server.outdate(kind));
    // Tools are asked for whatever the greeting said, because some servers forget to declare them.
    let asked = server.state.borrow().lists[Kind::Tools as usize].asked;
    let tools = match Listing::fetch(link, Kind::Tools, &server.config).await {
        Err(cause) if server.has_capability("tools") || link.inbox.has_ended() => {
            return Err(cause);
        }
        fetched => fetched.unwrap_or_default(),
    };
    server.set_listing(Kind::Tools, asked, Ok(tools));
    Ok(())
}

/// Kills the server, and returns `cause` followed by the end of the server's standard error.
async fn end(server: &Mounted, link: &Link, cause: String) -> String {
    link.inbox.end(cause.clone());
    drop(lock(&server.process).take());
    link.explain(cause).await
}

async fn keep_listed(
    server: &Mounted,
    link: &Arc<Link>,
    kind: Kind,
    limit: Duration,
) -> Infallible {
    let mut states = server.state.subscribe();
    loop {
        let is_outdated = |state: &State| {
            let listed = &state.lists[kind as usize];
            listed.asked > listed.fetched
        };
        let _ = states.wait_for(is_outdated).await;
        let asked = server.state.borrow().lists[kind as usize].asked;
        let fetched = if kind == Kind::Tools || server.has_capability(kind.capability()) {
            let late = |_| Err(format!("{} got no answer within {limit:?}", kind.method()));
            timeout(limit, Listing::fetch(link, kind, &server.config)).await.unwrap_or_else(late)
        } else {
            Ok(Listing::default())
        };
        server.set_listing(kind, asked, fetched);
        sleep(LIST_REST).await;
    }
}

/// Subscribes to the server's changes. A new connection has none of the earlier subscriptions.
async fn keep_subscribed(server: &Mounted, link: &Arc<Link>) -> Infallible {
    let subscribed = || server.state.borrow().subscriptions.clone();
    if !link.is_stateless() {
        for uri in subscribed() {
            let _ = link.ask("resources/subscribe", Object::default().with("uri", &uri)).await;
        }
        return std::future::pending().await;
    }
    let mut states = server.state.subscribe();
    let mut pause = FIRST_PAUSE;
    loop {
        let uris = subscribed();
        let mut filter = json!({"resourceSubscriptions": uris});
        wire::LIST_CHANGES.iter().for_each(|(_, key)| filter[key] = true.into());
        let params = Object::default().with("notifications", &filter);
        let listening = async {
            let _ = link.ask("subscriptions/listen", params).await;
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            // The tools are fetched again, because changes during the pause were missed, and a
            // server may not announce changes at all.
            server.outdate(Kind::Tools);
        };
        tokio::select! {
            () = listening => {}
            () = async { drop(states.wait_for(|state| state.subscriptions != uris).await) } => {}
        }
    }
}

/// Completes once two calls have timed out and the server has said nothing in between, not even to
/// a ping. One time-out is not enough: a server that does one thing at a time may only be busy.
async fn until_wedged(server: &Mounted, link: &Arc<Link>) {
    let ping = if link.is_stateless() { "server/discover" } else { "ping" };
    loop {
        server.timed_out.notified().await;
        server.set_status(Status::Silent(link.clone()));
        let heard = link.inbox.heard();
        let second_time_out = async {
            server.timed_out.notified().await;
            sleep(LAST_CHANCE).await;
        };
        tokio::select! {
            _ = link.ask(ping, Object::default()) => {}
            () = second_time_out => if link.inbox.heard() == heard { return },
        }
        server.set_status(Status::Ready(link.clone()));
    }
}
