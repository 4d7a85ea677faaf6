//! C2SP tlog-cosignature: the keys of witnesses, and what they sign.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use serde::Serialize;

use super::claims::Claims;
use super::keys::{SECRET_PREFIX, VerifierKey};
use crate::error::{Error, Result};

const ED25519_LOG: u8 = 1;
const ED25519_WITNESS: u8 = 4;
const ML_DSA_44_WITNESS: u8 = 6;

/// A witness's verified statement that a checkpoint extends every earlier checkpoint that the
/// witness has cosigned for that log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cosignature {
    witness: String,
    time: Timestamp,
}

impl Cosignature {
    /// The name of the witness's key.
    pub fn witness(&self) -> &str {
        &self.witness
    }

    /// When the witness cosigned, by its own clock. The entries that the checkpoint covers existed
    /// by then.
    pub fn time(&self) -> Timestamp {
        self.time
    }
}

/// A witness's public key, written `name+id+key` as in a [`Policy`](crate::Policy).
///
/// It is Ed25519 (type 4), or with the `witness-ml-dsa` feature ML-DSA-44 (type 6). The same
/// Ed25519 key is written differently for a witness than for a log. `WitnessKey::from` converts a
/// [`VerifierKey`].
#[derive(Clone, PartialEq, Eq)]
pub struct WitnessKey(Algorithm);

#[derive(Clone, PartialEq, Eq)]
enum Algorithm {
    Ed25519(Box<VerifierKey>),
    #[cfg(feature = "witness-ml-dsa")]
    MlDsa44 {
        name: String,
        key: Box<[u8; 1312]>,
    },
}

impl From<VerifierKey> for WitnessKey {
    fn from(key: VerifierKey) -> Self {
        Self(Algorithm::Ed25519(Box::new(key)))
    }
}

impl WitnessKey {
    /// The key's name.
    pub fn name(&self) -> &str {
        self.parts().0
    }

    pub(super) fn public_key(&self) -> &[u8] {
        self.parts().2
    }

    pub(crate) fn id(&self) -> [u8; 4] {
        let (name, key_type, public_key) = self.parts();
        super::keys::key_id(name, key_type, public_key)
    }

    fn parts(&self) -> (&str, u8, &[u8]) {
        match &self.0 {
            Algorithm::Ed25519(key) => (key.name(), ED25519_WITNESS, key.public_key()),
            #[cfg(feature = "witness-ml-dsa")]
            Algorithm::MlDsa44 { name, key } => (name, ML_DSA_44_WITNESS, &key[..]),
        }
    }

    /// Verifies a cosignature of the checkpoint `text`. `line` is what follows the key's id in the
    /// signature line: a time and a signature.
    #[cfg_attr(not(feature = "witness-ml-dsa"), expect(unused_variables))]
    pub(crate) fn verify(&self, line: &[u8], text: &str, claims: &Claims) -> Result<Cosignature> {
        let check = || {
            let (seconds, signature) = line.split_first_chunk()?;
            let seconds = u64::from_be_bytes(*seconds);
            let holds = match &self.0 {
                Algorithm::Ed25519(key) => key.verifies(&ed25519_message(seconds, text), signature),
                #[cfg(feature = "witness-ml-dsa")]
                Algorithm::MlDsa44 { name, key } => {
                    let key = ml_dsa::VerifyingKey::<ml_dsa::MlDsa44>::decode(&(**key).into());
                    let message = ml_dsa_message(name, seconds, claims)?;
                    key.verify_with_context(&message, &[], &signature.try_into().ok()?)
                }
            };
            // A time of 0 is refused, because with it the cosigner does not claim that this is the
            // latest checkpoint that it knows.
            let time = Timestamp::from_second(seconds.try_into().ok()?).ok()?;
            (holds && seconds > 0).then(|| Cosignature { witness: self.name().to_owned(), time })
        };
        check().ok_or_else(|| {
            let name = self.name();
            Error::unverified(format_args!("the cosignature of {name} does not match its text"))
        })
    }

    fn parse(text: &str) -> Result<Self> {
        if text.starts_with(SECRET_PREFIX) {
            return Err(Error::invalid("this is a signer key, which must be kept secret"));
        }
        let [name, _, encoded] = text.splitn(3, '+').collect::<Vec<_>>()[..] else {
            return Err(Error::invalid("it does not have the form name+id+key"));
        };
        let bytes =
            BASE64.decode(encoded).map_err(|_| Error::invalid("it does not end in base64"))?;
        let wrong_length = |_| Error::invalid("its key is not of the length that its type has");
        let key = match bytes.split_first() {
            Some((&ED25519_WITNESS, key)) => {
                Self::from(VerifierKey::new(name, key.try_into().map_err(wrong_length)?)?)
            }
            #[cfg(feature = "witness-ml-dsa")]
            Some((&ML_DSA_44_WITNESS, key)) if super::text::is_name(name) => {
                let key = Box::new(key.try_into().map_err(wrong_length)?);
                Self(Algorithm::MlDsa44 { name: name.to_owned(), key })
            }
            #[cfg(not(feature = "witness-ml-dsa"))]
            Some((&ML_DSA_44_WITNESS, _)) => {
                return Err(Error::invalid("an ML-DSA-44 key needs the witness-ml-dsa feature"));
            }
            Some((&ED25519_LOG, _)) => {
                let meant = Self::from(text.parse::<VerifierKey>()?);
                let cause = format!("it is written as a log's key; as a witness's it is {meant}");
                return Err(Error::invalid(cause));
            }
            _ => return Err(Error::invalid("it is not a named Ed25519 or ML-DSA-44 key")),
        };
        if key.to_string() != text {
            return Err(Error::invalid("its id does not match its name and key"));
        }
        Ok(key)
    }
}

/// What an Ed25519 witness signs for the checkpoint `text`.
pub(crate) fn ed25519_message(seconds: u64, text: &str) -> Vec<u8> {
    format!("cosignature/v1\ntime {seconds}\n{text}").into_bytes()
}

/// What an ML-DSA-44 witness signs: the subtree from 0 to the checkpoint's size.
#[cfg(feature = "witness-ml-dsa")]
fn ml_dsa_message(name: &str, seconds: u64, claims: &Claims) -> Option<Vec<u8>> {
    let parts: [&[u8]; _] = [
        b"subtree/v1\n\0",
        &[name.len().try_into().ok()?],
        name.as_bytes(),
        &seconds.to_be_bytes(),
        &[claims.origin.len().try_into().ok()?],
        claims.origin.as_bytes(),
        &0u64.to_be_bytes(),
        &claims.size.to_be_bytes(),
        claims.root.as_bytes(),
    ];
    Some(parts.concat())
}

impl FromStr for WitnessKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{FEFF}').trim();
        Self::parse(text).map_err(|error| error.during("read the witness's key"))
    }
}

impl fmt::Display for WitnessKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, key_type, public_key) = self.parts();
        let key = BASE64.encode([&[key_type], public_key].concat());
        write!(f, "{name}+{:08x}+{key}", u32::from_be_bytes(self.id()))
    }
}

impl fmt::Debug for WitnessKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WitnessKey({}+{:08x})", self.name(), u32::from_be_bytes(self.id()))
    }
}
