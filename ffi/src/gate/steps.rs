//! A run one step at a time, for a host with an agent loop of its own.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use kumiki::agent_connector::gate::Contract;
use kumiki::{Supervised, SupervisedRun, SupervisedStep, Supervisor};
use tokio::runtime::Runtime;

use super::contract::kumiki_contract;
use super::handle::{describe, kumiki_gate, kumiki_outcome};
use crate::agent::call_thread::{Events, new_runtime};
use crate::agent::{kumiki_agent, kumiki_event_callback};
use crate::boundary::{catch_panic, entry, free, output, outputs, required};
use crate::json::write_text;
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// A run that the host takes one step at a time. It is open until it has an outcome.
///
/// While a step is being taken, other calls that need the open run return `KUMIKI_RESULT_REFUSED`.
/// Once the run has ended, they return `KUMIKI_RESULT_ALREADY_USED`. Once it has ended, they are
/// `KUMIKI_RESULT_ALREADY_USED`.
#[derive(Debug)]
pub struct kumiki_run {
    id: String,
    supervisor: Supervisor,
    events: Events,
    state: Mutex<State>,
    /// Held so that a check's user data is freed with this handle, and never inside a runtime.
    _contract: Contract,
}

#[derive(Debug)]
enum State {
    /// A run keeps one runtime for all its steps, since it may hold resources of that runtime.
    Open(SupervisedRun, Runtime),
    Stepping,
    /// An error means that the verdict could not be recorded or signed.
    Ended(Result<Box<Supervised>>),
}

impl State {
    fn after(step: SupervisedStep, runtime: Runtime) -> Self {
        match step {
            SupervisedStep::Open(run) => Self::Open(run, runtime),
            SupervisedStep::Ended(supervised) => Self::Ended(Ok(supervised)),
        }
    }

    fn why_not_open(&self) -> Error {
        match self {
            Self::Ended(_) => Error::new(kumiki_result::AlreadyUsed, "`run` has ended"),
            _ => Error::new(kumiki_result::Refused, "`run` is in the middle of a step"),
        }
    }
}

impl kumiki_run {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn inspect<T>(&self, look: impl FnOnce(&SupervisedRun) -> Result<T>) -> Result<T> {
        match &*self.state() {
            State::Open(run, _) => look(run),
            other => Err(other.why_not_open()),
        }
    }

    /// The lock is not held during the step, so that a callback which uses the run gets an error
    /// and not a deadlock.
    fn step(
        &self,
        on_progress: kumiki_event_callback,
        user_data: *mut c_void,
        step: impl AsyncFnOnce(SupervisedRun) -> kumiki::Result<SupervisedStep> + Send,
    ) -> Result<()> {
        let mut state = self.state();
        let (run, runtime) = match mem::replace(&mut *state, State::Stepping) {
            State::Open(run, runtime) => (run, runtime),
            other => {
                *state = other;
                return Err(state.why_not_open());
            }
        };
        drop(state);
        // A panic must end the run too. Otherwise `kumiki_run_is_open` would stay true for ever.
        let next = catch_panic(|| {
            self.events.relay(on_progress, user_data, || {
                Ok(State::after(runtime.block_on(step(run))?, runtime))
            })
        });
        let result = next.as_ref().map(drop).map_err(Error::clone);
        *self.state() = next.unwrap_or_else(|error| State::Ended(Err(error)));
        result
    }

    fn abandon(&self, why: &str) -> Result<()> {
        self.step(None, ptr::null_mut(), async |run| {
            Ok(SupervisedStep::Ended(Box::new(run.abandon(why).await?)))
        })
    }
}

impl Drop for kumiki_run {
    fn drop(&mut self) {
        // An open run is abandoned, because a run that is only dropped gets no receipt, and deletes
        // its trees in the background, where the host's exit would interrupt that. For a run that
        // has ended, this call fails and does nothing.
        let _ = self.abandon("the host freed the run before it ended");
    }
}

