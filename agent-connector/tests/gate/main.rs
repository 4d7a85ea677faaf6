//! The gate, driven from outside by scripted agents.

#![cfg(all(target_os = "linux", feature = "gate"))]

mod confinement;
mod contracts;
mod false_accepts;
mod git;
mod isolation;
mod judging;
mod later_releases;
mod lending;
mod network;
mod outages;
mod own_process;
mod parallel;
mod pev;
mod project;
mod python_projects;
mod release;
mod repositories;
mod retrying;
mod rust_tests;
mod surroundings;
mod toolchain;
