//! The log's side: sends a checkpoint to every witness at once, and judges what comes back.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::http::Http;
use super::transport::{WitnessResponse, WitnessTransport};
use crate::error::{Error, Result};
use crate::format::{Claims, Policy, SignatureLine, SignedCheckpoint, Signer, WitnessKey, line};
use crate::log::Log;
use crate::mutex::lock;
use crate::tree::InclusionProof;

/// How often a witness may ask for a proof from another size, while other clients move it on.
const MAX_REQUESTS: usize = 8;
/// How often a newer checkpoint is signed because another client overtook this one.
const MAX_SIGNINGS: usize = 4;
/// How much of a witness's own complaint is quoted.
const MAX_QUOTED_CHARS: usize = 200;

/// Gets checkpoints cosigned by the witnesses of a [`Policy`]. Clones are cheap.
///
/// It holds nothing of the log while it waits, so a witness that is down delays only this call.
#[derive(Clone)]
pub struct Witnesses {
    policy: Arc<Policy>,
    transport: Arc<dyn WitnessTransport>,
    timeout: Duration,
    /// The size that each witness is thought to have cosigned, by origin and name. A wrong guess
    /// costs one more request.
    sizes: Arc<Mutex<HashMap<(String, String), u64>>>,
}

/// A checkpoint or a proof whose cosignatures meet the policy's quorum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Witnessed<T> {
    /// The checkpoint or proof, with every cosignature that was verified.
    pub cosigned: T,
    /// The witnesses that did not cosign. The quorum is met without them.
    pub failures: Vec<WitnessFailure>,
}

/// Why one witness did not cosign. It displays as a sentence for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WitnessFailure {
    /// The witness's name in the policy.
    pub witness: String,
    /// The cause. It [is damaged](Error::is_damaged) if the witness says that it has cosigned
    /// another history of this log, which someone should look into.
    pub error: Error,
}

impl fmt::Display for WitnessFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "witness {}: {}", self.witness, self.error)
    }
}

/// Why a witness gave no cosignature.
enum Declined {
    /// It has cosigned a later checkpoint of the same log.
    Overtaken,
    Failed(Error),
}

