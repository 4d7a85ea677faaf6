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
mod own_store;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "proptest")]
mod properties;
mod recovery;
mod signing;
mod stores;
mod support;
