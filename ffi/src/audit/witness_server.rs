//! Being a witness for logs that are kept elsewhere.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::Arc;

use kumiki::audit::{self, Signer, SignerKey, VerifierKey, Witness};
use serde_json::json;

use super::proof::kumiki_signer;
use crate::boundary::{entry, free, output, required};
use crate::json::{write_json, write_text};
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// Cosigns a log's checkpoint only if it extends the last checkpoint of that log. The host provides
/// the HTTP server.
#[derive(Debug)]
pub struct kumiki_witness(Witness);

/// Shares one key between a witness, which must own its signer, and the host's handle.
struct SharedKey(Arc<SignerKey>);

impl Signer for SharedKey {
    fn verifier_key(&self) -> VerifierKey {
        self.0.verifier_key()
    }

    fn sign(&self, message: &[u8]) -> audit::Result<[u8; 64]> {
        self.0.sign(message)
    }
}

/// Opens the witness whose state is in `dir`, which is created if need be. `logs` names the logs
/// that the witness serves. It is an object with a list of verifier keys under each log's origin.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witness_open(
    dir: kumiki_text<'_>,
    signer: Option<&kumiki_signer>,
    logs: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_witness>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let logs: BTreeMap<String, Vec<VerifierKey>> = logs.object("logs")?;
        let signer = SharedKey(required(signer, "signer")?.0.clone());
        let mut witness = Witness::open(dir.path("dir")?, signer)?;
        for (origin, keys) in logs {
            witness = keys.into_iter().fold(witness, |witness, key| witness.log(&origin, key));
        }
        *out = Some(Box::new(kumiki_witness(witness)));
        Ok(())
    })
}

/// Frees a witness. Its state stays.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witness_free(witness: Option<Box<kumiki_witness>>) {
    free(witness);
}

/// The key to put in a policy's `witness` line.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witness_key(
    witness: Option<&kumiki_witness>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_text(output(out, "out")?, || Ok(required(witness, "witness")?.0.key())))
}

/// Answers the body of a POST to `/add-checkpoint`. `out` is the HTTP response to send, as
/// `{status, contentType, body}`; a refusal is such a response too.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witness_add_checkpoint(
    witness: Option<&kumiki_witness>,
    request: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            // The request is read as bytes, so that a client that sends invalid UTF-8 gets a
            // response too.
            let response =
                required(witness, "witness")?.0.add_checkpoint(request.bytes("request")?);
            Ok(json!({
                "status": response.status(),
                "contentType": response.content_type(),
                "body": response.body(),
            }))
        })
    })
}
