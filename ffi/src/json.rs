//! JSON arguments and results, and just enough of JSON for hosts that have no library for it.

use std::mem::MaybeUninit;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::boundary::{entry, output};
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Writes `text` as a JSON string, quotes included, so that it can be put into JSON safely.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_json_quote(
    text: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_json(output(out, "out")?, || text.str("text")))
}

/// Picks a value out of `json` by an RFC 6901 pointer, such as `/checks/0/name`. A string comes
/// without quotes or escapes, and any other value as JSON. A missing value is
/// `KUMIKI_RESULT_NOT_FOUND`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_json_get(
    json: kumiki_text<'_>,
    pointer: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            let (json, pointer): (Value, _) = (json.json("json")?, pointer.str("pointer")?);
            match json.pointer(pointer) {
                Some(Value::String(text)) => Ok(text.clone()),
                Some(other) => Ok(other.to_string()),
                None if !pointer.starts_with('/') => Err(Error::invalid(format_args!(
                    "`pointer` is {pointer:?}, but must begin with a /"
                ))),
                None => Err(Error::new(
                    kumiki_result::NotFound,
                    format_args!("`json` has nothing at {pointer:?}"),
                )),
            }
        })
    })
}

impl<'a> kumiki_text<'a> {
    /// Any JSON value. Errors name the argument and the member.
    pub(crate) fn json<T: Deserialize<'a>>(self, name: &str) -> Result<T> {
        let mut reader = serde_json::Deserializer::from_str(self.json_source(name)?);
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::invalid(format_args!("cannot read `{name}`: {cause}"))
        };
        let value = serde_path_to_error::deserialize(&mut reader).map_err(|e| unreadable(&e))?;
        reader.end().map_err(|cause| unreadable(&cause))?;
        Ok(value)
    }

    /// A JSON object. Anything else is refused first, because serde would also read a struct from a
    /// list of its members' values.
    pub(crate) fn object<T: Deserialize<'a>>(self, name: &str) -> Result<T> {
        if !self.json_source(name)?.trim_start().starts_with('{') {
            return Err(Error::invalid(format_args!("`{name}` must be a JSON object")));
        }
        self.json(name)
    }

    /// An object that may be left out.
    pub(crate) fn options<T: Deserialize<'a> + Default>(self, name: &str) -> Result<T> {
        match self.given() {
            Some(text) if !matches!(text.json_source(name)?.trim(), "" | "null") => {
                text.object(name)
            }
            _ => Ok(T::default()),
        }
    }

    /// The text without a byte order mark, which is there when a host passes on a file as an editor
    /// saved it.
    fn json_source(self, name: &str) -> Result<&'a str> {
        Ok(self.str(name)?.trim_start_matches('\u{FEFF}'))
    }
}

/// A path in a JSON argument. An empty path is refused, as it is by [`kumiki_text::path`].
#[cfg(any(feature = "catalog", feature = "gate"))]
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct JsonPath(pub(crate) std::path::PathBuf);

#[cfg(any(feature = "catalog", feature = "gate"))]
impl TryFrom<String> for JsonPath {
    type Error = &'static str;

    fn try_from(path: String) -> Result<Self, Self::Error> {
        if path.is_empty() { Err("the path is empty") } else { Ok(Self(path.into())) }
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<kumiki_string> {
    let json = serde_json::to_vec(value)
        .map_err(|cause| Error::failed(format_args!("cannot write the result as JSON: {cause}")))?;
    kumiki_string::new(json)
}

/// Sets `out` to what `make` gives, as JSON.
pub(crate) fn write_json<T: Serialize>(
    out: &mut kumiki_string,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    *out = to_json(&make()?)?;
    Ok(())
}

/// Sets `out` to what `make` gives, as plain text.
pub(crate) fn write_text<T: ToString>(
    out: &mut kumiki_string,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    *out = kumiki_string::new(make()?.to_string())?;
    Ok(())
}
