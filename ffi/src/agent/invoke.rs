//! Detecting and invoking agents.

use std::ffi::c_void;
use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

use kumiki::AuditJournal;
use kumiki::agent_connector::testing::ScriptedAgent;
use kumiki::agent_connector::{
    Agent, Cli, CommandLine, Invocation, InvokeOptions, Mode, Status, Turn, detect_all, pinout,
};
use serde::Deserialize;

use super::call_thread::{block_on, block_on_with_events, kumiki_event_callback};
use super::kill_switch::kumiki_kill_switch;
use crate::audit::kumiki_log;
use crate::boundary::{entry, free, output, outputs, required, unknown_constant};
use crate::json::{to_json, write_json, write_text};
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// An agent with the options that apply to all its turns. It can be invoked, or given to a gate,
/// any number of times.
pub struct kumiki_agent {
    agent: Arc<dyn Agent>,
    pub(crate) invocation: Invocation,
}

impl kumiki_agent {
    /// The agent's invocation, with the optional arguments of one turn added.
    pub(crate) fn for_turn(
        &self,
        prompt: kumiki_text<'_>,
        options: kumiki_text<'_>,
        kill_switch: Option<&kumiki_kill_switch>,
    ) -> Result<Invocation> {
        let mut invocation = self.invocation.clone().options(options.options("options")?);
        if let Some(prompt) = prompt.given() {
            invocation = invocation.prompt(prompt.str("prompt")?);
        }
        if let Some(kill_switch) = kill_switch {
            invocation = invocation.kill_switch(kill_switch.0.clone());
        }
        Ok(invocation)
    }
}

impl fmt::Debug for kumiki_agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.invocation.fmt(f)
    }
}

/// Whether to start the agent or command. Zero is an error, so that each call has to choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_mode {
    /// Only show the command.
    DryRun = 1,
    /// Start it.
    Execute = 2,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_status {
    /// No status. A failed call leaves this.
    #[default]
    Unset = 0,
    /// The turn ended normally. This says nothing about whether the work was done.
    Completed = 1,
    /// The agent ended by itself, but not normally.
    Failed = 2,
    /// The agent ran too long or went silent, and was stopped.
    TimedOut = 3,
    /// The kill switch stopped the agent, or kept it from starting.
    Aborted = 4,
    /// The program could not be started.
    NotStarted = 5,
    /// Nothing was started, because this is a dry run.
    DryRun = 6,
}

pub(crate) fn read_mode(mode: u32) -> Result<Mode> {
    match mode {
        n if n == kumiki_mode::DryRun as u32 => Ok(Mode::DryRun),
        n if n == kumiki_mode::Execute as u32 => Ok(Mode::Execute),
        n => Err(unknown_constant("mode", n, "kumiki_mode")),
    }
}

/// Looks for all the built-in CLIs, and asks each for its version. `out` is a list of
/// `{agent, isAvailable, cliPath, version, error, ...}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_detect(out: Option<&mut MaybeUninit<kumiki_string>>) -> kumiki_result {
    entry(|| write_json(output(out, "out")?, || block_on(async || Ok(detect_all().await))))
}

/// The measured differences between the CLIs, as `{pins, summary, ...}`. It starts nothing.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_pinout(out: Option<&mut MaybeUninit<kumiki_string>>) -> kumiki_result {
    entry(|| write_json(output(out, "out")?, || Ok(pinout::pinout())))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AgentSpec {
    cli: Option<String>,
    command: Option<Vec<String>>,
    script: Option<ScriptedAgent>,
    #[serde(default)]
    allow_edits: bool,
    options: Option<InvokeOptions>,
}

impl AgentSpec {
    fn into_agent(self) -> Result<kumiki_agent> {
        let mut permissions = &[][..];
        let agent: Arc<dyn Agent> = match (self.cli, self.command.as_deref(), self.script) {
            (Some(name), None, None) => {
                let cli: Cli = name.parse()?;
                if self.allow_edits {
                    permissions = cli.edit_args();
                }
                Arc::new(cli)
            }
            (None, Some([program, args @ ..]), None) => {
                Arc::new(CommandLine::new(program).args(args))
            }
            (None, Some([]), None) => return Err(Error::invalid("`spec` has an empty `command`")),
            (None, None, Some(script)) => Arc::new(script),
            _ => {
                return Err(Error::invalid(
                    "`spec` needs exactly one of `cli`, `command` and `script`",
                ));
            }
        };
        let invocation = Invocation::new(agent.clone()).args(permissions);
        Ok(kumiki_agent { agent, invocation: invocation.options(self.options.unwrap_or_default()) })
    }
}

