//! What a finished run gives its caller.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::gate::store::{self, StoredChange};
use crate::gate::tree::RelPath;
use crate::gate::verdict::{OutcomeKind, Verdict};

/// How a run ended. There is no conversion to `bool`, because "no verdict" is neither a pass nor a
/// failure.
#[derive(Clone, Debug)]
#[must_use = "a run that returned `Ok` may have been rejected"]
pub enum Outcome {
    /// The contract's checks passed on exactly the judged bytes.
    Accepted(Accepted),
    /// The work was judged, and was not good enough.
    Rejected(Report),
    /// The agent asked the questions in [`Verdict::clarification`].
    NeedsClarification(Report),
    /// Nothing is known about the work. [`Verdict::reason`] says why.
    NoVerdict(Report),
}

impl Outcome {
    /// Only for a verdict that the gate has just reached, or has verified again.
    pub(super) fn new(report: Report) -> Self {
        match report.verdict.outcome {
            OutcomeKind::Accepted => Self::Accepted(Accepted(report)),
            OutcomeKind::Rejected => Self::Rejected(report),
            OutcomeKind::NeedsClarification => Self::NeedsClarification(report),
            OutcomeKind::NoVerdict => Self::NoVerdict(report),
        }
    }

    /// The run's report, which every outcome has.
    pub fn report(&self) -> &Report {
        match self {
            Self::Accepted(Accepted(report))
            | Self::Rejected(report)
            | Self::NeedsClarification(report)
            | Self::NoVerdict(report) => report,
        }
    }

    /// The record that went into the journal.
    pub fn verdict(&self) -> &Verdict {
        &self.report().verdict
    }
}

/// Proof that the gate accepted a change, which [`Gate::release`](super::Gate::release)
/// requires. Nothing else can make one:
///
/// ```compile_fail,E0423
/// use kumiki_agent_connector::gate::{Accepted, Report};
///
/// fn forge(rejected: Report) -> Accepted {
///     Accepted(rejected)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Accepted(Report);

impl Accepted {
    /// What was accepted.
    pub fn report(&self) -> &Report {
        &self.0
    }
}

/// A run's verdict, with the paths that its last attempt touched.
///
/// Its JSON is one object, with the verdict's members followed by the other fields. Bytes of a path
/// that are not UTF-8 are written `\xNN`.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The record that went into the journal.
    #[serde(flatten)]
    pub verdict: Box<Verdict>,
    /// The paths that the agent changed and was allowed to.
    #[serde(serialize_with = "relative_paths")]
    pub changed: Vec<PathBuf>,
    /// What the agent changed but was not allowed to. None of it was judged or released.
    #[serde(serialize_with = "relative_paths")]
    pub set_aside: Vec<PathBuf>,
    /// The files that the agent added, but that the ignore rules of the snapshot exclude.
    #[serde(serialize_with = "relative_paths")]
    pub ignored: Vec<PathBuf>,
    /// What the agent changed in lent or carried paths, such as a package that it installed. None
    /// of it was judged or released. A directory stands for many changes below it.
    #[serde(serialize_with = "relative_paths")]
    pub dropped: Vec<PathBuf>,
    /// The accepted change, as a file for `git apply`.
    #[serde(serialize_with = "optional_path")]
    pub patch: Option<PathBuf>,
    /// Where the run's contract, prompts, check output and change are kept.
    #[serde(serialize_with = "path")]
    pub run_dir: PathBuf,
}

impl Report {
    pub(super) fn new(run_dir: PathBuf, verdict: Verdict, stored: Option<StoredChange>) -> Self {
        let paths =
            |paths: &[RelPath]| paths.iter().map(|path| path.as_path().to_owned()).collect();
        let mut report = Self {
            patch: verdict.patch_hash.map(|_| store::patch_path(&run_dir)),
            verdict: Box::new(verdict),
            changed: Vec::new(),
            set_aside: Vec::new(),
            ignored: Vec::new(),
            dropped: Vec::new(),
            run_dir,
        };
        if let Some(stored) = stored {
            report.changed = stored.changes.iter().map(|it| it.path.as_path().to_owned()).collect();
            report.set_aside = paths(&stored.set_aside);
            report.ignored = paths(&stored.ignored);
            report.dropped = paths(&stored.dropped);
        }
        report
    }
}

fn relative_paths<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer
        .collect_seq(paths.iter().map(|path| RelPath::parse(path).unwrap_or_default().to_string()))
}

fn optional_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

fn path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
