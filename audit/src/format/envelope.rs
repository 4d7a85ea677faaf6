//! DSSE, the envelope of in-toto attestations.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Serialize;

use super::keys::Signer;
use crate::error::Result;

/// A payload that is signed as [DSSE](https://github.com/secure-systems-lab/dsse) specifies, for
/// tools such as `cosign` to verify with [`VerifierKey::to_pem`](crate::VerifierKey::to_pem). Its
/// `Display` is its JSON form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload_type: String,
    payload: String,
    signatures: [EnvelopeSignature; 1],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct EnvelopeSignature {
    /// Always empty. Each verifier has its own scheme of key ids, and skips a signature with an id
    /// that it does not recognise.
    keyid: &'static str,
    sig: String,
}

impl Envelope {
    /// Signs `payload`, whose media type is `payload_type`.
    ///
    /// It is safe to use a log's key, because the signature can never pass for that of a
    /// checkpoint. The signed bytes begin with `DSSEv1` and a space, and no origin that this crate
    /// writes has a space.
    pub fn sign(payload_type: &str, payload: &[u8], signer: &dyn Signer) -> Result<Self> {
        let header = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
        let signature = signer.sign_checked(&[header.as_bytes(), payload].concat())?;
        Ok(Self {
            payload_type: payload_type.to_owned(),
            payload: BASE64.encode(payload),
            signatures: [EnvelopeSignature { keyid: "", sig: BASE64.encode(signature) }],
        })
    }
}

impl fmt::Display for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
