//! Audit logs in PostgreSQL.

use std::mem::MaybeUninit;
use std::time::Duration;
use std::{panic, thread};

use kumiki::audit::{Log, PostgresStore, PostgresStoreBuilder, Reader};
use serde::Deserialize;

use super::log::kumiki_log;
use super::reader::kumiki_reader;
use crate::boundary::{entry, output};
use crate::platform::block_sigpipe;
use crate::result::{Error, Result, kumiki_result};
use crate::text::kumiki_text;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct PostgresOptions {
    log: Option<String>,
    password: Option<String>,
    timeout_ms: Option<u64>,
    ignore_environment: bool,
}

fn connect(url: kumiki_text<'_>, options: kumiki_text<'_>) -> Result<PostgresStore> {
    type B = PostgresStoreBuilder;
    let (url, options): (_, PostgresOptions) = (url.str("url")?, options.options("options")?);
    let mut b = options.log.into_iter().fold(PostgresStore::builder(), B::log);
    b = options.password.into_iter().fold(b, B::password);
    b = options.timeout_ms.map(Duration::from_millis).into_iter().fold(b, B::timeout);
    if options.ignore_environment {
        b = b.environment(|_| None);
    }
    // The store is opened on a thread that blocks `SIGPIPE`, because the store's own thread
    // inherits that signal mask and may write to a server that has left.
    let open = || {
        block_sigpipe();
        b.open(url)
    };
    thread::scope(|scope| {
        let opening = thread::Builder::new().spawn_scoped(scope, open);
        let opened = opening.map_err(Error::cannot_start)?.join();
        Ok(opened.unwrap_or_else(|payload| panic::resume_unwind(payload))?)
    })
}

/// Opens a log in the database at the `postgres://` `url`, and creates it if need be. The optional
/// `options` are `{log?, password?, timeoutMs?, ignoreEnvironment?}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_open_postgres(
    url: kumiki_text<'_>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_log>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_log(Log::builder().open_store(connect(url, options)?)?)));
        Ok(())
    })
}

/// As `kumiki_log_open_postgres`, but only to read. It creates nothing.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_reader_open_postgres(
    url: kumiki_text<'_>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_reader>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_reader(Reader::new(connect(url, options)?))));
        Ok(())
    })
}
