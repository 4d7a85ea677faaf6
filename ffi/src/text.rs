//! Text in both directions. Every read of text through a raw pointer is in this module.

use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;
use std::path::Path;
use std::slice;

use crate::boundary::free;
use crate::result::{Error, Result, kumiki_result};

/// The longest text that any function reads, in bytes.
pub const KUMIKI_MAX_TEXT_BYTES: usize = 64 * 1024 * 1024;

/// Borrowed UTF-8 text. The library copies whatever it keeps.
///
/// Text from the host needs no NUL at its end. Pass `KUMIKI_NONE` to leave out an optional
/// argument; empty text counts as given. Text passed to a callback has a NUL after its `len` bytes,
/// and lasts until the callback returns.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct kumiki_text<'a> {
    /// The first byte.
    data: *const c_char,
    /// The number of bytes.
    len: usize,
    lifetime: PhantomData<&'a [u8]>,
}

/// A NUL-terminated UTF-8 string that the library has allocated. Read it for as long as you like,
/// never change it, and give it back to `kumiki_string_free`.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct kumiki_string(*const c_char);

/// Borrows a C string as text. A null pointer gives `KUMIKI_NONE`.
///
/// # Safety
///
/// The string must end in a NUL and outlive the text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kumiki_text_of<'a>(string: *const c_char) -> kumiki_text<'a> {
    if string.is_null() {
        return kumiki_text::default();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(string) }.to_bytes().into()
}

/// Frees a string.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_string_free(string: kumiki_string) {
    free(string);
}

impl<'a> kumiki_text<'a> {
    /// The text's bytes. `name` is the argument's name, for error messages.
    pub(crate) fn bytes(self, name: &str) -> Result<&'a [u8]> {
        if self.data.is_null() {
            return Err(Error::null(name));
        }
        if self.len > KUMIKI_MAX_TEXT_BYTES {
            return Err(Error::invalid(format_args!(
                "`{name}` has {} bytes, and the limit is {KUMIKI_MAX_TEXT_BYTES}",
                self.len
            )));
        }
        // SAFETY: Rust makes text only from a slice that lives for `'a`, and the header asks the
        // same of C.
        Ok(unsafe { slice::from_raw_parts(self.data.cast(), self.len) })
    }

    pub(crate) fn str(self, name: &str) -> Result<&'a str> {
        str::from_utf8(self.bytes(name)?).map_err(|cause| {
            Error::new(kumiki_result::InvalidUtf8, format_args!("`{name}` is not UTF-8: {cause}"))
        })
    }

    pub(crate) fn path(self, name: &str) -> Result<&'a Path> {
        match self.str(name)? {
            // An empty path is refused, because it would mean the current directory but more likely
            // comes from an unset variable.
            "" => Err(Error::invalid(format_args!("`{name}` is an empty path"))),
            path if path.contains('\0') => Err(Error::invalid(format_args!(
                "`{name}` holds a NUL; its length must not count the one that ends a C string"
            ))),
            path => Ok(Path::new(path)),
        }
    }

    /// `None` for an optional argument that was left out. Empty text counts as given, so that an
    /// empty checkpoint or path cannot switch a check off.
    pub(crate) fn given(self) -> Option<Self> {
        Some(self).filter(|text| !text.data.is_null() || text.len > 0)
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for kumiki_text<'a> {
    fn from(text: &'a T) -> Self {
        let bytes = text.as_ref();
        Self { data: bytes.as_ptr().cast(), len: bytes.len(), lifetime: PhantomData }
    }
}

/// Text to lend to a callback.
#[cfg(any(feature = "catalog", feature = "gate"))]
pub(crate) struct Lent(String);

#[cfg(any(feature = "catalog", feature = "gate"))]
impl Lent {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self(text.into() + "\0")
    }

    pub(crate) fn text(&self) -> kumiki_text<'_> {
        kumiki_text { len: self.0.len() - 1, ..self.0.as_str().into() }
    }
}

impl kumiki_string {
    pub(crate) fn new(text: impl Into<Vec<u8>>) -> Result<Self> {
        let string = CString::new(text)
            .map_err(|_| Error::invalid("the result holds a NUL, so it cannot be a C string"))?;
        Ok(Self(string.into_raw()))
    }

    /// The string, unless it is null.
    pub fn as_c_str(&self) -> Option<&CStr> {
        // SAFETY: a pointer that is not null came from `CString::into_raw`, and `self` owns it.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

impl Drop for kumiki_string {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: as in `as_c_str`, and the host may not change the string.
            drop(unsafe { CString::from_raw(self.0.cast_mut()) });
        }
    }
}
