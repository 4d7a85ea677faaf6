mod directory;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;

pub(crate) use self::directory::Directory;
use crate::report::Problem;

/// Where specs come from. Directories, embedded specs and mounts are built in.
///
/// The catalog keeps only a few members of each spec and reads it again when it needs the rest.
/// The methods may block, and are called from several threads at once.
pub trait Source: Send + Sync + 'static {
    /// Tells `scan` the location of every spec. If two specs have the same name, the first wins.
    ///
    /// An error fails the whole load. Report a fault in one part with [`Scan::problem`].
    fn scan(&self, scan: &mut Scan) -> io::Result<()>;

    /// The spec at `location`, as UTF-8 or UTF-16 text. It is JSON, in which comments and trailing
    /// commas are allowed, unless the location has a TOML or YAML extension and that feature is on.
    fn read(&self, location: &str) -> io::Result<Vec<u8>>;

    /// A number that changes whenever any spec changes, so that polling can skip a reload. The
    /// default, `None`, means that the source cannot tell, and then every poll reloads.
    fn revision(&self) -> Option<u64> {
        None
    }
}

/// What a [`Source`] found.
#[derive(Debug, Default)]
pub struct Scan {
    pub(crate) locations: Vec<Box<str>>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) ignored: Vec<String>,
}

impl Scan {
    /// Reports a spec at `location`. Clients see the location as the entry's `path`.
    pub fn found(&mut self, location: impl Into<String>) {
        self.locations.push(location.into().into());
    }

    /// Reports that something at `location` should have provided specs but could not be used.
    pub fn problem(&mut self, location: impl Into<String>, cause: impl std::fmt::Display) {
        self.problems.push(Problem::new(location.into(), None, cause.to_string()));
    }
}

/// Specs held as strings, by location.
#[derive(Default)]
pub(crate) struct Embedded(pub(crate) BTreeMap<String, Cow<'static, str>>);

impl Source for Embedded {
    fn scan(&self, scan: &mut Scan) -> io::Result<()> {
        self.0.keys().for_each(|location| scan.found(location));
        Ok(())
    }

    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        Ok(self.0.get(location).ok_or(io::ErrorKind::NotFound)?.as_bytes().to_vec())
    }

    fn revision(&self) -> Option<u64> {
        Some(0)
    }
}
