use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::{env, fmt};

use crate::process::variables::{self, is_same_name};
use crate::{Error, Result};

/// A child's environment, as changes to the host's.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    /// The variables that are inherited, if not all.
    allowed: Option<Vec<OsString>>,
    changes: BTreeMap<OsString, Option<OsString>>,
}

impl Environment {
    /// Sets a variable, or removes it.
    pub(crate) fn set(&mut self, name: &OsStr, value: Option<&OsStr>) {
        self.changes.retain(|it, _| !is_same_name(it, name));
        self.changes.insert(name.to_owned(), value.map(OsStr::to_owned));
    }

    pub(crate) fn allow(&mut self, names: impl IntoIterator<Item: AsRef<OsStr>>) {
        let names = names.into_iter().map(|name| name.as_ref().to_owned());
        self.allowed.get_or_insert_default().extend(names);
    }

    pub(crate) fn validate(&self) -> Result<()> {
        for (name, value) in &self.changes {
            let bytes = name.as_encoded_bytes();
            // The message shows the name only up to an `=`, because what follows is probably a
            // value, and may be secret.
            let shown = name.to_string_lossy();
            let shown = shown.split('=').next().unwrap_or_default();
            let fault = if bytes.is_empty() {
                "its name is empty"
            } else if bytes.contains(&b'=') || bytes.contains(&0) {
                "its name contains `=` or a NUL byte"
            } else if value.as_ref().is_some_and(|value| value.as_encoded_bytes().contains(&0)) {
                "its value contains a NUL byte"
            } else {
                continue;
            };
            return Err(Error::invalid_input(format!(
                "cannot set the variable {shown:?}: {fault}"
            )));
        }
        Ok(())
    }

    /// Every variable that the child gets.
    pub(crate) fn resolve(&self) -> Vec<(OsString, OsString)> {
        let inherited = env::vars_os().filter(|(name, _)| {
            !self.changes.keys().any(|it| is_same_name(it, name)) && self.allows(name)
        });
        let set =
            self.changes.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        inherited.chain(set).collect()
    }

    fn allows(&self, name: &OsStr) -> bool {
        let Some(allowed) = &self.allowed else { return true };
        allowed.iter().any(|it| is_same_name(it, name))
            || variables::SYSTEM.iter().any(|it| is_same_name(it, name))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment")
            .field("allowed", &self.allowed)
            .field("changed", &self.changes.keys())
            .finish()
    }
}
