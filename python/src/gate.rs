//! The gate, with a program or a Python function as its agent.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use kumiki::agent_connector::gate::{self, Accepted, GateBuilder, Outcome, Retention};
use kumiki::agent_connector::{Invocation, KillLevel, KillSwitch as Switch};
use kumiki::{ReceiptKey, Supervised, SupervisedStep, Supervisor};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::{Agent, KillSwitch};
use crate::catalog::CatalogPlan;
use crate::contract::Contract;
use crate::error::{Error, Result};
use crate::json::{self, Maybe, Seconds};
use crate::log::Log;
use crate::outcome;
use crate::port::{Link, Port, blocking};
use crate::proof::Policy;

/// How often the kill switch is read while the agent is a Python function.
const POLL: Duration = Duration::from_millis(25);

/// The settings for opening a supervisor. Each operation opens its own supervisor, so that it has
/// its own listener and can be cancelled alone, and so that nothing is left open across a fork.
#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Gate {
    settings: Settings,
    kill_switch: Option<Py<KillSwitch>>,
    #[pyo3(get)]
    verifier_key: String,
    #[pyo3(get)]
    audit_dir: PathBuf,
}

#[derive(Clone)]
struct Settings {
    workspace: PathBuf,
    state: PathBuf,
    key: ReceiptKey,
    secrets: Vec<PathBuf>,
    recheck: bool,
}

impl Settings {
    fn builder(&self) -> Result<GateBuilder> {
        let builder = gate::Gate::builder(&self.workspace, &self.state)?.recheck(self.recheck);
        Ok(self.secrets.iter().fold(builder, GateBuilder::secret))
    }
}

/// One operation's supervisor, with the kill switch that stops it and its link to Python.
struct Session {
    supervisor: Supervisor,
    switch: Switch,
    link: Link,
}

/// An agent that is a program, and whether it gets its CLI's flags for editing files.
type Program = (Py<Agent>, bool);

fn invocation((agent, allow_edits): Program) -> Invocation {
    agent.get().invocation(allow_edits)
}

#[pymethods]
impl Gate {
    #[new]
    fn new(
        py: Python<'_>,
        workspace: PathBuf,
        state: PathBuf,
        signer_file: Option<PathBuf>,
        secrets: Vec<PathBuf>,
        recheck: bool,
        kill_switch: Option<Py<KillSwitch>>,
    ) -> Result<Self> {
        let key = signer_file.map_or(ReceiptKey::InState, ReceiptKey::File);
        let settings = Settings { workspace, state, key, secrets, recheck };
        let (verifier_key, audit_dir) = py.detach(|| -> Result<_> {
            let supervisor = Supervisor::new(settings.builder()?, settings.key.clone())?;
            Ok((supervisor.verifier_key().to_string(), supervisor.audit_dir().to_owned()))
        })?;
        Ok(Self { settings, kill_switch, verifier_key, audit_dir })
    }

    fn run(
        &self,
        port: &Port,
        contract: &Contract,
        agent: Program,
        catalog: Option<&CatalogPlan>,
    ) -> Result<()> {
        let link = port.link()?;
        let (contract, agent) = (contract.for_run(Some(&link)), invocation(agent));
        let catalog = catalog.map(|plan| plan.for_run(&link)).transpose()?;
        self.start(port, |Session { supervisor, .. }| async move {
            describe(&match catalog {
                None => supervisor.run(&contract, &agent).await?,
                Some(catalog) => supervisor.run_with_catalog(&contract, &agent, catalog).await?,
            })
        })
    }

    fn run_parallel(&self, port: &Port, contract: &Contract, agents: Vec<Program>) -> Result<()> {
        let contract = contract.for_run(Some(&port.link()?));
        let agents: Vec<_> = agents.into_iter().map(invocation).collect();
        self.start(port, |Session { supervisor, .. }| async move {
            describe(&supervisor.run_parallel(&contract, &agents).await?)
        })
    }

    fn run_function(&self, port: &Port, contract: &Contract) -> Result<()> {
        let contract = contract.for_run(Some(&port.link()?));
        self.start(port, |session| async move { describe(&session.run_function(&contract).await?) })
    }

