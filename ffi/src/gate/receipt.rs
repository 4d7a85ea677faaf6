//! Verifying, witnessing and attesting the gate's receipts.

use std::mem::MaybeUninit;

use kumiki::{Receipt, truth_value};
use serde_json::json;

use super::handle::{kumiki_gate, kumiki_outcome, reopen_accepted};
use crate::agent::call_thread::block_on;
#[cfg(feature = "witness")]
use crate::audit::{describe_failures, kumiki_witnesses};
use crate::audit::{kumiki_policy, kumiki_signer, verifier_key};
use crate::boundary::{entry, output, outputs, required};
use crate::json::{to_json, write_json};
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Checks a receipt's text against a verifier `key` that you trust. If the optional directory
/// `tree` is given, it must hold exactly what was judged. It starts no process.
///
/// A receipt that verifies may record a rejection, so look at `outcome`. `out` is the signed
/// verdict, `{runId, outcome, reason, contractHash, ...}`, with `checkpoint` and `truthValue`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_receipt_verify(
    receipt: kumiki_text<'_>,
    key: kumiki_text<'_>,
    tree: kumiki_text<'_>,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let receipt = Receipt::verify(receipt.str("receipt")?, &verifier_key(key)?);
        (*outcome, *out) = conclude(receipt, tree)?;
        Ok(())
    })
}

/// As `kumiki_receipt_verify`, for the receipt in the file `path`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_receipt_verify_file(
    path: kumiki_text<'_>,
    key: kumiki_text<'_>,
    tree: kumiki_text<'_>,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let receipt = Receipt::verify_file(path.path("path")?, &verifier_key(key)?);
        (*outcome, *out) = conclude(receipt, tree)?;
        Ok(())
    })
}

/// As `kumiki_receipt_verify`, with a policy in place of a key, which can demand witnesses.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_verify_receipt(
    policy: Option<&kumiki_policy>,
    receipt: kumiki_text<'_>,
    tree: kumiki_text<'_>,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let receipt = Receipt::verify_with(receipt.str("receipt")?, &required(policy, "policy")?.0);
        (*outcome, *out) = conclude(receipt, tree)?;
        Ok(())
    })
}

/// As `kumiki_policy_verify_receipt`, for the receipt in the file `path`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_policy_verify_receipt_file(
    policy: Option<&kumiki_policy>,
    path: kumiki_text<'_>,
    tree: kumiki_text<'_>,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let receipt = Receipt::verify_file_with(path.path("path")?, &required(policy, "policy")?.0);
        (*outcome, *out) = conclude(receipt, tree)?;
        Ok(())
    })
}

/// Replaces a run's receipt with one that a quorum of `witnesses` has cosigned. `out` is `{receipt,
/// failures}`: the receipt's path, and the witnesses that did not cosign, as for
/// `kumiki_witnesses_checkpoint`. Without a quorum the result is `KUMIKI_RESULT_UNVERIFIED`, and
/// the receipt stays as it was.
#[cfg(feature = "witness")]
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_witness(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    witnesses: Option<&kumiki_witnesses>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (supervisor, run_id) = (&required(gate, "gate")?.0, run_id.str("run_id")?);
            let witnesses = &required(witnesses, "witnesses")?.0;
            block_on(async || {
                let run = supervisor.reopen(run_id).await?;
                let failures = supervisor.witness(&run.outcome, witnesses).await;
                let failures = describe_failures(&failures.map_err(Error::from_gate_log)?);
                let receipt = run.receipt.as_ref().map(|path| path.to_string_lossy());
                Ok(json!({"receipt": receipt, "failures": failures}))
            })
        })
    })
}

/// Verifies a run again, and signs an in-toto statement that its patch passed its checks. `out` is
/// a DSSE envelope, for tools such as `cosign`. If the run was not accepted, the result is
/// `KUMIKI_RESULT_REFUSED`, because those tools check only the signature and would print "Verified
/// OK" for a failed run too.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_attest(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (supervisor, run_id) = (&required(gate, "gate")?.0, run_id.str("run_id")?);
            block_on(async || {
                let accepted = reopen_accepted(supervisor, run_id, "attest").await?;
                Ok(supervisor.attest(&accepted).await?)
            })
        })
    })
}

/// As `kumiki_gate_attest`, for the text of a receipt that the verifier `key` must have signed. The
/// statement is signed by `signer`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_receipt_attest(
    receipt: kumiki_text<'_>,
    key: kumiki_text<'_>,
    signer: Option<&kumiki_signer>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let receipt = Receipt::verify(receipt.str("receipt")?, &verifier_key(key)?);
            Ok(receipt.map_err(unverified)?.attest(&*required(signer, "signer")?.0)?)
        })
    })
}

fn conclude(
    receipt: kumiki::Result<Receipt>,
    tree: kumiki_text<'_>,
) -> Result<(kumiki_outcome, kumiki_string)> {
    let receipt = receipt.map_err(unverified)?;
    if let Some(tree) = tree.given() {
        receipt.verify_tree(tree.path("tree")?).map_err(unverified)?;
    }
    let mut verdict = json!(receipt.verdict());
    verdict["checkpoint"] = json!(receipt.checkpoint());
    verdict["truthValue"] = json!(truth_value(receipt.verdict()));
    Ok((receipt.outcome().into(), to_json(&verdict)?))
}

/// Converts an error from verifying a receipt, where a refusal always means that something does not
/// verify.
fn unverified(error: kumiki::Error) -> Error {
    if error.is_refused() { Error::new(kumiki_result::Unverified, error) } else { error.into() }
}
