//! Setting up a catalog.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use kumiki::catalog::mcp::MountsBuilder;
use kumiki::catalog::{AllowList, Catalog, CatalogBuilder};
use kumiki::{AuditedCalls, entries};
use serde::Deserialize;

use super::handle::{Shared, SharedLink, background_runtime, kumiki_catalog};
use super::handler::{self, HostHandler, kumiki_handler_callback};
use super::interceptor::HostInterceptor;
use crate::audit::kumiki_log;
use crate::boundary::{entry, free, output, required};
use crate::callbacks::{UserData, kumiki_free_callback};
use crate::result::{Error, Result, kumiki_result};
use crate::text::kumiki_text;

/// Gathers a catalog's specs, handlers and settings.
#[derive(Debug)]
pub struct kumiki_catalog_builder(Mutex<Option<Parts>>);

#[derive(Debug)]
pub(crate) struct Parts {
    pub(super) builder: CatalogBuilder,
    pub(super) mounts: Vec<MountsBuilder>,
    pub(super) interceptors: Vec<HostInterceptor>,
    pub(super) link: SharedLink,
    handlers: Vec<HostHandler>,
}

impl Parts {
    /// Starts the mounted servers and connects the callbacks, but does not build the catalog. The
    /// servers and callbacks work for as long as the returned `Shared` is kept.
    pub(crate) fn start(self) -> Result<(CatalogBuilder, Arc<Shared>)> {
        let Self { mut builder, mounts, interceptors, link, handlers } = self;
        let (catalog, runtime) = (OnceLock::new(), background_runtime()?);
        let mut shared = Shared { catalog, mounts: Vec::new(), runtime, handlers, interceptors };
        for mounts in mounts {
            // Start the servers on a worker, which blocks `SIGPIPE`, because starting a server
            // writes to it.
            let started = shared.runtime.block_on(shared.runtime.spawn(mounts.start()));
            let mounts = started.map_err(Error::failed)?.map_err(Error::invalid)?;
            builder = builder.mounts(&mounts);
            shared.mounts.push(mounts);
        }
        let shared = Arc::new(shared);
        link.connect(&shared);
        Ok((builder, shared))
    }
}

impl kumiki_catalog_builder {
    fn parts(&self) -> MutexGuard<'_, Option<Parts>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take(&self) -> Result<Parts> {
        self.parts().take().ok_or_else(already_built)
    }

    pub(crate) fn set(&self, setter: impl FnOnce(CatalogBuilder) -> CatalogBuilder) -> Result<()> {
        self.change(|parts| Parts { builder: setter(parts.builder), ..parts })
    }

    pub(super) fn change(&self, change: impl FnOnce(Parts) -> Parts) -> Result<()> {
        let mut slot = self.parts();
        let Some(parts) = slot.take() else {
            // Unlock first, because dropping `change` can run the host's free function, which may
            // call this builder.
            drop(slot);
            return Err(already_built());
        };
        *slot = Some(change(parts));
        Ok(())
    }
}

fn already_built() -> Error {
    Error::new(kumiki_result::AlreadyUsed, "`builder` has already been built")
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct CatalogOptions {
    builtins: bool,
    allow: Option<Vec<String>>,
    timeout_ms: Option<u64>,
    handler_timeouts_ms: BTreeMap<String, u64>,
    max_input_bytes: Option<usize>,
    max_result_bytes: Option<usize>,
    max_in_flight: Option<usize>,
    cached_specs: Option<usize>,
}

impl CatalogOptions {
    fn into_builder(self) -> CatalogBuilder {
        type B = CatalogBuilder;
        let mut b =
            if self.builtins { entries::builtins(Catalog::builder()) } else { Catalog::builder() };
        b = self.allow.map(AllowList::new).into_iter().fold(b, B::interceptor);
        b = self.timeout_ms.map(Duration::from_millis).into_iter().fold(b, B::timeout);
        b = self.max_input_bytes.into_iter().fold(b, B::max_input_bytes);
        b = self.max_result_bytes.into_iter().fold(b, B::max_result_bytes);
        b = self.max_in_flight.into_iter().fold(b, B::max_in_flight);
        b = self.cached_specs.into_iter().fold(b, B::cached_specs);
        for (key, limit) in self.handler_timeouts_ms {
            b = b.handler_timeout(key, Duration::from_millis(limit));
        }
        b
    }
}

/// Makes a builder for a catalog. The optional `options` are `{builtins?, allow?, timeoutMs?,
/// handlerTimeoutsMs?, maxInputBytes?, maxResultBytes?, maxInFlight?, cachedSpecs?}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_new(
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_catalog_builder>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let builder = options.options::<CatalogOptions>("options")?.into_builder();
        let parts = Parts {
            builder,
            mounts: Vec::new(),
            interceptors: Vec::new(),
            link: SharedLink::default(),
            handlers: Vec::new(),
        };
        *out = Some(Box::new(kumiki_catalog_builder(Mutex::new(Some(parts)))));
        Ok(())
    })
}

