//! Records one action in a journal, and makes sure that its end is recorded too.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Journal, Record, RecordResult, Result, journal};

/// An action that ends with exactly one record, even if its future is dropped while it runs.
pub(crate) struct Action {
    journal: Arc<dyn Journal>,
    /// The parts that all of the action's records share.
    common: Record,
    is_running: bool,
}

impl Action {
    pub(crate) fn new(journal: Arc<dyn Journal>, actor: &str, name: &str, detail: Value) -> Self {
        let common = Record::new(actor, name, RecordResult::Started, detail);
        Self { journal, common, is_running: false }
    }

    /// Marks the action as running, with a `started` record if `announce`.
    pub(crate) async fn start(&mut self, announce: bool) -> Result<()> {
        if announce {
            journal::write(&self.journal, self.common.clone()).await?;
        }
        self.is_running = true;
        Ok(())
    }

    pub(crate) async fn end(mut self, result: RecordResult, detail: Value) -> Result<()> {
        self.is_running = false;
        journal::write(&self.journal, self.record(result, detail)).await
    }

    fn record(&self, result: RecordResult, detail: Value) -> Record {
        let mut record = Record { result, ..self.common.clone() };
        if let (Some(members), Value::Object(more)) = (record.detail.as_object_mut(), detail) {
            members.extend(more);
        }
        record
    }
}

impl Drop for Action {
    fn drop(&mut self) {
        if self.is_running && !std::thread::panicking() {
            // The record is written on this thread, although that blocks briefly, because a spawned
            // task might never run if the runtime is shutting down. A failure is ignored, because
            // there is no caller left to report it to.
            let detail = json!({ "reason": "the caller stopped waiting" });
            let _ = self.journal.record(&self.record(RecordResult::Aborted, detail));
        }
    }
}
