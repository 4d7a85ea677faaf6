//! The current entries, and the switch to new ones after a reload.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use tokio::sync::watch;

use crate::cache::Cache;
use crate::call::Prepared;
use crate::error::Result;
use crate::failure::Failure;
use crate::index::Index;
use crate::registry::Registry;
use crate::report::{LoadReport, Problem};
use crate::search::{Meaning, Searcher};
use crate::source::Source;
use crate::sync::lock;

pub(crate) struct Entries {
    pub(crate) registry: Registry,
    /// Told whenever the entries have changed.
    pub(crate) changed: watch::Sender<()>,
    current: RwLock<Current>,
    /// The index that the next load report is compared with. Its lock is held for a whole reload,
    /// so that a slow reload cannot overwrite a later one.
    reported: Mutex<Arc<Index>>,
    /// The positions of the mounts among the sources.
    mount_sources: Vec<usize>,
    cached_specs: usize,
    meaning: Option<Arc<Meaning>>,
}

/// The index of one load, and the searcher for that index.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) index: Arc<Index>,
    pub(crate) searcher: Arc<Searcher>,
}

/// What a reload replaces.
struct Current {
    snapshot: Snapshot,
    cache: Cache<Arc<Prepared>>,
    report: LoadReport,
    mounts_revision: u64,
}

impl Entries {
    pub(crate) fn load(
        sources: Vec<Arc<dyn Source>>,
        registry: Registry,
        cached_specs: usize,
        meaning: Option<Arc<Meaning>>,
    ) -> Result<Self> {
        let is_mount = |&position: &usize| {
            let source = Arc::as_ptr(&sources[position]);
            registry.gateways.iter().any(|gateway| std::ptr::addr_eq(Arc::as_ptr(gateway), source))
        };
        let mount_sources = (0..sources.len()).filter(is_mount).collect();
        let mounts_revision = registry.mounts_revision();
        let index = Arc::new(Index::load(sources)?);
        let current = Current {
            report: index.report(None),
            snapshot: Snapshot {
                index: index.clone(),
                searcher: Arc::new(Searcher::new(&index, meaning.as_ref())),
            },
            cache: Cache::new(cached_specs),
            mounts_revision,
        };
        Ok(Self {
            registry,
            changed: watch::Sender::new(()),
            current: RwLock::new(current),
            reported: Mutex::new(index),
            mount_sources,
            cached_specs,
            meaning,
        })
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.current().snapshot.clone()
    }

    pub(crate) fn report(&self) -> LoadReport {
        let current = self.current();
        let mut report = current.report.clone();
        let problem = current.snapshot.searcher.problem();
        report
            .problems
            .extend(problem.map(|cause| Problem::new("embedder".to_owned(), None, cause)));
        report
    }

    /// Reads every source again. This blocks.
    pub(crate) fn reload(&self) -> Result<LoadReport> {
        let mut reported = lock(&self.reported);
        *reported = self.switch(&reported, |_| true)?;
        Ok(self.report())
    }

    /// Applies the changes of the mounted servers, without reading any other source. This blocks.
    pub(crate) fn follow_mounts(&self) {
        let behind = || self.current().mounts_revision != self.registry.mounts_revision();
        if behind() {
            let reported = lock(&self.reported);
            if behind() {
                // Mounts are read from memory, which cannot fail.
                let _ = self.switch(&reported, |source| self.mount_sources.contains(&source));
            }
        }
    }

    fn switch(&self, reported: &Index, chosen: impl Fn(usize) -> bool) -> Result<Arc<Index>> {
        // The revision is read before the load, so that a change during the load triggers another
        // load.
        let mounts_revision = self.registry.mounts_revision();
        // Holding this snapshot also keeps the old index from being freed under the write lock.
        let old = self.snapshot();
        let index = Arc::new(old.index.reload(chosen)?);
        let report = index.report(Some(reported));

        let mut current = self.current_mut();
        current.snapshot.index = index.clone();
        current.report = report;
        current.mounts_revision = mounts_revision;
        // The searcher is also replaced if its vectors could not be built, so that they get another
        // try.
        if index.outdates(&old.index) || old.searcher.has_failed() {
            current.snapshot.searcher = Arc::new(Searcher::new(&index, self.meaning.as_ref()));
            current.cache = Cache::new(self.cached_specs);
            self.changed.send_replace(());
        }
        Ok(index)
    }

    /// The entry called `name`, if it is ready to run and no mounted server may have changed it.
    #[inline]
    pub(crate) fn cached(&self, name: &str) -> Option<Arc<Prepared>> {
        let settled = self.registry.is_settled(name);
        let current = self.current();
        if !settled || current.mounts_revision != self.registry.mounts_revision() {
            return None;
        }
        current.cache.get(name).cloned()
    }

    /// Reads and compiles an entry, and caches it. This blocks.
    pub(crate) fn prepare(
        &self,
        name: &str,
        is_listed: impl Fn(&str) -> bool,
    ) -> Result<Arc<Prepared>, Failure> {
        self.follow_mounts();
        let index = self.snapshot().index;
        let record = index.find(name).ok_or_else(|| index.missing(name, is_listed))?;
        let spec = self.registry.spec(&index, record)?;
        let handler = self.registry.handler(spec.handler());
        let entry = Arc::new(Prepared::new(spec, handler, &record.location)?);
        let mut current = self.current_mut();
        // The entry is cached only if no reload has happened meanwhile, because it could be stale.
        if Arc::ptr_eq(&current.snapshot.index, &index) {
            current.cache.insert(name, entry.clone());
        }
        Ok(entry)
    }

    fn current(&self) -> RwLockReadGuard<'_, Current> {
        self.current.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn current_mut(&self) -> RwLockWriteGuard<'_, Current> {
        self.current.write().unwrap_or_else(PoisonError::into_inner)
    }
}
