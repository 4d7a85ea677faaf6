mod release;
mod runs;
mod signer;
mod steps;

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::{
    Accepted, Contract, Gate, GateBuilder, Outcome, Progress, Recovery,
};
use kumiki_agent_connector::pev::{Engines, Job};
use kumiki_audit::{
    Entry, Envelope, InclusionProof, Log, Pruned, Pruning, Reader, Signer, SignerKey, VerifierKey,
};

use self::runs::Runs;
use self::signer::GateSigner;
pub use self::steps::{SupervisedRun, SupervisedStep};
use crate::error::Kind;
use crate::{Error, Receipt, Result};

const RECEIPT: &str = "receipt.tlog-proof";

/// A [`Gate`] with an audit log of its own, and a key that signs receipts for its verdicts.
///
/// The log is in the state directory. Nothing else may write to it, because the key's signature
/// covers everything in the log. Clones share everything.
#[derive(Clone)]
pub struct Supervisor {
    gate: Gate,
    log: Log,
    runs: Runs,
    signer: Arc<GateSigner>,
}

/// Where a [`Supervisor`] gets its key.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum ReceiptKey {
    /// `signer.key` in the state directory, which is made on first use.
    #[default]
    InState,
    /// A key file outside the workspace. Confinement hides it.
    File(PathBuf),
    /// Any signer, such as a key service.
    Signer(Arc<dyn Signer>),
}

/// How a run ended, and the proof of it.
#[derive(Clone, Debug)]
#[must_use = "a run that returned `Ok` may have been rejected"]
#[non_exhaustive]
pub struct Supervised {
    /// How it ended.
    pub outcome: Outcome,
    /// The file for [`Receipt::verify_file`]. It is `None` only for a reopened run that has no
    /// verdict in the log.
    pub receipt: Option<PathBuf>,
}

impl Supervisor {
    /// A supervisor for `workspace` that keeps its runs, log and key in `state`.
    pub fn open(workspace: impl AsRef<Path>, state: impl AsRef<Path>) -> Result<Self> {
        Self::new(Gate::builder(workspace, state)?, ReceiptKey::InState)
    }

    /// A supervisor around a gate that you have set up.
    pub fn new(mut gate: GateBuilder, key: ReceiptKey) -> Result<Self> {
        let key: Arc<dyn Signer> = match key {
            ReceiptKey::InState => Arc::new(SignerKey::load_or_generate(
                gate.state_dir().join("signer.key"),
                "kumiki-gate",
            )?),
            ReceiptKey::File(path) => {
                gate = gate.secret(&path);
                Arc::new(
                    SignerKey::load(path)
                        .map_err(|cause| Error::from_cause(Kind::InvalidInput, cause))?,
                )
            }
            ReceiptKey::Signer(signer) => signer,
        };
        let audit_dir = gate.state_dir().join("audit");
        let log = Log::open(&audit_dir)?;
        let runs = Runs::open(&log, gate.state_dir())?;
        let gate = gate.build(runs.clone())?;
        let signer = Arc::new(GateSigner { key, log: log.reader().clone(), audit_dir });
        // Check now that the log can be signed, so that a problem is found before an agent has
        // worked.
        signer.check_new_entries()?;
        Ok(Self { gate, log, runs, signer })
    }

    /// The gate itself. A run that is made on it directly has no receipt until it is given to
    /// [`sign`](Self::sign).
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// This supervisor with [another progress listener](Gate::with_progress), so that each of
    /// several runs can have its own.
    #[must_use]
    pub fn with_progress(&self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Self { gate: self.gate.with_progress(listener), ..self.clone() }
    }

    /// This supervisor with [another listener for recoveries](Gate::with_recovery).
    #[must_use]
    pub fn with_recovery(&self, listener: impl Fn(&Recovery) + Send + Sync + 'static) -> Self {
        Self { gate: self.gate.with_recovery(listener), ..self.clone() }
    }

    /// The key that verifies this supervisor's receipts.
    pub fn verifier_key(&self) -> VerifierKey {
        self.signer.verifier_key()
    }

    /// The log's directory.
    pub fn audit_dir(&self) -> &Path {
        &self.signer.audit_dir
    }

