//! Agents that are programs, and the switch that stops them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use kumiki::AuditJournal;
use kumiki::agent_connector::{self as connector, Cli, CommandLine, Invocation, Mode};
use pyo3::prelude::*;
use serde_json::json;

use crate::error::{Error, Result};
use crate::fork::ProcessLocal;
use crate::json::{self, Maybe};
use crate::log::Log;
use crate::port::Port;

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Agent {
    agent: Arc<dyn connector::Agent>,
    edit_args: &'static [&'static str],
    options: connector::InvokeOptions,
}

#[pymethods]
impl Agent {
    #[staticmethod]
    fn cli(name: &str, options: &str) -> Result<Self> {
        let cli: Cli = name.parse()?;
        Ok(Self { agent: Arc::new(cli), edit_args: cli.edit_args(), options: json::read(options)? })
    }

    #[staticmethod]
    fn command(words: Vec<OsString>, options: &str) -> Result<Self> {
        let [program, args @ ..] = &words[..] else {
            return Err(Error::invalid("an agent's command needs at least a program"));
        };
        let agent = Arc::new(CommandLine::new(program).args(args));
        Ok(Self { agent, edit_args: &[], options: json::read(options)? })
    }

    fn quote(&self, text: &str) -> String {
        self.agent.quote(text)
    }

    fn detect(&self, port: &Port) -> Result<()> {
        let invocation = self.invocation(false).kill_switch(port.link()?.kill_switch(None)?);
        port.start(async move { json::write(&invocation.detect().await) })
    }

    #[expect(
        clippy::too_many_arguments,
        reason = "each is a keyword argument of the Python method"
    )]
    fn invoke(
        &self,
        port: &Port,
        options: &str,
        allow_edits: bool,
        dry_run: bool,
        wants_events: bool,
        kill_switch: Option<&KillSwitch>,
        log: Option<&Log>,
    ) -> Result<()> {
        let link = port.link()?;
        let journal = log.map(Log::get).transpose()?.map(AuditJournal::new);
        let mut invocation = self
            .invocation(allow_edits)
            .options(json::read(options)?)
            .kill_switch(link.kill_switch(kill_switch)?)
            .maybe(journal, Invocation::journal);
        if wants_events {
            invocation = invocation.on_event(move |event| link.emit(json!(event)));
        }
        let mode = if dry_run { Mode::DryRun } else { Mode::Execute };
        port.start(async move { json::write(&invocation.invoke(mode).await?) })
    }
}

impl Agent {
    pub(crate) fn invocation(&self, allow_edits: bool) -> Invocation {
        let edit_args = if allow_edits { self.edit_args } else { &[] };
        Invocation::new(Arc::clone(&self.agent)).args(edit_args).options(self.options.clone())
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct KillSwitch(ProcessLocal<connector::KillSwitch>);

#[pymethods]
impl KillSwitch {
    #[new]
    fn new(dir: Option<PathBuf>) -> Result<Self> {
        let switch = dir.map(connector::KillSwitch::watching).transpose()?;
        Ok(Self(ProcessLocal::new("kill switch", switch.unwrap_or_default())))
    }

    fn pause(&self) -> Result<()> {
        self.get().map(|switch| switch.pause())
    }

    fn resume(&self) -> Result<()> {
        self.get().map(|switch| switch.resume())
    }

    fn abort(&self, reason: String) -> Result<()> {
        self.get().map(|switch| switch.abort(reason))
    }

    fn halt(&self, reason: String) -> Result<()> {
        self.get().map(|switch| switch.halt(reason))
    }

    fn reset(&self) -> Result<()> {
        self.get().map(|switch| switch.reset())
    }

    /// The level, as JSON.
    fn level(&self) -> Result<String> {
        json::write(&self.get()?.level())
    }

    fn reason(&self) -> Result<Option<String>> {
        Ok(self.get()?.reason())
    }
}

impl KillSwitch {
    pub(crate) fn get(&self) -> Result<&connector::KillSwitch> {
        self.0.get()
    }
}
