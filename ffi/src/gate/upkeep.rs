//! Looking after a gate's state directory and its log.

use std::mem::MaybeUninit;
use std::time::Duration;

use kumiki::agent_connector::gate::Retention;
use serde::Deserialize;
use serde_json::json;

use super::handle::kumiki_gate;
use crate::agent::call_thread::block_on;
use crate::audit::kumiki_log;
use crate::boundary::{entry, output, required};
use crate::json::write_json;
use crate::result::{Error, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Cleans up after any host that was killed. Each run does this first, and a release to the
/// workspace first recovers an interrupted release. `out` is `{recovery}`, where `recovery` is
/// `{runId, isComplete, restored, left, rescued, keptIn}` if a release was interrupted, and
/// otherwise null.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_recover(
    gate: Option<&kumiki_gate>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let gate = required(gate, "gate")?.0.gate();
            block_on(async || Ok(json!({"recovery": gate.recover().await?})))
        })
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Limits {
    max_age_ms: Option<u64>,
    max_bytes: Option<u64>,
}

/// Removes the directories of the oldest runs, with their patches and receipts, until the rest are
/// within `retention`, which is `{maxAgeMs?, maxBytes?}`. The log keeps their verdicts. `out` is
/// `{runs, bytes, inUse}`, where `inUse` lists the runs that were kept only because they are still
/// in use.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_remove_old_runs(
    gate: Option<&kumiki_gate>,
    retention: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let gate = required(gate, "gate")?.0.gate();
            let Limits { max_age_ms, max_bytes } = retention.object("retention")?;
            let retention = max_bytes.into_iter().fold(Retention::new(), Retention::max_bytes);
            let max_age = max_age_ms.map(Duration::from_millis);
            let retention = max_age.into_iter().fold(retention, Retention::max_age);
            let removed = block_on(async || Ok(gate.remove_old_runs(retention).await?))?;
            Ok(json!({"runs": removed.runs, "bytes": removed.bytes, "inUse": removed.in_use}))
        })
    })
}

/// The list of the log's entries about one run, in order. It does not read the whole log.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_entries_of(
    gate: Option<&kumiki_gate>,
    run_id: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (supervisor, run_id) = (&required(gate, "gate")?.0, run_id.str("run_id")?);
            supervisor.entries_of(run_id).map_err(Error::from_gate_log)
        })
    })
}

/// As `kumiki_log_prune`, for the gate's log and with its key. Receipts stay valid, but a run whose
/// verdict is pruned can no longer be reopened or released.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_prune_log(
    gate: Option<&kumiki_gate>,
    before: u64,
    archive: Option<&kumiki_log>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let (supervisor, archive) = (&required(gate, "gate")?.0, archive.map(|log| &log.0));
            block_on(async || {
                supervisor.prune_log(before, archive).await.map_err(Error::from_gate_log)
            })
        })
    })
}
