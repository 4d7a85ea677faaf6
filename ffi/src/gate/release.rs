//! Releasing an accepted change to the workspace or to a branch.

use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kumiki::agent_connector::gate::{Recovery, Released};
use serde_json::{Value, json};

use super::handle::{kumiki_gate, reopen_accepted};
use crate::agent::call_thread::block_on;
use crate::boundary::{entry, output, required};
use crate::json::write_json;
use crate::platform::block_sigpipe;
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// Verifies a run again, and writes its judged bytes to the workspace. The result is
/// `KUMIKI_RESULT_REFUSED` if the run was not accepted, or if a file that the change touches has
/// changed since the run began. Repeating a release is harmless.
///
/// `out` is `{written}`, with more members only when there is something to tell the user. It has
/// `warnings`, `isJudgedTree`, `rescued` and `keptIn` if there is a warning or a rescued file, for
/// example because other files have changed. It has `recovery`, as from `kumiki_gate_recover`, if
/// an interrupted release was recovered first. It has `recheckedBy`, a run's id, if that run judged
/// the change again.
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
            let supervisor = gate.0.with_recovery(move |it| drop(heard.set(it.clone())));
            let released = block_on(async || {
                let accepted = reopen_accepted(&supervisor, run_id, "release").await?;
                Ok(supervisor.release(&accepted).await?)
            });
            match (released, recovery.get()) {
                (Ok(released), recovery) => Ok(describe_release(&released, recovery)),
                // The user is told of a recovery even if the release then fails, because a recovery
                // can change the workspace and is reported only once.
                (Err(mut error), Some(recovery)) => {
                    error.message = format!("{}; before that, {recovery}", error.message);
                    Err(error)
                }
                (Err(error), None) => Err(error),
            }
        })
    })
}

fn describe_release(released: &Released, recovery: Option<&Recovery>) -> Value {
    let mut reply = json!({"written": paths(&released.written)});
    if let Some(recovery) = recovery {
        reply["recovery"] = json!(recovery);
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
    reply
}

/// Verifies a run again, and commits its change on the new git branch `name`. The workspace's
/// files, index and `HEAD` stay as they are. `out` is `{name, commit, uncommittedWork, base}`.
///
/// The result is `KUMIKI_RESULT_REFUSED` if the run was not accepted. The call also fails wherever
/// `kumiki_gate_check_branch` would.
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

/// Checks whether the branch `name` could be made, so that a bad name is found before an agent
/// starts. If the name is taken, the result is `KUMIKI_RESULT_REFUSED`. If git does not allow the
/// name, or the workspace is outside git, the result is `KUMIKI_RESULT_INVALID_INPUT`.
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
