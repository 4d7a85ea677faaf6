//! The steps of one call: accept the inputs, ask the interceptors, validate, wait for a free slot,
//! run the handler, and tell the interceptors the outcome.

mod entry;
mod explain;
mod guard;
mod hooks;
mod inputs;
mod reply;
mod run;
mod stringified;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) use self::entry::Prepared;
#[cfg(feature = "mcp")]
pub(crate) use self::entry::compile;
use self::hooks::Hooks;
pub(crate) use self::inputs::Inputs;
pub use self::inputs::parse_exact;
use self::reply::Output;
pub use self::reply::Reply;
pub(crate) use self::run::{Body, Caller, Limits, Places, Registered};
use crate::failure::Failure;
use crate::interceptor::{Attempt, Interceptor};
use crate::json::raw;

/// What every call of one catalog goes through.
pub(crate) struct Pipeline {
    pub(crate) limits: Limits,
    pub(crate) interceptors: Vec<Box<dyn Interceptor>>,
    places: Places,
    next_call: AtomicU64,
}

impl Pipeline {
    pub(crate) fn new(limits: Limits, interceptors: Vec<Box<dyn Interceptor>>) -> Self {
        let places = Places::new(limits.max_in_flight);
        Self { limits, interceptors, places, next_call: AtomicU64::new(0) }
    }

    pub(crate) fn is_listed(&self, name: &str) -> bool {
        self.interceptors.iter().all(|interceptor| interceptor.lists(name))
    }

    /// Runs one call from start to finish. Interceptors are told of the call even if `entry` was
    /// not found.
    pub(crate) async fn call(
        &self,
        name: &str,
        entry: Result<Arc<Prepared>, Failure>,
        mut inputs: Inputs,
        caller: Caller<'_>,
    ) -> Result<Reply, Failure> {
        let found = entry.as_deref().ok();
        let watched = !self.interceptors.is_empty();
        let taken = inputs.take_in(found, self.limits.max_input_bytes, watched);
        let mut hooks = watched.then(|| {
            let attempt = Attempt {
                id: self.next_call.fetch_add(1, Relaxed),
                name,
                spec: found.map(|entry| &*entry.spec),
                caller: caller.name().map(|name| &**name),
                tag: caller.tag,
                ran: false,
            };
            Box::new(Hooks::new(&self.interceptors, attempt, self.limits.timeout, caller.depth))
        });

        // The futures of rarely taken paths are boxed, which keeps this future small and cheap to
        // move.
        let consent = match &mut hooks {
            Some(hooks) => Box::pin(hooks.before(inputs.value(), taken)).await,
            None => taken,
        };
        let outcome = 'run: {
            let checked = consent.and_then(|()| {
                let entry = entry.as_ref().map_err(Failure::clone)?;
                Ok((entry, entry.handler()?, inputs.check(entry)?))
            });
            let (entry, handler, ()) = match checked {
                Ok(checked) => checked,
                Err(failure) => break 'run Err(failure),
            };
            let places = handler.own_places().unwrap_or(&self.places);
            let _place = match places.try_admit(handler, caller) {
                Ok(Some(place)) => place,
                Ok(None) => match Box::pin(places.admit(self.limits.timeout, caller)).await {
                    Ok(place) => place,
                    Err(failure) => break 'run Err(failure),
                },
                Err(failure) => break 'run Err(failure),
            };
            if let Some(hooks) = &mut hooks {
                hooks.attempt.ran = true;
            }
            let (value, text) = inputs.into_parts();
            match handler.gateway() {
                None => {
                    handler.run(&entry.spec, value, &self.limits, caller).await.map(Output::Own)
                }
                Some(gateway) => {
                    let text = text.unwrap_or_else(|| raw(&value));
                    drop(value);
                    let forwarded =
                        handler.forward(gateway, &entry.spec, text, &self.limits, caller);
                    Box::pin(forwarded).await.map(Output::forwarded)
                }
            }
        };
        let output = match hooks {
            Some(hooks) => Box::pin(hooks.after(outcome)).await?,
            None => outcome?,
        };
        Ok(Reply::new(entry?, output))
    }
}
