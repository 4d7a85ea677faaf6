//! Drops old rows.
//!
//! The first prune creates two more tables. Row 0 is deleted in the same transaction that saves the
//! first signed start. So a log that still has row 0 was never pruned, and needs neither those
//! tables nor any privilege on them.

use std::ops::Range;

use tokio_postgres::types::Type;

use super::client::Connection;
use super::database::{Database, Parameter, bigint, first};
use super::failure::Attempt;
use super::rows::LAST_SEQ;
use crate::error::{Error, Result};
use crate::format::{Hash, SignedStart};
use crate::store::contract::Retention;

/// Each statement deletes few enough rows to end well within the time limit.
const DELETE_ROWS: i64 = 8192;

const HAS_TABLES: &str = "SELECT to_regclass('kumiki_audit_starts') IS NOT NULL";

const SAVE_START: &str = "INSERT INTO kumiki_audit_starts AS kept VALUES ($1, $2, $3) \
    ON CONFLICT (log) DO UPDATE SET seq = $2, note = $3 WHERE kept.seq <= $2";

const DELETE: &str = "DELETE FROM kumiki_audit_entries WHERE log = $1 AND seq >= $2 AND seq < $3";

pub(super) fn start_on(
    database: &Database,
    connection: &Connection,
) -> Attempt<Option<SignedStart>> {
    let may_be_pruned = format!(
        "{HAS_TABLES} AND NOT EXISTS (SELECT FROM kumiki_audit_entries WHERE log = $1 AND seq = 0)"
    );
    if first(&database.query_on(connection, &may_be_pruned, &[])?)? != Some(true) {
        return Ok(None);
    }
    let sql = "SELECT note FROM kumiki_audit_starts WHERE log = $1";
    let note = first::<Vec<u8>>(&database.query_on(connection, sql, &[])?)?;
    let start = note.map(SignedStart::parse).transpose();
    Ok(start.map_err(|cause| Error::damaged(database, cause))?)
}

impl Database {
    fn ensure_retention_tables(&self) -> Result<()> {
        self.ensure_schema()?;
        if first(&self.query(HAS_TABLES, &[])?)? == Some(true) {
            return Ok(());
        }
        self.create_tables(include_str!("retention.sql"))
    }

    fn save_start(&self, start: &SignedStart) -> Result<()> {
        let (seq, note) = (bigint(start.seq()), start.to_string().into_bytes());
        self.transaction("save the start of", Some(self.lock_key()), |connection| {
            let last = first::<i64>(&self.query_on(connection, LAST_SEQ, &[])?)?;
            if last.is_some_and(|last| last < seq - 1) {
                return Err(
                    Error::damaged(self, "it ends before the start that it was to have").into()
                );
            }
            self.query_on(connection, SAVE_START, &[(&seq, Type::INT8), (&note, Type::BYTEA)])?;
            self.query_on(connection, DELETE, &[(&0i64, Type::INT8), (&1i64, Type::INT8)]).map(drop)
        })
    }
}

impl Retention for Database {
    fn start(&self) -> Result<Option<SignedStart>> {
        if !self.has_schema()? {
            return Ok(None);
        }
        let start = self.server.run(|connection| start_on(self, connection));
        start.map_err(|failure| self.failed("query", failure))
    }

    fn start_at(&self, start: &SignedStart) -> Result<()> {
        self.ensure_retention_tables()?;
        self.save_start(start)?;
        let end = bigint(Retention::start(self)?.map_or(0, |kept| kept.seq()));
        let oldest = "SELECT seq FROM kumiki_audit_entries WHERE log = $1 AND seq >= 0 \
                      ORDER BY seq LIMIT 1";
        let mut from = first::<i64>(&self.query(oldest, &[])?)?.unwrap_or(end);
        while from < end {
            let to = end.min(from.saturating_add(DELETE_ROWS));
            self.query(DELETE, &[(&from, Type::INT8), (&to, Type::INT8)])?;
            from = to;
        }
        Ok(())
    }

    fn keep_hashes(&self, first: u64, hashes: &[Hash]) -> Result<()> {
        self.ensure_retention_tables()?;
        let sql = "INSERT INTO kumiki_audit_pruned VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        let (end, first) = (bigint(first.saturating_add(hashes.len() as u64)), bigint(first));
        let bytes: Vec<u8> = hashes.iter().flat_map(|hash| hash.0).collect();
        let row: [Parameter<'_>; _] =
            [(&first, Type::INT8), (&end, Type::INT8), (&bytes, Type::BYTEA)];
        self.transaction("keep hashes for", None, |connection| {
            self.query_on(connection, sql, &row).map(drop)
        })
    }

    fn kept_hashes(&self, entries: Range<u64>) -> Result<Vec<Hash>> {
        let sql = "SELECT first_seq, hashes FROM kumiki_audit_pruned \
                   WHERE log = $1 AND end_seq > $2 AND first_seq < $3";
        let (from, to) = (bigint(entries.start), bigint(entries.end));
        let mut found = vec![None; (entries.end - entries.start) as usize];
        for row in self.query(sql, &[(&from, Type::INT8), (&to, Type::INT8)])? {
            let (first_seq, bytes) = super::rows::columns(&row)?;
            for (seq, hash) in (first_seq..to).zip(bytes.as_chunks().0) {
                if seq >= from {
                    found[(seq - from) as usize] = Some(Hash(*hash));
                }
            }
        }
        let found: Option<_> = found.into_iter().collect();
        found.ok_or_else(|| Error::other("some hashes are missing from kumiki_audit_pruned"))
    }
}
