//! The catalog, the host's code in it, and MCP in both directions.

mod builder;

mod handle;

mod handler;

mod interceptor;

mod mounts;

#[cfg(feature = "embed")]
mod embed;

mod server;

#[cfg(feature = "embed")]
pub use self::embed::*;
pub use self::{builder::*, handle::*, handler::*, interceptor::*, mounts::*, server::*};
