//! Tests of the public API.

// Clippy allows `unwrap` in tests, but does not count their helpers as tests.
#![allow(clippy::unwrap_used)]

#[cfg(feature = "tokio")]
mod asynchronous;
mod compatibility;
mod events;
mod faults;
mod finding;
mod keys;
#[cfg(feature = "conformance")]
mod own_store;
mod policies;
#[cfg(all(feature = "conformance", feature = "postgres"))]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_servers;
#[cfg(feature = "proptest")]
mod properties;
mod pruning;
mod recovery;
mod signing;
#[cfg(feature = "conformance")]
mod stores;
mod support;
#[cfg(feature = "witness")]
mod witness_peers;
#[cfg(feature = "witness")]
mod witnesses;
