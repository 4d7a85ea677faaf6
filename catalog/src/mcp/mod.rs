//! The catalog over the Model Context Protocol.
//!
//! [`Mounts`] turns the tools of other MCP servers into entries. [`Tools`] is what a client is
//! offered: the two tools, and the mounted servers' resources and prompts. [`Server`] serves a
//! `Tools` over stdio or HTTP.
//!
//! Messages are read and passed on as text, never through rmcp's types, which sort keys, round long
//! integers and drop the members that they do not know. You can also serve `Tools` from your own
//! rmcp server.

mod mount;
mod serve;
mod tools;
mod wire;

/// The version of the official SDK whose traits [`Tools`] implements.
pub use rmcp;

pub use self::mount::{Mounts, MountsBuilder};
pub use self::serve::{HttpBuilder, Server};
pub use self::tools::Tools;
