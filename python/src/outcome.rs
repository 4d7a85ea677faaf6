//! Writes a run's outcome as the JSON from which Python makes an `Outcome`.

use std::path::Path;

use kumiki::agent_connector::gate::Outcome;
use kumiki::truth_value;
use serde_json::{Value, json};

pub(crate) fn to_json(outcome: &Outcome, receipt: Option<&Path>) -> Value {
    let mut report = json!(outcome.report());
    report["receipt"] = json!(receipt.map(Path::to_string_lossy));
    report["truthValue"] = json!(truth_value(outcome.verdict()));
    report
}
