//! `kumiki._native`: the Rust libraries, for the typed Python layer in `kumiki/` to call.
//!
//! A thread that Rust started never calls Python, so that the interpreter can exit at any moment.
//! Work that waits runs behind a [`port::Port`], and puts its events and questions into a queue
//! that a Python thread reads. Work that only computes or writes runs on the caller's thread,
//! without the GIL.

#![forbid(unsafe_code)]

mod agent;
mod catalog;
mod contract;
mod dimension;
mod error;
mod fork;
mod gate;
mod json;
mod log;
mod logic;
mod mcp;
mod outcome;
mod port;
mod proof;
mod text;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        agent::{Agent, KillSwitch},
        catalog::{Catalog, CatalogPlan},
        contract::Contract,
        dimension::{Checker, Dimension, Report, Units, check_equation},
        gate::Gate,
        log::{Entries, Log, Reader},
        logic::ask_logic,
        mcp::Mounts,
        port::{Engine, Port},
        proof::{Policy, Receipt, SignerKey, VerifierKey},
        text::decode,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
