//! Keeps the supervisor's key from signing what anyone but the gate wrote.

use std::path::PathBuf;
use std::sync::Arc;

use kumiki_audit::{Error, Query, Reader, Result, Signer, VerifierKey};

/// The actors that may write to the log: the gate, and the log itself when it repairs a torn tail.
const OWN_ACTORS: [&str; 2] = ["Gate", "kumiki-audit"];

/// A key that checks the log before each signature.
///
/// The check happens inside `sign`, because by then the log size to be signed is fixed. An earlier
/// check would miss an entry that was appended in between.
pub(super) struct GateSigner {
    pub(super) key: Arc<dyn Signer>,
    pub(super) log: Reader,
    pub(super) audit_dir: PathBuf,
}

impl GateSigner {
    /// Checks the entries that this key has not signed yet.
    ///
    /// The earlier ones passed this check when they were signed, and the log refuses to sign
    /// unless it still extends that checkpoint.
    pub(super) fn check_new_entries(&self) -> Result<()> {
        let (key, last) = (self.verifier_key(), self.log.last_checkpoint()?);
        let unchecked = match last.and_then(|last| last.verify(&key).ok()) {
            Some(signed) => signed.size(),
            // Pruned entries cannot be checked, so the pruning must have been signed with this key.
            None => self.log.start()?.map_or(Ok(0), |start| start.verify(&key))?,
        };
        for entry in self.log.entries(Query::new().start(unchecked)) {
            let entry = entry?;
            if !OWN_ACTORS.contains(&entry.actor()) {
                let (seq, actor) = (entry.seq(), entry.actor().escape_debug());
                return Err(self.refusal(&format!("entry {seq} is by `{actor}`, not the gate")));
            }
        }
        Ok(())
    }

    pub(super) fn refusal(&self, why: &str) -> Error {
        let log = self.audit_dir.display();
        Error::unverified(format_args!("the log in {log} cannot be signed: {why}"))
    }
}

impl Signer for GateSigner {
    fn verifier_key(&self) -> VerifierKey {
        self.key.verifier_key()
    }

    fn sign(&self, message: &[u8]) -> Result<[u8; 64]> {
        self.check_new_entries()?;
        self.key.sign(message)
    }
}
