//! The C ABI, called as a host calls it. `.ci/ffi` does the same from C, C++ and Python.

#![allow(unsafe_code)]

mod agent_catalog;
mod agents;
mod arguments;
mod audit;
mod catalog;
mod checks;
#[cfg(feature = "embed")]
mod embed;
mod executor;
mod gate;
mod header;
mod interceptors;
mod mounts;
mod pev;
#[cfg(feature = "postgres")]
mod postgres;
mod project;
mod reasoning;
mod release;
mod retention;
mod steps;
mod support;
mod witnesses;
