//! Notifications that belong to no request: changed lists, updated resources and log messages.

use std::collections::HashMap;

use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::outbox::Outbox;
use crate::gateway::Answer;
use crate::json::{self, Object, Raw, raw};
use crate::mcp::mount::Announcement;
use crate::mcp::tools::{Asker, Tools};
use crate::mcp::wire::{self, Message, meta};

pub(super) const MAX_SUBSCRIPTIONS: usize = 1000;

/// Maps a server's name and the server's own URI to the URI by which the client subscribed.
pub(super) type Subscriptions = HashMap<(String, String), String>;

/// Everything that one client might be told of.
pub(super) struct Announcements {
    tools: Tools,
    heard: mpsc::Receiver<Announcement>,
    /// The exposed tools as they were when the client was last told of a change.
    exposed: Option<String>,
    _listeners: JoinSet<()>,
}

impl Announcements {
    /// Starts to listen. Every announcement made after this call is received.
    pub(super) fn new(tools: &Tools) -> Self {
        let (sender, heard) = mpsc::channel(1);
        let mut listeners = JoinSet::new();
        for mut announcements in tools.server_sets().map(|set| set.announcements()) {
            let sender = sender.clone();
            listeners.spawn(async move {
                loop {
                    let heard = match announcements.recv().await {
                        Ok(announcement) => vec![announcement],
                        // Some announcements were lost, so every list is announced as changed.
                        Err(RecvError::Lagged(_)) => {
                            wire::LIST_CHANGES.map(|(method, _)| change(method)).into()
                        }
                        Err(RecvError::Closed) => return,
                    };
                    for announcement in heard {
                        let _ = sender.send(announcement).await;
                    }
                }
            });
        }
        let mut reloads = tools.catalog.0.entries.changed.subscribe();
        listeners.spawn(async move {
            while reloads.changed().await.is_ok() {
                let _ = sender.send(change(wire::TOOLS_CHANGED)).await;
            }
        });
        Self { tools: tools.clone(), heard, exposed: None, _listeners: listeners }
    }

    /// The next announcement. A change of the tools is passed on only if the exposed tools have
    /// changed.
    pub(super) async fn next(&mut self) -> Announcement {
        if self.exposed.is_none() {
            self.exposed = Some(self.tools.exposed_fingerprint().await);
        }
        loop {
            let Some(announcement) = self.heard.recv().await else {
                return std::future::pending().await;
            };
            if announcement.method != wire::TOOLS_CHANGED {
                return announcement;
            }
            let exposed = Some(self.tools.exposed_fingerprint().await);
            if std::mem::replace(&mut self.exposed, exposed) != self.exposed {
                return announcement;
            }
        }
    }
}

fn change(method: &str) -> Announcement {
    Announcement { server: String::new(), method: method.to_owned(), params: None, connection: 0 }
}

/// The params of a resource update, with the URI rewritten to the one that the client subscribed
/// to. Returns `None` if the client has not subscribed to that resource.
pub(super) fn update_for(
    subscriptions: &Subscriptions,
    server: &str,
    params: Option<&RawValue>,
) -> Option<Raw> {
    let params = Object::of(params);
    let updated = params.text("uri")?;
    // An update may name a part of the subscribed resource, such as a file in a folder.
    subscriptions.iter().find_map(|((owner, own_uri), uri)| {
        let rest = updated.strip_prefix(own_uri).filter(|_| owner == server)?;
        let is_part =
            rest.is_empty() || own_uri.ends_with('/') || rest.starts_with(['/', '#', '?']);
        is_part.then(|| raw(&params.clone().with("uri", &format!("{uri}{rest}"))))
    })
}

/// Sends a stateless client the announcements that it asks for, until it cancels the request.
pub(super) async fn listen(
    tools: &Tools,
    id: &RawValue,
    params: &Object<'_>,
    outbox: &Outbox,
    asker: &Asker,
) -> Answer {
    let mut announcements = Announcements::new(tools);
    let filter = Object::of(params.get("notifications"));
    let mut granted = json!({});
    let mut changes = wire::LIST_CHANGES.to_vec();
    changes.retain(|(_, key)| filter.read(key) == Some(true));
    changes.iter().for_each(|(_, key)| granted[key] = true.into());

    let mut subscriptions = Subscriptions::new();
    if let Some(uris) = filter.get("resourceSubscriptions") {
        for uri in json::items(uris, MAX_SUBSCRIPTIONS).ok_or_else(too_many_subscriptions)? {
            let uri: String = serde_json::from_str(uri.get()).unwrap_or_default();
            subscriptions.extend(tools.subscribe(&uri, asker).await.map(|key| (key, uri)));
        }
        granted["resourceSubscriptions"] = subscriptions.values().cloned().collect();
    }

    let tag = Object::default().with(meta::SUBSCRIPTION, id);
    let tagged = |method: &str, params: Object<'_>| {
        Message::notification(method, Some(raw(&params.with("_meta", &tag)))).line()
    };
    let sending = async {
        let granted = Object::default().with("notifications", &granted);
        outbox.send(tagged("notifications/subscriptions/acknowledged", granted)).await;
        loop {
            let heard = announcements.next().await;
            if changes.iter().any(|(method, _)| *method == heard.method) {
                outbox.send(tagged(&heard.method, Object::default())).await;
            } else if heard.method == wire::RESOURCE_UPDATED
                && let Some(update) =
                    update_for(&subscriptions, &heard.server, heard.params.as_deref())
            {
                outbox.send(tagged(&heard.method, Object::of(Some(&update)))).await;
            }
        }
    };
    asker.cancel.run_until_cancelled(sending).await.unwrap_or(());
    Ok(raw(&Object::default().with("_meta", &tag)))
}

pub(super) fn too_many_subscriptions() -> Raw {
    wire::error(
        wire::INVALID_PARAMS,
        format!("a client may subscribe to at most {MAX_SUBSCRIPTIONS} resources"),
    )
}
