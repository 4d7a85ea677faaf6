//! An accepted verdict as an in-toto statement with the test-result predicate.

use kumiki_agent_connector::gate::{CheckStatus, OutcomeKind, Verdict};
use serde_json::{Value, json};

use crate::error::Kind;
use crate::{Error, Result};

pub(crate) const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

pub(crate) fn statement(verdict: &Verdict) -> Result<Value> {
    let (OutcomeKind::Accepted, Some(patch), Some(tree), Some(contract)) =
        (verdict.outcome, verdict.patch_hash, verdict.judged_tree, verdict.contract_hash)
    else {
        let (run, outcome) = (&verdict.run_id, verdict.outcome);
        return Err(Error::new(
            Kind::Refused,
            format_args!("only an accepted change can be attested, and run {run} is {outcome}"),
        ));
    };
    // In an accepted run, only an advisory check can have failed.
    let (passed, warned): (Vec<_>, Vec<_>) =
        verdict.checks.iter().partition(|check| check.status == CheckStatus::Passed);
    let [passed, warned] =
        [passed, warned].map(|checks| checks.iter().map(|check| &check.name).collect::<Vec<_>>());
    Ok(json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            {
                "name": "change.patch",
                "digest": {"sha256": patch},
                "annotations": {"runId": verdict.run_id, "startTree": verdict.start_tree},
            },
            {"name": "judged-tree", "digest": {"sha256": tree}},
        ],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": "PASSED",
            "configuration": [{"name": "contract.json", "digest": {"sha256": contract}}],
            "passedTests": passed,
            "warnedTests": warned,
        },
    }))
}
