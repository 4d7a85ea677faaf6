//! What callers hold: a [`Log`] to append to and sign, and a [`Reader`] to read and verify.

#[cfg(feature = "tokio")]
mod asynchronous;
mod commit;
mod copy;
#[cfg(test)]
mod crash_tests;
mod handle;
mod index;
mod reader;
mod sign;
mod verify;

#[cfg(feature = "tokio")]
pub use self::asynchronous::AsyncFollow;
pub use self::handle::{Log, LogBuilder};
pub use self::index::Index;
pub use self::reader::Reader;
pub use self::verify::{Progress, Report, Verification};