impl From<Error> for Declined {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Witnesses {
    /// A client for the witnesses that have a URL in `policy`. Nothing is sent yet.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy: Arc::new(policy),
            transport: Arc::new(Http::new()),
            timeout: Duration::from_secs(10),
            sizes: Arc::default(),
        }
    }

    /// How long to wait for the witnesses, which are all asked at once. The default is
    /// 10 seconds, and the most an hour.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_secs(3600)), ..self }
    }

    /// How requests are sent. The default is HTTP, and HTTPS with the `witness-https` feature.
    #[must_use]
    pub fn transport(self, transport: impl WitnessTransport) -> Self {
        Self { transport: Arc::new(transport), ..self }
    }

    /// Signs a [checkpoint](Log::checkpoint) of `log`, and has it cosigned.
    ///
    /// Without a quorum it is an [error](Error::is_unverified) that gives each witness's reason.
    pub fn checkpoint(
        &self,
        log: &Log,
        signer: &dyn Signer,
    ) -> Result<Witnessed<SignedCheckpoint>> {
        self.gather(log, signer, || log.checkpoint(signer), |checkpoint| checkpoint)
    }

    /// [Proves](Log::prove) entry `seq`, under a checkpoint that is cosigned as
    /// [`checkpoint`](Self::checkpoint) does it.
    pub fn prove(
        &self,
        log: &Log,
        seq: u64,
        signer: &dyn Signer,
    ) -> Result<Witnessed<InclusionProof>> {
        self.gather(log, signer, || log.prove(seq, signer), |proof| &mut proof.path.checkpoint)
    }

    #[tracing::instrument(name = "audit.witness", skip_all)]
    fn gather<T>(
        &self,
        log: &Log,
        signer: &dyn Signer,
        sign: impl Fn() -> Result<T>,
        checkpoint_of: fn(&mut T) -> &mut SignedCheckpoint,
    ) -> Result<Witnessed<T>> {
        let policy = Policy::clone(&self.policy).key(signer.verifier_key())?;
        let (mut signings, mut deadline) = (0, None);
        loop {
            let mut cosigned = sign()?;
            signings += 1;
            let checkpoint = checkpoint_of(&mut cosigned);
            policy.signing_log(&checkpoint.note, checkpoint.claims())?;

            let deadline = *deadline.get_or_insert_with(|| Instant::now() + self.timeout);
            let (mut failures, mut was_overtaken) = (Vec::new(), false);
            for (witness, answer) in self.ask_all(log, checkpoint, deadline) {
                match answer {
                    Ok(line) => checkpoint.note.signatures.push(line),
                    Err(Declined::Failed(error)) => {
                        failures.push(WitnessFailure { witness, error })
                    }
                    Err(Declined::Overtaken) => {
                        was_overtaken = true;
                        let error = Error::other("it has cosigned a later checkpoint meanwhile");
                        failures.push(WitnessFailure { witness, error });
                    }
                }
            }
            // The checkpoint is judged as an outsider would: read from its text, by the policy.
            match SignedCheckpoint::parse_exact(&checkpoint.to_string())?.verify_with(&policy) {
                Ok(_) => return Ok(Witnessed { cosigned, failures }),
                Err(_) if was_overtaken && signings < MAX_SIGNINGS && Instant::now() < deadline => {
                }
                Err(error) => {
                    let reasons: String = failures.iter().map(|it| format!("; {it}")).collect();
                    return Err(Error::unverified(format_args!("{error}{reasons}")));
                }
            }
        }
    }

    fn ask_all(
        &self,
        log: &Log,
        checkpoint: &SignedCheckpoint,
        deadline: Instant,
    ) -> Vec<(String, Result<SignatureLine, Declined>)> {
        thread::scope(|scope| {
            let start = |(name, key, url)| {
                let request = Request { client: self, log, checkpoint, name, key, deadline };
                (name, thread::Builder::new().spawn_scoped(scope, move || request.send(url)))
            };
            let asking: Vec<_> = self.policy.witnesses().map(start).collect();
            let finish =
                |(name, thread): (&str, std::io::Result<thread::ScopedJoinHandle<'_, _>>)| {
                    let answer = match thread.map(thread::ScopedJoinHandle::join) {
                        Ok(Ok(answer)) => answer,
                        Ok(Err(_)) => Err(Error::other("the transport panicked").into()),
                        Err(cause) => Err(Error::from_cause(cause).into()),
                    };
                    (name.to_owned(), answer)
                };
            asking.into_iter().map(finish).collect()
        })
    }
}

#[cfg(feature = "tokio")]
impl Witnesses {
    /// [`checkpoint`](Self::checkpoint), on Tokio's blocking pool.
    pub async fn checkpoint_async(
        &self,
        log: &Log,
        signer: Arc<dyn Signer>,
    ) -> Result<Witnessed<SignedCheckpoint>> {
        let (witnesses, log) = (self.clone(), log.clone());
        crate::blocking::on_pool(move || witnesses.checkpoint(&log, &*signer)).await
    }

    /// [`prove`](Self::prove), on Tokio's blocking pool.
    pub async fn prove_async(
        &self,
        log: &Log,
        seq: u64,
        signer: Arc<dyn Signer>,
    ) -> Result<Witnessed<InclusionProof>> {
        let (witnesses, log) = (self.clone(), log.clone());
        crate::blocking::on_pool(move || witnesses.prove(&log, seq, &*signer)).await
    }
}

impl fmt::Debug for Witnesses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.policy.witnesses().map(|(name, ..)| name).collect();
        f.debug_struct("Witnesses").field("names", &names).finish_non_exhaustive()
    }
}

