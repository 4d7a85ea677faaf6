//! One named log's place in a database, and the statements that every part needs.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::Row;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};

use super::client::{Connection, Server};
use super::failure::{Attempt, Failure};
use crate::error::{Error, Result};
use crate::format::{Hash, Head};

const SCHEMA_VERSION: i32 = 1;

/// "kumiki", then zeros.
const SCHEMA_LOCK: i64 = 0x6b75_6d69_6b69_0000;

/// Overrides a server or role that commits lazily, and keeps any stronger setting.
const COMMIT_DURABLY: &str = "SELECT set_config('synchronous_commit', \
    replace(current_setting('synchronous_commit'), 'off', 'on'), true)";

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Database {
    pub(super) server: Server,
    pub(super) log: String,
    place: String,
    has_schema: AtomicBool,
    /// The head after this store's last commit. The log must never fall behind it.
    pub(super) seen: Mutex<Head>,
    /// An append ended with its outcome unknown, so its rows may be on no standby.
    pub(super) has_doubt: AtomicBool,
}

impl Database {
    pub(super) fn new(server: Server, log: String, place: String) -> Self {
        let (has_schema, has_doubt) = (false.into(), false.into());
        Self { server, log, place, has_schema, seen: Head::EMPTY.into(), has_doubt }
    }

    /// Runs a statement that is safe to repeat. The log's name is its `$1`.
    pub(super) fn query(&self, sql: &str, rest: &[Parameter<'_>]) -> Result<Vec<Row>> {
        let rows = self.server.run(|connection| self.query_on(connection, sql, rest));
        rows.map_err(|failure| self.failed("query", failure))
    }

    /// Runs a statement on this connection, once. The log's name is its `$1`.
    pub(super) fn query_on(
        &self,
        connection: &Connection,
        sql: &str,
        rest: &[Parameter<'_>],
    ) -> Attempt<Vec<Row>> {
        connection.wait(connection.client.query_typed(sql, &[&[self.name()], rest].concat()))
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
        self.create_tables(include_str!("schema.sql"))?;
        self.has_schema().map(drop)
    }

    pub(super) fn create_tables(&self, sql: &str) -> Result<()> {
        // `IF NOT EXISTS` alone fails when two transactions race.
        self.transaction("create the tables for", Some(SCHEMA_LOCK), |connection| {
            connection.wait(connection.client.batch_execute(sql))
        })
    }

    /// The key of the advisory lock that puts this log's writers in order.
    pub(super) fn lock_key(&self) -> i64 {
        let name_hash = Hash::of(&[b"kumiki-audit ", self.log.as_bytes()]);
        i64::from_be_bytes(std::array::from_fn(|at| name_hash.0[at]))
    }

    /// Runs a transaction that is safe to repeat, and commits it durably.
    pub(super) fn transaction(
        &self,
        action: &str,
        lock: Option<i64>,
        work: impl Fn(&Connection) -> Attempt<()>,
    ) -> Result<()> {
        let attempt = |connection: &Connection| {
            connection.wait(connection.client.batch_execute(&begin(connection, lock)))?;
            work(connection)?;
            connection.wait_for_commit(connection.client.batch_execute("COMMIT"))
        };
        self.server.run(attempt).map_err(|failure| self.failed(action, failure))
    }

    /// Makes the open transaction's commit wait until the standbys have all that came before it.
    ///
    /// A row that can be seen may not have reached them, and only a commit that wrote something
    /// waits. So a row is written and taken back, which needs no right beyond INSERT.
    pub(super) fn await_standbys(&self, connection: &Connection, table: Probe) -> Attempt<()> {
        let row = match table {
            Probe::Entries => {
                "kumiki_audit_entries (log, seq, line, commit_id) SELECT $1, -1, '', 0"
            }
            Probe::Checkpoints => "kumiki_audit_checkpoints (log, size, note) SELECT $1, -1, ''",
        };
        let sql = format!(
            "INSERT INTO {row} WHERE current_setting('synchronous_standby_names') <> '' \
             ON CONFLICT DO NOTHING"
        );
        connection.wait(connection.client.batch_execute("SAVEPOINT probe"))?;
        self.query_on(connection, &sql, &[])?;
        connection.wait(connection.client.batch_execute("ROLLBACK TO SAVEPOINT probe"))
    }
}

/// A table that the caller is known to have the right to insert into.
#[derive(Clone, Copy)]
pub(super) enum Probe {
    Entries,
    Checkpoints,
}

/// The first column of the first row.
pub(super) fn first<T: FromSqlOwned>(rows: &[Row]) -> Result<Option<T>> {
    rows.first().map(|row| row.try_get(0).map_err(Error::from_cause)).transpose()
}

/// No log comes near 2⁶³ entries, so a larger number may as well be the largest.
pub(super) fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Begins a transaction that commits durably, and takes the advisory lock if there is one. Only
/// numbers are put into this text.
pub(super) fn begin(connection: &Connection, lock: Option<i64>) -> String {
    // A writer that freezes or vanishes with the lock loses it before the others give up.
    let patience = connection.timeout.as_millis() / 2;
    let lock = lock.map(|key| format!(", pg_advisory_xact_lock({key})")).unwrap_or_default();
    // At a stricter isolation level, the snapshot would date from before the lock was granted.
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; \
         SET LOCAL idle_in_transaction_session_timeout = {patience}; \
         SET LOCAL client_min_messages = warning; \
         {COMMIT_DURABLY}{lock};"
    )
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (log {:?})", self.place, self.log)
    }
}