    fn preflight(&self, port: &Port, contract: &Contract) -> Result<()> {
        let contract = contract.for_run(Some(&port.link()?));
        self.start(port, |Session { supervisor, .. }| async move {
            describe(&supervisor.preflight(&contract).await?)
        })
    }

    fn reopen(&self, port: &Port, run_id: String) -> Result<()> {
        self.start(
            port,
            |session| async move { describe(&session.supervisor.reopen(&run_id).await?) },
        )
    }

    fn release(&self, port: &Port, run_id: String) -> Result<()> {
        self.start(port, |session| async move {
            let accepted = session.reopen_accepted(&run_id).await?;
            let released = session.supervisor.release(&accepted).await?;
            let text = |path: &PathBuf| path.to_string_lossy().into_owned();
            json::write(&json!({
                "written": Vec::from_iter(released.written.iter().map(text)),
                "isJudgedTree": released.is_judged_tree,
                "recheckedBy": released.rechecked_by,
                "rescued": Vec::from_iter(released.rescued.iter().map(text)),
                "keptIn": released.kept_in.as_ref().map(text),
                "warnings": released.warnings,
            }))
        })
    }

    fn release_to_branch(&self, port: &Port, run_id: String, name: String) -> Result<()> {
        self.start(port, |session| async move {
            let accepted = session.reopen_accepted(&run_id).await?;
            json::write(&session.supervisor.release_to_branch(&accepted, &name).await?)
        })
    }

    fn attest(&self, port: &Port, run_id: String) -> Result<()> {
        self.start(port, |session| async move {
            let accepted = session.reopen_accepted(&run_id).await?;
            json::write(&session.supervisor.attest(&accepted).await?.to_string())
        })
    }

    fn witness(&self, port: &Port, run_id: String, policy: &Policy, timeout: f64) -> Result<()> {
        let witnesses = policy.witnesses(timeout)?;
        self.start(port, |Session { supervisor, .. }| async move {
            let run = supervisor.reopen(&run_id).await?;
            let Some(receipt) = run.receipt else {
                let why = format!("run {run_id} has not ended, so it has no receipt");
                return Err(Error::new("RefusedError", why));
            };
            let failures = supervisor.witness(&run.outcome, &witnesses).await?;
            let failures: Vec<_> = failures.iter().map(ToString::to_string).collect();
            let text = blocking(move || {
                fs::read_to_string(&receipt).map_err(|cause| {
                    Error::failed(format_args!("cannot read {}: {cause}", receipt.display()))
                        .caused_by(&cause)
                })
            })
            .await?;
            json::write(&json!({"text": text, "failures": failures}))
        })
    }

    fn prune_log(&self, port: &Port, before: u64, archive: Option<&Log>) -> Result<()> {
        let archive = archive.map(Log::get).transpose()?;
        self.start(port, move |session| async move {
            json::write(&session.supervisor.prune_log(before, archive.as_ref()).await?)
        })
    }

    fn recover(&self, port: &Port) -> Result<()> {
        self.start(port, |session| async move {
            json::write(&session.supervisor.gate().recover().await?)
        })
    }

    fn remove_old_runs(&self, port: &Port, limits: &str) -> Result<()> {
        let (max_age, max_bytes): (Option<Seconds>, Option<u64>) = json::read(limits)?;
        let retention = Retention::new()
            .maybe(max_age, |retention, age| retention.max_age(age.0))
            .maybe(max_bytes, Retention::max_bytes);
        self.start(port, move |session| async move {
            let removed = session.supervisor.gate().remove_old_runs(retention).await?;
            let (runs, bytes, in_use) = (removed.runs, removed.bytes, removed.in_use);
            json::write(&json!({"runs": runs, "bytes": bytes, "inUse": in_use}))
        })
    }
}

