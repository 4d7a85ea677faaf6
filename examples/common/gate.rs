//! What the `supervise` and `pev` examples share.

#[path = "signals.rs"]
mod signals;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use kumiki::agent_connector::gate::{
    Accepted, Gate, Outcome, OutcomeKind, Progress, Recovery, Verdict,
};
use kumiki::agent_connector::{Event, KillSwitch};
use kumiki::{ReceiptKey, Supervised, Supervisor};
use serde_json::{Value, json};

use crate::exit::{USAGE, exit_code, print_json, say};

/// Where the gate works, and what becomes of an accepted change.
#[derive(clap::Args)]
pub(crate) struct Places {
    /// The project. It is changed only by --release, or to undo one that was interrupted.
    #[arg(long, value_name = "DIR")]
    pub workspace: PathBuf,
    /// Where runs, the audit log and the key are kept, outside the workspace.
    #[arg(long, value_name = "DIR")]
    state: PathBuf,
    /// The key that signs receipts [default: one kept in the state directory]
    #[arg(long, value_name = "FILE")]
    signer: Option<PathBuf>,
    /// A directory through which another process can stop the run, as by `echo why > DIR/abort`.
    #[arg(long, value_name = "DIR")]
    kill_switch: Option<PathBuf>,
    /// Write an accepted change to the workspace.
    #[arg(long)]
    release: bool,
    /// With --release: if the workspace has changed since the run began, run the checks again first.
    #[arg(long, requires = "release", conflicts_with = "branch")]
    recheck: bool,
    /// Release an accepted change as a commit on this new branch, and not to the workspace's files.
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[arg(skip)]
    recovery: Arc<OnceLock<Recovery>>,
}

impl Places {
    /// A supervisor that reports on stderr, and ends its run with no verdict on Ctrl-C or when its
    /// terminal closes. A release that has begun is finished first.
    pub(crate) fn open(&self, workspace: &Path) -> kumiki::Result<Supervisor> {
        let kill_switch =
            self.kill_switch.as_ref().map(KillSwitch::watching).transpose()?.unwrap_or_default();
        signals::halt_when_interrupted(&kill_switch);
        let gate = Gate::builder(workspace, &self.state)?.kill_switch(kill_switch).on_progress(
            |progress| match progress {
                Progress::Agent { event: Event::ToolCall { name, .. }, .. } => {
                    say(format_args!("  the agent calls {name}"))
                }
                Progress::Agent { .. } => {}
                _ => say(progress),
            },
        );
        let recovery = Arc::clone(&self.recovery);
        let gate = gate.recheck(self.recheck).on_recovery(move |done| {
            say(format_args!("warning: {done}"));
            recovery.get_or_init(|| done.clone());
        });
        let key = self.signer.clone().map_or(ReceiptKey::InState, ReceiptKey::File);
        let supervisor = Supervisor::new(gate, key)?;
        match self.branch.as_ref().map(|name| supervisor.gate().check_branch(name)) {
            // A taken name is only a warning, because the work can still be released under another
            // name.
            Some(Err(taken)) if taken.is_refused() => say(format_args!("warning: {taken}")),
            checked => _ = checked.transpose()?,
        }
        Ok(supervisor)
    }

    /// Releases if that was asked for, and prints the result.
    pub(crate) async fn finish(
        &self,
        supervisor: &Supervisor,
        Supervised { outcome, receipt, .. }: Supervised,
    ) -> ExitCode {
        let verdict = outcome.verdict();
        let (mut reply, mut code) = (json!(outcome.report()), exit_code(verdict.outcome));
        reply["released"] = json!(false);
        reply["auditDir"] = json!(supervisor.audit_dir().to_string_lossy());
        reply["receipt"] = json!(receipt.as_deref().map(Path::to_string_lossy));
        reply["verifierKey"] = json!(supervisor.verifier_key());
        say(format_args!("{} ({}): {}", verdict.outcome, verdict.reason, verdict.message));
        let released = match (&outcome, &self.branch) {
            (Outcome::Accepted(accepted), Some(name)) => {
                to_branch(supervisor, accepted, name, &mut reply).await
            }
            (Outcome::Accepted(accepted), None) if self.release => {
                to_workspace(supervisor, accepted, &mut reply).await
            }
            _ => Ok(()),
        };
        if let Err(error) = released {
            say(format_args!("error: {error}"));
            say(format_args!("the change is kept; to try again, use --reopen {}", verdict.run_id));
            reply["releaseError"] = json!(error.to_string());
            code = NOT_RELEASED;
        }
        if let Some(recovery) = self.recovery.get() {
            reply["recovery"] = json!(recovery);
        }
        print_json(&reply);
        code.into()
    }
}

async fn to_workspace(
    supervisor: &Supervisor,
    accepted: &Accepted,
    reply: &mut Value,
) -> kumiki::Result<()> {
    let released = supervisor.release(accepted).await?;
    if let Some(run_id) = &released.rechecked_by {
        say(format_args!("the workspace had changed, and run {run_id} accepted the change again"));
        let receipt = supervisor.reopen(run_id).await.ok().and_then(|again| again.receipt);
        reply["recheck"] =
            json!({"runId": run_id, "receipt": receipt.as_deref().map(Path::to_string_lossy)});
    }
    for warning in &released.warnings {
        say(format_args!("warning: {warning}"));
    }
    reply["released"] = json!(true);
    reply["releasedJudgedTree"] = json!(released.is_judged_tree);
    reply["releaseWarnings"] = json!(released.warnings);
    Ok(())
}

async fn to_branch(
    supervisor: &Supervisor,
    accepted: &Accepted,
    name: &str,
    reply: &mut Value,
) -> kumiki::Result<()> {
    let branch = supervisor.release_to_branch(accepted, name).await?;
    say(format_args!("released to the branch {name} as {}", branch.commit));
    if let Some(commit) = &branch.uncommitted_work {
        say(format_args!("your uncommitted work is in the commit below it, {commit}"));
    }
    reply["released"] = json!(true);
    reply["branch"] = json!(branch);
    Ok(())
}

/// The exit code for accepted work whose release failed. Exit 0 would tell a script that the change
/// had been released.
const NOT_RELEASED: u8 = 5;

/// Bad input is a usage error. Any other failure leaves the work without a verdict.
pub(crate) fn fail(error: &kumiki::Error) -> ExitCode {
    say(format_args!("error: {error}"));
    if error.is_invalid_input() {
        return USAGE.into();
    }
    let mut reply = json!({
        "runId": null, "outcome": OutcomeKind::NoVerdict, "reason": "gate-error", "message": error.to_string(),
        "attempts": 0, "changed": [], "setAside": [], "released": false, "patch": null, "auditDir": null,
        "receipt": null, "verifierKey": null,
    });
    if let Some(outcome) = error.unsigned_outcome() {
        let Verdict { run_id, outcome: kind, .. } = outcome.verdict();
        say(format_args!(
            "run {run_id} ended as {kind}, but has no receipt; to sign it, use --reopen"
        ));
        reply["runId"] = json!(run_id);
        reply["unsigned"] = json!(outcome.report());
    }
    print_json(&reply);
    exit_code(OutcomeKind::NoVerdict).into()
}