    /// The log, for reading.
    pub fn log(&self) -> &Reader {
        self.log.reader()
    }

    /// [Runs](Gate::run) the gate, and signs its verdict, whatever that is.
    ///
    /// If only the signing fails, the error [has the outcome](Error::unsigned_outcome).
    pub async fn run(&self, contract: &Contract, agent: &Invocation) -> Result<Supervised> {
        self.sign(self.gate.run(contract, agent).await?).await
    }

    /// Lets several agents [work at once](Gate::run_parallel), and signs the verdict.
    pub async fn run_parallel(
        &self,
        contract: &Contract,
        agents: &[Invocation],
    ) -> Result<Supervised> {
        self.sign(self.gate.run_parallel(contract, agents).await?).await
    }

    /// [Runs](Job::run) the execute phase of Plan-Execute-Verify, and signs the verdict.
    pub async fn run_pev(
        &self,
        job: &Job,
        contract: Contract,
        engines: &Engines,
    ) -> Result<Supervised> {
        self.sign(job.run(&self.gate, contract, engines).await?).await
    }

    /// Runs [only the baseline](Gate::preflight), and signs the result.
    pub async fn preflight(&self, contract: &Contract) -> Result<Supervised> {
        self.sign(self.gate.preflight(contract).await?).await
    }

    /// The log's entries about one run, in order. It blocks, but does not read the whole log.
    pub fn entries_of(&self, run_id: &str) -> Result<Vec<Entry>> {
        self.runs.entries(run_id)
    }

    /// Writes the receipt for an outcome of this supervisor's gate.
    ///
    /// The log must hold this verdict exactly once, and no entry from another writer. Entries that
    /// this key has signed before are not read again. An error [gives the outcome
    /// back](Error::unsigned_outcome).
    pub async fn sign(&self, outcome: Outcome) -> Result<Supervised> {
        let to_sign = outcome.clone();
        match self.blocking(move |this| this.write_receipt(&to_sign)).await {
            Ok(receipt) => Ok(Supervised { outcome, receipt: Some(receipt) }),
            Err(error) => Err(error.with_unsigned_outcome(outcome)),
        }
    }

    /// [Reopens](Gate::reopen) an earlier run, and also compares its verdict with its signed
    /// receipt, because someone could have rewritten the log's whole hash chain.
    ///
    /// If the host was killed between the verdict and its receipt, the receipt is
    /// [signed](Self::sign) now.
    pub async fn reopen(&self, run_id: &str) -> Result<Supervised> {
        let outcome = {
            let _expected = self.runs.expect_recall(run_id);
            self.gate.reopen(run_id).await?
        };
        self.blocking(move |this| {
            let receipt = this.find_or_write_receipt(&outcome)?;
            Ok(Supervised { outcome, receipt })
        })
        .await
    }

    /// Replaces a run's receipt with one that a quorum of `witnesses` has cosigned, and returns the
    /// witnesses that did not cosign.
    ///
    /// Without a quorum it [refuses](Error::is_refused), and the receipt stays as it was.
    #[cfg(feature = "audit-witness")]
    pub async fn witness(
        &self,
        outcome: &Outcome,
        witnesses: &kumiki_audit::Witnesses,
    ) -> Result<Vec<kumiki_audit::WitnessFailure>> {
        let (outcome, witnesses) = (outcome.clone(), witnesses.clone());
        self.blocking(move |this| {
            let proof = witnesses.prove(&this.log, this.position_of(&outcome)?, &*this.signer)?;
            save(&outcome, &proof.cosigned).map(|_| proof.failures)
        })
        .await
    }

    /// [Attests](Receipt::attest) an accepted run with this supervisor's key, after verifying it
    /// as [`reopen`](Self::reopen) does.
    pub async fn attest(&self, accepted: &Accepted) -> Result<Envelope> {
        let run_id = &accepted.report().verdict.run_id;
        let receipt = self.reopen(run_id).await?.receipt.ok_or_else(|| {
            Error::new(Kind::Refused, format_args!("the log has no verdict for run {run_id}"))
        })?;
        self.blocking(move |this| {
            Receipt::verify_file(receipt, &this.verifier_key())?.attest(&*this.signer.key)
        })
        .await
    }