impl Gate {
    fn start<F: Future<Output = Result<String>> + Send>(
        &self,
        port: &Port,
        work: impl FnOnce(Session) -> F + Send + 'static,
    ) -> Result<()> {
        let (settings, link) = (self.settings.clone(), port.link()?);
        let switch = link.kill_switch(self.kill_switch.as_ref().map(Py::get))?;
        let open = move || {
            let (progress, recoveries) = (link.clone(), link.clone());
            let builder = settings
                .builder()?
                .kill_switch(switch.clone())
                .on_progress(move |step| {
                    let mut event = json!(step);
                    event["line"] = step.to_string().into();
                    progress.emit(event);
                })
                .on_recovery(move |recovery| {
                    recoveries.emit(json!({"type": "recovered", "line": recovery.to_string()}));
                });
            Ok(Session { supervisor: Supervisor::new(builder, settings.key)?, switch, link })
        };
        port.start(async move { work(blocking(open).await?).await })
    }
}

/// The members of a contract that the gate applies only to an agent which it starts itself.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AgentLimits {
    attempt_timeout_ms: u64,
    time_budget_ms: Option<u64>,
    #[serde(default)]
    network: Value,
}

impl Session {
    /// Reads an acceptance back from the log and the receipt. The outcome that Python holds is not
    /// used, because a program can make or change such an object.
    async fn reopen_accepted(&self, run_id: &str) -> Result<Accepted> {
        match self.supervisor.reopen(run_id).await?.outcome {
            Outcome::Accepted(accepted) => Ok(accepted),
            other => {
                let outcome = other.verdict().outcome;
                let why = format_args!("run {run_id} was not accepted: its outcome is {outcome}");
                Err(Error::new("RefusedError", why))
            }
        }
    }

    async fn run_function(&self, contract: &gate::Contract) -> Result<Supervised> {
        let limits: AgentLimits = json::read(&json::write(contract)?)?;
        if !limits.network["agent"].is_null() && limits.network["agent"] != "open" {
            return Err(Error::invalid(
                "the contract limits the agent's network, but a Python function runs in this \
                 process and cannot be limited; give the agent as a command",
            ));
        }
        let began = Instant::now();
        let mut step = self.supervisor.prepare(contract).await?;
        let mut number = 0;
        loop {
            let run = match step {
                SupervisedStep::Open(run) => run,
                SupervisedStep::Ended(ended) => return Ok(*ended),
            };
            number += 1;
            // The first call of `dir` blocks, because it copies the lent files.
            let dir = tokio::task::block_in_place(|| run.dir().to_string_lossy().into_owned());
            let question =
                json!({"attempt": number, "runId": run.id(), "dir": dir, "prompt": run.prompt()});
            // A pause makes new actions wait, and an attempt by a function is such an action.
            while self.switch.level() == Some(KillLevel::Pause) {
                tokio::time::sleep(POLL).await;
            }
            let budget = Duration::from_millis(limits.time_budget_ms.unwrap_or(u64::MAX));
            let limit = Duration::from_millis(limits.attempt_timeout_ms)
                .min(budget.saturating_sub(began.elapsed()));
            step = match self.ask_for_work(question, limit).await {
                None => run.judge().await?,
                // The tree is not judged, because the function failed or may still be writing.
                Some(why) => return Ok(run.abandon(&why).await?),
            };
        }
    }

    /// Calls the agent function. The result is `None` if the function returned, and otherwise the
    /// reason why it did not.
    async fn ask_for_work(&self, question: Value, limit: Duration) -> Option<String> {
        let stopped = async {
            loop {
                match self.switch.reason() {
                    Some(reason) => return reason,
                    None => tokio::time::sleep(POLL).await,
                }
            }
        };
        if limit.is_zero() {
            return Some("the time budget was spent before the agent function could start".into());
        }
        tokio::select! {
            biased;
            reason = stopped => Some(reason),
            answer = self.link.ask(question) => answer.unwrap_or_else(|error| Some(error.to_string())),
            () = tokio::time::sleep(limit) => {
                Some(format!("the agent function did not return within {limit:.1?}"))
            }
        }
    }
}

fn describe(run: &Supervised) -> Result<String> {
    json::write(&outcome::to_json(&run.outcome, run.receipt.as_deref()))
}
