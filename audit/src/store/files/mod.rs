//! The default store: a directory of segment files.

mod file_store;
mod names;
mod options;
mod recover;
mod retention;
mod scan;
mod writer;

pub(crate) use self::file_store::FileStore;
pub(crate) use self::options::Options;