/// Begins a run: takes a snapshot of the workspace and a copy of the contract, and runs the checks
/// as a baseline. The optional `on_progress` receives the events of this step only.
///
/// Loop while `kumiki_run_is_open` is true, and then call `kumiki_run_outcome`. The run may have
/// ended before the first attempt, for example because the baseline passes.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_prepare(
    gate: Option<&kumiki_gate>,
    contract: Option<&kumiki_contract>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_run>>>>,
) -> kumiki_result {
    entry(|| {
        let (out, events) = (output(out, "out")?, Events::default());
        let supervisor = required(gate, "gate")?.reporting_to(&events);
        let contract = required(contract, "contract")?.get();
        let (id, state) = events.relay(on_progress, user_data, || {
            let runtime = new_runtime()?;
            let step = runtime.block_on(supervisor.prepare(&contract))?;
            let id = match &step {
                SupervisedStep::Open(run) => run.id().to_owned(),
                SupervisedStep::Ended(ended) => ended.outcome.verdict().run_id.clone(),
            };
            Ok((id, Mutex::new(State::after(step, runtime))))
        })?;
        *out = Some(Box::new(kumiki_run { id, supervisor, events, state, _contract: contract }));
        Ok(())
    })
}

/// Frees the handle. A run that is still open is abandoned first.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_free(run: Option<Box<kumiki_run>>) {
    free(run);
}

/// Whether the run is still open. False says nothing about how it ended. Null gives false.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_is_open(run: Option<&kumiki_run>) -> bool {
    run.is_some_and(|run| !matches!(*run.state(), State::Ended(_)))
}

/// The run's id, by which it is released or reopened.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_id(
    run: Option<&kumiki_run>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_text(output(out, "out")?, || Ok(&required(run, "run")?.id)))
}

/// The directory of the private copy in which to work. Call this again for each attempt. The gate
/// does not confine what the host starts there.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_dir(
    run: Option<&kumiki_run>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            required(run, "run")?.inspect(|run| {
                let dir = run.dir().to_str().map(str::to_owned);
                dir.ok_or_else(|| {
                    Error::new(kumiki_result::InvalidUtf8, "the run's path is not UTF-8")
                })
            })
        })
    })
}

/// The prompt for the next attempt: the task, what may be changed, and how the last attempt failed.
/// A NUL in a check's output, which a C string cannot hold, is written `\0`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_prompt(
    run: Option<&kumiki_run>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            required(run, "run")?.inspect(|run| Ok(run.prompt().replace('\0', "\\0")))
        })
    })
}

/// Judges the private copy as it stands, as one attempt. Whatever changed the copy must have
/// finished. `KUMIKI_RESULT_OK` says only that the attempt was judged. The run has then either
/// ended, or is open for another attempt.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_judge(
    run: Option<&kumiki_run>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
) -> kumiki_result {
    entry(|| required(run, "run")?.step(on_progress, user_data, SupervisedRun::judge))
}

/// As `kumiki_run_judge`, after running `agent` in the private copy, confined.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_attempt(
    run: Option<&kumiki_run>,
    agent: Option<&kumiki_agent>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
) -> kumiki_result {
    entry(|| {
        let (run, agent) = (required(run, "run")?, &required(agent, "agent")?.invocation);
        run.step(on_progress, user_data, async |run| run.attempt(agent).await)
    })
}

/// Ends an open run with no verdict, and records `why`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_abandon(
    run: Option<&kumiki_run>,
    why: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| required(run, "run")?.abandon(why.str("why")?))
}

/// Answers as `kumiki_gate_run` does. While the run is open, the result is `KUMIKI_RESULT_REFUSED`.
/// If a step failed, this call repeats that step's error.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_run_outcome(
    run: Option<&kumiki_run>,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let ((outcome, out), run) = (outputs(outcome, "outcome", out)?, required(run, "run")?);
        (*outcome, *out) = match &*run.state() {
            State::Ended(Ok(supervised)) => describe(&run.supervisor, supervised)?,
            State::Ended(Err(error)) => return Err(error.clone()),
            _ => return Err(Error::new(kumiki_result::Refused, "`run` has no outcome yet")),
        };
        Ok(())
    })
}
