//! The checks on the starting tree, which decide whether an agent is worth starting.

use std::time::Duration;

use serde_json::json;

use super::checks::run_checks;
use super::recorder::Recorder;
use super::result::results;
use crate::RecordResult;
use crate::gate::check::rules;
use crate::gate::judge::{Runner, Setup};
use crate::gate::verdict::Fault;

pub(super) async fn run_baseline(runner: &Runner, recorder: &mut Recorder) -> Result<(), Fault> {
    let Setup { contract, snapshot, blueprint, .. } = &*runner.setup;
    recorder.history.baseline = run_checks(runner, recorder, 0, snapshot.tree.clone()).await?;
    let baseline = &recorder.history.baseline;
    let findings: Vec<_> =
        contract.checks.iter().zip(baseline.iter().map(|check| &check.found)).collect();
    if let Some(objection) =
        rules::objection_to_baseline(&findings, contract.allow_passing_baseline)
    {
        return Err(objection);
    }
    let detail = json!({"startTree": snapshot.hash, "checks": results(baseline), "confinement": blueprint.confinement()});
    recorder.log.record("baseline", RecordResult::Success, detail).await?;
    if !contract.caches.is_empty() {
        // The next tree must be a second newer than the caches, because Python and some makes
        // compare whole seconds.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(())
}
