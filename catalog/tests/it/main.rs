//! The catalog, tested through its public API.

mod bfcl;
#[cfg(all(feature = "mcp", unix))]
mod config;
mod execute;
#[cfg(all(feature = "toml", feature = "yaml"))]
mod formats;
#[cfg(feature = "mcp")]
mod http;
mod inputs;
mod intercept;
mod limits;
mod list;
mod load;
mod meaning;
#[cfg(feature = "embed")]
mod model;
#[cfg(all(feature = "mcp", unix))]
mod mount;
#[cfg(all(feature = "mcp", windows))]
mod mount_windows;
#[cfg(feature = "proptest")]
mod properties;
mod search;
mod support;
#[cfg(feature = "mcp")]
mod tools;
