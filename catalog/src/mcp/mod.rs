//! The catalog over the Model Context Protocol.
//!
//! [`Mounts`] turns other MCP servers into entries. [`Tools`] is what a client is offered: the two
//! tools, and the mounted servers' resources and prompts. [`Server`] serves that over stdio or HTTP.
//!
//! Messages are read and passed on as text, never through rmcp's types, which sort keys, round long
//! integers and drop the members that they do not know. `Tools` also fits an rmcp server of your own.

mod mount;
mod serve;
mod tools;
mod wire;

/// The version of the official SDK that [`Tools`] fits.
pub use rmcp;

pub use self::mount::{Mounts, MountsBuilder};
pub use self::serve::{HttpBuilder, Server};
pub use self::tools::Tools;
