//! What is written: entries, keys, signed notes and policies. Nothing here knows where a log
//! is kept.

mod checkpoint;
mod claims;
pub(crate) mod cosignature;
pub(crate) mod damage;
mod entry;
mod envelope;
mod event;
mod fault;
mod hash;
mod head;
mod json;
mod keys;
pub(crate) mod line;
mod note;
mod outcome;
mod policy;
mod start;
pub(crate) mod text;

pub use self::checkpoint::{Checkpoint, SignedCheckpoint};
pub(crate) use self::claims::{Claims, LogId};
pub use self::cosignature::{Cosignature, WitnessKey};
pub(crate) use self::damage::Tail;
pub use self::entry::Entry;
pub use self::envelope::Envelope;
pub use self::event::Event;
pub use self::fault::{Fault, FaultKind};
pub use self::hash::Hash;
pub use self::head::Head;
pub use self::json::{MAX_DETAIL_DEPTH, MAX_ENTRY_BYTES};
pub use self::keys::{Signer, SignerKey, VerifierKey};
pub(crate) use self::line::{Draft, Line};
pub(crate) use self::note::MAX_NOTE_BYTES;
#[cfg(test)]
pub(crate) use self::note::Note;
#[cfg(feature = "witness")]
pub(crate) use self::note::SignatureLine;
pub use self::outcome::Outcome;
pub use self::policy::Policy;
pub use self::start::SignedStart;
