//! Catalog interceptors that the host writes.

use std::ffi::c_void;

use kumiki::catalog::{Attempt, Failure, Interceptor, async_trait};
use serde_json::{Value, json};

use super::builder::kumiki_catalog_builder;
use super::handle::SharedLink;
use crate::boundary::{entry, required};
use crate::callbacks::{AnswerSlot, UserData, kumiki_free_callback, on_own_thread};
use crate::result::{Result, kumiki_result};
use crate::text::{Lent, kumiki_text};

/// One stage of a call, for an interceptor to answer. The interceptor borrows it until the
/// interceptor returns, and must not free it.
#[derive(Debug)]
pub struct kumiki_interception(AnswerSlot<Result<(), Failure>>);

/// Sees one stage of a call, and answers with `kumiki_interception_proceed` or
/// `kumiki_interception_refuse`. Returning without an answer fails the call, at any stage.
///
/// `event` is `{stage, id, name, caller, ran, inputs?, result?, error?}`, where `id` pairs the
/// stages of one call. The stage `before` has `inputs`, which are not yet validated. If the
/// interceptor let that stage proceed, `after` follows with `result` or `error`. A call that was
/// stopped before this interceptor's turn has only `refused`, with `inputs` and `error`.
///
/// Each stage runs on a thread of its own, and must end within the catalog's time limit.
pub type kumiki_interceptor_callback = Option<
    extern "C" fn(
        user_data: *mut c_void,
        interception: &kumiki_interception,
        event: kumiki_text<'_>,
    ),
>;

#[derive(Debug)]
pub(crate) struct HostInterceptor {
    callback: extern "C" fn(*mut c_void, &kumiki_interception, kumiki_text<'_>),
    user_data: UserData,
}

/// Adds an interceptor after those that were added so far, including any from
/// `kumiki_catalog_builder_audit`. The library owns `user_data`, as it does for
/// `kumiki_catalog_builder_handler`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_interceptor(
    builder: Option<&kumiki_catalog_builder>,
    callback: kumiki_interceptor_callback,
    user_data: *mut c_void,
    free_user_data: kumiki_free_callback,
) -> kumiki_result {
    entry(|| {
        let user_data = UserData { pointer: user_data, free: free_user_data };
        let builder = required(builder, "builder")?;
        let host = HostInterceptor { callback: required(callback, "callback")?, user_data };
        builder.change(|mut parts| {
            let relay = Relay { shared: parts.link.clone(), index: parts.interceptors.len() };
            parts.interceptors.push(host);
            parts.builder = parts.builder.interceptor(relay);
            parts
        })
    })
}

/// Lets the call go on as it is. Only the first answer counts.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_interception_proceed(
    interception: Option<&kumiki_interception>,
) -> kumiki_result {
    entry(|| required(interception, "interception")?.0.fill("interception", || Ok(Ok(()))))
}

/// Refuses the call before it runs, or withholds its result afterwards. The caller is told
/// `message`, and whether the call ran.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_interception_refuse(
    interception: Option<&kumiki_interception>,
    message: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        let refusal = || Ok(Err(Failure::denied(message.str("message")?)));
        required(interception, "interception")?.0.fill("interception", refusal)
    })
}

/// Passes each stage to the catalog's interceptor number `index`.
struct Relay {
    shared: SharedLink,
    index: usize,
}

impl Relay {
    async fn ask(&self, attempt: &Attempt<'_>, mut event: Value) -> Result<(), Failure> {
        event["id"] = json!(attempt.id());
        event["name"] = json!(attempt.name());
        event["caller"] = json!(attempt.caller());
        event["ran"] = json!(attempt.ran());
        let (shared, index, event) =
            (self.shared.clone(), self.index, Lent::new(event.to_string()));
        let answer = on_own_thread(move || {
            let shared = shared.hold()?;
            let host = &shared.interceptors[index];
            let interception = kumiki_interception(AnswerSlot::new());
            (host.callback)(host.user_data.pointer, &interception, event.text());
            interception.0.take("interceptor").map_err(Failure::handler_failed)?
        });
        answer.await.map_err(|cause| {
            Failure::handler_failed(format_args!("cannot run an interceptor: {cause}"))
        })?
    }
}

#[async_trait]
impl Interceptor for Relay {
    async fn before(&self, attempt: &Attempt<'_>, inputs: &Value) -> Result<(), Failure> {
        self.ask(attempt, json!({"stage": "before", "inputs": inputs})).await
    }

    async fn after(
        &self,
        attempt: &Attempt<'_>,
        outcome: Result<&Value, &Failure>,
    ) -> Result<(), Failure> {
        let event = match outcome {
            Ok(result) => json!({"stage": "after", "result": result}),
            Err(failure) => json!({"stage": "after", "error": describe(failure)}),
        };
        self.ask(attempt, event).await
    }

    async fn refused(
        &self,
        attempt: &Attempt<'_>,
        inputs: &Value,
        refusal: &Failure,
    ) -> Result<(), Failure> {
        let event = json!({"stage": "refused", "inputs": inputs, "error": describe(refusal)});
        self.ask(attempt, event).await
    }
}

fn describe(failure: &Failure) -> Value {
    json!({"code": failure.code().as_str(), "message": failure.message()})
}
