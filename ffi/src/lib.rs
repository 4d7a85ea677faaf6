#![doc = include_str!("../README.md")]
// Rust counts exporting a symbol as unsafe, and types are spelt as C spells them.
#![allow(unsafe_code, non_camel_case_types)]

// The header follows this order, and the blank lines keep rustfmt from changing it.
mod version;

mod result;

mod text;

mod json;

mod logic;

mod dimension;

mod log;

mod proof;

mod catalog_builder;

mod catalog;

mod handler;

mod server;

mod kill_switch;

mod agent;

mod gate;

mod receipt;

mod boundary;
mod platform;
mod runtime;

pub use crate::{
    agent::*, catalog::*, catalog_builder::*, dimension::*, gate::*, handler::*, json::*,
    kill_switch::*, log::*, logic::*, proof::*, receipt::*, result::*, server::*, text::*,
    version::*,
};