/// One checkpoint on its way to one witness.
struct Request<'a> {
    client: &'a Witnesses,
    log: &'a Log,
    checkpoint: &'a SignedCheckpoint,
    name: &'a str,
    key: &'a WitnessKey,
    deadline: Instant,
}

impl Request<'_> {
    fn send(&self, url: Option<&str>) -> Result<SignatureLine, Declined> {
        let url = url.ok_or_else(|| Error::other("the policy gives it no URL"))?;
        let url = format!("{}/add-checkpoint", url.trim_end_matches('/'));
        let Claims { origin, size, .. } = self.checkpoint.claims();
        let slot = (origin.clone(), self.name.to_owned());
        let guess = lock(&self.client.sizes).get(&slot).copied();
        let mut old_size = guess.filter(|guess| guess <= size).unwrap_or(0);

        for _ in 0..MAX_REQUESTS {
            let response = self.post(&url, old_size)?;
            match response.status() {
                WitnessResponse::COSIGNED => {
                    let cosignature = self.find_cosignature(response.body())?;
                    lock(&self.client.sizes).insert(slot, *size);
                    return Ok(cosignature);
                }
                WitnessResponse::WRONG_OLD_SIZE => old_size = self.read_size(response.body())?,
                _ => return Err(self.explain(&response).into()),
            }
        }
        Err(Error::other("it asks for a proof from another size every time").into())
    }

    fn post(&self, url: &str, old_size: u64) -> Result<WitnessResponse> {
        let proof = self.log.prove_consistency_of(old_size, self.checkpoint)?;
        match self.deadline.checked_duration_since(Instant::now()) {
            Some(left) => self.client.transport.post(url, &proof.to_string(), left),
            None => Err(Error::other("timed out")),
        }
    }

    /// A witness may answer with lines by several keys. Only the one in the policy counts.
    fn find_cosignature(&self, body: &str) -> Result<SignatureLine> {
        let (key, checkpoint) = (self.key, self.checkpoint);
        for line in body.lines().filter_map(SignatureLine::parse) {
            if let Some(signature) = line.signature_by(key.name(), key.id()) {
                key.verify(signature, &checkpoint.note.text, checkpoint.claims())?;
                return Ok(line);
            }
        }
        Err(Error::unverified("its answer has no cosignature by the key that the policy gives"))
    }

    /// The size that the witness has cosigned, if this checkpoint can be proved to extend it.
    fn read_size(&self, body: &str) -> Result<u64, Declined> {
        let seen = line::decimal(body.trim_end().as_bytes())
            .ok_or_else(|| Error::other("it answered 409 without a size"))?;
        if seen <= self.checkpoint.claimed_size() {
            return Ok(seen);
        }
        let size = self.log.sync()?;
        if seen <= size {
            return Err(Declined::Overtaken);
        }
        Err(self
            .conflict(format_args!("it has {size} entries, and the witness has seen {seen}"))
            .into())
    }

    fn explain(&self, response: &WitnessResponse) -> Error {
        let origin = &self.checkpoint.claims().origin;
        let said: String = response.body().trim().chars().take(MAX_QUOTED_CHARS).collect();
        match response.status() {
            WitnessResponse::UNKNOWN_ORIGIN => Error::other(format_args!(
                "it answered 404: its URL is wrong, or it has not been told the origin {origin}"
            )),
            WitnessResponse::BAD_SIGNATURE => Error::other(format_args!(
                "it answered 403: it does not trust this key for {origin}"
            )),
            WitnessResponse::FORKED => {
                self.conflict("it does not extend the checkpoint that the witness cosigned last")
            }
            status => Error::other(format_args!("it answered {status}: {said:?}")),
        }
    }

    fn conflict(&self, cause: impl fmt::Display) -> Error {
        Error::damaged(&self.log.reader.store, cause)
    }
}
