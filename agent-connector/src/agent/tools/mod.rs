//! Gives an agent MCP servers and permissions for one turn.
//!
//! The caller describes them once, as [`McpServer`]s and [`Permissions`]. Each CLI has a module
//! here that turns a [`ToolRequest`] into a [`ToolSetup`]. The setup holds that CLI's flags,
//! variables and files, and a [`Loss`] for each way in which they differ from the request.

pub(super) mod claude;
pub(super) mod codex;
mod configured;
pub(super) mod gemini;
pub(super) mod opencode;
mod permissions;
pub(super) mod pi;
mod server;
mod setup;
mod syntax;
mod translation;

pub use self::permissions::Permissions;
pub use self::server::McpServer;
pub(crate) use self::setup::Entry;
pub use self::setup::{ToolRequest, ToolSetup};
#[cfg(any(feature = "gate", not(windows)))]
pub(crate) use self::syntax::shell_line;
pub use self::translation::{Fit, Loss, Translation};
