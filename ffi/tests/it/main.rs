//! The C ABI, called as a host calls it. `.ci/ffi` does the same from C, C++ and Python.

#![allow(unsafe_code)]

mod agents;
mod arguments;
mod audit;
mod catalog;
mod gate;
mod header;
mod reasoning;
mod support;
