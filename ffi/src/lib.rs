#![doc = include_str!("../README.md")]
// Rust counts exporting a symbol as unsafe, and types are spelt as C spells them.
#![allow(unsafe_code, non_camel_case_types)]
// On MinGW, Clippy asks for a `const` initialiser even where there already is one.
#![cfg_attr(windows, allow(clippy::missing_const_for_thread_local))]

// The header lists the modules in this order, and the blank lines keep rustfmt from sorting them.
// The conditions on the modules become the header's notes on which features an item needs.
mod version;

mod result;

mod text;

mod json;

mod logic;

mod dimension;

mod audit;

#[cfg(any(feature = "catalog", feature = "gate"))]
mod callbacks;

#[cfg(feature = "catalog")]
mod catalog;

#[cfg(feature = "gate")]
mod agent;

#[cfg(feature = "gate")]
mod gate;

#[cfg(all(feature = "catalog", feature = "gate"))]
mod agent_catalog;

mod boundary;
#[cfg(any(feature = "catalog", feature = "gate", feature = "postgres"))]
mod platform;

#[cfg(all(feature = "catalog", feature = "gate"))]
pub use crate::agent_catalog::*;
#[cfg(any(feature = "catalog", feature = "gate"))]
pub use crate::callbacks::*;
#[cfg(feature = "catalog")]
pub use crate::catalog::*;
#[cfg(feature = "gate")]
pub use crate::{agent::*, gate::*};
pub use crate::{audit::*, dimension::*, json::*, logic::*, result::*, text::*, version::*};
