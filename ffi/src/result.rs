//! Result codes and their messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;

#[cfg(feature = "gate")]
use kumiki::agent_connector::gate::OutcomeKind;
#[cfg(feature = "catalog")]
use kumiki::catalog::{Code, Failure};
use kumiki::{audit, d8_logic, dimension};
#[cfg(feature = "gate")]
use serde_json::{Value, json};

/// Whether a call did its job. Compare it with `KUMIKI_RESULT_OK`: no code is zero.
///
/// Later releases may add codes, but never reuse a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_result {
    /// The call did its job. Its answer, in the out-parameters, may still be a rejection or a no.
    Ok = 1000,
    /// A required pointer is null.
    NullArgument = 1001,
    /// Text is not UTF-8.
    InvalidUtf8 = 1002,
    /// An argument is malformed, out of range or over a limit.
    InvalidInput = 1003,
    /// The builder has been built, the callback has answered, or the run has ended.
    AlreadyUsed = 1004,
    /// The thing that was asked for does not exist, such as a log, a log entry or a catalog entry.
    NotFound = 1005,
    /// The action was denied or was not safe, and was not done.
    Refused = 1006,
    /// A checkpoint, proof, receipt or tree does not verify.
    Unverified = 1007,
    /// A log is not as it was written.
    Damaged = 1008,
    /// A write to a log failed, and its entries may or may not be in the log. Read the log before
    /// you append them again. After any other failed write, they are not in the log.
    OutcomeUnknown = 1009,
    /// A time limit passed.
    Timeout = 1010,
    /// The caller gave up.
    Cancelled = 1011,
    /// A catalog entry's spec cannot be used.
    InvalidSpec = 1012,
    /// A catalog entry has no handler.
    HandlerNotRegistered = 1013,
    /// A handler failed, or returned without an answer.
    HandlerFailed = 1014,
    /// Any other failure, such as a full disk.
    Failed = 1015,
    /// The library panicked, which is a bug. What the call did is unknown.
    Panic = 1016,
}

thread_local! {
    static LAST_ERROR: RefCell<Option<CString>> = const { RefCell::new(None) };
    #[cfg(feature = "gate")]
    static LAST_UNSIGNED_RUN: RefCell<Option<Box<UnsignedRun>>> = const { RefCell::new(None) };
}

/// The message of this thread's latest call that returned a `kumiki_result`, or an empty string if
/// that call succeeded. The library owns the string, which lasts until the thread's next such call.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_last_error() -> *const c_char {
    let message = LAST_ERROR.try_with(|last| last.borrow().as_ref().map(|text| text.as_ptr()));
    message.ok().flatten().unwrap_or(c"".as_ptr())
}

/// Keeps the message for [`kumiki_last_error`], and returns the code.
pub(crate) fn report(outcome: Result<()>) -> kumiki_result {
    let error = outcome.err();
    let message = error.as_ref().and_then(|e| CString::new(e.message.replace('\0', "\\0")).ok());
    // A host may call from its own exit handlers, when this thread's storage is already gone.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    #[cfg(feature = "gate")]
    let _ = LAST_UNSIGNED_RUN
        .try_with(|last| last.replace(error.as_ref().and_then(|e| e.unsigned_run.clone())));
    error.map_or(kumiki_result::Ok, |error| error.code)
}

/// A run that ended, but whose receipt could not be signed.
#[cfg(feature = "gate")]
#[derive(Clone, Debug)]
pub(crate) struct UnsignedRun {
    pub(crate) kind: OutcomeKind,
    pub(crate) report: Value,
}

/// The run that this thread's latest call failed to sign, if there is one.
#[cfg(feature = "gate")]
pub(crate) fn take_unsigned_run() -> Option<Box<UnsignedRun>> {
    LAST_UNSIGNED_RUN.try_with(RefCell::take).ok().flatten()
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub(crate) code: kumiki_result,
    pub(crate) message: String,
    #[cfg(feature = "gate")]
    unsigned_run: Option<Box<UnsignedRun>>,
}

impl Error {
    pub(crate) fn new(code: kumiki_result, message: impl Display) -> Self {
        Self {
            code,
            message: message.to_string(),
            #[cfg(feature = "gate")]
            unsigned_run: None,
        }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(kumiki_result::InvalidInput, message)
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::new(kumiki_result::Failed, message)
    }

