//! The gate against real test runners. `.ci/runners` installs those that do not come with Rust.

#![cfg(all(target_os = "linux", feature = "gate"))]

#[path = "../gate/project.rs"]
#[expect(dead_code, reason = "it is shared with the gate's other tests")]
mod project;

mod cargo;
mod detected;
mod detection;
mod go;
mod maven;
mod node;
mod python;
mod settings;
mod suite;
mod tap;
