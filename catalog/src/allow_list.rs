use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::Value;

use crate::failure::Failure;
use crate::interceptor::{Attempt, Interceptor};
use crate::pattern::fits;
use crate::text::quoted;

/// An [`Interceptor`] that denies, and hides from lists, every entry that it does not name.
///
/// A client that approves `catalog_execute` approves every entry behind that tool, so the server
/// has to choose which entries may run.
#[derive(Clone, Debug)]
pub struct AllowList {
    names: BTreeSet<String>,
    patterns: Vec<String>,
}

impl AllowList {
    /// Allows these names. In each, `*` stands for any run of characters, as in `github.get_*`.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let (patterns, names): (Vec<String>, _) =
            names.into_iter().map(Into::into).partition(|name| name.contains('*'));
        Self { names: names.into_iter().collect(), patterns }
    }
}

#[async_trait]
impl Interceptor for AllowList {
    async fn before(&self, attempt: &Attempt<'_>, _inputs: &Value) -> Result<(), Failure> {
        if self.lists(attempt.name()) {
            return Ok(());
        }
        Err(Failure::denied(format_args!("{} is not on the allow-list", quoted(attempt.name()))))
    }

    fn lists(&self, name: &str) -> bool {
        self.names.contains(name) || self.patterns.iter().any(|p| fits(p, name))
    }
}
