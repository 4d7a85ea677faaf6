//! Having checkpoints cosigned by witnesses.

use std::fmt::Display;
use std::mem::MaybeUninit;
use std::time::Duration;

use kumiki::audit::{WitnessFailure, Witnessed, Witnesses};
use serde::Deserialize;
use serde_json::{Value, json};

use super::log::kumiki_log;
use super::policy::kumiki_policy;
use super::proof::kumiki_signer;
use crate::boundary::{entry, free, output, required};
use crate::json::write_json;
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// A client of the witnesses that have a URL in a policy.
#[derive(Debug)]
pub struct kumiki_witnesses(pub(crate) Witnesses);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct WitnessesOptions {
    timeout_ms: Option<u64>,
}

/// Makes a client, and sends nothing yet. The optional `options` are `{timeoutMs?}`. A URL that
/// starts with https needs the feature `tls`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witnesses_new(
    policy: Option<&kumiki_policy>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_witnesses>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let WitnessesOptions { timeout_ms } = options.options("options")?;
        let witnesses = Witnesses::new(required(policy, "policy")?.0.clone());
        let timeout = timeout_ms.map(Duration::from_millis);
        let witnesses = timeout.into_iter().fold(witnesses, Witnesses::timeout);
        *out = Some(Box::new(kumiki_witnesses(witnesses)));
        Ok(())
    })
}

/// Frees a client of witnesses.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witnesses_free(witnesses: Option<Box<kumiki_witnesses>>) {
    free(witnesses);
}

/// Signs a checkpoint of `log`, and has it cosigned. Without a quorum the result is
/// `KUMIKI_RESULT_UNVERIFIED`.
///
/// `out` is `{cosigned, failures}`: the checkpoint's text, and `{witness, message, isDamaged}` for
/// each witness that did not cosign. `isDamaged` means that the witness has seen another history of
/// the log. Investigate that, even though the quorum was met.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witnesses_checkpoint(
    witnesses: Option<&kumiki_witnesses>,
    log: Option<&kumiki_log>,
    signer: Option<&kumiki_signer>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (log, signer) = (&required(log, "log")?.0, &*required(signer, "signer")?.0);
            Ok(describe(&required(witnesses, "witnesses")?.0.checkpoint(log, signer)?))
        })
    })
}

/// As `kumiki_witnesses_checkpoint`, but `cosigned` is a proof of entry `seq`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_witnesses_prove(
    witnesses: Option<&kumiki_witnesses>,
    log: Option<&kumiki_log>,
    signer: Option<&kumiki_signer>,
    seq: u64,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (log, signer) = (&required(log, "log")?.0, &*required(signer, "signer")?.0);
            Ok(describe(&required(witnesses, "witnesses")?.0.prove(log, seq, signer)?))
        })
    })
}

fn describe(witnessed: &Witnessed<impl Display>) -> Value {
    let failures = describe_failures(&witnessed.failures);
    json!({"cosigned": witnessed.cosigned.to_string(), "failures": failures})
}

pub(crate) fn describe_failures(failures: &[WitnessFailure]) -> Value {
    let describe = |failure: &WitnessFailure| {
        let (message, is_damaged) = (failure.error.to_string(), failure.error.is_damaged());
        json!({"witness": failure.witness, "message": message, "isDamaged": is_damaged})
    };
    failures.iter().map(describe).collect()
}
