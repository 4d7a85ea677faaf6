//! Listing and running a catalog's entries.

use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock, Weak};

use kumiki::catalog::mcp::Mounts;
use kumiki::catalog::{Catalog, Code, Failure, ListRequest};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::runtime::{Builder, Runtime};

use super::handler::HostHandler;
use super::interceptor::HostInterceptor;
use crate::boundary::{entry, free, output, required};
use crate::json::write_json;
use crate::platform::block_sigpipe;
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Any number of entries behind two operations, list and execute.
#[derive(Debug)]
pub struct kumiki_catalog(pub(crate) Arc<Shared>);

/// What a catalog keeps alive. The host's handle, each server and each running callback hold it. A
/// task of the runtime must never hold it, so that it is dropped on a thread that may block, and at
/// a time that the host can predict.
#[derive(Debug)]
pub(crate) struct Shared {
    /// Empty for a catalog that is served to an agent, since the call that serves it builds it.
    pub(super) catalog: OnceLock<Catalog>,
    pub(super) mounts: Vec<Mounts>,
    pub(super) runtime: Runtime,
    pub(super) handlers: Vec<HostHandler>,
    pub(super) interceptors: Vec<HostInterceptor>,
}

impl Shared {
    pub(super) fn catalog(&self) -> Result<&Catalog> {
        self.catalog.get().ok_or_else(|| {
            let why = "a catalog that is served to an agent takes calls only from that agent";
            Error::new(kumiki_result::Refused, why)
        })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        for mounts in &self.mounts {
            self.runtime.block_on(mounts.close());
        }
    }
}

/// How a callback finds its catalog, which does not exist yet when the callback is registered.
#[derive(Clone, Debug, Default)]
pub(super) struct SharedLink(Arc<OnceLock<Weak<Shared>>>);

impl SharedLink {
    pub(super) fn connect(&self, shared: &Arc<Shared>) {
        self.0.get_or_init(|| Arc::downgrade(shared));
    }

    /// Takes hold of the catalog, which keeps the user data alive however late a callback returns.
    pub(super) fn hold(&self) -> Result<Arc<Shared>, Failure> {
        let shared = self.0.get().and_then(Weak::upgrade);
        shared.ok_or_else(|| Failure::new(Code::Cancelled, "the catalog was freed"))
    }
}

/// A runtime that goes on between calls, for a catalog, its mounts and its servers. Its workers
/// only move messages: each callback has a thread of its own.
pub(super) fn background_runtime() -> Result<Runtime> {
    Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("kumiki-catalog")
        .on_thread_start(block_sigpipe)
        .enable_all()
        .build()
        .map_err(Error::cannot_start)
}

/// Frees the handle, without waiting for callbacks; `kumiki_wait_for_callbacks` does that. The
/// catalog lives on while a server serves it or one of its callbacks is running.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_free(catalog: Option<Box<kumiki_catalog>>) {
    free(catalog);
}

/// What the latest load found: `{entries, added, changed, removed, problems, ignored}`. Each
/// problem is a spec or a mount that was left out.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_report(
    catalog: Option<&kumiki_catalog>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || Ok(required(catalog, "catalog")?.0.catalog()?.report()))
    })
}

/// Reads the directories again, and switches to the new entries all at once. `out` is as for
/// `kumiki_catalog_report`. After an error the catalog is as it was.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_reload(
    catalog: Option<&kumiki_catalog>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            Ok(required(catalog, "catalog")?.0.catalog()?.reload()?)
        })
    })
}

/// Lists or searches, as the tool `catalog_list` does. The optional `request` is `{query?,
/// domain?, step?, nameSubstring?, onlyRegistered?, detail?, limit?, cursor?}`, and `out` is
/// `{count, total, entries, nextCursor?, ranking?, ...}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_list(
    catalog: Option<&kumiki_catalog>,
    request: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let catalog = required(catalog, "catalog")?.0.catalog()?;
            Ok(catalog.list(&ListRequest::try_from(request.options::<Value>("request")?)?)?)
        })
    })
}

/// Validates the JSON `inputs` and runs the entry `name`, as the tool `catalog_execute` does.
/// `out` is `{name, handler, result, source, version, step}`. An integer that would be rounded,
/// because it does not fit in 64 bits, is `KUMIKI_RESULT_INVALID_INPUT`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_execute(
    catalog: Option<&kumiki_catalog>,
    name: kumiki_text<'_>,
    inputs: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let shared = &required(catalog, "catalog")?.0;
            let (name, inputs): (_, &RawValue) = (name.str("name")?, inputs.json("inputs")?);
            // The call runs on this thread, because the catalog recognises a handler's own calls by
            // their thread.
            Ok(shared.runtime.block_on(shared.catalog()?.execute_json(name, inputs.get()))?)
        })
    })
}
