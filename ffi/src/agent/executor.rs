//! Running the command lines that a model proposes.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::time::Duration;

use kumiki::AuditJournal;
use kumiki::agent_connector::{
    ActionExecutor, ActionExecutorBuilder, ExecutionStatus, Mode, Policy,
};
use serde::Deserialize;

use super::call_thread::block_on;
use super::invoke::read_mode;
use super::kill_switch::kumiki_kill_switch;
use crate::audit::kumiki_log;
use crate::boundary::{entry, free, output, outputs, required};
use crate::json::{JsonPath, to_json};
use crate::result::{Error, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Checks command lines against a policy, runs them and records them. It is not a sandbox.
#[derive(Debug)]
pub struct kumiki_executor(ActionExecutorBuilder);

/// What became of a command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_execution {
    /// No status. A failed call leaves this.
    #[default]
    Unset = 0,
    /// The command ran, and exited with 0.
    Succeeded = 1,
    /// The command could not be started, exited with another code, or was ended by a signal.
    Failed = 2,
    /// The command ran too long, and was stopped.
    TimedOut = 3,
    /// The kill switch stopped the command, or kept it from starting.
    Aborted = 4,
    /// The policy does not allow the command.
    Blocked = 5,
    /// The line has an open quote, or something that only a shell could run.
    Unparsable = 6,
    /// The policy allows the command, but it was not started because this is a dry run.
    DryRun = 7,
    /// The line holds no command.
    Blank = 8,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ExecutorOptions {
    policy: Policy,
    timeout_ms: Option<u64>,
    dir: Option<JsonPath>,
    env: BTreeMap<String, String>,
    env_allow: Option<Vec<String>>,
    journal_started: bool,
}

impl ExecutorOptions {
    fn into_builder(self) -> ActionExecutorBuilder {
        type B = ActionExecutorBuilder;
        let mut b =
            ActionExecutor::builder().policy(self.policy).journal_started(self.journal_started);
        b = self.timeout_ms.map(Duration::from_millis).into_iter().fold(b, B::timeout);
        b = self.dir.into_iter().fold(b, |b, dir| b.dir(dir.0));
        b = self.env_allow.into_iter().fold(b, B::env_allow);
        self.env.into_iter().fold(b, |b, (name, value)| b.env(name, value))
    }
}

/// Makes an executor. The optional `options` are `{policy?, timeoutMs?, dir?, env?, envAllow?,
/// journalStarted?}`, where `policy` is `{allowOnly?, block?, warn?, warnOnly?}`.
///
/// The executor records each line in the optional `log`, and obeys the optional `kill_switch`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_executor_new(
    options: kumiki_text<'_>,
    log: Option<&kumiki_log>,
    kill_switch: Option<&kumiki_kill_switch>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_executor>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let options: ExecutorOptions = options.options("options")?;
        if options.journal_started && log.is_none() {
            return Err(Error::invalid("`journalStarted` needs a `log`"));
        }
        let mut builder = options.into_builder();
        if let Some(log) = log {
            builder = builder.journal(AuditJournal::new(log.0.clone()));
        }
        if let Some(kill_switch) = kill_switch {
            builder = builder.kill_switch(kill_switch.0.clone());
        }
        *out = Some(Box::new(kumiki_executor(builder)));
        Ok(())
    })
}

/// Frees an executor.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_executor_free(executor: Option<Box<kumiki_executor>>) {
    free(executor);
}

/// Checks, runs and records one command `line`, without a shell, in the `kumiki_mode` `mode`.
/// `out` is `{command, status, error, warnings, exitCode, elapsedMs, stdout, stderr}`. A command
/// that is blocked or fails is not an error.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_executor_execute(
    executor: Option<&kumiki_executor>,
    mode: u32,
    line: kumiki_text<'_>,
    status: Option<&mut MaybeUninit<kumiki_execution>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (status, out) = outputs(status, "status", out)?;
        let (builder, line) = (required(executor, "executor")?.0.clone(), line.str("line")?);
        let executor = builder.dry_run(read_mode(mode)? == Mode::DryRun).build();
        let execution = block_on(async || Ok(executor.execute(line).await?))?;
        *out = to_json(&execution)?;
        *status = match execution.status {
            ExecutionStatus::Succeeded => kumiki_execution::Succeeded,
            ExecutionStatus::TimedOut => kumiki_execution::TimedOut,
            ExecutionStatus::Aborted => kumiki_execution::Aborted,
            ExecutionStatus::Blocked => kumiki_execution::Blocked,
            ExecutionStatus::Unparsable => kumiki_execution::Unparsable,
            ExecutionStatus::DryRun => kumiki_execution::DryRun,
            ExecutionStatus::Blank => kumiki_execution::Blank,
            _ => kumiki_execution::Failed,
        };
        Ok(())
    })
}
