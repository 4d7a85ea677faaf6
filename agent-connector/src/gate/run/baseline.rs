//! The checks on the starting tree, which decide whether an agent is worth starting.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::checks::Checks;
use super::recorder::Recorder;
use super::result::results;
use crate::RecordResult;
use crate::gate::check::rules;
use crate::gate::judge::{Runner, Setup};
use crate::gate::tree::Patterns;
use crate::gate::verdict::{Fault, Reason, Round, flakes};
use crate::text::list_briefly;

#[tracing::instrument(name = "gate.baseline", skip_all, fields(run_id = recorder.log.run_id))]
pub(super) async fn run_baseline(runner: &Runner, recorder: &mut Recorder) -> Result<(), Fault> {
    let Setup { contract, snapshot, blueprint, .. } = &*runner.setup;
    if let Some(warning) = unmatched_patterns(&runner.setup) {
        recorder.history.warn(warning, &recorder.listener);
    }
    let (checks, tree) = (Checks { runner, recorder, attempt: 0 }, Arc::new(snapshot.tree.clone()));
    let first = checks.run(Round::Baseline, &tree, &[]).await?;
    recorder.history.baseline = checks.repeat_baseline(&tree, first).await?;
    for warning in results(&recorder.history.baseline).iter().filter_map(flakes) {
        recorder.history.warn(warning, &recorder.listener);
    }
    let baseline = &recorder.history.baseline;
    let findings: Vec<_> =
        contract.checks.iter().zip(baseline.iter().map(|check| &check.found)).collect();
    let absent = contract.must_turn_but_absent(baseline.iter().map(|check| &check.found));
    if !absent.is_empty() && !findings.iter().any(|(_, found)| found.may_hide_tests()) {
        let message =
            format!("no check has these tests, which must turn: {}", list_briefly(&absent));
        return Err(Fault::new(Reason::TooFewTests, message));
    }
    if let Some(objection) =
        rules::objection_to_baseline(&findings, contract.may_start_from_a_pass())
    {
        return Err(objection);
    }
    let detail = json!({"startTree": snapshot.hash, "checks": results(baseline), "confinement": blueprint.confinement()});
    recorder.log.record("baseline", RecordResult::Success, detail).await?;
    if !contract.caches.is_empty() {
        // Wait so that the next tree is a second newer than the caches, because Python and some
        // versions of `make` compare file times in whole seconds.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(())
}

/// A warning about the `writable` patterns that match no file. Such a pattern may name a file that
/// the agent will create, but it is more often a typo that would get a correct fix set aside.
fn unmatched_patterns(Setup { contract, snapshot, .. }: &Setup) -> Option<String> {
    let is_unmatched = |pattern: &&String| {
        let alone = Patterns::new(std::slice::from_ref(*pattern));
        alone.is_ok_and(|it| !it.is_empty() && !snapshot.tree.keys().any(|path| it.matches(path)))
    };
    let unmatched: Vec<_> = contract.writable.iter().take(100).filter(is_unmatched).collect();
    (!unmatched.is_empty())
        .then(|| format!("in `writable`, no file matches these yet: {}", list_briefly(&unmatched)))
}
