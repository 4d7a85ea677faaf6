//! One named log's place in a database, and the statements that every part needs.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::Row;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};

use super::client::{Attempt, Connection, Failure, Server};
use crate::error::{Error, Result};
use crate::format::Head;

const SCHEMA_VERSION: i32 = 1;

/// "kumiki", then zeros.
pub(super) const SCHEMA_LOCK: i64 = 0x6b75_6d69_6b69_0000;

/// Overrides a server or role that commits lazily, and keeps any stronger setting.
pub(super) const COMMIT_DURABLY: &str = "SELECT set_config('synchronous_commit', \
    replace(current_setting('synchronous_commit'), 'off', 'on'), true)";

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Database {
    pub(super) server: Server,
    pub(super) log: String,
    place: String,
    has_schema: AtomicBool,
    /// The head after this store's last commit. The log must never fall behind it.
    pub(super) seen: Mutex<Head>,
}

impl Database {
    pub(super) fn new(server: Server, log: String, place: String) -> Self {
        Self { server, log, place, has_schema: false.into(), seen: Head::EMPTY.into() }
    }

    /// Runs a statement that is safe to repeat. The log's name is its `$1`.
    pub(super) fn query(&self, sql: &str, rest: &[Parameter<'_>]) -> Result<Vec<Row>> {
        let parameters = [&[self.name()], rest].concat();
        let rows = self.server.run(|c| c.wait(c.client.query_typed(sql, &parameters)));
        rows.map_err(|failure| self.failed("query", failure))
    }

    pub(super) fn name(&self) -> Parameter<'_> {
        (&self.log, Type::TEXT)
    }

    pub(super) fn failed(&self, action: &str, failure: Failure) -> Error {
        match failure {
            Failure::Final(error) if error.is_damaged() => error,
            failure => failure.into_error().during(format_args!("{action} {self}")),
        }
    }

    /// Whether the tables exist. It is an error if they are of another version.
    pub(super) fn has_schema(&self) -> Result<bool> {
        if self.has_schema.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let version = self.server.run(|c| {
            let ask = |sql| c.wait(c.client.query_typed(sql, &[]));
            if first(&ask("SELECT to_regclass('kumiki_audit_schema') IS NULL")?)? == Some(true) {
                return Ok(None);
            }
            Ok(first::<i32>(&ask("SELECT version FROM kumiki_audit_schema ORDER BY 1 DESC")?)?)
        });
        match version.map_err(|failure| self.failed("read the schema's version at", failure))? {
            None => Ok(false),
            Some(SCHEMA_VERSION) => {
                self.has_schema.store(true, Ordering::Relaxed);
                Ok(true)
            }
            Some(version) => Err(Error::other(format_args!(
                "cannot use {self}: its schema has version {version}, and this release knows \
                 version {SCHEMA_VERSION}"
            ))),
        }
    }

    pub(super) fn ensure_schema(&self) -> Result<()> {
        if self.has_schema()? {
            return Ok(());
        }
        // `IF NOT EXISTS` alone fails when two transactions race.
        let create = |c: &Connection| -> Attempt<()> {
            let begin = begin_and_lock(c, SCHEMA_LOCK);
            let sql = [&begin, include_str!("schema.sql"), "COMMIT"].concat();
            c.wait(c.client.batch_execute(&sql))
        };
        self.server.run(create).map_err(|failure| self.failed("create the tables for", failure))?;
        self.has_schema().map(drop)
    }
}

/// The first column of the first row.
pub(super) fn first<T: FromSqlOwned>(rows: &[Row]) -> Result<Option<T>> {
    rows.first().map(|row| row.try_get(0).map_err(Error::other)).transpose()
}

/// No log comes near 2⁶³ entries, so a larger number may as well be the largest.
pub(super) fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Only numbers are put into this text.
pub(super) fn begin_and_lock(connection: &Connection, key: i64) -> String {
    // A writer that freezes or vanishes with the lock loses it before the others give up.
    let patience = connection.timeout.as_millis() / 2;
    // At a stricter isolation level, the snapshot would date from before the lock was granted.
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; \
         SET LOCAL idle_in_transaction_session_timeout = {patience}; \
         {COMMIT_DURABLY}, pg_advisory_xact_lock({key});"
    )
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (log {:?})", self.place, self.log)
    }
}
