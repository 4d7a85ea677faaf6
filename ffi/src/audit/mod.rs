//! The audit log, and the means to prove what it holds.

mod log;

mod reader;

mod proof;

mod policy;

mod retention;

#[cfg(feature = "postgres")]
mod postgres;

#[cfg(feature = "witness")]
mod witness_client;

#[cfg(feature = "witness")]
mod witness_server;

#[cfg(feature = "postgres")]
pub use self::postgres::*;
pub use self::{log::*, policy::*, proof::*, reader::*, retention::*};
#[cfg(feature = "witness")]
pub use self::{witness_client::*, witness_server::*};
