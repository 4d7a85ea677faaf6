//! Reads and writes the text of keys, notes and proofs, and undoes the changes that editors make to
//! it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::hash::Hash;
use super::line;
use crate::error::{Error, Result};

pub(crate) fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c < ' ' || c == '+')
}

pub(crate) fn decode_hash(text: &str) -> Option<Hash> {
    BASE64.decode(text).ok()?.try_into().ok().map(Hash)
}

pub(crate) fn encode_hash(hash: &Hash) -> String {
    BASE64.encode(hash.0)
}

pub(crate) fn too_large(limit: usize) -> Error {
    Error::invalid(format_args!("it is over the limit of {limit} bytes"))
}

/// Decodes UTF-8, or the UTF-16 with a byte order mark that Windows PowerShell saves. Text with a
/// NUL is refused, because it is in some other encoding.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Error::invalid(
            "it is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8",
        )),
    }
}

/// Undoes what editors, shells and mail do to a saved checkpoint or proof: a byte order mark,
/// CRLF or CR, padded lines, and white space lost or added around the whole.
///
/// None of these can occur in a valid checkpoint or proof, and signatures are checked on the
/// result. Text that was not signed is therefore never accepted.
pub(crate) fn tidy(bytes: &[u8], limit: usize) -> Result<String> {
    if bytes.len() > limit {
        return Err(too_large(limit));
    }
    let mut text = decode_text(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    // Lines are trimmed only if the last signature line is padded. A signed line may really end in
    // a space, but a signature line never does.
    let signature = text.lines().rfind(|line| !line.trim().is_empty());
    if signature.is_some_and(|line| line.ends_with([' ', '\t'])) {
        text = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    }
    Ok(format!("{}\n", text.trim_start_matches(['\u{FEFF}', '\n']).trim_end()))
}

/// Takes the first line if it begins with `prefix`, and returns the rest of that line.
pub(crate) fn take_line<'a>(text: &mut &'a str, prefix: &str) -> Option<&'a str> {
    let (line, rest) = text.strip_prefix(prefix)?.split_once('\n')?;
    *text = rest;
    Some(line)
}

pub(crate) fn take_number(text: &mut &str, prefix: &str) -> Result<u64> {
    take_line(text, prefix)
        .and_then(|digits| line::decimal(digits.as_bytes()))
        .ok_or_else(|| Error::invalid(format_args!("it lacks the line \"{prefix}NUMBER\"")))
}

/// Gives a type with `parse` and `Display` the other conversions from and to its text.
macro_rules! text_form {
    ($type:ty) => {
        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                Self::parse(text)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
                Self::parse(String::deserialize(text)?).map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use text_form;
