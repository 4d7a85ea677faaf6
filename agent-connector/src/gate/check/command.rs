//! A check that is a command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use super::runners::TestCounter;
use super::{CheckSpec, Finding};
use crate::gate::toolchain::commands;
use crate::gate::tree::{RelPath, blocking};
use crate::gate::verdict::CheckStatus;
use crate::kill_switch::Watch;
use crate::process::{Capture, End, Exit, Flow, Jail, Process};

const KEPT_OUTPUT: usize = 256 * 1024;

/// Where and how a command runs.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    /// The tree, as the host reaches it. It has whatever the command writes there, but it may lack
    /// the files that are lent from the workspace.
    pub host_path: PathBuf,
    /// The same tree, as the command sees it.
    pub inner_path: PathBuf,
    /// A private directory outside the tree, at the same path for the host and the command.
    pub tmp: PathBuf,
    pub env: BTreeMap<OsString, OsString>,
    pub jail: Option<Jail>,
    pub watch: Watch,
}

impl Site {
    /// The same site, for a command that runs in `dir`.
    pub(super) fn within(&self, dir: &RelPath) -> Self {
        let mut site = self.clone();
        if !dir.is_root() {
            site.host_path.push(dir);
            site.inner_path.push(dir);
            site.env.entry("PWD".into()).and_modify(|pwd| *pwd = site.inner_path.clone().into());
        }
        site
    }
}

pub(crate) struct CommandCheck<'a> {
    pub spec: &'a CheckSpec,
    pub site: &'a Site,
}

impl CommandCheck<'_> {
    pub(crate) async fn run(&self) -> Finding {
        let (spec, site) = (self.spec, self.site);
        let owned = (spec.clone(), site.clone());
        let mut tests = match blocking(move || TestCounter::prepare(&owned.0, &owned.1)).await {
            Ok(tests) => tests,
            Err(error) => return Finding::undecided(error.to_string()),
        };
        let program = spec.command.first().map_or("", String::as_str);
        let command = match spec.tests.are_wanted() && !commands::HAS_SHIMS {
            true => commands::reaching_every_test(&spec.command),
            false => spec.command.clone(),
        };
        let process = Process {
            args: command.into_iter().skip(1).map(Into::into).collect(),
            dir: Some(site.within(&spec.directory()).inner_path),
            env: tests.env().clone().into_iter().collect(),
            jail: site.jail.clone(),
            ..Process::new(program, spec.time_limit())
        };
        let mut output = Capture::new(KEPT_OUTPUT);
        let exit = process.run(&site.watch, |stream, bytes| {
            output.push(bytes);
            tests.push(stream, bytes);
            Flow::Continue
        });
        let exit = match exit.await {
            Ok(exit) => exit,
            Err(cause) => {
                let hint = if program.contains(' ') {
                    " (give each word of a command separately)"
                } else {
                    ""
                };
                let note = format!("cannot start `{program}`: {cause}{hint}");
                return Finding::new(CheckStatus::NotStarted, note);
            }
        };
        let tests = match blocking(move || Ok(tests.finish())).await {
            Ok(tests) => tests.map(Arc::new),
            Err(error) => return Finding::undecided(error.to_string()),
        };
        let found = Finding {
            output: output.finish().text,
            exit_code: exit.status.code,
            tests,
            ..Finding::pass()
        };
        match self.objection(&exit) {
            Some((status, note)) => found.with_status(status, note),
            None => found,
        }
    }
}

impl CommandCheck<'_> {
    fn objection(&self, exit: &Exit) -> Option<(CheckStatus, String)> {
        let codes = &self.spec.exit_codes;
        Some(match (&exit.end, exit.status.code) {
            _ if !exit.status.contained => {
                (CheckStatus::Undecided, "its processes could not all be ended".into())
            }
            (End::Aborted(reason), _) => {
                (CheckStatus::Undecided, format!("it was aborted: {reason}"))
            }
            (End::TimedOut, _) => (
                CheckStatus::TimedOut,
                format!("it did not finish in {:?}", self.spec.time_limit()),
            ),
            (_, None) => (
                CheckStatus::Failed,
                format!("it died of signal {}", exit.status.signal.unwrap_or(0)),
            ),
            (_, Some(code)) if codes.pass.contains(&code) => return None,
            (_, Some(code)) => {
                let fails = codes.fail.contains(&code)
                    || (codes.fail.is_empty() && !codes.undecided.contains(&code));
                let status = if fails { CheckStatus::Failed } else { CheckStatus::Undecided };
                (status, format!("it exited with code {code}"))
            }
        })
    }
}
