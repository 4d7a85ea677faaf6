//! Keeps a forked process away from threads, locks and connections that are its parent's.

use std::{mem, process};

use crate::error::{Error, Result};

/// A value that only the process which made it may use or drop.
pub(crate) struct ProcessLocal<T> {
    value: Option<T>,
    owner: u32,
    name: &'static str,
}

impl<T> ProcessLocal<T> {
    pub(crate) fn new(name: &'static str, value: T) -> Self {
        Self { value: Some(value), owner: process::id(), name }
    }

    pub(crate) fn get(&self) -> Result<&T> {
        self.value.as_ref().filter(|_| self.owner == process::id()).ok_or_else(|| {
            let name = self.name;
            Error::new(
                "ForkError",
                format_args!(
                    "this {name} belongs to the process that forked this one; make a new one here"
                ),
            )
        })
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        // A forked process leaks the value, because dropping it could wait for a thread that exists
        // only in the parent, or end the parent's servers.
        if self.owner != process::id() {
            mem::forget(self.value.take());
        }
    }
}
