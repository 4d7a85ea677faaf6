//! The ways out of the gate: to the workspace, and to a branch.

use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::handle::{kumiki_gate, reopen_accepted};
use crate::agent::call_thread::block_on;
use crate::boundary::{entry, output, required};
use crate::json::write_json;
use crate::platform::block_sigpipe;
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// Verifies a run again, and writes its judged bytes to the workspace. It is
/// `KUMIKI_RESULT_REFUSED` if the run was not accepted, or if one of the same files has changed
/// since the run began. Repeating a release is harmless.
///
/// `out` is `{written}`, and has more only if there is something to tell the user: `warnings` with
/// `isJudgedTree`, `rescued` and `keptIn`, as when other files have changed; `recovery`, as from
/// `kumiki_gate_recover`; and `recheckedBy`, the id of the run that judged the change again.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_release(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (gate, run_id) = (required(gate, "gate")?, run_id.str("run_id")?);
            let recovery = Arc::new(OnceLock::new());
            let heard = recovery.clone();
            let supervisor = gate.0.with_recovery(move |recovery| drop(heard.set(json!(recovery))));
            block_on(async || {
                let accepted = reopen_accepted(&supervisor, run_id, "release").await?;
                let released = supervisor.release(&accepted).await?;
                let mut reply = json!({"written": paths(&released.written)});
                if let Some(recovery) = recovery.get() {
                    reply["recovery"] = recovery.clone();
                }
                if let Some(run_id) = &released.rechecked_by {
                    reply["recheckedBy"] = json!(run_id);
                }
                if !released.warnings.is_empty() || !released.rescued.is_empty() {
                    reply["isJudgedTree"] = json!(released.is_judged_tree);
                    reply["warnings"] = json!(released.warnings);
                    reply["rescued"] = paths(&released.rescued);
                    reply["keptIn"] = json!(released.kept_in.as_deref().map(Path::to_string_lossy));
                }
                Ok(reply)
            })
        })
    })
}

/// Verifies a run again, and commits its change on the new git branch `name`. The workspace's
/// files, index and `HEAD` stay as they are. `out` is `{name, commit, uncommittedWork, base}`.
///
/// It is `KUMIKI_RESULT_REFUSED` if the run was not accepted, and fails as
/// `kumiki_gate_check_branch` does.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_release_to_branch(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    name: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let supervisor = &required(gate, "gate")?.0;
            let (run_id, name) = (run_id.str("run_id")?, name.str("name")?);
            block_on(async || {
                // This writes to git, which may exit without reading.
                block_sigpipe();
                let accepted = reopen_accepted(supervisor, run_id, "release").await?;
                Ok(supervisor.release_to_branch(&accepted, name).await?)
            })
        })
    })
}

/// Finds out, before an agent is paid for, whether the branch `name` could be made. A name that is
/// taken is `KUMIKI_RESULT_REFUSED`. One that git does not allow, or a workspace outside git, is
/// `KUMIKI_RESULT_INVALID_INPUT`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_check_branch(
    gate: Option<&kumiki_gate>,
    name: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| Ok(required(gate, "gate")?.0.gate().check_branch(name.str("name")?)?))
}

fn paths(paths: &[PathBuf]) -> Value {
    paths.iter().map(|path| path.to_string_lossy()).collect()
}
