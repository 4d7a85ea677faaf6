//! The witness's side: cosigns a checkpoint only if it extends the last one that was cosigned.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use super::transport::WitnessResponse;
use crate::disk::{Dir, Disk, OsDisk};
use crate::error::{Error, Result};
use crate::format::{
    Claims, Hash, MAX_NOTE_BYTES, SignatureLine, SignedCheckpoint, Signer, VerifierKey, WitnessKey,
    text,
};
use crate::store::Clock;
use crate::tree::{ConsistencyProof, merkle};

/// A witness for logs that are kept elsewhere, with its state in a directory. Clones are cheap.
///
/// It implements the protocol but opens no socket. Pass the body of each `POST …/add-checkpoint` to
/// [`add_checkpoint`](Self::add_checkpoint), and send back the answer. Any number of threads and
/// processes may share the directory.
#[derive(Clone)]
pub struct Witness {
    dir: Dir,
    signer: Arc<dyn Signer>,
    logs: Arc<HashMap<String, Vec<VerifierKey>>>,
    clock: Clock,
}

/// Any answer but a cosignature.
type Refusal = WitnessResponse;

fn refusal(status: u16, cause: impl fmt::Display) -> Refusal {
    WitnessResponse::new(status, format!("{cause}\n"))
}

impl Witness {
    /// The largest request that is read. A server need not take in more.
    pub const MAX_REQUEST_BYTES: usize = MAX_NOTE_BYTES + 4096;

    /// Opens the witness whose state is in `dir`, which is created if need be. It knows no log yet.
    ///
    /// If the state is lost or restored from an old copy, give the witness a new key. The state is
    /// all that stops it from cosigning two different histories.
    pub fn open(dir: impl AsRef<Path>, signer: impl Signer + 'static) -> Result<Self> {
        Self::open_on(Arc::new(OsDisk { group_readable: false }), dir.as_ref(), Arc::new(signer))
    }

    fn open_on(disk: Arc<dyn Disk>, dir: &Path, signer: Arc<dyn Signer>) -> Result<Self> {
        let dir = Dir::new(disk, dir)?;
        dir.create()?;
        dir.sync_ancestors()?;
        Ok(Self { dir, signer, logs: Arc::default(), clock: Clock::default() })
    }

    /// Witnesses the log with this [origin](crate::Reader::origin), when `key` has signed for it.
    /// A log may have several keys.
    ///
    /// The origin is required as well as the key. A log that is rewritten from its first entry gets
    /// a new origin, and would otherwise be cosigned as if it had no past.
    #[must_use]
    pub fn log(mut self, origin: impl Into<String>, key: VerifierKey) -> Self {
        Arc::make_mut(&mut self.logs).entry(origin.into()).or_default().push(key);
        self
    }

