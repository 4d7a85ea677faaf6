//! The version, at compile time and at run time, and the features of this build.

use std::ffi::c_char;

use crate::text::kumiki_text;

/// The major version of this header.
pub const KUMIKI_VERSION_MAJOR: u32 = 0;
/// The minor version of this header.
pub const KUMIKI_VERSION_MINOR: u32 = 1;
/// The patch version of this header.
pub const KUMIKI_VERSION_PATCH: u32 = 0;

/// The version of the library that is loaded, as a static string such as `0.1.0`.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Whether the library that is loaded was built with the feature `name`, such as `postgres`. The
/// library exports a function only if it was built with the features that this header lists for
/// that function.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_has_feature(name: kumiki_text<'_>) -> bool {
    let features = [
        ("catalog", cfg!(feature = "catalog")),
        ("embed", cfg!(feature = "embed")),
        ("gate", cfg!(feature = "gate")),
        ("postgres", cfg!(feature = "postgres")),
        ("tls", cfg!(feature = "tls")),
        ("witness", cfg!(feature = "witness")),
    ];
    name.str("name").is_ok_and(|name| features.contains(&(name, true)))
}
