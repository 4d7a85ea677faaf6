//! Runs that the gate makes from start to end.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::slice;

use kumiki::agent_connector::Mode;
use kumiki::agent_connector::gate::Reason;

use super::contract::kumiki_contract;
use super::handle::{describe, kumiki_gate, kumiki_outcome, reopen_accepted};
use crate::agent::call_thread::block_on;
use crate::agent::{kumiki_agent, kumiki_event_callback, read_mode};
use crate::boundary::{entry, outputs, required};
use crate::json::to_json;
use crate::result::{Error, Result, kumiki_result, take_unsigned_run};
use crate::text::{kumiki_string, kumiki_text};

/// Lets `agent` make attempts on a private copy until the run has an outcome, and signs the
/// verdict. The workspace is not changed. `mode` is a `kumiki_mode`; a dry run has no verdict. The
/// optional `on_progress` receives an event for each step. If an interrupted release is recovered
/// first, it also receives `{type: "recovered", message, recovery}`.
///
/// `KUMIKI_RESULT_OK` says only that there is an `outcome`. `out` is `{runId, outcome, reason,
/// attempts, changed, setAside, patch, receipt, auditDir, verifierKey, truthValue, ...}`, where
/// `patch` and `receipt` are paths of files. If only the signing fails, the call fails and
/// `kumiki_last_unsigned_outcome` gives the outcome.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_run(
    gate: Option<&kumiki_gate>,
    mode: u32,
    contract: Option<&kumiki_contract>,
    agent: Option<&kumiki_agent>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let (gate, mode) = (required(gate, "gate")?, read_mode(mode)?);
        let contract = required(contract, "contract")?.get();
        let agent = &required(agent, "agent")?.invocation;
        (*outcome, *out) = gate.run(on_progress, user_data, async |supervisor| {
            Ok(match mode {
                Mode::Execute => supervisor.run(&contract, agent).await?,
                Mode::DryRun => {
                    supervisor.sign(supervisor.gate().dry_run(&contract, agent).await?).await?
                }
            })
        })?;
        Ok(())
    })
}

/// As `kumiki_gate_run` with `KUMIKI_MODE_EXECUTE`, but from 1 to 64 `agents` work at once, each in
/// a tree of its own. One agent may be listed several times. The contract's `pick` says which
/// acceptance wins.
///
/// # Safety
///
/// `agents` must point to `count` pointers.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kumiki_gate_run_parallel(
    gate: Option<&kumiki_gate>,
    contract: Option<&kumiki_contract>,
    agents: *const Option<&kumiki_agent>,
    count: usize,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let (gate, contract) = (required(gate, "gate")?, required(contract, "contract")?.get());
        if agents.is_null() {
            return Err(Error::null("agents"));
        }
        // SAFETY: the caller's promise.
        let agents = unsafe { slice::from_raw_parts(agents, count) }.iter().enumerate();
        let agents = agents
            .map(|(at, agent)| Ok(required(*agent, &format!("agents[{at}]"))?.invocation.clone()))
            .collect::<Result<Vec<_>>>()?;
        (*outcome, *out) = gate.run(on_progress, user_data, async |supervisor| {
            Ok(supervisor.run_parallel(&contract, &agents).await?)
        })?;
        Ok(())
    })
}

/// Runs only the baseline, and says whether an agent could start from it. `out` is as for
/// `kumiki_gate_run`, with no verdict: its `reason` is `dry-run`, or why no agent would start.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_preflight(
    gate: Option<&kumiki_gate>,
    contract: Option<&kumiki_contract>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
    ready: Option<&mut MaybeUninit<bool>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (ready, out) = outputs(ready, "ready", out)?;
        let (gate, contract) = (required(gate, "gate")?, required(contract, "contract")?.get());
        let run = gate.supervise(on_progress, user_data, async |supervisor| {
            Ok(supervisor.preflight(&contract).await?)
        })?;
        *out = describe(&gate.0, &run)?.1;
        *ready = run.outcome.verdict().reason == Reason::DryRun;
        Ok(())
    })
}

/// Judges the change of an accepted run on the workspace as it is now, in a new run with no agent,
/// and answers as `kumiki_gate_run` does. With the gate's option `recheck`, a release does this by
/// itself, except for a contract that has a callback, because a callback cannot be stored.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_judge_again(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    contract: Option<&kumiki_contract>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let (gate, run_id) = (required(gate, "gate")?, run_id.str("run_id")?);
        let contract = required(contract, "contract")?.get();
        (*outcome, *out) = gate.run(on_progress, user_data, async |supervisor| {
            let accepted = reopen_accepted(supervisor, run_id, "recheck").await?;
            Ok(supervisor.sign(supervisor.gate().judge_again(&accepted, &contract).await?).await?)
        })?;
        Ok(())
    })
}

/// Verifies an earlier run, which another process may have made, and answers as `kumiki_gate_run`
/// does. If the run has a verdict but no receipt, the receipt is signed now.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_reopen(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let (supervisor, run_id) = (&required(gate, "gate")?.0, run_id.str("run_id")?);
        let supervised = block_on(async || Ok(supervisor.reopen(run_id).await?))?;
        (*outcome, *out) = describe(supervisor, &supervised)?;
        Ok(())
    })
}

/// Gives the outcome of a run that ended but could not be signed. Call it directly after the call
/// that failed, on the same thread. If that call did not fail in this way, the result is
/// `KUMIKI_RESULT_NOT_FOUND`. Read `kumiki_last_error` first, because this call replaces the
/// message.
///
/// `out` is as for `kumiki_gate_run`, without `receipt`, `auditDir`, `verifierKey` and
/// `truthValue`. The agent's work is not lost: fix the cause of the error, and then pass `runId` to
/// `kumiki_gate_reopen`, which signs the run.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_last_unsigned_outcome(
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let Some(run) = take_unsigned_run() else {
            let why = "this thread's latest call did not fail to sign a run";
            return Err(Error::new(kumiki_result::NotFound, why));
        };
        (*out, *outcome) = (to_json(&run.report)?, run.kind.into());
        Ok(())
    })
}
