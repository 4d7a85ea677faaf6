//! What callers hold: a [`Log`] to append to and sign, and a [`Reader`] to read and verify.

#[cfg(feature = "tokio")]
mod asynchronous;
mod commit;
mod copy;
#[cfg(test)]
mod crash_tests;
mod handle;
mod index;
mod prune;
#[cfg(test)]
mod prune_crash_tests;
mod reader;
mod report;
mod sign;
mod verify;
mod walk;

#[cfg(feature = "tokio")]
pub use self::asynchronous::{AsyncEntries, AsyncFollow};
pub use self::handle::{Log, LogBuilder};
pub use self::index::Index;
pub use self::prune::{Pruned, Pruning};
pub use self::reader::Reader;
pub use self::report::{Progress, Report};
pub use self::verify::Verification;
