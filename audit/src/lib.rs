#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

// Each layer imports only from those before it: disk, format, store, tree, log.
mod disk;
mod error;
mod format;
mod log;
mod mutex;
mod store;
#[cfg(feature = "proptest")]
pub mod strategies;
mod tree;

pub use jiff::Timestamp;

pub use crate::error::{Error, Result};
pub use crate::format::{
    Checkpoint, Entry, Event, Fault, FaultKind, Hash, Head, MAX_DETAIL_DEPTH, MAX_ENTRY_BYTES,
    Outcome, SignedCheckpoint, Signer, SignerKey, VerifierKey,
};
#[cfg(feature = "tokio")]
pub use crate::log::AsyncFollow;
pub use crate::log::{Index, Log, LogBuilder, Progress, Reader, Report, Verification};
#[cfg(feature = "postgres")]
pub use crate::store::postgres::{PostgresStore, PostgresStoreBuilder};
pub use crate::store::{
    Appended, Batch, Chunk, Chunks, Entries, EntriesFromEnd, Follow, Query, Segment, Store,
    TreeCache, TreeRecord,
};
pub use crate::tree::{ConsistencyProof, InclusionProof, Proven};
