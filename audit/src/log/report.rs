use std::fmt;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::error::Result;
use crate::format::Fault;

/// What verification found.
///
/// Its JSON form is `{valid, entries, brokenAt, reason, message, file, line}`, where `reason`
/// is the [`FaultKind`](crate::FaultKind). A pruned log also has `start`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the log may be invalid"]
pub struct Report {
    pub(super) start: u64,
    pub(super) entries: u64,
    pub(super) fault: Option<Fault>,
}

impl Report {
    /// Whether there is a log and nothing is wrong with it.
    pub fn is_valid(&self) -> bool {
        self.fault.is_none()
    }

    /// The entry that checking began with. It is 0 unless the log was pruned.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// How many entries, from the first, form an intact chain. Those before the
    /// [`start`](Self::start) are counted, though they were pruned and so not read.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The first fault.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// The position, from 0, of the first bad or missing entry.
    pub fn broken_at(&self) -> Option<u64> {
        self.fault.as_ref()?.position
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.fault, self.entries) {
            (Some(fault), _) => write!(f, "not valid: {fault}"),
            (None, entries) if self.start > 0 => write!(
                f,
                "valid from entry {} to entry {}; those before were pruned",
                self.start,
                entries - 1
            ),
            (None, 1) => f.write_str("valid: 1 entry"),
            (None, entries) => write!(f, "valid: {entries} entries"),
        }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fault = self.fault();
        let mut report = serializer.serialize_struct("Report", 7 + usize::from(self.start > 0))?;
        report.serialize_field("valid", &self.is_valid())?;
        if self.start > 0 {
            report.serialize_field("start", &self.start)?;
        }
        report.serialize_field("entries", &self.entries)?;
        report.serialize_field("brokenAt", &self.broken_at())?;
        report.serialize_field("reason", &fault.map(Fault::kind))?;
        report.serialize_field("message", &fault.map(Fault::to_string))?;
        report
            .serialize_field("file", &fault.and_then(Fault::file).map(|f| f.to_string_lossy()))?;
        report.serialize_field("line", &fault.and_then(Fault::line))?;
        report.end()
    }
}

/// How far a verification has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// Entries found intact.
    pub entries: u64,
    /// The bytes of those entries.
    pub bytes: u64,
}
