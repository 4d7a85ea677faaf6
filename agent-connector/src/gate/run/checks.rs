//! One round of all the checks on one tree, journaled as it goes.

use std::sync::Arc;

use serde_json::json;

use super::progress::Progress;
use super::recorder::Recorder;
use crate::RecordResult;
use crate::gate::judge::{CheckRun, Runner};
use crate::gate::tree::Manifest;
use crate::gate::verdict::Fault;

/// Runs every check on `tree`. The baseline is attempt 0.
pub(super) async fn run_checks(
    runner: &Runner,
    recorder: &Recorder,
    attempt: u32,
    tree: Manifest,
) -> Result<Vec<CheckRun>, Fault> {
    let (setup, tree) = (&runner.setup, Arc::new(tree));
    let mut checks = Vec::new();
    for (index, spec) in setup.contract.checks.iter().enumerate() {
        setup.watch.admit().await.map_err(Fault::aborted)?;
        let detail = json!({"attempt": attempt, "name": spec.name});
        recorder.log.record("check", RecordResult::Started, detail).await?;
        let baseline = recorder.history.baseline.get(index).map(|baseline| &baseline.found);
        let check = runner.run_check(index, &tree, baseline).await?;
        let output = check.found.output.clone();
        recorder.log.save_file(format!("attempt-{attempt}/check-{index}.log"), output).await?;
        recorder.listener.emit(Progress::Checked { attempt, result: check.result.clone() });
        checks.push(check);
    }
    match setup.watch.stop_reason() {
        Some(why) => Err(Fault::aborted(why)),
        None => Ok(checks),
    }
}
