//! Result codes and their messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;

#[cfg(feature = "catalog")]
use kumiki::catalog::{Code, Failure};
use kumiki::{audit, d8_logic, dimension};

/// Whether a call did its job. Compare it with `KUMIKI_RESULT_OK`: no code is zero.
///
/// Later releases may add codes, but never reuse a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_result {
    /// The call did its job. Its answer, in the out-parameters, may still be bad news.
    Ok = 1000,
    /// A required pointer is null.
    NullArgument = 1001,
    /// Text is not UTF-8.
    InvalidUtf8 = 1002,
    /// An argument is malformed, out of range or over a limit.
    InvalidInput = 1003,
    /// The builder has been built, the callback has answered, or the run has ended.
    AlreadyUsed = 1004,
    /// There is no such log, log entry or catalog entry.
    NotFound = 1005,
    /// The action was denied or was not safe, and was not done.
    Refused = 1006,
    /// A checkpoint, proof, receipt or tree does not verify.
    Unverified = 1007,
    /// A log is not as it was written.
    Damaged = 1008,
    /// An append may or may not have happened. After any other error it has not.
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
}

/// The message of this thread's latest call that returned a `kumiki_result`, or an empty string
/// if that call succeeded. The library owns it, and it lasts until the thread's next such call.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_last_error() -> *const c_char {
    let message = LAST_ERROR.try_with(|last| last.borrow().as_ref().map(|text| text.as_ptr()));
    message.ok().flatten().unwrap_or(c"".as_ptr())
}

/// Keeps the message for [`kumiki_last_error`], and gives the code.
pub(crate) fn report(outcome: Result<()>) -> kumiki_result {
    let error = outcome.err();
    let message = error.as_ref().and_then(|e| CString::new(e.message.replace('\0', "\\0")).ok());
    // A host may call from its own exit handlers, when this thread's storage is already gone.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    error.map_or(kumiki_result::Ok, |error| error.code)
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub(crate) code: kumiki_result,
    pub(crate) message: String,
}

impl Error {
    pub(crate) fn new(code: kumiki_result, message: impl Display) -> Self {
        Self { code, message: message.to_string() }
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
