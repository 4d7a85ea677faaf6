use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::call::{Caller, Inputs, Pipeline, Prepared, Reply};
use crate::entries::{Entries, Snapshot};
use crate::error::{Error, Result};
use crate::failure::{Code, Failure};
use crate::gateway::Client;
use crate::json::Raw;
use crate::list::{ListRequest, Lister, Page};
use crate::report::LoadReport;

/// Between two checks, polling sleeps for at least this many times as long as the last check took.
const POLL_REST: u32 = 10;

/// Any number of entries behind two operations, [`list`](Self::list) and
/// [`execute`](Self::execute). Clones are cheap and share everything.
#[derive(Clone)]
pub struct Catalog(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) entries: Entries,
    pub(crate) pipeline: Pipeline,
}

/// What a call is made to.
pub(crate) enum Target<'a> {
    Named(&'a str),
    /// An operation that lists do not show but interceptors see as an entry, such as reading a
    /// resource.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    Unlisted(Arc<Prepared>),
}

impl Catalog {
    /// Lists, filters or searches the entries.
    ///
    /// This blocks, so call it through `spawn_blocking` in async code. A query or a request for
    /// detail reads specs, and the first query after a load reads all of them to build the search
    /// index.
    ///
    /// # Errors
    ///
    /// `invalid-inputs`, for a limit of 0, a query over 64 KiB or a cursor from other filters.
    pub fn list(&self, request: &ListRequest) -> Result<Page, Failure> {
        self.with_lister(|lister| lister.list(request))
    }

    /// Blocks until the entries' vectors are ready, so that searches rank by meaning too. No other
    /// method waits for the vectors.
    ///
    /// # Errors
    ///
    /// The catalog has no [`embedder`](crate::CatalogBuilder::embedder), or the embedder has
    /// failed.
    pub fn wait_for_vectors(&self) -> Result<()> {
        self.with_lister(|lister| lister.searcher.wait())
            .map_err(|cause| Error::new("embed the entries", cause))
    }

