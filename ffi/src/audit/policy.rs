//! Verifying against a policy of trusted logs and witnesses.

use std::mem::MaybeUninit;

use kumiki::audit::{ConsistencyProof, InclusionProof, Policy, SignedCheckpoint, VerifierKey};
use serde::Deserialize;

use crate::boundary::{entry, free, output, required};
use crate::json::{write_json, write_text};
use crate::result::{Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Which logs are trusted, and which witnesses must have cosigned their checkpoints.
#[derive(Debug)]
pub struct kumiki_policy(pub(crate) Policy);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PolicyOptions {
    key: Option<VerifierKey>,
    origin: Option<String>,
}

fn narrow(mut policy: Policy, options: kumiki_text<'_>) -> Result<Box<kumiki_policy>> {
    let PolicyOptions { key, origin } = options.options("options")?;
    if let Some(key) = key {
        policy = policy.key(key)?;
    }
    Ok(Box::new(kumiki_policy(origin.into_iter().fold(policy, Policy::origin))))
}

/// Reads the text of a C2SP tlog-policy. The optional `options` are `{key?, origin?}`: the only
/// verifier key to trust, and the origin of the only log to accept.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_parse(
    text: kumiki_text<'_>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_policy>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(narrow(Policy::parse(text.str("text")?)?, options)?);
        Ok(())
    })
}

/// As `kumiki_policy_parse`, for the policy in the file `path`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_load(
    path: kumiki_text<'_>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_policy>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(narrow(Policy::load(path.path("path")?)?, options)?);
        Ok(())
    })
}

/// Frees a policy.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_free(policy: Option<Box<kumiki_policy>>) {
    free(policy);
}

/// As `kumiki_checkpoint_verify`, with a policy in place of a key. `out` also has the verified
/// `cosignatures`, each as `{witness, time}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_verify_checkpoint(
    policy: Option<&kumiki_policy>,
    checkpoint: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let policy = &required(policy, "policy")?.0;
            Ok(SignedCheckpoint::parse(checkpoint.str("checkpoint")?)?.verify_with(policy)?)
        })
    })
}

/// As `kumiki_proof_verify`, with a policy in place of a key.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_verify_proof(
    policy: Option<&kumiki_policy>,
    proof: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let policy = &required(policy, "policy")?.0;
            Ok(InclusionProof::parse(proof.str("proof")?)?.verify_with(policy)?)
        })
    })
}

/// As `kumiki_proof_verify_consistency`, with a policy that both checkpoints must satisfy.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_verify_consistency(
    policy: Option<&kumiki_policy>,
    proof: kumiki_text<'_>,
    checkpoint: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            let policy = &required(policy, "policy")?.0;
            let proof = ConsistencyProof::parse(proof.str("proof")?)?;
            let old = SignedCheckpoint::parse(checkpoint.str("checkpoint")?)?;
            proof.verify_with(&old.verify_with(policy)?, policy)?;
            Ok(proof.checkpoint().to_string())
        })
    })
}
