//! What every entry point does with its arguments and its panics.
//!
//! Pointers cross as Rust types with the same ABI, so that each signature states its ownership
//! and nothing is cast: `Option<&T>` borrows, `Option<Box<T>>` takes, and
//! `Option<&mut MaybeUninit<T>>` is an out-parameter, whose old content is never read.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::result::{Error, Result, kumiki_result, report};

/// Runs the body of an entry point.
pub(crate) fn entry(body: impl FnOnce() -> Result<()>) -> kumiki_result {
    report(catch_panic(body))
}

/// Runs `body`, and turns a panic into an error.
pub(crate) fn catch_panic<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Error::new(kumiki_result::Panic, format_args!("the library panicked: {text}")))
    })
}

/// Drops what the host has given back. The last error is kept, so that the host can clean up before
/// it reports the error.
pub(crate) fn free<T>(owned: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(owned)));
}

pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::null(name))
}

/// Zeroes an out-parameter. This comes first in every entry point, so that a failed call leaves
/// nothing to free and nothing that looks like an answer.
pub(crate) fn output<'a, T: Default>(
    slot: Option<&'a mut MaybeUninit<T>>,
    name: &str,
) -> Result<&'a mut T> {
    Ok(required(slot, name)?.write(T::default()))
}

/// Zeroes a short answer and the `out` that explains it. Each is zeroed even if the other is null.
pub(crate) fn outputs<'a, A: Default, T: Default>(
    answer: Option<&'a mut MaybeUninit<A>>,
    name: &str,
    out: Option<&'a mut MaybeUninit<T>>,
) -> Result<(&'a mut A, &'a mut T)> {
    let (answer, out) = (output(answer, name), output(out, "out"));
    Ok((answer?, out?))
}

/// The error for an integer that is none of an enum's constants.
pub(crate) fn unknown_constant(argument: &str, number: u32, kind: &str) -> Error {
    Error::invalid(format_args!("`{argument}` is {number}, which is not a {kind}"))
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(entry(|| panic!("at {}\0", 7)), kumiki_result::Panic);
        // SAFETY: the message is a C string that lasts until this thread's next call.
        let message = unsafe { CStr::from_ptr(crate::kumiki_last_error()) };
        assert_eq!(message, c"the library panicked: at 7\\0");
    }
}
