//! C2SP signed notes: a text, an empty line, and signature lines.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::keys::{Signer, VerifierKey};
use super::text;
use crate::error::{Error, Result};

pub(crate) const MAX_NOTE_BYTES: usize = 128 << 10;
pub(crate) const MAX_SIGNATURES: usize = 100;
const DASH: &str = "\u{2014} ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Note {
    /// The signed text, which ends in an LF. Do not trust it until [`Note::verify`] has passed.
    pub(crate) text: String,
    pub(crate) signatures: Vec<SignatureLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SignatureLine {
    name: String,
    /// The key's id, then the signature.
    bytes: Vec<u8>,
}

impl Note {
    pub(crate) fn sign(text: String, signer: &dyn Signer) -> Result<Self> {
        let (key, signature) = (signer.verifier_key(), signer.sign_checked(text.as_bytes())?);
        Ok(Self { text, signatures: vec![SignatureLine::new(key.name(), key.id(), &signature)] })
    }

    pub(crate) fn parse(note: &str) -> Result<Self> {
        if note.len() > MAX_NOTE_BYTES {
            return Err(text::too_large(MAX_NOTE_BYTES));
        }
        if note.bytes().any(|byte| byte < b' ' && byte != b'\n') {
            return Err(Error::invalid("it holds a control character"));
        }
        let (text, lines) = note
            .rsplit_once("\n\n")
            .and_then(|(text, lines)| Some((text, lines.strip_suffix('\n')?)))
            .ok_or_else(|| Error::invalid("it does not end in an empty line and signatures"))?;
        let signatures: Vec<_> =
            (lines.split('\n').map(SignatureLine::parse)).collect::<Option<_>>().ok_or_else(
                || Error::invalid("a signature line is not an em dash, a name and base64"),
            )?;
        if signatures.len() > MAX_SIGNATURES {
            return Err(Error::invalid(format_args!("it has over {MAX_SIGNATURES} signatures")));
        }
        Ok(Self { text: format!("{text}\n"), signatures })
    }

    /// The signatures by the key with this name and id, each without the leading id.
    pub(crate) fn signatures_by<'a>(
        &'a self,
        name: &'a str,
        id: [u8; 4],
    ) -> impl Iterator<Item = &'a [u8]> {
        self.signatures.iter().filter_map(move |line| line.signature_by(name, id))
    }

    /// Whether a line claims to be by `key`. Only [`Note::verify`] shows that it is.
    pub(crate) fn names(&self, key: &VerifierKey) -> bool {
        self.signatures_by(key.name(), key.id()).next().is_some()
    }

    /// Checks that there is at least one signature by `key`, and that all of them are valid.
    /// Signatures by other keys are skipped.
    pub(crate) fn verify(&self, key: &VerifierKey) -> Result<()> {
        let name = key.name();
        let mut own = self.signatures_by(name, key.id()).peekable();
        if own.peek().is_none() {
            Err(Error::unverified(format_args!("it is not signed by the given key of {name}")))
        } else if own.all(|signature| key.verifies(self.text.as_bytes(), signature)) {
            Ok(())
        } else {
            Err(Error::unverified(format_args!("the signature of {name} does not match its text")))
        }
    }
}

impl SignatureLine {
    pub(crate) fn new(name: &str, id: [u8; 4], signature: &[u8]) -> Self {
        Self { name: name.to_owned(), bytes: [&id, signature].concat() }
    }

    pub(crate) fn signature_by(&self, name: &str, id: [u8; 4]) -> Option<&[u8]> {
        self.bytes.strip_prefix(&id).filter(|_| self.name == name)
    }

    pub(crate) fn parse(line: &str) -> Option<Self> {
        let (name, encoded) = line.strip_prefix(DASH)?.split_once(' ')?;
        let bytes = BASE64.decode(encoded).ok().filter(|bytes| bytes.len() > 4)?;
        text::is_name(name).then(|| Self { name: name.to_owned(), bytes })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        self.signatures.iter().try_for_each(|line| line.fmt(f))
    }
}

impl fmt::Display for SignatureLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{DASH}{} {}", self.name, BASE64.encode(&self.bytes))
    }
}