/// Makes an agent from `{cli | command | script, allowEdits?, options?}`: a built-in CLI's name,
/// any command as a list of words, or a scripted agent's turns. `allowEdits` gives a built-in CLI
/// the least permission that lets it edit files. `options` are those of `kumiki_agent_invoke`.
///
/// Each turn is recorded in the optional `log`, before it starts and after it ends.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_agent_new(
    spec: kumiki_text<'_>,
    log: Option<&kumiki_log>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_agent>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let mut agent = spec.object::<AgentSpec>("spec")?.into_agent()?;
        if let Some(log) = log {
            agent.invocation = agent.invocation.journal(AuditJournal::new(log.0.clone()));
        }
        *out = Some(Box::new(agent));
        Ok(())
    })
}

/// Frees an agent.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_agent_free(agent: Option<Box<kumiki_agent>>) {
    free(agent);
}

/// As `kumiki_detect`, for one agent, with its own `program`, `dir` and environment.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_agent_detect(
    agent: Option<&kumiki_agent>,
    available: Option<&mut MaybeUninit<bool>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (available, out) = outputs(available, "available", out)?;
        let agent = required(agent, "agent")?;
        let detection = block_on(async || Ok(agent.invocation.detect().await))?;
        (*out, *available) = (to_json(&detection)?, detection.is_available);
        Ok(())
    })
}

/// Makes untrusted `text` safe to put in this agent's prompt: no `@path` in it is inlined, and a
/// leading `/` runs no command.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_agent_quote(
    agent: Option<&kumiki_agent>,
    text: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            Ok(required(agent, "agent")?.agent.quote(text.str("text")?))
        })
    })
}

/// Reports how closely the agent can follow its `mcpServers` and `permissions`, and starts nothing.
/// The optional `options` are applied on top of the agent's own. `out` is `{fit, losses}`.
///
/// A turn does not start if a loss would let the agent do more than was asked, unless
/// `acceptLosses` names that loss.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_agent_translation(
    agent: Option<&kumiki_agent>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let invocation = required(agent, "agent")?.invocation.clone();
            Ok(invocation.options(options.options("options")?).translation()?)
        })
    })
}

/// Runs one turn in the `kumiki_mode` `mode`, and waits for it. `out` is
/// `{status, text, sessionId, exitCode, error, ...}`. A turn that fails is not an error.
///
/// `prompt`, `options`, `kill_switch` and `on_event` are optional. `options` are applied on top of
/// the agent's own, and are `{args?, model?, resume?, dir?, program?, env?, envAllow?, timeoutMs?,
/// stallTimeoutMs?, promptVia?, outputFormat?, captureLimit?, journalPrompt?, mcpServers?,
/// permissions?, acceptLosses?}`. With servers or permissions, `out` also has a `translation`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_agent_invoke(
    agent: Option<&kumiki_agent>,
    mode: u32,
    prompt: kumiki_text<'_>,
    options: kumiki_text<'_>,
    kill_switch: Option<&kumiki_kill_switch>,
    on_event: kumiki_event_callback,
    user_data: *mut c_void,
    status: Option<&mut MaybeUninit<kumiki_status>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (status, out) = outputs(status, "status", out)?;
        let (agent, mode) = (required(agent, "agent")?, read_mode(mode)?);
        let invocation = agent.for_turn(prompt, options, kill_switch)?;
        let turn = block_on_with_events(on_event, user_data, async |events| {
            Ok(invocation.on_event(move |event| events.emit(event)).invoke(mode).await?)
        })?;
        (*status, *out) = describe_turn(&turn)?;
        Ok(())
    })
}

pub(crate) fn describe_turn(turn: &Turn) -> Result<(kumiki_status, kumiki_string)> {
    let status = match turn.status {
        Status::Completed => kumiki_status::Completed,
        Status::TimedOut => kumiki_status::TimedOut,
        Status::Aborted => kumiki_status::Aborted,
        Status::NotStarted => kumiki_status::NotStarted,
        Status::DryRun => kumiki_status::DryRun,
        _ => kumiki_status::Failed,
    };
    Ok((status, to_json(turn)?))
}
