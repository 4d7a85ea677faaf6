//! A check that is a command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;

use super::report::{self, ReportFinder};
use super::{Check, ExitCodes, Finding};
use crate::gate::tree::RelPath;
use crate::gate::verdict::CheckStatus;
use crate::kill_switch::Watch;
use crate::process::{Capture, End, Exit, Flow, Jail, Process, Stream};

const KEPT_OUTPUT: usize = 256 * 1024;

#[derive(Clone)]
pub(crate) struct CommandCheck {
    pub command: Vec<String>,
    pub env: BTreeMap<OsString, OsString>,
    pub timeout: Duration,
    pub exit_codes: ExitCodes,
    /// Where the command writes JUnit XML.
    pub report: Option<RelPath>,
    pub jail: Option<Jail>,
    pub watch: Watch,
}

#[async_trait]
impl Check for CommandCheck {
    async fn judge(&self, root: &Path) -> Finding {
        let program = self.command.first().map_or("", String::as_str);
        let process = Process {
            args: self.command.iter().skip(1).map(Into::into).collect(),
            dir: Some(root.to_owned()),
            env: self.env.clone().into_iter().collect(),
            jail: self.jail.clone(),
            ..Process::new(program, self.timeout)
        };
        let mut output = Capture::new(KEPT_OUTPUT);
        let mut tests = ReportFinder::new();
        let exit = process.run(&self.watch, |stream, bytes| {
            output.push(bytes);
            if stream == Stream::Stdout {
                tests.push(bytes);
            }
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
        let tests = match &self.report {
            Some(path) => report::read_files(root, path),
            None => tests.finish(),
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

impl CommandCheck {
    fn objection(&self, exit: &Exit) -> Option<(CheckStatus, String)> {
        let codes = &self.exit_codes;
        Some(match (&exit.end, exit.status.code) {
            _ if !exit.status.contained => {
                (CheckStatus::Undecided, "its processes could not all be ended".into())
            }
            (End::Aborted(reason), _) => {
                (CheckStatus::Undecided, format!("it was aborted: {reason}"))
            }
            (End::TimedOut, _) => {
                (CheckStatus::TimedOut, format!("it did not finish in {:?}", self.timeout))
            }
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
