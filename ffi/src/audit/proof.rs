//! Keys, checkpoints and proofs.

use std::mem::MaybeUninit;
use std::sync::Arc;

use kumiki::audit::{
    Checkpoint, ConsistencyProof, InclusionProof, SignedCheckpoint, SignerKey, VerifierKey,
};

use super::log::kumiki_log;
use crate::boundary::{entry, free, output, required};
use crate::json::{write_json, write_text};
use crate::result::{Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// A secret Ed25519 key. No function reveals it, and it is zeroed when freed.
#[derive(Debug)]
pub struct kumiki_signer(pub(crate) Arc<SignerKey>);

/// Loads the key in the file `path`. If the optional `name` is given and there is no such file,
/// it makes a key of that name and saves it there, readable only by its owner.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_signer_open(
    path: kumiki_text<'_>,
    name: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_signer>>>>,
) -> kumiki_result {
    entry(|| {
        let (out, path) = (output(out, "out")?, path.path("path")?);
        *out = Some(Box::new(kumiki_signer(Arc::new(match name.given() {
            Some(name) => SignerKey::load_or_generate(path, name.str("name")?)?,
            None => SignerKey::load(path)?,
        }))));
        Ok(())
    })
}

/// Reads a key from the text of its file, for a host that keeps the key in a secret store.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_signer_parse(
    secret: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_signer>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_signer(Arc::new(secret.str("secret")?.parse()?))));
        Ok(())
    })
}

/// Frees a signer.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_signer_free(signer: Option<Box<kumiki_signer>>) {
    free(signer);
}

/// The public key that verifies this signer's signatures, as text.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_signer_verifier_key(
    signer: Option<&kumiki_signer>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_text(output(out, "out")?, || Ok(required(signer, "signer")?.0.verifier_key())))
}

/// The verifier `key` as a PEM `PUBLIC KEY`, for `cosign` and `openssl`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_key_to_pem(
    key: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_text(output(out, "out")?, || Ok(verifier_key(key)?.to_pem())))
}

/// Signs the log's present size and root. `out` is the text of a C2SP checkpoint: keep it where
/// the log's writers cannot change it.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_checkpoint(
    log: Option<&kumiki_log>,
    signer: Option<&kumiki_signer>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            Ok(required(log, "log")?.0.checkpoint(&*required(signer, "signer")?.0)?)
        })
    })
}

/// Proves that the log holds entry `seq`. `out` is the text of a C2SP tlog-proof, which carries
/// that entry and reveals no other.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_prove(
    log: Option<&kumiki_log>,
    signer: Option<&kumiki_signer>,
    seq: u64,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            Ok(required(log, "log")?.0.prove(seq, &*required(signer, "signer")?.0)?)
        })
    })
}

/// Proves that the log has only grown since it had `old_size` entries. `out` is the proof's text.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_prove_consistency(
    log: Option<&kumiki_log>,
    signer: Option<&kumiki_signer>,
    old_size: u64,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            let (log, signer) = (required(log, "log")?, required(signer, "signer")?);
            Ok(log.0.prove_consistency(old_size, &*signer.0)?)
        })
    })
}

/// Checks that the verifier `key` signed `checkpoint`. `out` is `{origin, size, root}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_checkpoint_verify(
    checkpoint: kumiki_text<'_>,
    key: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_json(output(out, "out")?, || verified_checkpoint(checkpoint, key)))
}

/// Checks a proof from `kumiki_log_prove`, without its log. `out` is `{entry, checkpoint}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_proof_verify(
    proof: kumiki_text<'_>,
    key: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            Ok(InclusionProof::parse(proof.str("proof")?)?.verify(&verifier_key(key)?)?)
        })
    })
}

/// Checks that a proof from `kumiki_log_prove_consistency` extends the older `checkpoint`. `out` is
/// the text of the newer checkpoint, which you keep in place of the older one.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_proof_verify_consistency(
    proof: kumiki_text<'_>,
    checkpoint: kumiki_text<'_>,
    key: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            let proof = ConsistencyProof::parse(proof.str("proof")?)?;
            proof.verify(&verified_checkpoint(checkpoint, key)?, &verifier_key(key)?)?;
            Ok(proof.checkpoint().to_string())
        })
    })
}

pub(crate) fn verifier_key(key: kumiki_text<'_>) -> Result<VerifierKey> {
    Ok(key.str("key")?.parse()?)
}

pub(crate) fn verified_checkpoint(
    checkpoint: kumiki_text<'_>,
    key: kumiki_text<'_>,
) -> Result<Checkpoint> {
    Ok(SignedCheckpoint::parse(checkpoint.str("checkpoint")?)?.verify(&verifier_key(key)?)?)
}