/// Frees a builder, whether or not it was built.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_free(builder: Option<Box<kumiki_catalog_builder>>) {
    free(builder);
}

/// Adds a spec given as JSON. `label` names the spec in lists and in the load report, and must be
/// unique. A faulty spec is left out of the catalog: see `kumiki_catalog_report`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_spec(
    builder: Option<&kumiki_catalog_builder>,
    label: kumiki_text<'_>,
    spec: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        let builder = required(builder, "builder")?;
        let (label, spec) = (label.str("label")?, spec.str("spec")?);
        builder.set(|builder| builder.spec(label, spec.to_owned()))
    })
}

/// Adds every `.json` file under `dir`, at any depth, apart from hidden ones.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_directory(
    builder: Option<&kumiki_catalog_builder>,
    dir: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        let (builder, dir) = (required(builder, "builder")?, dir.path("dir")?);
        builder.set(|builder| builder.directory(dir))
    })
}

/// Registers `callback` for the specs whose `handler` is `key`.
///
/// The library owns `user_data` from here on, even if this fails. It calls the optional
/// `free_user_data` exactly once, when the catalog and its servers have been freed and none of its
/// handlers is running. That call is made on the thread that frees the last of those handles or, if
/// a handler has outlived its timeout, on that handler's thread.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_handler(
    builder: Option<&kumiki_catalog_builder>,
    key: kumiki_text<'_>,
    callback: kumiki_handler_callback,
    user_data: *mut c_void,
    free_user_data: kumiki_free_callback,
) -> kumiki_result {
    entry(|| {
        let user_data = UserData { pointer: user_data, free: free_user_data };
        let (builder, key) = (required(builder, "builder")?, key.str("key")?);
        let host = HostHandler { callback: required(callback, "callback")?, user_data };
        builder.change(|mut parts| {
            let (link, index) = (parts.link.clone(), parts.handlers.len());
            parts.handlers.push(host);
            parts.builder = parts
                .builder
                .blocking_fn(key, move |inputs, call| handler::run(&link, index, &inputs, call));
            parts
        })
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct AuditOptions {
    actor: Option<String>,
    record_inputs: bool,
}

/// Records every call and refusal in `log`. A call that cannot be recorded does not run. The
/// optional `options` are `{actor?, recordInputs?}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_audit(
    builder: Option<&kumiki_catalog_builder>,
    log: Option<&kumiki_log>,
    options: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        let (builder, log) = (required(builder, "builder")?, required(log, "log")?);
        let AuditOptions { actor, record_inputs } = options.options("options")?;
        let audit = AuditedCalls::new(log.0.clone()).record_inputs(record_inputs);
        builder
            .set(|builder| builder.interceptor(actor.into_iter().fold(audit, AuditedCalls::actor)))
    })
}

/// Starts the mounted servers, reads the specs and makes the catalog. A repeated key or label, or a
/// directory or file of mounts that cannot be read, is `KUMIKI_RESULT_INVALID_INPUT`. Whether or
/// not the call succeeds, the builder can then only be freed.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_build(
    builder: Option<&kumiki_catalog_builder>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_catalog>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let (builder, shared) = required(builder, "builder")?.take()?.start()?;
        let catalog = builder.build().map_err(Error::invalid)?;
        shared.catalog.get_or_init(|| catalog);
        *out = Some(Box::new(kumiki_catalog(shared)));
        Ok(())
    })
}
