//! Windows' own command lines, paths and programs. These rules apply, besides the others, to a
//! command whose directory is spelt as on Windows.

pub(super) mod danger;
pub(super) mod paths;
pub(super) mod unwrap;
pub(super) mod words;
