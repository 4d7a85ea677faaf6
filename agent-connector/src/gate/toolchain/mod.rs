//! What the gate knows about the files of each language. Everything here is a pure function of
//! names and text.

pub(crate) mod canary;
pub(crate) mod commands;
pub(crate) mod dependencies;
pub(crate) mod manifests;
pub(crate) mod rust_tests;
pub(crate) mod shadows;

use crate::gate::tree::RelPath;

/// The last part of a path, or nothing if that is not text.
pub(crate) fn file_name(path: &RelPath) -> &str {
    path.as_path().file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn extension(path: &RelPath) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}
