#![doc = include_str!("../README.md")]
#![cfg_attr(not(windows), forbid(unsafe_code))]

// The layers are disk, format, store, tree, log and witness. Each imports only from those before.
#[cfg(feature = "tokio")]
mod blocking;
#[cfg(feature = "conformance")]
pub mod conformance;
mod disk;
mod error;
mod format;
mod log;
mod mutex;
mod store;
#[cfg(feature = "proptest")]
pub mod strategies;
mod tree;
#[cfg(feature = "witness")]
mod witness;

pub use jiff::Timestamp;

pub use crate::error::{Error, Result};
pub use crate::format::{
    Checkpoint, Cosignature, Entry, Envelope, Event, Fault, FaultKind, Hash, Head,
    MAX_DETAIL_DEPTH, MAX_ENTRY_BYTES, Outcome, Policy, SignedCheckpoint, SignedStart, Signer,
    SignerKey, VerifierKey, WitnessKey,
};
#[cfg(feature = "tokio")]
pub use crate::log::{AsyncEntries, AsyncFollow};
pub use crate::log::{
    Index, Log, LogBuilder, Progress, Pruned, Pruning, Reader, Report, Verification,
};
#[cfg(feature = "postgres")]
pub use crate::store::postgres::{PostgresStore, PostgresStoreBuilder};
pub use crate::store::{
    Appended, Batch, Chunk, Chunks, Entries, EntriesFromEnd, Follow, Query, Retention, Segment,
    Store, TreeCache, TreeRecord,
};
pub use crate::tree::{ConsistencyProof, InclusionProof, Proven};
#[cfg(feature = "witness")]
pub use crate::witness::{
    Witness, WitnessFailure, WitnessResponse, WitnessTransport, Witnessed, Witnesses,
};
