//! Environment variables, whose names ignore case on Windows.

use std::ffi::{OsStr, OsString};

/// Variables that only describe the system. Few programs can start without them.
pub(crate) const SYSTEM: &[&str] = if cfg!(windows) {
    &["ComSpec", "PATHEXT", "SystemDrive", "SystemRoot", "windir"]
} else {
    &[]
};

pub(crate) fn is_same_name(one: impl AsRef<OsStr>, other: impl AsRef<OsStr>) -> bool {
    let (one, other) = (one.as_ref(), other.as_ref());
    match (one.to_str(), other.to_str()) {
        (Some(one), Some(other)) if cfg!(windows) => one.to_uppercase() == other.to_uppercase(),
        _ => one == other,
    }
}

/// The value of `name`. If it is listed twice, the later one counts.
pub(crate) fn find(env: &[(OsString, OsString)], name: impl AsRef<OsStr>) -> Option<&OsStr> {
    env.iter().rfind(|(it, _)| is_same_name(it, &name)).map(|(_, value)| &**value)
}

/// Sets `name`, in place of any value that it had.
pub(crate) fn set(
    env: &mut Vec<(OsString, OsString)>,
    name: impl Into<OsString>,
    value: impl Into<OsString>,
) {
    let name = name.into();
    env.retain(|(it, _)| !is_same_name(it, &name));
    env.push((name, value.into()));
}
