//! Reading and verifying a log, wherever it is kept.

use std::mem::MaybeUninit;

use kumiki::audit::{self, Entry, Reader, SignedCheckpoint};

use super::log::kumiki_log;
use super::policy::kumiki_policy;
use super::proof::{verified_checkpoint, verifier_key};
use crate::boundary::{entry, free, output, outputs, required};
use crate::json::{to_json, write_json, write_text};
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Reads and verifies a log in files or in PostgreSQL, and never changes it.
#[derive(Debug)]
pub struct kumiki_reader(pub(crate) Reader);

/// Makes a reader of the log in `dir`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_reader_open(
    dir: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_reader>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_reader(Reader::open(dir.path("dir")?)?)));
        Ok(())
    })
}

/// Makes a reader of a log that is open.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_reader(
    log: Option<&kumiki_log>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_reader>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_reader(required(log, "log")?.0.reader().clone())));
        Ok(())
    })
}

/// Makes a reader that shows a pruned log and its `archive` as one log. Nothing is copied.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_reader_with_archive(
    reader: Option<&kumiki_reader>,
    archive: Option<&kumiki_reader>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_reader>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let joined = required(reader, "reader")?.0.with_archive(&required(archive, "archive")?.0);
        *out = Some(Box::new(kumiki_reader(joined)));
        Ok(())
    })
}

/// Frees a reader.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_reader_free(reader: Option<Box<kumiki_reader>>) {
    free(reader);
}

/// As `kumiki_log_read`, through a reader.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_reader_read(
    reader: Option<&kumiki_reader>,
    query: kumiki_text<'_>,
    limit: usize,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || read_page(&required(reader, "reader")?.0, query, limit))
    })
}

/// As `kumiki_log_verify`, through a reader. `checkpoint`, `key` and `policy` are optional.
///
/// A pruned log is valid only if the verifier `key`, or the key of the `checkpoint`, has signed its
/// start; `out` then also has `start`. A `checkpoint` must satisfy `policy` if there is one, and
/// must otherwise be signed by `key`. A `policy` needs a `checkpoint`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_reader_verify(
    reader: Option<&kumiki_reader>,
    checkpoint: kumiki_text<'_>,
    key: kumiki_text<'_>,
    policy: Option<&kumiki_policy>,
    valid: Option<&mut MaybeUninit<bool>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (valid, out) = outputs(valid, "valid", out)?;
        let mut verification = required(reader, "reader")?.0.verification();
        if let Some(key) = key.given() {
            verification = verification.key(&verifier_key(key)?);
        }
        if let Some(policy) = policy {
            let signed = SignedCheckpoint::parse(checkpoint.str("checkpoint")?)?;
            verification = verification.checkpoint(&signed.verify_with(&policy.0)?);
        } else if let Some(checkpoint) = checkpoint.given() {
            verification = verification.checkpoint(&verified_checkpoint(checkpoint, key)?);
        }
        let report = verification.run()?;
        (*out, *valid) = (to_json(&report)?, report.is_valid());
        Ok(())
    })
}

/// The origin, or name, that this log has in checkpoints which the verifier `key` verifies. A
/// witness must be given the origin, and a policy can demand it. A log has no origin until its
/// first entry.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_reader_origin(
    reader: Option<&kumiki_reader>,
    key: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            Ok(required(reader, "reader")?.0.origin(&verifier_key(key)?)?)
        })
    })
}

pub(super) fn read_page(
    reader: &Reader,
    query: kumiki_text<'_>,
    limit: usize,
) -> Result<Vec<Entry>> {
    // Zero is refused, because a host that means "no limit" by it would conclude that the log is
    // empty.
    if limit == 0 {
        return Err(Error::invalid("`limit` must be at least 1"));
    }
    Ok(reader.entries(query.options("query")?).take(limit).collect::<audit::Result<_>>()?)
}
