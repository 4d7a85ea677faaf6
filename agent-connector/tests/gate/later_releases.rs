//! Verdicts that a later release might write.

use kumiki_agent_connector::Record;
use kumiki_agent_connector::gate::{Confinement, OutcomeKind, Reason, Stop, Verdict};
use serde_json::{Value, json};

use crate::project::*;

async fn accepted_record() -> Record {
    let project = Project::new();
    accepted(project.attempt(contract(), FIX).await);
    project.journal.records().pop().unwrap()
}

fn read_with(record: &Record, pointer: &str, value: Value) -> Verdict {
    let mut record = record.clone();
    *record.detail.pointer_mut(pointer).unwrap() = value;
    Verdict::from_record(&record).unwrap()
}

#[tokio::test]
async fn an_unknown_value_is_never_read_as_accepted() {
    let record = accepted_record().await;
    for pointer in ["/outcome", "/reason", "/checks/0/status"] {
        let verdict = read_with(&record, pointer, json!("from-the-future"));
        assert_eq!((verdict.outcome, verdict.reason), (OutcomeKind::NoVerdict, Reason::Unknown));
    }
}

#[tokio::test]
async fn unknown_members_and_values_that_decide_nothing_are_tolerated() {
    let mut record = accepted_record().await;
    for object in ["", "/scope", "/agent", "/checks/0"] {
        record.detail.pointer_mut(object).unwrap()["later"] = json!({"a": [1]});
    }
    for pointer in ["/confinement", "/agent/confinement", "/stop", "/baseline/0/status"] {
        assert_eq!(read_with(&record, pointer, json!("later")).outcome, OutcomeKind::Accepted);
    }
    assert_eq!(
        read_with(&record, "/confinement", json!("later")).confinement,
        Confinement::Unknown
    );
    assert_eq!(read_with(&record, "/stop", json!("later")).stop, Some(Stop::Unknown));
}
