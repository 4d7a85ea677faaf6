//! The acceptance gate.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use kumiki::agent_connector::Mode;
use kumiki::agent_connector::gate::{Contract, Gate, GateBuilder, Outcome, OutcomeKind};
use kumiki::{ReceiptKey, Supervised, Supervisor, truth_value};
use serde::Deserialize;
use serde_json::json;

use crate::agent::{kumiki_agent, kumiki_event_callback, read_mode};
use crate::boundary::{entry, free, output, outputs, required};
use crate::json::{to_json, write_json, write_text};
use crate::kill_switch::kumiki_kill_switch;
use crate::result::{Error, Result, kumiki_result};
use crate::runtime::{block_on, block_on_with_events, emit};
use crate::text::{kumiki_string, kumiki_text};

/// A task, the files that may change for it, and the checks that decide.
#[derive(Debug)]
pub struct kumiki_contract(Contract);

/// Supervises agents in one workspace, with an audit log of its own and a key that signs receipts.
#[derive(Debug)]
pub struct kumiki_gate(Supervisor);

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_outcome {
    /// Nothing is known about the work, good or bad. A failed call leaves this too.
    #[default]
    NoVerdict = 0,
    /// The pinned checks passed on exactly the judged bytes.
    Accepted = 1,
    /// The work was judged, and was not good enough.
    Rejected = 2,
    /// The agent asked questions instead of working.
    NeedsClarification = 3,
}

impl From<OutcomeKind> for kumiki_outcome {
    fn from(kind: OutcomeKind) -> Self {
        match kind {
            OutcomeKind::NoVerdict => Self::NoVerdict,
            OutcomeKind::Accepted => Self::Accepted,
            OutcomeKind::Rejected => Self::Rejected,
            OutcomeKind::NeedsClarification => Self::NeedsClarification,
        }
    }
}

/// Reads and validates `{task, writable, checks, ...}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_parse(
    json: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_contract>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_contract(Contract::from_json(json.str("json")?)?)));
        Ok(())
    })
}

/// Reads and validates a contract file. The gate then keeps the agent from changing that file.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_load(
    path: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_contract>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_contract(Contract::load(path.path("path")?)?)));
        Ok(())
    })
}

/// The `contractHash` that verdicts give for this contract, which ties a receipt to it.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_hash(
    contract: Option<&kumiki_contract>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_text(output(out, "out")?, || Ok(required(contract, "contract")?.0.digest())))
}

/// Frees a contract.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_free(contract: Option<Box<kumiki_contract>>) {
    free(contract);
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GateOptions {
    signer: Option<PathBuf>,
    secrets: Vec<PathBuf>,
}

/// Opens a gate for `workspace` that keeps its runs and log in `state`, outside the workspace.
/// Its runs obey the optional `kill_switch`.
///
/// The optional `options` are `{signer?, secrets?}`: a key file to use in place of one kept in
/// `state`, and paths that confined agents and checks can neither read nor write.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_open(
    workspace: kumiki_text<'_>,
    state: kumiki_text<'_>,
    options: kumiki_text<'_>,
    kill_switch: Option<&kumiki_kill_switch>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_gate>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let GateOptions { signer, secrets } = options.options("options")?;
        let gate = Gate::builder(workspace.path("workspace")?, state.path("state")?)?
            .kill_switch(kill_switch.map(|it| it.0.clone()).unwrap_or_default())
            .on_progress(emit);
        let gate = secrets.into_iter().fold(gate, GateBuilder::secret);
        let key = signer.map_or(ReceiptKey::InState, ReceiptKey::File);
        *out = Some(Box::new(kumiki_gate(Supervisor::new(gate, key)?)));
        Ok(())
    })
}

/// Frees a gate. Its state directory stays.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_free(gate: Option<Box<kumiki_gate>>) {
    free(gate);
}

/// The public key that verifies this gate's receipts, as text.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_verifier_key(
    gate: Option<&kumiki_gate>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_text(output(out, "out")?, || Ok(required(gate, "gate")?.0.verifier_key())))
}

/// Lets `agent` make attempts on a private copy until the run has an outcome, and signs that. The
/// workspace is not changed. `mode` is a `kumiki_mode`; a dry run has no verdict. The optional
/// `on_progress` is told of each step.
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
        let (supervisor, mode) = (&required(gate, "gate")?.0, read_mode(mode)?);
        let contract = &required(contract, "contract")?.0;
        let agent = &required(agent, "agent")?.invocation;
        let supervised = block_on_with_events(on_progress, user_data, async || {
            let unsigned = match mode {
                Mode::Execute => supervisor.gate().run(contract, agent).await?,
                Mode::DryRun => supervisor.gate().dry_run(contract, agent).await?,
            };
            Ok(supervisor.sign(unsigned).await?)
        })?;
        (*outcome, *out) = describe(supervisor, &supervised)?;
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

/// Verifies a run again, and writes its judged bytes to the workspace. `out` is `{written}`.
/// It also has `warnings` and `isJudgedTree` if there is something to tell the user, such as that
/// other files have changed since the run began.
///
/// It is `KUMIKI_RESULT_REFUSED` if the run was not accepted, or if one of the same files has
/// changed since the run began. Repeating a release is harmless.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_release(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (supervisor, run_id) = (&required(gate, "gate")?.0, run_id.str("run_id")?);
            let released = block_on(async || match supervisor.reopen(run_id).await?.outcome {
                Outcome::Accepted(accepted) => Ok(supervisor.gate().release(&accepted).await?),
                other => Err(Error::new(
                    kumiki_result::Refused,
                    format!(
                        "cannot release run {run_id}: its outcome is {}",
                        other.verdict().outcome
                    ),
                )),
            })?;
            let written = released.written.iter().map(|path| path.to_string_lossy());
            let mut reply = json!({"written": written.collect::<Vec<_>>()});
            if !released.warnings.is_empty() {
                (reply["isJudgedTree"], reply["warnings"]) =
                    (json!(released.is_judged_tree), json!(released.warnings));
            }
            Ok(reply)
        })
    })
}

fn describe(supervisor: &Supervisor, run: &Supervised) -> Result<(kumiki_outcome, kumiki_string)> {
    let verdict = run.outcome.verdict();
    let mut report = json!(run.outcome.report());
    report["receipt"] = json!(run.receipt.as_ref().map(|path| path.to_string_lossy()));
    report["auditDir"] = json!(supervisor.audit_dir().to_string_lossy());
    report["verifierKey"] = json!(supervisor.verifier_key());
    report["truthValue"] = json!(truth_value(verdict));
    Ok((verdict.outcome.into(), to_json(&report)?))
}
