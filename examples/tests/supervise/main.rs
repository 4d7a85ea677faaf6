//! The examples around the gate, run as their users run them.

#![cfg(target_os = "linux")]

mod hosts;
mod real;
mod sample;
mod scripted;
#[path = "../support/mod.rs"]
mod support;
mod toolchains;
