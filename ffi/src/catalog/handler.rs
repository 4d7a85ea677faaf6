//! Catalog handlers that the host writes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use kumiki::catalog::{Call, Code, Failure, parse_exact};
use serde_json::Value;
use serde_json::value::RawValue;

use super::handle::{SharedLink, kumiki_catalog};
use crate::boundary::{entry, output, required, unknown_constant};
use crate::callbacks::{AnswerSlot, Running, UserData};
use crate::json::write_text;
use crate::result::{Error, Result, kumiki_result};
use crate::text::{Lent, kumiki_string, kumiki_text};

/// One call to a handler. The handler borrows it until the handler returns, and must not free it.
#[derive(Debug)]
pub struct kumiki_call {
    call: Call,
    catalog: kumiki_catalog,
    answer: AnswerSlot<Result<Value, Failure>>,
}

/// Runs the entry `name`, whose JSON `inputs` have passed its schema, and answers with
/// `kumiki_call_reply` or `kumiki_call_fail`. Returning without an answer fails the call.
///
/// Each call has a thread of its own, so several can run at once. A handler may block, and may
/// call the library.
pub type kumiki_handler_callback = Option<
    extern "C" fn(
        user_data: *mut c_void,
        call: &kumiki_call,
        name: kumiki_text<'_>,
        inputs: kumiki_text<'_>,
    ),
>;

#[derive(Debug)]
pub(crate) struct HostHandler {
    pub(crate) callback: extern "C" fn(*mut c_void, &kumiki_call, kumiki_text<'_>, kumiki_text<'_>),
    pub(crate) user_data: UserData,
}

/// Calls the catalog's handler number `index`.
pub(super) fn run(
    link: &SharedLink,
    index: usize,
    inputs: &Value,
    call: Call,
) -> Result<Value, Failure> {
    // The handler counts as running before it takes hold of the catalog. Otherwise it could begin
    // after the host has freed the catalog and seen that nothing is running.
    Running::new().run(|| {
        let (name, inputs) = (Lent::new(call.spec().name()), Lent::new(inputs.to_string()));
        let catalog = kumiki_catalog(link.hold()?);
        let call = kumiki_call { call, catalog, answer: AnswerSlot::new() };
        let host = &call.catalog.0.handlers[index];
        (host.callback)(host.user_data.pointer, &call, name.text(), inputs.text());
        call.answer.take("handler").map_err(Failure::handler_failed)?
    })
}

/// Answers with the JSON value `result`, which is sent when the handler returns. Only the first
/// answer counts. If this fails and no other answer follows, the caller is told why.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_call_reply(
    call: Option<&kumiki_call>,
    result: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        required(call, "call")?.answer.fill("call", || {
            let exact = parse_exact(result.json::<&RawValue>("result")?.get());
            let unusable =
                |failure: Failure| Error::invalid(format_args!("`result`: {}", failure.message()));
            exact.map(Ok).map_err(unusable)
        })
    })
}

/// Answers with a failure. `code` is `KUMIKI_RESULT_INVALID_INPUT` if other inputs could succeed,
/// `KUMIKI_RESULT_REFUSED`, `KUMIKI_RESULT_TIMEOUT` or `KUMIKI_RESULT_HANDLER_FAILED`.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_call_fail(
    call: Option<&kumiki_call>,
    code: u32,
    message: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        required(call, "call")?.answer.fill("call", || {
            let code = match code {
                n if n == kumiki_result::InvalidInput as u32 => Code::InvalidInputs,
                n if n == kumiki_result::Refused as u32 => Code::Denied,
                n if n == kumiki_result::Timeout as u32 => Code::Timeout,
                n if n == kumiki_result::HandlerFailed as u32 => Code::HandlerFailed,
                n => return Err(unknown_constant("code", n, "code that a handler can give")),
            };
            Ok(Err(Failure::new(code, message.str("message")?)))
        })
    })
}

/// Whether the call has timed out or been cancelled, so that nobody waits for its answer. A slow
/// handler should poll this, because its thread cannot be stopped from outside. Null gives true.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_call_is_cancelled(call: Option<&kumiki_call>) -> bool {
    call.is_none_or(|call| call.call.is_cancelled())
}

/// The name under which the call's bearer token was given to `kumiki_server_http`. If the call came
/// with no token, the result is `KUMIKI_RESULT_NOT_FOUND`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_call_caller(
    call: Option<&kumiki_call>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            let caller = required(call, "call")?.call.caller();
            caller.ok_or_else(|| Error::new(kumiki_result::NotFound, "`call` came with no token"))
        })
    })
}

/// The catalog that is running the call, for calls to its other entries. It is lent until the
/// handler returns, even if the host has freed its own handle. Null gives null.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_call_catalog(call: Option<&kumiki_call>) -> Option<&kumiki_catalog> {
    call.map(|call| &call.catalog)
}
