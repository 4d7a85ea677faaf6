//! Reads rows a page at a time, so that no transaction or large result is held.

use std::sync::Arc;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::database::{Database, bigint, first};
use crate::error::{Error, Result};
use crate::format::{Fault, FaultKind, Line, line};
use crate::store::chunk::Chunk;

const FIRST_PAGE_ROWS: i64 = 16;
const FULL_PAGE_ROWS: i64 = 2048;

pub(super) const LAST_SEQ: &str =
    "SELECT seq FROM kumiki_audit_entries WHERE log = $1 ORDER BY seq DESC LIMIT 1";

/// A page also ends once it has a megabyte.
const PAGE: &str = "SELECT seq, line FROM ( \
        SELECT seq, line, sum(length(line)) OVER (ORDER BY seq) - length(line) AS bytes_before \
        FROM (SELECT seq, line FROM kumiki_audit_entries \
              WHERE log = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq LIMIT $4) AS page \
    ) AS measured WHERE bytes_before < 1048576 ORDER BY seq";

pub(super) struct Rows {
    database: Arc<Database>,
    /// `None` at the end.
    next: Option<i64>,
    last: i64,
    page_rows: i64,
}

impl Rows {
    pub(super) fn new(database: Arc<Database>, from: u64) -> Result<Self> {
        let last = last_seq(&database)?;
        // A read of everything must also meet a row that was slipped in before the first.
        let from = if from == 0 { i64::MIN } else { bigint(from) };
        let next = last.and_then(|last| (from <= last).then_some(from));
        Ok(Self { database, next, last: last.unwrap_or(0), page_rows: FIRST_PAGE_ROWS })
    }

    fn page(&mut self, from: i64) -> Result<Chunk> {
        let bounds = [from, self.last, self.page_rows];
        let rows = self.database.query(PAGE, &bounds.each_ref().map(|n| (n as _, Type::INT8)))?;
        self.page_rows = FULL_PAGE_ROWS.min(self.page_rows * 4);
        let (mut chunk, mut next) = (Chunk::new(Vec::new()), None);
        if rows.is_empty() {
            let cause = format!("the rows up to {} were removed while they were read", self.last);
            return Ok(chunk.then_fault(Fault::new(FaultKind::RemovedOrReordered, cause)));
        }
        for row in &rows {
            let (seq, line) = columns(row)?;
            chunk.misfiled = misfiled(seq, line);
            if chunk.misfiled.is_some() {
                return Ok(chunk);
            }
            chunk.bytes.extend_from_slice(line);
            chunk.bytes.push(b'\n');
            next = (seq < self.last).then(|| seq + 1);
        }
        self.next = next;
        Ok(chunk)
    }
}

impl Iterator for Rows {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        self.next.take().map(|from| self.page(from))
    }
}

/// The number of the last row. It is an error if the database has no tables for logs.
pub(super) fn last_seq(database: &Database) -> Result<Option<i64>> {
    if !database.has_schema()? {
        let message = format!("there is no log at {database}: it has no kumiki_audit tables");
        return Err(Error::not_found(message));
    }
    first(&database.query(LAST_SEQ, &[])?)
}

pub(super) fn columns(row: &Row) -> Result<(i64, &[u8])> {
    Ok((row.try_get(0).map_err(Error::from_cause)?, row.try_get(1).map_err(Error::from_cause)?))
}

/// What can be wrong with a row, and would not show once the rows are joined into lines.
pub(super) fn misfiled(seq: i64, line: &[u8]) -> Option<Fault> {
    if memchr::memchr(b'\n', line).is_some() {
        return Some(Fault::new(FaultKind::Edited, format!("row {seq} holds a line feed")));
    }
    let claimed = line::claimed_seq(line).filter(|&claimed| bigint(claimed) != seq)?;
    let cause = format!("row {seq} holds entry {claimed}: removed or reordered");
    Line::parse(line).is_ok().then(|| Fault::new(FaultKind::RemovedOrReordered, cause))
}
