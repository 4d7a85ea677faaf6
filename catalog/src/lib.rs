#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
// For MinGW, Clippy does not see that a `const` initialiser is one.
#![cfg_attr(windows, allow(clippy::missing_const_for_thread_local))]

mod allow_list;
mod builder;
mod cache;
mod call;
mod catalog;
mod embedder;
mod entries;
mod error;
mod failure;
mod gateway;
mod handler;
mod index;
mod interceptor;
mod json;
mod list;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "embed")]
mod model;
mod parallel;
mod pattern;
mod registry;
mod report;
mod search;
mod source;
mod spec;
#[cfg(feature = "proptest")]
pub mod strategies;
mod sync;
mod text;

pub use async_trait::async_trait;
pub use tokio_util::sync::CancellationToken;

pub use crate::allow_list::AllowList;
pub use crate::builder::CatalogBuilder;
pub use crate::call::{Reply, parse_exact};
pub use crate::catalog::Catalog;
pub use crate::embedder::Embedder;
pub use crate::error::{Error, Result};
pub use crate::failure::{Code, Failure};
pub use crate::gateway::ServerNote;
pub use crate::handler::{Call, Handler};
pub use crate::interceptor::{Attempt, Interceptor};
pub use crate::list::{Domain, Entry, ListRequest, Page};
#[cfg(feature = "embed")]
pub use crate::model::SentenceModel;
pub use crate::report::{LoadReport, Problem};
pub use crate::search::Ranking;
pub use crate::source::{Scan, Source};
pub use crate::spec::Spec;