    pub(crate) fn with_lister<T>(&self, list: impl FnOnce(&Lister<'_>) -> T) -> T {
        let Shared { entries, pipeline } = &*self.0;
        entries.follow_mounts();
        let Snapshot { index, searcher } = entries.snapshot();
        list(&Lister { index: &index, searcher: &searcher, registry: &entries.registry, pipeline })
    }

    /// Validates `inputs` and runs the entry called `name`. Dropping the future cancels the call.
    ///
    /// If `inputs` is a string of JSON, it is decoded, unless the schema's `type` allows a string.
    /// Likewise `null` stands for `{}`, unless the `type` allows null. A string of JSON inside the
    /// inputs is decoded where the schema wants an object or an array. The call needs a Tokio
    /// runtime with timers.
    ///
    /// # Errors
    ///
    /// See [`Code`]. A failure affects no other call.
    pub fn execute(
        &self,
        name: &str,
        inputs: Value,
    ) -> impl Future<Output = Result<Reply, Failure>> + Send {
        self.call(Target::Named(name), inputs.into(), None, None, None)
    }

    /// Like [`execute`](Self::execute), but the call fails as `cancelled` once `cancel` is
    /// triggered.
    pub fn execute_until(
        &self,
        name: &str,
        inputs: Value,
        cancel: &CancellationToken,
    ) -> impl Future<Output = Result<Reply, Failure>> + Send {
        self.call(Target::Named(name), inputs.into(), Some(cancel), None, None)
    }

    /// Like [`execute`](Self::execute), but the inputs are JSON text, which is checked against the
    /// limits before it is parsed. A mounted tool gets the text unchanged, so keys keep their order
    /// and numbers keep every digit.
    ///
    /// # Errors
    ///
    /// Also `invalid-inputs` if the text is not JSON, or if a handler of this process would get an
    /// integer rounded because it does not fit in 64 bits.
    pub async fn execute_json(&self, name: &str, inputs: &str) -> Result<Reply, Failure> {
        self.call(Target::Named(name), as_inputs(inputs)?, None, None, None).await
    }

    /// [`execute_json`](Self::execute_json) for a host that must know whose call a handler or an
    /// interceptor is serving. Both are given `tag`, which nothing records. The call ends as
    /// `cancelled` once `cancel` is triggered.
    ///
    /// A task-local would not do, since a call may move to another task or thread.
    ///
    /// # Errors
    ///
    /// As for [`execute_json`](Self::execute_json).
    pub async fn execute_tagged(
        &self,
        name: &str,
        inputs: &str,
        tag: u64,
        cancel: &CancellationToken,
    ) -> Result<Reply, Failure> {
        self.call(Target::Named(name), as_inputs(inputs)?, Some(cancel), None, Some(tag)).await
    }

    pub(crate) async fn call(
        &self,
        target: Target<'_>,
        inputs: Inputs,
        cancel: Option<&CancellationToken>,
        client: Option<&Arc<dyn Client>>,
        tag: Option<u64>,
    ) -> Result<Reply, Failure> {
        let caller = Caller::new(cancel, client, tag);
        let (name, known) = match &target {
            Target::Named(name) => (*name, self.0.entries.cached(name)),
            Target::Unlisted(entry) => (entry.spec.name(), Some(entry.clone())),
        };
        if !self.0.pipeline.interceptors.is_empty() {
            return Box::pin(self.call_as_task(name.to_owned(), known, inputs, caller)).await;
        }
        let entry = match known {
            Some(entry) => entry,
            None => Box::pin(self.find(name, caller)).await?,
        };
        self.0.pipeline.call(name, Ok(entry), inputs, caller).await
    }

    /// Runs the call in a task of its own. The task goes on if the caller drops its future, so that
    /// interceptors are always told how the call ended.
    async fn call_as_task(
        &self,
        name: String,
        known: Option<Arc<Prepared>>,
        inputs: Inputs,
        caller: Caller<'_>,
    ) -> Result<Reply, Failure> {
        let cancel =
            caller.cancel.map_or_else(CancellationToken::new, CancellationToken::child_token);
        let _cancel_on_drop = cancel.clone().drop_guard();
        let (catalog, client, depth) = (self.clone(), caller.client.cloned(), caller.depth);
        let tag = caller.tag;
        let task = tokio::spawn(async move {
            let caller = Caller { cancel: Some(&cancel), client: client.as_ref(), depth, tag };
            let entry = match known {
                Some(entry) => Ok(entry),
                None => catalog.find(&name, caller).await,
            };
            catalog.0.pipeline.call(&name, entry, inputs, caller).await
        });
        task.await.map_err(Failure::handler_failed)?
    }

    /// Finds the entry called `name`. If the name belongs to a mounted server, this first waits for
    /// that server to list its tools.
    async fn find(&self, name: &str, caller: Caller<'_>) -> Result<Arc<Prepared>, Failure> {
        let Shared { entries, pipeline } = &*self.0;
        let settled = entries.registry.settle(name, pipeline.limits.timeout);
        let settled = caller.until_cancelled(settled).await?;
        if let Some(entry) = entries.cached(name) {
            return Ok(entry);
        }
        let (shared, name) = (self.0.clone(), name.to_owned());
        let loading = tokio::task::spawn_blocking(move || {
            shared.entries.prepare(&name, |name| shared.pipeline.is_listed(name))
        });
        match loading.await.map_err(|error| Failure::new(Code::InvalidSpec, error))? {
            // If the server is not ready, the failure says that. Suggesting a similar name on
            // another server would be the wrong advice.
            Err(missing) if missing.code() == Code::EntryNotFound => settled.and(Err(missing)),
            found => found,
        }
    }

    /// What the latest load or reload found. Show its `problems` to whoever keeps the specs.
    pub fn report(&self) -> LoadReport {
        self.0.entries.report()
    }

    /// Reads every source again, and switches to the new entries all at once. Calls in flight
    /// finish under the specs they started with. This blocks.
    ///
    /// # Errors
    ///
    /// A whole source cannot be read, in which case the catalog stays as it was.
    pub fn reload(&self) -> Result<LoadReport> {
        self.0.entries.reload()
    }

    /// Checks the sources every `interval` and reloads when one has changed, until this future is
    /// dropped. If a catalog is so large that checking would take over a tenth of the time, it is
    /// checked less often.
    ///
    /// `on_change` is called after each reload that changed the entries or the problems, and with
    /// each new error.
    pub async fn poll(
        &self,
        interval: Duration,
        mut on_change: impl FnMut(Result<LoadReport>),
    ) -> Infallible {
        let mut seen = None;
        let mut told = Ok(self.report().problems);
        let mut rest = interval;
        loop {
            tokio::time::sleep(rest).await;
            let (catalog, before, started) = (self.clone(), seen.take(), Instant::now());
            let look = tokio::task::spawn_blocking(move || {
                let now = catalog.0.entries.snapshot().index.revisions();
                let reloaded = (now.is_none() || now != before).then(|| catalog.reload());
                // Without a reload there are no new counts, but an embedder may have a new problem.
                let unchanged =
                    || LoadReport { added: 0, changed: 0, removed: 0, ..catalog.report() };
                reloaded.unwrap_or_else(|| Ok(unchanged())).map(|report| (now, report))
            });
            match look.await.unwrap_or_else(|error| Err(Error::new("reload the catalog", error))) {
                Ok((now, report)) => {
                    seen = now;
                    if report.added + report.changed + report.removed > 0
                        || told.as_ref() != Ok(&report.problems)
                    {
                        told = Ok(report.problems.clone());
                        on_change(Ok(report));
                    }
                }
                Err(error) if told == Err(error.to_string()) => {}
                Err(error) => {
                    told = Err(error.to_string());
                    on_change(Err(error));
                }
            }
            rest = interval.max(started.elapsed() * POLL_REST);
        }
    }
}

fn as_inputs(json: &str) -> Result<Inputs, Failure> {
    let inputs: Raw = serde_json::from_str(json)
        .map_err(|error| Failure::invalid_inputs(format!("inputs are not JSON: {error}")))?;
    Ok(inputs.into())
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog")
            .field("entries", &self.0.entries.snapshot().index.records.len())
            .field("limits", &self.0.pipeline.limits)
            .finish_non_exhaustive()
    }
}