    pub(crate) fn null(argument: &str) -> Self {
        Self::new(kumiki_result::NullArgument, format_args!("`{argument}` is null"))
    }

    #[cfg(any(feature = "catalog", feature = "gate", feature = "postgres"))]
    pub(crate) fn cannot_start(cause: std::io::Error) -> Self {
        Self::failed(format_args!("cannot start the library's threads: {cause}"))
    }

    fn classify(error: impl Display, kinds: &[(bool, kumiki_result)]) -> Self {
        let kind = kinds.iter().find(|(applies, _)| *applies);
        Self::new(kind.map_or(kumiki_result::Failed, |(_, code)| *code), error)
    }
}

impl From<audit::Error> for Error {
    fn from(error: audit::Error) -> Self {
        let kinds = [
            (error.is_outcome_unknown(), kumiki_result::OutcomeUnknown),
            (error.is_invalid_input(), kumiki_result::InvalidInput),
            (error.is_not_found(), kumiki_result::NotFound),
            (error.is_damaged(), kumiki_result::Damaged),
            (error.is_unverified(), kumiki_result::Unverified),
        ];
        Self::classify(error, &kinds)
    }
}

#[cfg(feature = "gate")]
impl From<kumiki::agent_connector::Error> for Error {
    fn from(error: kumiki::agent_connector::Error) -> Self {
        kumiki::Error::from(error).into()
    }
}

#[cfg(feature = "gate")]
impl From<kumiki::Error> for Error {
    fn from(error: kumiki::Error) -> Self {
        let kinds = [
            (error.is_outcome_unknown(), kumiki_result::OutcomeUnknown),
            (error.is_invalid_input(), kumiki_result::InvalidInput),
            (error.is_refused(), kumiki_result::Refused),
        ];
        let mut converted = Self::classify(&error, &kinds);
        if let Some(outcome) = error.unsigned_outcome() {
            let (run_id, kind) = (&outcome.verdict().run_id, outcome.verdict().outcome);
            converted.message = format!(
                "run {run_id} ended as {kind}, but has no receipt: {error}; \
                 fix the cause, and then sign the run with kumiki_gate_reopen"
            );
            converted.unsigned_run =
                Some(Box::new(UnsignedRun { kind, report: json!(outcome.report()) }));
        }
        converted
    }
}

#[cfg(feature = "gate")]
impl Error {
    /// Converts the error of a call that works on the gate's log and not on a run. Such a call
    /// gives the same codes as it would for any other log.
    pub(crate) fn from_gate_log(error: kumiki::Error) -> Self {
        let kinds = [
            (error.is_outcome_unknown(), kumiki_result::OutcomeUnknown),
            (error.is_invalid_input(), kumiki_result::InvalidInput),
            (error.is_not_found(), kumiki_result::NotFound),
            (error.is_damaged(), kumiki_result::Damaged),
            (error.is_unverified(), kumiki_result::Unverified),
            (error.is_refused(), kumiki_result::Refused),
        ];
        Self::classify(error, &kinds)
    }
}

#[cfg(feature = "catalog")]
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let code = match failure.code() {
            Code::EntryNotFound => kumiki_result::NotFound,
            Code::InvalidSpec => kumiki_result::InvalidSpec,
            Code::HandlerNotRegistered => kumiki_result::HandlerNotRegistered,
            Code::InvalidInputs => kumiki_result::InvalidInput,
            Code::Denied => kumiki_result::Refused,
            Code::Timeout => kumiki_result::Timeout,
            Code::HandlerFailed => kumiki_result::HandlerFailed,
            Code::Cancelled => kumiki_result::Cancelled,
            _ => kumiki_result::Failed,
        };
        Self::new(code, failure.message())
    }
}

#[cfg(feature = "catalog")]
impl From<kumiki::catalog::Error> for Error {
    fn from(error: kumiki::catalog::Error) -> Self {
        Self::failed(error)
    }
}

impl From<d8_logic::Error> for Error {
    fn from(error: d8_logic::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<dimension::Error> for Error {
    fn from(error: dimension::Error) -> Self {
        Self::invalid(error)
    }
}
