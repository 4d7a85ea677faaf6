//! Opening a gate, and what all its runs share.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use kumiki::agent_connector::gate::{Accepted, Gate, GateBuilder, Outcome, OutcomeKind};
use kumiki::{ReceiptKey, Supervised, Supervisor, truth_value};
use serde::Deserialize;
use serde_json::json;

use crate::agent::call_thread::{Events, block_on_with_events};
use crate::agent::{kumiki_event_callback, kumiki_kill_switch};
use crate::boundary::{entry, free, output, required};
use crate::json::{to_json, write_text};
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Supervises agents in one workspace, with an audit log of its own and a key that signs receipts.
#[derive(Debug)]
pub struct kumiki_gate(pub(super) Supervisor);

impl kumiki_gate {
    /// The supervisor for one run, whose progress goes to `events`.
    pub(super) fn reporting_to(&self, events: &Events) -> Supervisor {
        let (progress, recoveries) = (events.clone(), events.clone());
        self.0.with_progress(move |step| progress.emit(step)).with_recovery(move |recovery| {
            let message = recovery.to_string();
            recoveries
                .emit(&json!({"type": "recovered", "message": message, "recovery": recovery}));
        })
    }

    /// Waits for a whole run, and passes its progress to `on_progress`.
    pub(super) fn supervise(
        &self,
        on_progress: kumiki_event_callback,
        user_data: *mut c_void,
        work: impl AsyncFnOnce(&Supervisor) -> Result<Supervised> + Send,
    ) -> Result<Supervised> {
        block_on_with_events(on_progress, user_data, async |events| {
            work(&self.reporting_to(&events)).await
        })
    }

    /// [Supervises](Self::supervise) a run, and gives the two answers of `kumiki_gate_run`.
    pub(crate) fn run(
        &self,
        on_progress: kumiki_event_callback,
        user_data: *mut c_void,
        work: impl AsyncFnOnce(&Supervisor) -> Result<Supervised> + Send,
    ) -> Result<(kumiki_outcome, kumiki_string)> {
        describe(&self.0, &self.supervise(on_progress, user_data, work)?)
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_outcome {
    /// The run did not find out whether the work is good. A failed call leaves this too.
    #[default]
    NoVerdict = 0,
    /// The contract's checks passed on exactly the judged bytes.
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GateOptions {
    signer: Option<PathBuf>,
    secrets: Vec<PathBuf>,
    recheck: bool,
}

/// Opens a gate for `workspace` that keeps its runs and log in `state`, outside the workspace.
/// Its runs obey the optional `kill_switch`.
///
/// The optional `options` are `{signer?, secrets?, recheck?}`. `signer` is a key file to use in
/// place of the key in `state`. `secrets` lists paths that confined agents and checks can neither
/// read nor write. With `recheck`, a release first judges the change again if the workspace has
/// changed since the run began.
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
        let GateOptions { signer, secrets, recheck } = options.options("options")?;
        let gate = Gate::builder(workspace.path("workspace")?, state.path("state")?)?
            .kill_switch(kill_switch.map(|it| it.0.clone()).unwrap_or_default())
            .recheck(recheck);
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

pub(super) fn describe(
    supervisor: &Supervisor,
    run: &Supervised,
) -> Result<(kumiki_outcome, kumiki_string)> {
    let verdict = run.outcome.verdict();
    let mut report = json!(run.outcome.report());
    report["receipt"] = json!(run.receipt.as_ref().map(|path| path.to_string_lossy()));
    report["auditDir"] = json!(supervisor.audit_dir().to_string_lossy());
    report["verifierKey"] = json!(supervisor.verifier_key());
    report["truthValue"] = json!(truth_value(verdict));
    Ok((verdict.outcome.into(), to_json(&report)?))
}

/// Verifies a run again, and gives its acceptance. Any other outcome is refused here, because C has
/// no type that proves an acceptance. `action` is the verb for that error's message.
pub(super) async fn reopen_accepted(
    supervisor: &Supervisor,
    run_id: &str,
    action: &str,
) -> Result<Accepted> {
    match supervisor.reopen(run_id).await?.outcome {
        Outcome::Accepted(accepted) => Ok(accepted),
        other => Err(Error::new(
            kumiki_result::Refused,
            format!("cannot {action} run {run_id}: its outcome is {}", other.verdict().outcome),
        )),
    }
}
