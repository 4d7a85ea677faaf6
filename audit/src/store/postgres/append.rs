//! One group commit: a transaction of two round trips, under the log's advisory lock.
//!
//! Unlike a row or table lock, an advisory lock needs no right beyond INSERT and SELECT. It also
//! settles a commit whose answer was lost: once the writer holds the lock again, its earlier
//! transaction has ended, and its rows are either there or never will be. Rows that
//! are there are acknowledged only after a later commit has waited for the standbys.

use std::sync::atomic::Ordering;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::client::Connection;
use super::database::{Database, Parameter, Probe, bigint};
use super::failure::Attempt;
use crate::error::{Error, Result};
use crate::format::{Head, damage, line};
use crate::mutex::lock;
use crate::store::batch::Batch;

const LAST_ROWS: &str =
    "SELECT seq, line FROM kumiki_audit_entries WHERE log = $1 ORDER BY seq DESC LIMIT 2";

const INSERT: &str = "INSERT INTO kumiki_audit_entries (log, seq, line, commit_id) \
    SELECT $1, $2 + rank - 1, line, $4 FROM unnest($3) WITH ORDINALITY AS given (line, rank)";

const FIND_COMMIT: &str =
    "SELECT FROM kumiki_audit_entries WHERE log = $1 AND seq = $2 AND commit_id = $3";

/// A commit that was sent, and may have happened.
#[derive(Clone, Copy)]
struct Sent {
    seq: i64,
    commit_id: i64,
    after: Head,
}

pub(super) fn append(database: &Database, batch: &mut Batch) -> Result<()> {
    let mut in_doubt = None;
    let mut seen = lock(&database.seen);
    let result = database
        .server
        .run(|connection| attempt(database, connection, batch, *seen, &mut in_doubt));
    result.map(|head| *seen = head).map_err(|failure| {
        let error = database.failed("append to", failure);
        database.has_doubt.fetch_or(in_doubt.is_some(), Ordering::Relaxed);
        if in_doubt.is_some() { error.in_doubt() } else { error }
    })
}

/// Writers commit synchronously, so a row that can be seen is on the server's disk. If this
/// store left one in doubt, it also waits for the standbys.
pub(super) fn sync(database: &Database) -> Result<Head> {
    let find_head = |connection: &Connection| {
        head_of(database, connection, &database.query_on(connection, LAST_ROWS, &[])?)
    };
    if database.has_doubt.load(Ordering::Relaxed) {
        // No append of this store's can fall into doubt meanwhile.
        let _seen = lock(&database.seen);
        let settle = |connection: &Connection| database.await_standbys(connection, Probe::Entries);
        database.transaction("sync", Some(database.lock_key()), settle)?;
        database.has_doubt.store(false, Ordering::Relaxed);
    }
    database.server.run(find_head).map_err(|failure| database.failed("query", failure))
}

/// Returns the head after the batch.
fn attempt(
    database: &Database,
    connection: &Connection,
    batch: &mut Batch,
    seen: Head,
    in_doubt: &mut Option<Sent>,
) -> Attempt<Head> {
    let client = &connection.client;
    let begin = super::database::begin(connection, Some(database.lock_key()));
    let name = [database.name()];
    // Requests are sent in the order in which they are first polled.
    let ((), last_rows) = connection.wait(async {
        tokio::try_join!(biased; client.batch_execute(&begin), client.query_typed(LAST_ROWS, &name))
    })?;

    if let Some(Sent { seq, commit_id, after }) = *in_doubt {
        let parameters: [Parameter<'_>; _] = [(&seq, Type::INT8), (&commit_id, Type::INT8)];
        if !database.query_on(connection, FIND_COMMIT, &parameters)?.is_empty() {
            database.await_standbys(connection, Probe::Entries)?;
            return connection.wait_for_commit(client.batch_execute("COMMIT")).map(|()| after);
        }
        *in_doubt = None;
    }

    let head = head_of(database, connection, &last_rows)?;
    head.check_not_behind(seen, database)?;
    let lines: Vec<&[u8]> = line::lines(batch.chain(head)?).map(<[u8]>::trim_ascii_end).collect();
    let after = lines.last().map_or(Ok(head), |line| Head::after(line))?;
    let commit_id = getrandom::u64().map_err(Error::from_cause)?.cast_signed();
    let seq = bigint(head.size);
    let parameters = [
        database.name(),
        (&seq, Type::INT8),
        (&lines, Type::BYTEA_ARRAY),
        (&commit_id, Type::INT8),
    ];
    *in_doubt = Some(Sent { seq, commit_id, after });
    connection.wait_for_commit(async {
        let (inserted, committed) = tokio::join!(
            biased;
            client.query_typed(INSERT, &parameters),
            client.batch_execute("COMMIT")
        );
        if inserted.as_ref().is_err_and(|error| error.as_db_error().is_some()) {
            // The server refused the rows, so the COMMIT rolled back.
            *in_doubt = None;
        }
        inserted.and(committed).map(|()| after)
    })
}

/// The head after the newest of `LAST_ROWS`, if that row is intact and follows the one before.
fn head_of(database: &Database, connection: &Connection, rows: &[Row]) -> Attempt<Head> {
    let link = |row: &Row| {
        let (seq, line) = super::rows::columns(row)?;
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::damaged(database, format_args!("row {seq}, at its end: {cause}"))
        };
        if let Some(fault) = super::rows::misfiled(seq, line) {
            return Err(damaged(&fault));
        }
        let line = damage::parse_alone(line).map_err(|cause| damaged(&cause))?;
        Ok((line.before(), line.after()))
    };
    let start = || {
        let start = super::retention::start_on(database, connection)?;
        Attempt::Ok(start.map_or(Head::EMPTY, |start| start.claimed_head()))
    };
    let Some((before, head)) = rows.first().map(link).transpose()? else { return start() };
    let follows = match rows.get(1).map(link).transpose()? {
        Some((_, after)) => after == before,
        None if before == Head::EMPTY => true,
        // The start may have moved on since the row was read.
        None => start().map(|start| start == before || start.size > before.size)?,
    };
    if !follows {
        return Err(
            Error::damaged(database, "its last entry does not follow the one before").into()
        );
    }
    Ok(head)
}
