//! Listing and running a catalog's entries.

use std::mem::MaybeUninit;
use std::sync::Arc;

use kumiki::catalog::{Catalog, ListRequest};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::runtime::Runtime;

use crate::boundary::{entry, free, output, required};
use crate::handler::HostHandler;
use crate::json::write_json;
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// Any number of entries behind two operations, list and execute.
#[derive(Debug)]
pub struct kumiki_catalog(pub(crate) Arc<Shared>);

/// Held by the host's handle, by each server and by each running callback, but never by a task
/// of the runtime. So it is dropped on a thread that may block, and at a time the host can know.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) catalog: Catalog,
    pub(crate) runtime: Runtime,
    pub(crate) handlers: Vec<HostHandler>,
}

/// Frees the handle, without waiting for handlers. The catalog lives on while a server serves it
/// or one of its handlers is running.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_free(catalog: Option<Box<kumiki_catalog>>) {
    free(catalog);
}

/// What the latest load found: `{entries, added, changed, removed, problems, ignored}`. Each
/// problem is a spec that was left out.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_report(
    catalog: Option<&kumiki_catalog>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || Ok(required(catalog, "catalog")?.0.catalog.report()))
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
        write_json(output(out, "out")?, || Ok(required(catalog, "catalog")?.0.catalog.reload()?))
    })
}

/// Lists or searches, as the tool `catalog_list` does. The optional `request` is `{query?,
/// domain?, step?, nameSubstring?, onlyRegistered?, detail?, limit?, cursor?}`, and `out` is
/// `{count, total, entries, nextCursor?, ...}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_list(
    catalog: Option<&kumiki_catalog>,
    request: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let Shared { catalog, .. } = &*required(catalog, "catalog")?.0;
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
            let Shared { catalog, runtime, .. } = &*required(catalog, "catalog")?.0;
            let (name, inputs): (_, &RawValue) = (name.str("name")?, inputs.json("inputs")?);
            // On this thread, which is how the catalog knows a call that a handler makes.
            Ok(runtime.block_on(catalog.execute_json(name, inputs.get()))?)
        })
    })
}
