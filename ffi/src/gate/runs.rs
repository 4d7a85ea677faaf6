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
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Lets `agent` make attempts on a private copy until the run has an outcome, and signs that. The
/// workspace is not changed. `mode` is a `kumiki_mode`; a dry run has no verdict. The optional
/// `on_progress` is told of each step, and of any recovery, as `{type: "recovered", message,
/// recovery}`.
///
/// `KUMIKI_RESULT_OK` says only that there is an `outcome`. `out` is `{runId, outcome, reason,
/// attempts, changed, setAside, patch, receipt, auditDir, verifierKey, truthValue, ...}`, where
/// `patch` and `receipt` are paths of files.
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
            let unsigned = match mode {
                Mode::Execute => supervisor.gate().run(&contract, agent).await?,
                Mode::DryRun => supervisor.gate().dry_run(&contract, agent).await?,
            };
            Ok(supervisor.sign(unsigned).await?)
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
/// and answers as `kumiki_gate_run` does. The gate's `recheck` does this by itself, but cannot for
/// a contract with a callback, which is not stored.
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

/// Verifies an earlier run, perhaps by another process, and answers as `kumiki_gate_run` did.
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
