use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use kumiki_audit::{Event, Log, Outcome};
use kumiki_catalog::{Attempt, Code, Failure, Interceptor, async_trait};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const ACTION: &str = "execute";
/// Recorded names are cut to this length, which is longer than any entry's name. A caller can ask
/// for any name, and could otherwise fill the log with huge ones.
const MAX_NAME_BYTES: usize = 512;

/// A catalog [`Interceptor`] that records every call and refusal in an audit log.
///
/// Each call writes two entries. The first is `started`, which is durable before the handler runs.
/// The second is `success`, `error`, or `aborted` if the call was denied or cancelled. A call that
/// was refused before it reached this interceptor writes only one entry. If `started` cannot be
/// written, the call is `denied`. If the second entry cannot be written, the call's error says
/// whether the handler ran. For a call that came with a bearer token, both entries name its
/// `caller`.
///
/// ```
/// use kumiki::{AuditedCalls, audit::Log, catalog::Catalog};
///
/// # let dir = tempfile::tempdir()?;
/// let log = Log::open(dir.path())?;
/// let catalog = Catalog::builder().interceptor(AuditedCalls::new(log)).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct AuditedCalls {
    log: Log,
    actor: String,
    record_inputs: bool,
    /// For each call in flight, the `seq` and time of its `started` entry.
    started: Mutex<HashMap<u64, (u64, Instant)>>,
}

impl AuditedCalls {
    /// Records in `log`, with inputs as a hash.
    pub fn new(log: Log) -> Self {
        Self { log, actor: "catalog".into(), record_inputs: false, started: Mutex::default() }
    }

    /// The `actor` of the entries. Default: `catalog`.
    #[must_use]
    pub fn actor(self, actor: impl Into<String>) -> Self {
        Self { actor: actor.into(), ..self }
    }

    /// Whether to record the inputs themselves, and failures' messages, which may quote them.
    /// Nothing can be taken out of a log later. Default: `false`.
    #[must_use]
    pub fn record_inputs(self, record_inputs: bool) -> Self {
        Self { record_inputs, ..self }
    }

    /// Appends an entry, and gives its `seq`.
    async fn record(
        &self,
        result: Outcome,
        mut detail: Value,
        inputs: Option<&Value>,
    ) -> Result<u64, String> {
        let event = |detail: &Value| Event::new(&self.actor, ACTION, result).detail(detail);
        if let Some(mut inputs) = inputs.cloned() {
            inputs.sort_all_objects();
            let digest = Sha256::digest(inputs.to_string());
            detail["inputsSha256"] = base16ct::lower::encode_string(&digest).into();
            if self.record_inputs {
                let mut whole = detail.clone();
                whole["inputs"] = inputs;
                // Inputs too large for the log must not keep the call out of it.
                match event(&whole).check() {
                    Ok(()) => detail = whole,
                    Err(error) => detail["inputsOmitted"] = error.to_string().into(),
                }
            }
        }
        match self.log.append_async(event(&detail)).await {
            Ok(appended) => Ok(appended.seq),
            Err(error) => Err(format!("it could not be recorded in the audit log: {error}")),
        }
    }

    async fn record_end(
        &self,
        attempt: &Attempt<'_>,
        failure: Option<&Failure>,
        inputs: Option<&Value>,
    ) -> Result<(), Failure> {
        let mut detail = describe(attempt);
        detail["ran"] = attempt.ran().into();
        if let Some((seq, at)) = self.in_flight().remove(&attempt.id()) {
            detail["startedSeq"] = seq.into();
            detail["elapsedMs"] = json!(at.elapsed().as_millis());
        }
        if let Some(failure) = failure {
            detail["code"] = failure.code().as_str().into();
            if self.record_inputs {
                detail["message"] = failure.message().into();
            }
        }
        let result = match failure.map(Failure::code) {
            None => Outcome::Success,
            Some(Code::Denied | Code::Cancelled) => Outcome::Aborted,
            Some(_) => Outcome::Error,
        };
        self.record(result, detail, inputs).await.map(drop).map_err(Failure::handler_failed)
    }

    fn in_flight(&self) -> MutexGuard<'_, HashMap<u64, (u64, Instant)>> {
        self.started.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Interceptor for AuditedCalls {
    async fn before(&self, attempt: &Attempt<'_>, inputs: &Value) -> Result<(), Failure> {
        let recorded = self.record(Outcome::Started, describe(attempt), Some(inputs)).await;
        let seq = recorded.map_err(|cause| {
            Failure::denied(format_args!("the call did not run, because {cause}"))
        })?;
        self.in_flight().insert(attempt.id(), (seq, Instant::now()));
        Ok(())
    }

    async fn after(
        &self,
        attempt: &Attempt<'_>,
        outcome: Result<&Value, &Failure>,
    ) -> Result<(), Failure> {
        self.record_end(attempt, outcome.err(), None).await
    }

    async fn refused(
        &self,
        attempt: &Attempt<'_>,
        inputs: &Value,
        refusal: &Failure,
    ) -> Result<(), Failure> {
        // No hash is recorded for `null`, because here it stands in for inputs that exceeded the
        // limits.
        self.record_end(attempt, Some(refusal), Some(inputs).filter(|inputs| !inputs.is_null()))
            .await
    }
}

fn describe(attempt: &Attempt<'_>) -> Value {
    let (name, spec) = (attempt.name(), attempt.spec());
    let mut detail = json!({
        "name": name[..name.floor_char_boundary(MAX_NAME_BYTES)],
        "handler": spec.and_then(|spec| spec.handler()),
        "step": spec.and_then(|spec| spec.step()),
    });
    if let Some(caller) = attempt.caller() {
        detail["caller"] = caller.into();
    }
    detail
}
