//! Accepts the content of a file as either `str` or `bytes`.
//!
//! Python's `read_text` uses the locale's encoding and cannot detect UTF-16. Callers can pass
//! `read_bytes()` instead, and the bytes then go unchanged to the library's reader.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::error::{Error, Result};

/// The bytes of a `bytes` object, or a `str` in UTF-8.
pub(crate) struct Text(Vec<u8>);

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(text) = value.cast::<PyString>() {
            return Ok(Self(text.to_str()?.into()));
        }
        if let Ok(bytes) = value.cast::<PyBytes>() {
            return Ok(Self(bytes.as_bytes().into()));
        }
        Err(PyTypeError::new_err(format!(
            "expected str or bytes, not {}; for a file, give path.read_bytes()",
            value.get_type().name()?
        )))
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and drops the mark. This is only for keys,
/// logic tables and logic proofs, whose parsers in the libraries take a string and not bytes.
#[pyfunction]
pub(crate) fn decode(text: Text) -> Result<String> {
    match encoding_rs::UTF_8.decode(&text.0) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Error::invalid(
            "the text is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8",
        )),
    }
}
