use kumiki_agent_connector::{BoxError, Journal, Record, RecordResult};
use kumiki_audit::{Entry, Event, Log, Outcome, Query};

/// The agent connector's [`Journal`], kept in an audit log.
///
/// ```
/// use kumiki::agent_connector::{Cli, Invocation, Mode};
/// use kumiki::{AuditJournal, audit::Log};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let dir = tempfile::tempdir()?;
/// let log = Log::open(&dir)?;
/// let invocation = Invocation::new(Cli::Claude).journal(AuditJournal::new(log.clone()));
/// let _turn = invocation.prompt("Summarise this.").invoke(Mode::DryRun).await?;
/// assert_eq!(log.reader().verify()?.entries(), 1);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct AuditJournal(Log);

impl AuditJournal {
    /// A journal that appends to `log`.
    pub fn new(log: Log) -> Self {
        Self(log)
    }
}

impl Journal for AuditJournal {
    fn record(&self, record: &Record) -> Result<(), BoxError> {
        let result = match record.result {
            RecordResult::Started => Outcome::Started,
            RecordResult::Success => Outcome::Success,
            RecordResult::Error => Outcome::Error,
            RecordResult::Aborted => Outcome::Aborted,
            RecordResult::DryRun => Outcome::DryRun,
        };
        self.0.append(Event::new(&record.actor, &record.action, result).detail(&record.detail))?;
        Ok(())
    }

    /// Reads back from the end, checking every hash and link as far as the record.
    fn recall(&self, wanted: &dyn Fn(&Record) -> bool) -> Result<Option<Record>, BoxError> {
        for entry in self.0.reader().entries_from_end(Query::new()) {
            let record = to_record(&entry?)?;
            if wanted(&record) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }
}

pub(crate) fn to_record(entry: &Entry) -> kumiki_audit::Result<Record> {
    let result = match entry.result() {
        Outcome::Started => RecordResult::Started,
        Outcome::Success => RecordResult::Success,
        Outcome::Aborted => RecordResult::Aborted,
        Outcome::DryRun => RecordResult::DryRun,
        _ => RecordResult::Error,
    };
    Ok(Record::new(entry.actor(), entry.action(), result, entry.detail()?))
}
