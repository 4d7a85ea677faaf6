//! Keys, and what they verify: checkpoints, proofs and receipts.

use std::path::PathBuf;

use kumiki::audit::{
    self, Checkpoint, ConsistencyProof, InclusionProof, SignedCheckpoint, Witnesses,
};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::json::{self, Maybe, Seconds};
use crate::text::{self, Text};

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct SignerKey(pub(crate) audit::SignerKey);

#[pymethods]
impl SignerKey {
    #[staticmethod]
    fn generate(name: String) -> Result<Self> {
        Ok(Self(audit::SignerKey::generate(name)?))
    }

    #[staticmethod]
    fn parse(text: Text) -> Result<Self> {
        Ok(Self(text::decode(text)?.parse()?))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(Self(py.detach(|| audit::SignerKey::load(path))?))
    }

    #[staticmethod]
    fn load_or_generate(py: Python<'_>, path: PathBuf, name: String) -> Result<Self> {
        Ok(Self(py.detach(|| audit::SignerKey::load_or_generate(path, name))?))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        Ok(py.detach(|| self.0.save(path))?)
    }

    fn verifier_key(&self) -> String {
        self.0.verifier_key().to_string()
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct VerifierKey(pub(crate) audit::VerifierKey);

#[pymethods]
impl VerifierKey {
    #[new]
    fn new(text: Text) -> Result<Self> {
        Ok(Self(text::decode(text)?.parse()?))
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn to_pem(&self) -> String {
        self.0.to_pem()
    }

    fn policy(&self) -> Policy {
        Policy(self.0.clone().into())
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Policy(pub(crate) audit::Policy);

#[pymethods]
impl Policy {
    #[staticmethod]
    fn parse(text: Text) -> Result<Self> {
        Ok(Self(audit::Policy::parse(text)?))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(Self(py.detach(|| audit::Policy::load(path))?))
    }

    fn narrow(&self, key: Option<&VerifierKey>, origin: Option<String>) -> Result<Self> {
        let policy = self.0.clone().maybe(origin, audit::Policy::origin);
        Ok(Self(match key {
            Some(key) => policy.key(key.0.clone())?,
            None => policy,
        }))
    }

    fn verify_checkpoint(&self, py: Python<'_>, text: Text) -> Result<String> {
        py.detach(|| json::write(&self.checkpoint(text)?))
    }

    /// Returns the entry's line, and the checkpoint as JSON.
    fn verify_inclusion(&self, py: Python<'_>, proof: Text) -> Result<(String, String)> {
        py.detach(|| {
            let proven = InclusionProof::parse(proof)?.verify_with(&self.0)?;
            Ok((proven.entry().line().to_owned(), json::write(proven.checkpoint())?))
        })
    }

    fn verify_consistency(&self, py: Python<'_>, proof: Text, old: Text) -> Result<String> {
        py.detach(|| {
            json::write(
                &ConsistencyProof::parse(proof)?.verify_with(&self.checkpoint(old)?, &self.0)?,
            )
        })
    }

    fn verify_receipt(&self, py: Python<'_>, text: Text) -> Result<Receipt> {
        py.detach(|| kumiki::Receipt::verify_with(text, &self.0)).map(Receipt).map_err(unverified)
    }

    fn verify_receipt_file(&self, py: Python<'_>, path: PathBuf) -> Result<Receipt> {
        let verified = py.detach(|| kumiki::Receipt::verify_file_with(path, &self.0));
        verified.map(Receipt).map_err(unverified)
    }
}

impl Policy {
    pub(crate) fn checkpoint(&self, text: Text) -> Result<Checkpoint> {
        Ok(SignedCheckpoint::parse(text)?.verify_with(&self.0)?)
    }

    /// The policy's witnesses, which have `timeout` seconds to answer.
    pub(crate) fn witnesses(&self, timeout: f64) -> Result<Witnesses> {
        let timeout = Seconds::try_from(timeout).map_err(Error::invalid)?;
        Ok(Witnesses::new(self.0.clone()).timeout(timeout.0))
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Receipt(kumiki::Receipt);

#[pymethods]
impl Receipt {
    fn verdict(&self) -> Result<String> {
        json::write(self.0.verdict())
    }

    fn checkpoint(&self) -> Result<String> {
        json::write(self.0.checkpoint())
    }

    fn verify_tree(&self, py: Python<'_>, dir: PathBuf) -> Result<()> {
        py.detach(|| self.0.verify_tree(dir)).map_err(unverified)
    }

    fn attest(&self, signer: &SignerKey) -> Result<String> {
        Ok(self.0.attest(&signer.0)?.to_string())
    }
}

/// Converts the error of a call that only verifies, where a refusal means a failed verification.
fn unverified(error: kumiki::Error) -> Error {
    if error.is_refused() { Error::from_cause("VerificationError", &error) } else { error.into() }
}