    /// Where cosignatures get their time. The default is the system clock.
    #[must_use]
    pub fn clock(self, now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Clock(Arc::new(now)), ..self }
    }

    /// The key to put in a [`Policy`](crate::Policy).
    pub fn key(&self) -> WitnessKey {
        self.signer.verifier_key().into()
    }

    /// The last checkpoint that was cosigned for `origin`, with its cosignature.
    pub fn latest(&self, origin: &str) -> Result<Option<SignedCheckpoint>> {
        let name = state_name(origin);
        let Some(note) = self.dir.read(&name, MAX_NOTE_BYTES + 1)? else { return Ok(None) };
        let unusable =
            |cause| Error::other(format_args!("{name} in {} is damaged: {cause}", self.dir));
        SignedCheckpoint::parse(note).map(Some).map_err(unusable)
    }

    /// Answers an `add-checkpoint` request. The checkpoint is durable before the answer is given.
    ///
    /// Status 500 means that the state could not be read or written, and its body says why.
    pub fn add_checkpoint(&self, request: &[u8]) -> WitnessResponse {
        match self.authenticate(request).and_then(|proof| self.advance(&proof)) {
            Ok(line) => WitnessResponse::new(WitnessResponse::COSIGNED, line.to_string()),
            Err(refusal) => refusal,
        }
    }

    /// [`add_checkpoint`](Self::add_checkpoint), on Tokio's blocking pool.
    #[cfg(feature = "tokio")]
    pub async fn add_checkpoint_async(&self, request: Vec<u8>) -> WitnessResponse {
        let witness = self.clone();
        let answer = crate::blocking::on_pool(move || Ok(witness.add_checkpoint(&request))).await;
        answer.unwrap_or_else(|cause| refusal(WitnessResponse::FAILED, cause))
    }

    /// Reads a request, and leaves its checkpoint with only the signatures that were verified.
    fn authenticate(&self, request: &[u8]) -> Result<ConsistencyProof, Refusal> {
        let malformed = |cause| refusal(WitnessResponse::MALFORMED, cause);
        if request.len() > Self::MAX_REQUEST_BYTES {
            return Err(malformed(text::too_large(Self::MAX_REQUEST_BYTES)));
        }
        let mut proof = ConsistencyProof::parse(request).map_err(malformed)?;
        let checkpoint = &mut proof.path.checkpoint;
        let Some(keys) = self.logs.get(&checkpoint.claims().origin) else {
            return Err(refusal(WitnessResponse::UNKNOWN_ORIGIN, "the origin is not known"));
        };
        let note = &mut checkpoint.note;
        let signers: Vec<_> = keys.iter().filter(|key| note.names(key)).collect();
        if signers.is_empty() || signers.iter().any(|key| note.verify(key).is_err()) {
            return Err(refusal(
                WitnessResponse::BAD_SIGNATURE,
                "it is not signed by the log's key",
            ));
        }
        // Other signature lines are dropped. Anyone can add lines to a checkpoint, and enough of
        // them would make the saved state too large to read back.
        let own_line = |key: &&VerifierKey| {
            let signature = note.signatures_by(key.name(), key.id()).next()?;
            Some(SignatureLine::new(key.name(), key.id(), signature))
        };
        note.signatures = signers.iter().filter_map(own_line).collect();
        if proof.old_size > proof.checkpoint().claimed_size() {
            return Err(malformed(Error::invalid(
                "the old size is larger than the checkpoint's size",
            )));
        }
        Ok(proof)
    }

    fn advance(&self, proof: &ConsistencyProof) -> Result<SignatureLine, Refusal> {
        let failed = |cause| refusal(WitnessResponse::FAILED, cause);
        let origin = &proof.checkpoint().claims().origin;
        // The lock covers the check and the save. Two requests that were checked against the same
        // state could otherwise move it backwards.
        let _lock = self.dir.lock(true).map_err(failed)?;
        let old = match self.latest(origin).map_err(failed)? {
            Some(latest) => latest.claims().clone(),
            None => Claims { origin: origin.clone(), size: 0, root: merkle::root_of(&[]) },
        };
        if proof.old_size != old.size {
            return Err(refusal(WitnessResponse::WRONG_OLD_SIZE, old.size));
        }
        proof.check_extends(&old).map_err(|cause| refusal(WitnessResponse::FORKED, cause))?;
        self.cosign(proof.checkpoint().clone()).map_err(failed)
    }

    fn cosign(&self, mut checkpoint: SignedCheckpoint) -> Result<SignatureLine> {
        let seconds = u64::try_from(self.clock.0().as_second()).ok().filter(|&seconds| seconds > 0);
        let seconds = seconds.ok_or_else(|| Error::other("the witness's clock is not set"))?;
        let message = crate::format::cosignature::ed25519_message(seconds, &checkpoint.note.text);
        let signature = [&seconds.to_be_bytes()[..], &self.signer.sign_checked(&message)?].concat();
        let key = self.key();
        let line = SignatureLine::new(key.name(), key.id(), &signature);

        checkpoint.note.signatures.push(line.clone());
        let state = checkpoint.to_string();
        // The state is parsed before it is saved, because an unreadable state would permanently
        // stop the witnessing of this log.
        SignedCheckpoint::parse_exact(&state)?;
        self.dir.replace(&state_name(&checkpoint.claims().origin), state.as_bytes())?;
        self.dir.sync()?;
        Ok(line)
    }
}

/// An origin may hold any character, so its file is named by its hash.
fn state_name(origin: &str) -> String {
    format!("{}.checkpoint", Hash::of(&[origin.as_bytes()]))
}

impl fmt::Debug for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut witness = f.debug_struct("Witness");
        witness.field("dir", &self.dir.path).field("key", &self.key()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;

    use super::Witness;
    use crate::disk::{Loss, SimulatedDisk, Trouble};
    use crate::format::{Event, Outcome, SignerKey};
    use crate::log::Log;

    /// The first size that a witness cosigned and then forgot, over every step and loss of power.
    fn forgotten_size(forgotten_sync: Option<&'static str>) -> Option<u64> {
        let [log_key, own_key] = ["log", "witness"].map(|name| SignerKey::generate(name).unwrap());
        let (own_key, dir) = (Arc::new(own_key), tempfile::tempdir().unwrap());
        let log = Log::open(dir.path()).unwrap();
        let request = |old_size| {
            log.append(Event::new("a", "b", Outcome::Success)).unwrap();
            log.prove_consistency(old_size, &log_key).unwrap().to_string()
        };
        let requests = [0, 1, 2].map(request);
        let origin = log.reader().origin(&log_key.verifier_key()).unwrap();
        let open = |disk: &SimulatedDisk| {
            Witness::open_on(Arc::new(disk.clone()), Path::new("/var/witness"), own_key.clone())
                .map(|witness| witness.log(&origin, log_key.verifier_key()))
        };

        for step in 0.. {
            let disk =
                SimulatedDisk::forgetting(forgotten_sync).restarted(Some((step, Trouble::Stop)));
            let cosigned = open(&disk).map_or(0, |witness| {
                let is_cosigned =
                    |request: &&String| witness.add_checkpoint(request.as_bytes()).status() == 200;
                requests.iter().take_while(is_cosigned).count() as u64
            });
            for loss in Loss::ALL {
                let latest = open(&disk.after_power_cut(loss)).unwrap().latest(&origin);
                if !latest.is_ok_and(|latest| latest.map_or(0, |it| it.claimed_size()) >= cosigned)
                {
                    return Some(cosigned);
                }
            }
            if !disk.met_its_trouble() {
                assert_eq!(cosigned, 3);
                break;
            }
        }
        None
    }

    #[test]
    fn a_power_cut_at_any_step_forgets_nothing_that_was_cosigned() {
        assert_eq!(forgotten_size(None), None);
        for sync in [".tmp", "/witness", "/var"] {
            assert!(forgotten_size(Some(sync)).is_some(), "the sync of {sync} is not missed");
        }
    }
}
