//! What a confined program sees of the file system, and what it may not touch.

use std::fmt;
use std::net::TcpListener;
#[cfg(unix)]
use std::path::Path;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

/// Limits on a program's view of the file system. All paths are canonical and
/// exist; the rest of the file system is left as it is, unless it is sealed.
#[derive(Clone, Debug)]
#[allow(dead_code, reason = "only the Linux keeper reads the fields")]
pub(crate) struct Jail {
    pub mechanism: Mechanism,
    /// These are mounted first, so the limits below apply inside them too. A layer that cannot be
    /// mounted leaves its directory read-only. Only a namespace has layers.
    pub layers: Vec<Overlay>,
    /// Directories that cannot be written.
    pub read_only: Vec<PathBuf>,
    /// Files and directories that can be neither read nor written.
    pub hidden: Vec<PathBuf>,
    /// Directories inside hidden ones that can still be read.
    pub readable: Vec<PathBuf>,
    /// Directories inside hidden ones that can still be read and written.
    pub writable: Vec<PathBuf>,
    /// These are mounted last, over whatever is there. Only a namespace has mounts.
    pub mounts: Vec<Mount>,
    /// Makes everything read-only that is not a layer, a mount or listed as writable.
    pub seals_the_rest: bool,
    /// Gives the program a PID and an IPC namespace, which end when its keeper does.
    pub has_own_processes: bool,
    /// Gives the program only a loopback interface of its own, on which the host offers these
    /// services.
    pub network: Option<Vec<Service>>,
}

type Serving = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A port inside a private network, which the host serves for as long as the program runs.
#[derive(Clone)]
#[allow(dead_code, reason = "only the gate makes these, and only the Linux keeper reads them")]
pub(crate) struct Service {
    pub port: u16,
    pub serve: Arc<dyn Fn(TcpListener) -> Serving + Send + Sync>,
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("port", &self.port).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "gate"), allow(dead_code))]
pub(crate) enum Mechanism {
    /// An unprivileged user and mount namespace.
    Namespace,
    Landlock,
}

/// Shows a directory at another path.
#[derive(Clone, Debug)]
#[allow(dead_code, reason = "only the gate makes these, and only the Linux keeper reads them")]
pub(crate) enum Mount {
    Bind { from: PathBuf, at: PathBuf, writable: bool },
    Overlay(Overlay),
}

/// A copy-on-write view of the directory `at`, shown in its own place.
#[derive(Clone, Debug)]
#[allow(dead_code, reason = "only the Linux keeper reads the fields")]
pub(crate) struct Overlay {
    pub at: PathBuf,
    /// A directory of whiteouts, each of which hides a name in `at`.
    pub mask: Option<PathBuf>,
    /// The directory that is shown over `at`, and that takes everything that the program writes.
    /// If it is `None`, the writes go to memory and end with the program, which is much cheaper.
    pub upper: Option<PathBuf>,
    /// An existing directory for the kernel's use, on the same file system as `upper`.
    pub work: PathBuf,
}

#[cfg(unix)]
impl Jail {
    /// The places where the host can look for what the program would find at `path`.
    pub(super) fn sources(&self, path: &Path) -> Vec<PathBuf> {
        let below = |at: &Path, from: &Path| Some(from.join(path.strip_prefix(at).ok()?));
        let mut sources = Vec::new();
        for mount in &self.mounts {
            match mount {
                Mount::Bind { from, at, .. } if path.starts_with(at) => {
                    return Vec::from_iter(below(at, from));
                }
                Mount::Bind { .. } => {}
                Mount::Overlay(overlay) => sources
                    .extend(overlay.upper.as_ref().and_then(|upper| below(&overlay.at, upper))),
            }
        }
        sources
            .extend(self.layers.iter().filter_map(|layer| below(&layer.at, layer.upper.as_ref()?)));
        sources.push(path.to_owned());
        sources
    }
}
