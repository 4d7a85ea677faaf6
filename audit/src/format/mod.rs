//! What is written: entries, keys and signed notes. Nothing here knows where a log is kept.

mod checkpoint;
pub(crate) mod damage;
mod entry;
mod event;
mod fault;
mod hash;
mod head;
mod json;
mod keys;
pub(crate) mod line;
mod note;
mod outcome;
pub(crate) mod text;

pub use self::checkpoint::{Checkpoint, SignedCheckpoint};
pub(crate) use self::damage::Tail;
pub use self::entry::Entry;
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
pub use self::outcome::Outcome;
