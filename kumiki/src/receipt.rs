use std::fs::File;
use std::io::Read;
use std::path::Path;

use kumiki_agent_connector::gate::{OutcomeKind, Verdict};
use kumiki_audit::{Checkpoint, Envelope, InclusionProof, Policy, Proven, Signer, VerifierKey};

use crate::error::Kind;
use crate::{Error, Result, attestation, journal};

/// The most bytes that are read from a receipt's file. It is above the audit crate's limit on a
/// proof, so that crate reports an oversized file.
const MOST_READ: u64 = 16 << 20;

/// A verdict that the holder of a key has signed. Verifying starts no process.
///
/// A valid receipt may record a rejection, so always look at its [`outcome`](Self::outcome).
#[derive(Clone, Debug)]
#[must_use = "a valid receipt may record a rejection"]
pub struct Receipt {
    verdict: Verdict,
    checkpoint: Checkpoint,
}

impl Receipt {
    /// Checks a receipt's text against a key that you trust. A proof of any entry but the
    /// gate's verdict is refused.
    pub fn verify(text: impl AsRef<[u8]>, key: &VerifierKey) -> Result<Self> {
        Self::from_proven(&InclusionProof::parse(text)?.verify(key)?)
    }

    /// As [`verify`](Self::verify), for a file.
    pub fn verify_file(path: impl AsRef<Path>, key: &VerifierKey) -> Result<Self> {
        Self::verify(read(path.as_ref())?, key)
    }

    /// As [`verify`](Self::verify), with the logs, the origin and the witnesses of a policy.
    pub fn verify_with(text: impl AsRef<[u8]>, policy: &Policy) -> Result<Self> {
        Self::from_proven(&InclusionProof::parse(text)?.verify_with(policy)?)
    }

    /// As [`verify_with`](Self::verify_with), for a file.
    pub fn verify_file_with(path: impl AsRef<Path>, policy: &Policy) -> Result<Self> {
        Self::verify_with(read(path.as_ref())?, policy)
    }

    fn from_proven(proven: &Proven) -> Result<Self> {
        let verdict = Verdict::from_record(&journal::to_record(proven.entry())?)?;
        Ok(Self { verdict, checkpoint: proven.checkpoint().clone() })
    }

    /// Signs an in-toto statement that the run's patch and judged tree passed their checks, for
    /// tools such as `cosign`.
    ///
    /// It [refuses](Error::is_refused) any run that was not accepted, because those tools print
    /// "Verified OK" even for a statement that records a failure.
    pub fn attest(&self, signer: &dyn Signer) -> Result<Envelope> {
        let statement = attestation::statement(&self.verdict)?.to_string();
        Ok(Envelope::sign(attestation::PAYLOAD_TYPE, statement.as_bytes(), signer)?)
    }

    /// How the run ended.
    pub fn outcome(&self) -> OutcomeKind {
        self.verdict.outcome
    }

    /// Everything that was signed.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// The state of the gate's log that the signature covers.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// [Refuses](Error::is_refused) unless `dir` holds exactly the tree that was judged,
    /// leaving aside what its ignore rules leave out.
    pub fn verify_tree(&self, dir: impl AsRef<Path>) -> Result<()> {
        let (dir, verdict) = (dir.as_ref(), &self.verdict);
        let found = verdict.scope.hash_tree(dir)?;
        let problem = match verdict.judged_tree {
            Some(judged) if judged == found => return Ok(()),
            None => "the run did not judge any tree".to_owned(),
            Some(_) if verdict.start_tree == Some(found) => {
                "it is the starting tree, without the change".to_owned()
            }
            Some(judged) => format!("its hash is {found}, not {judged}"),
        };
        Err(Error::new(
            Kind::Refused,
            format_args!("{} is not the judged tree: {problem}", dir.display()),
        ))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    match File::open(path).and_then(|file| file.take(MOST_READ).read_to_end(&mut text)) {
        Ok(_) => Ok(text),
        Err(cause) => Err(Error::new(
            Kind::InvalidInput,
            format_args!("cannot read the receipt {}: {cause}", path.display()),
        )
        .caused_by(cause)),
    }
}
