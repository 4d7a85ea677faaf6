//! One group commit: a transaction of two round trips, under the log's advisory lock.
//!
//! Unlike a row or table lock, an advisory lock needs no right beyond INSERT and SELECT. It also
//! settles a commit whose answer was lost: once the writer holds the lock again, its earlier
//! transaction has ended, and its rows are either there or never will be.

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::client::{Attempt, Connection};
use super::database::{Database, bigint};
use crate::error::{Error, Result};
use crate::format::{Hash, Head, damage, line};
use crate::mutex::lock;
use crate::store::batch::Batch;

pub(super) const LAST_ROWS: &str =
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
        if in_doubt.is_some() { Error::outcome_unknown(error) } else { error }
    })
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
    let name_hash = Hash::of(&[b"kumiki-audit ", database.log.as_bytes()]);
    let key = i64::from_be_bytes(std::array::from_fn(|at| name_hash.0[at]));
    let (begin, name) = (super::database::begin_and_lock(connection, key), [database.name()]);
    // Requests are sent in the order in which they are first polled.
    let ((), last_rows) = connection.wait(async {
        tokio::try_join!(biased; client.batch_execute(&begin), client.query_typed(LAST_ROWS, &name))
    })?;

    if let Some(Sent { seq, commit_id, after }) = *in_doubt {
        let parameters = [database.name(), (&seq, Type::INT8), (&commit_id, Type::INT8)];
        if !connection.wait(client.query_typed(FIND_COMMIT, &parameters))?.is_empty() {
            return connection.wait(client.batch_execute("ROLLBACK")).map(|()| after);
        }
        *in_doubt = None;
    }

    let head = head_of(database, &last_rows)?;
    head.check_not_behind(seen, database)?;
    let lines: Vec<&[u8]> = line::lines(batch.chain(head)?).map(<[u8]>::trim_ascii_end).collect();
    let after = lines.last().map_or(Ok(head), |line| Head::after(line))?;
    let commit_id = getrandom::u64().map_err(Error::other)?.cast_signed();
    let seq = bigint(head.size);
    let parameters = [
        database.name(),
        (&seq, Type::INT8),
        (&lines, Type::BYTEA_ARRAY),
        (&commit_id, Type::INT8),
    ];
    *in_doubt = Some(Sent { seq, commit_id, after });
    connection.wait(async {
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
pub(super) fn head_of(database: &Database, rows: &[Row]) -> Result<Head> {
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
    let Some((before, head)) = rows.first().map(link).transpose()? else { return Ok(Head::EMPTY) };
    if rows.get(1).map(link).transpose()?.map_or(Head::EMPTY, |(_, after)| after) != before {
        return Err(Error::damaged(database, "its last entry does not follow the one before"));
    }
    Ok(head)
}