    /// [Prunes](Log::prune) the log with this supervisor's key, into `archive` if there is one.
    ///
    /// Receipts stay valid. A run whose verdict is pruned can no longer be reopened.
    pub async fn prune_log(&self, before: u64, archive: Option<&Log>) -> Result<Pruned> {
        let pruning = archive.into_iter().fold(self.log.pruning(before), Pruning::archive);
        self.blocking(move |this| Ok(pruning.run(&*this.signer)?)).await
    }

    fn find_or_write_receipt(&self, outcome: &Outcome) -> Result<Option<PathBuf>> {
        let (path, verdict) = (outcome.report().run_dir.join(RECEIPT), outcome.verdict());
        let run_id = &verdict.run_id;
        if path.exists() {
            if Receipt::verify_file(&path, &self.verifier_key())?.verdict() == verdict {
                return Ok(Some(path));
            }
            let problem = if self.log().start()?.is_some() && self.runs.verdicts(run_id)?.is_empty()
            {
                format!("run {run_id} has a receipt, but the pruned log no longer has its verdict")
            } else {
                format!("the log and the receipt disagree about run {run_id}")
            };
            return Err(Error::new(Kind::Refused, problem));
        }
        // Read the log again, because a run that was still going may have reached its verdict since
        // it was reopened.
        let verdicts = self.runs.verdicts(run_id)?;
        let is_recorded = verdicts.iter().any(|(_, recorded)| recorded == verdict);
        if is_recorded || matches!(outcome, Outcome::Accepted(_)) {
            self.write_receipt(outcome).map(Some)
        } else {
            Ok(None)
        }
    }

    fn write_receipt(&self, outcome: &Outcome) -> Result<PathBuf> {
        save(outcome, &self.log.prove(self.position_of(outcome)?, &*self.signer)?)
    }

    fn position_of(&self, outcome: &Outcome) -> Result<u64> {
        let verdict = outcome.verdict();
        match &self.runs.verdicts(&verdict.run_id)?[..] {
            [(seq, recorded)] if recorded == verdict => Ok(*seq),
            _ => {
                let why = format!(
                    "it must hold this verdict of run {} once, and no other verdict of that run",
                    verdict.run_id
                );
                Err(self.signer.refusal(&why).into())
            }
        }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (this, span) = (self.clone(), tracing::Span::current());
        tokio::task::spawn_blocking(move || span.in_scope(|| work(&this))).await.unwrap_or_else(
            |cause| {
                Err(Error::new(
                    Kind::Other,
                    format_args!("the supervisor's work was cut short: {cause}"),
                ))
            },
        )
    }
}

/// Writes a run's receipt, wholly or not at all, and returns its path.
fn save(outcome: &Outcome, proof: &InclusionProof) -> Result<PathBuf> {
    let run_dir = &outcome.report().run_dir;
    let path = run_dir.join(RECEIPT);
    let write = || {
        // Take a lock, because the run's own host and a host that reopens the run may both be
        // writing.
        let lock = cfg_select! {
            // Windows cannot lock a directory.
            windows => File::create(path.with_extension("lock"))?,
            _ => File::open(run_dir)?,
        };
        lock.lock()?;
        let staged = path.with_extension("tmp");
        let mut file = File::create(&staged)?;
        file.write_all(proof.to_string().as_bytes())?;
        file.sync_all()?;
        fs::rename(&staged, &path)?;
        // On Unix the lock is released explicitly. Closing the file is not enough there, because a
        // child process that is being started may share it.
        if cfg!(windows) { Ok(()) } else { lock.sync_all().and_then(|()| lock.unlock()) }
    };
    match write() {
        Ok(()) => Ok(path),
        Err(cause) => {
            Err(Error::new(Kind::Other, format_args!("cannot write {}: {cause}", path.display()))
                .caused_by(cause))
        }
    }
}

impl fmt::Debug for Supervisor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervisor")
            .field("gate", &self.gate)
            .field("key", &self.verifier_key())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ReceiptKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InState => f.write_str("InState"),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
            Self::Signer(signer) => f.debug_tuple("Signer").field(&signer.verifier_key()).finish(),
        }
    }
}
