use std::path::Path;

use kumiki_agent_connector::{ActionExecutor, ActionExecutorBuilder, Execution};
use kumiki_audit::{Entry, Log, Query, Report};

use crate::{AuditJournal, Result};

const NOT_AUDITED: &str = "commands are not audited, because the log's directory is an empty path";

/// An [`ActionExecutor`] that records each command in an audit log.
///
/// ```
/// use kumiki::AuditedExecutor;
/// use kumiki::agent_connector::ActionExecutor;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let dir = tempfile::tempdir()?;
/// let executor = AuditedExecutor::open_in(&dir, ActionExecutor::builder().dry_run(true))?;
/// let _ = executor.execute("cargo publish").await?;
/// let _ = executor.execute("sudo reboot").await?;
///
/// assert!(executor.entries()?[1].detail_json().contains("rejectionReason"));
/// assert!(executor.verify()?.is_some_and(|report| report.is_valid()));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct AuditedExecutor {
    executor: ActionExecutor,
    log: Option<Log>,
}

impl AuditedExecutor {
    /// Where [`open`](Self::open) keeps the log, from the current directory.
    pub const DEFAULT_DIR: &str = "data/actionexecutor-audit";

    /// The default executor, with its log in [`DEFAULT_DIR`](Self::DEFAULT_DIR).
    ///
    /// # Errors
    ///
    /// The log cannot be created, or its end is damaged.
    pub fn open() -> Result<Self> {
        Self::open_in(Self::DEFAULT_DIR, ActionExecutor::builder())
    }

    /// Builds `executor` with the log in `dir` as its journal. An empty `dir` opts out of auditing:
    /// no file is created, and the executor is left as it is.
    ///
    /// Opting out draws a warning, both through `tracing` and in each [`Execution`], because an
    /// empty path may also come from a variable that was never set.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_in(dir: impl AsRef<Path>, executor: ActionExecutorBuilder) -> Result<Self> {
        let dir = dir.as_ref();
        if dir.as_os_str().is_empty() {
            tracing::warn!("{NOT_AUDITED}");
            return Ok(Self { executor: executor.build(), log: None });
        }
        let log = Log::open(dir)?;
        let executor = executor.journal(AuditJournal::new(log.clone())).build();
        Ok(Self { executor, log: Some(log) })
    }

    /// Checks, runs and records one command line.
    ///
    /// # Errors
    ///
    /// As for [`ActionExecutor::execute`].
    pub async fn execute(&self, line: &str) -> Result<Execution> {
        let mut execution = self.executor.execute(line).await?;
        if self.log.is_none() {
            execution.warnings.push(NOT_AUDITED.to_owned());
        }
        Ok(execution)
    }

    /// Every entry in the log, oldest first, or none after opting out. This blocks while it reads.
    ///
    /// # Errors
    ///
    /// The log cannot be read, or does not verify.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let entries = self.log.iter().flat_map(|log| log.reader().entries(Query::new()));
        Ok(entries.collect::<kumiki_audit::Result<_>>()?)
    }

    /// Verifies the log's chain. After opting out there is nothing to verify, which is `None`
    /// rather than a valid report. This blocks while it reads.
    ///
    /// # Errors
    ///
    /// The log cannot be read. One that was tampered with gives a report that is not valid.
    pub fn verify(&self) -> Result<Option<Report>> {
        Ok(self.log.as_ref().map(|log| log.reader().verify()).transpose()?)
    }

    /// The log itself, for queries, checkpoints and proofs.
    pub fn log(&self) -> Option<&Log> {
        self.log.as_ref()
    }
}
