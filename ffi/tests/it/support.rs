//! Turns out-parameters into results, and checks on every call the rules that all calls share.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::Debug;
use std::mem::MaybeUninit;
use std::path::Path;

use kumiki_ffi::*;
use serde_json::Value;

pub(crate) type Answer<T> = Result<T, (kumiki_result, String)>;
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

pub(crate) fn none() -> kumiki_text<'static> {
    kumiki_text::default()
}

pub(crate) fn path(path: &Path) -> kumiki_text<'_> {
    path.to_str().unwrap().into()
}

pub(crate) fn answer(result: kumiki_result) -> Answer<()> {
    // SAFETY: the message is a C string that lasts until this thread's next call.
    let message = unsafe { CStr::from_ptr(kumiki_last_error()) }.to_str().unwrap().to_owned();
    assert_eq!(message.is_empty(), result == kumiki_result::Ok, "{result:?}: {message}");
    if result == kumiki_result::Ok { Ok(()) } else { Err((result, message)) }
}

/// Calls with an out-parameter full of rubbish, which a failure must leave zeroed.
pub(crate) fn value<T>(call: impl FnOnce(Out<'_, T>) -> kumiki_result) -> Answer<T> {
    let mut slot = MaybeUninit::<T>::uninit();
    // SAFETY: a `MaybeUninit` may hold any bytes.
    unsafe { slot.as_mut_ptr().write_bytes(0xAA, 1) };
    let answer = answer(call(Some(&mut slot)));
    // SAFETY: every byte was written above, and no out-parameter has padding.
    let bytes = unsafe { std::slice::from_raw_parts(slot.as_ptr().cast::<u8>(), size_of::<T>()) };
    assert!(answer.is_ok() || bytes.iter().all(|byte| *byte == 0), "{answer:?} left {bytes:?}");
    // SAFETY: a call that succeeds writes its out-parameters.
    answer.map(|()| unsafe { slot.assume_init() })
}

pub(crate) fn handle<T>(
    call: impl FnOnce(Out<'_, Option<Box<T>>>) -> kumiki_result,
) -> Answer<Box<T>> {
    value(call).map(Option::unwrap)
}

pub(crate) fn string(call: impl FnOnce(Out<'_, kumiki_string>) -> kumiki_result) -> Answer<String> {
    let string = value(call)?;
    let text = string.as_c_str().unwrap().to_str().unwrap().to_owned();
    kumiki_string_free(string);
    Ok(text)
}

pub(crate) fn json(call: impl FnOnce(Out<'_, kumiki_string>) -> kumiki_result) -> Answer<Value> {
    string(call).map(|text| serde_json::from_str(&text).unwrap())
}

/// For calls that give a short answer and JSON that explains it.
pub(crate) fn judged<T>(
    call: impl FnOnce(Out<'_, T>, Out<'_, kumiki_string>) -> kumiki_result,
) -> Answer<(T, Value)> {
    let mut report = Value::Null;
    let short = value(|short| {
        json(|out| call(short, out)).map_or_else(
            |(code, _)| code,
            |json| {
                report = json;
                kumiki_result::Ok
            },
        )
    })?;
    Ok((short, report))
}

#[track_caller]
pub(crate) fn assert_fails<T: Debug>(answer: Answer<T>, code: kumiki_result, cause: &str) {
    let (found, message) = answer.unwrap_err();
    assert!(found == code && message.contains(cause), "{found:?}: {message}");
}

/// `kumiki_text` as the header declares it.
#[repr(C)]
pub(crate) struct RawText {
    pub data: *const c_char,
    pub len: usize,
}

/// Reads text that was lent to a callback, both by its length and as a C string.
pub(crate) fn read(text: kumiki_text<'_>) -> String {
    // SAFETY: the layouts are the same, and the header promises a NUL after lent text.
    let (text, len) = unsafe {
        let RawText { data, len } = std::mem::transmute::<kumiki_text<'_>, RawText>(text);
        (CStr::from_ptr(data).to_str().unwrap(), len)
    };
    assert_eq!(text.len(), len);
    text.to_owned()
}

/// Gives `call` an event callback and user data that lead to `listener`.
pub(crate) fn listening<T>(
    mut listener: impl FnMut(Value),
    call: impl FnOnce(kumiki_event_callback, *mut c_void) -> T,
) -> T {
    extern "C" fn relay(user_data: *mut c_void, event: kumiki_text<'_>) {
        // SAFETY: this is the reference below, and events come one at a time during the call.
        let listener = unsafe { &mut *user_data.cast::<&mut dyn FnMut(Value)>() };
        listener(serde_json::from_str(&read(event)).unwrap());
    }
    let mut listener: &mut dyn FnMut(Value) = &mut listener;
    call(Some(relay), (&raw mut listener).cast())
}

pub(crate) fn open_log(dir: &Path) -> Box<kumiki_log> {
    handle(|out| kumiki_log_open(path(dir), none(), out)).unwrap()
}

/// The `result` of each entry in a log.
pub(crate) fn logged_results(dir: &Path) -> Vec<Value> {
    let entries = json(|out| kumiki_log_read(path(dir), none(), usize::MAX, out)).unwrap();
    entries.as_array().unwrap().iter().map(|entry| entry["result"].clone()).collect()
}

pub(crate) fn agent(spec: &Value) -> Box<kumiki_agent> {
    handle(|out| kumiki_agent_new((&spec.to_string()).into(), None, out)).unwrap()
}

/// Gives the library a Rust closure as user data, with the function that frees it.
pub(crate) fn into_user_data<F: ?Sized>(body: Box<F>) -> (*mut c_void, kumiki_free_callback) {
    extern "C" fn free<F: ?Sized>(user_data: *mut c_void) {
        // SAFETY: this is the box below, which the library frees once.
        drop(unsafe { Box::from_raw(user_data.cast::<Box<F>>()) });
    }
    (Box::into_raw(Box::new(body)).cast(), Some(free::<F>))
}
